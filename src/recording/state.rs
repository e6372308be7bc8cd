//! Whether a recorded process has ended, and how.

use std::path::Path;

use OpenCL::os::{mapping, sys};
use OpenCL::trace::record::Description;

use super::{Piece, Recording};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// It ran its destructors.
    Exited,
    /// It is still writing its file, or was when that was packed.
    Running,
    /// It crashed, was killed, or called `_exit` or `exec`.
    Died,
    /// It has not exited, and whether it still runs cannot be seen from this host.
    Unknown,
}

impl State {
    /// For the process that made the file at `path`.
    pub(super) fn of_file(description: &Description, path: &Path) -> Self {
        match description {
            Description { exited: true, .. } => Self::Exited,
            Description { host, .. } if *host != mapping::host_name() => Self::Unknown,
            Description { pid, .. } if sys::is_running(*pid) && has_mapped(*pid, path) != Some(false) => Self::Running,
            _ => Self::Died,
        }
    }

    pub(super) fn in_pack(description: &Description) -> Self {
        match description {
            Description { exited: true, .. } => Self::Exited,
            Description { running: Some(true), .. } => Self::Running,
            Description { running: Some(false), .. } => Self::Died,
            Description { running: None, .. } => Self::Unknown,
        }
    }

    /// As a pack's description holds it.
    pub(super) fn is_running(self) -> Option<bool> {
        matches!(self, Self::Running | Self::Died).then_some(self == Self::Running)
    }
}

/// A process id alone does not tell: it outlives an `exec`, and is used again. `None` if the system does not say.
#[cfg(target_os = "linux")]
fn has_mapped(pid: u32, path: &Path) -> Option<bool> {
    use std::fs;
    use std::os::unix::fs::MetadataExt;

    // A copy has the file's name, and a file that was renamed has its inode.
    let (name, inode) = (path.file_name()?.to_string_lossy(), path.metadata().ok()?.ino().to_string());
    let is_the_file = |line: &str| {
        line.split_whitespace().nth(4) == Some(&inode) || line.rsplit_once('/').is_some_and(|(_, last)| last == name)
    };
    // A thread that has ended lists nothing, and the first may end before the others.
    for thread in fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten() {
        let maps = fs::read(thread.path().join("maps")).ok()?;
        if !maps.is_empty() {
            return Some(String::from_utf8_lossy(&maps).lines().any(is_the_file));
        }
    }
    Some(false)
}

#[cfg(not(target_os = "linux"))]
fn has_mapped(_: u32, _: &Path) -> Option<bool> {
    None
}

impl Recording {
    /// Says which processes are still running, if any is.
    pub fn still_running(&self) -> Option<String> {
        let is_packed = self.processes.first().is_some_and(|process| self.store.is_packed(process.file));
        let news = if is_packed { "was still running when it was packed" } else { "is still running" };
        self.sentence_about(State::Running, &format!("{news}, so its later calls are not here"))
    }

    /// The calls alone do not show that a process is still running, or died between two of them.
    pub fn unusual_endings(&self) -> impl Iterator<Item = String> {
        let died = self.sentence_about(State::Died, "did not exit: it crashed, was killed, or called _exit or exec");
        let causes = "did not exit: it crashed, was killed, called _exit or exec, or is still running on its host";
        let is_unchecked = |piece: &Piece| piece.checksum.is_some_and(|checksum| checksum.len < piece.len);
        let has_unchecked =
            self.processes.iter().any(|it| it.state == State::Died && it.pieces.iter().any(is_unchecked));
        let died = died.map(|died| died + if has_unchecked { ". The last calls have no checksum" } else { "" });
        [self.still_running(), died, self.sentence_about(State::Unknown, causes)].into_iter().flatten()
    }

    fn sentence_about(&self, state: State, news: &str) -> Option<String> {
        let mut processes = self.processes.iter().filter(|process| process.state == state);
        let title = processes.next()?.title();
        Some(match processes.count() {
            0 => format!("{title} {news}"),
            others => format!("{title} {news}. The same holds for {others} more"),
        })
    }
}
