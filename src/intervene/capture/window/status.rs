//! A small mapped file in the capture's folder. It tells the command how far the process has come, even after a crash,
//! and takes the request of `clshim trigger`. Only the process's owner can open it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::{env, io};

use memmap2::MmapRaw;

use super::phase::{Phase, Stage};
use crate::analysis::check::counted;
use crate::config::{WINDOW_OWNER_VARIABLE, WindowChoice};
use crate::os::mapping::{self, MappedFile};
use crate::os::sys;
use crate::trace::digest;

/// A count that no run reaches.
pub(super) const NEVER: u64 = u64::MAX;
const EXTENSION: &str = "clwindow";
/// It changes with the layout.
const MAGIC: u64 = u64::from_le_bytes(*b"\x89CLWIN2\n");

#[derive(Default)]
#[repr(C)]
pub struct Status {
    magic: AtomicU64,
    /// Stands for the command that reads and removes the file when the program has ended. Zero if there is none.
    pub owner: AtomicU64,
    pub pid: AtomicU64,
    host: AtomicU64,
    pub takes_requests: AtomicU64,
    /// How many launches or ranges `clshim trigger` asks for, until the process has taken that.
    pub request: AtomicU64,
    pub(super) phase: Phase,
    /// All so far, until the window has closed.
    pub launches: AtomicU64,
    /// Those that the choice counts, and the first and the last that it wants.
    pub(super) counted: AtomicU64,
    pub(super) first: AtomicU64,
    pub(super) last: AtomicU64,
    /// How many of those came before the window could open. It gets as many more.
    pub(super) missed: AtomicU64,
    /// How many of the chosen ranges have begun.
    pub(super) ranges: AtomicU64,
    opening: Delay,
    closing: Delay,
    pub launches_before: AtomicU64,
    /// 1 once the window has closed, and its files are complete.
    pub is_complete: AtomicU64,
}

/// The latest [`Obstacle`], from 1, and how many launches there were at the first.
#[derive(Default)]
#[repr(C)]
struct Delay {
    obstacle: AtomicU64,
    due_after: AtomicU64,
}

/// Why a window cannot open or close now.
#[derive(Clone, Copy)]
pub enum Obstacle {
    UserEvent = 1,
    Callback,
    Unfinished,
    Refused,
}

const OBSTACLES: [&str; 4] = [
    "a command was waiting for a user event",
    "the program was in a callback, where clshim cannot wait for earlier commands",
    "earlier commands did not end in time",
    "the driver refused the marker with which clshim waits for earlier commands",
];

impl Delay {
    fn get(&self) -> Option<(&'static str, u64)> {
        let reason = OBSTACLES.get(usize::try_from(self.obstacle.load(SeqCst)).ok()?.checked_sub(1)?)?;
        Some((reason, self.due_after.load(SeqCst)))
    }
}

impl Status {
    /// Gives the file's path too.
    pub(super) fn create(folder: &Path, choice: &WindowChoice) -> io::Result<(PathBuf, &'static Self)> {
        let pid = std::process::id();
        mapping::create_folder(folder)?;
        let (path, file) = MappedFile::create_unique(|copy| folder.join(format!("{pid}-{copy}.{EXTENSION}")))?;
        let map = file.map(0, size_of::<Self>()).inspect_err(|_| _ = fs::remove_file(&path))?;
        // SAFETY: the mapping is aligned, long enough and never dropped, and any bytes are valid atomics.
        let status = unsafe { &*Box::leak(Box::new(map)).start().cast::<Self>() };
        let owner = env::var(WINDOW_OWNER_VARIABLE).ok().and_then(|text| text.parse().ok());
        status.owner.store(owner.unwrap_or(0), SeqCst);
        status.pid.store(pid.into(), SeqCst);
        status.host.store(digest(mapping::host_name().as_bytes()), SeqCst);
        status.takes_requests.store(choice.on_request.into(), SeqCst);
        status.magic.store(MAGIC, SeqCst);
        Ok((path, status))
    }

    /// The files of all processes that have a window in this folder.
    pub fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
        let paths = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
        Ok(paths.filter(|path| path.extension() == Some(EXTENSION.as_ref())).collect())
    }

    /// Another process's status. It stays mapped.
    pub fn open(path: &Path) -> io::Result<&'static Self> {
        let file = File::options().read(true).write(true).open(path)?;
        #[cfg(unix)]
        // SAFETY: the call has no arguments, and cannot fail.
        if std::os::unix::fs::MetadataExt::uid(&file.metadata()?) != unsafe { libc::geteuid() } {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let map = Box::leak(Box::new(MmapRaw::map_raw(&file)?));
        // SAFETY: the mapping is aligned, long enough and never dropped, and any bytes are valid atomics.
        let status = (map.len() >= size_of::<Self>()).then(|| unsafe { &*map.as_ptr().cast::<Self>() });
        let status = status.filter(|status| status.magic.load(SeqCst) == MAGIC);
        status.ok_or_else(|| io::Error::other("it is damaged, or another version of clshim wrote it"))
    }

    /// Whether its process is running, on this host.
    pub fn is_running(&self) -> bool {
        self.host.load(SeqCst) == digest(mapping::host_name().as_bytes())
            && u32::try_from(self.pid.load(SeqCst)).is_ok_and(sys::is_running)
    }

    #[inline]
    pub(super) fn stage(&self) -> Stage {
        self.phase.now().stage()
    }

    pub fn is_open(&self) -> bool {
        self.stage().is_recorded()
    }

    #[inline]
    pub fn has_closed(&self) -> bool {
        self.stage() == Stage::Closed
    }

    pub fn has_opened(&self) -> bool {
        self.stage() >= Stage::Open
    }

    pub(super) fn last_wanted(&self) -> u64 {
        self.last.load(SeqCst).saturating_add(self.missed.load(SeqCst))
    }

    pub fn has_all_launches(&self) -> bool {
        self.counted.load(SeqCst) >= self.last_wanted()
    }

    pub(super) fn postpone(&self, stage: Stage, obstacle: Obstacle) {
        let delay = if stage == Stage::Waiting { &self.opening } else { &self.closing };
        if delay.obstacle.swap(obstacle as u64, SeqCst) == 0 {
            delay.due_after.store(self.launches.load(SeqCst), SeqCst);
        }
    }

    /// Why the window did not open when it was due, if it did not.
    fn delay(&self) -> Option<String> {
        let (reason, launch) = self.opening.get().map(|(reason, after)| (reason, after.saturating_add(1)))?;
        Some(format!("the window was due before launch {launch}, but could not open because {reason}"))
    }

    /// Why the window opened late, or took more launches than it should.
    pub fn delays(&self) -> impl Iterator<Item = String> {
        let overrun =
            self.closing.get().filter(|(_, after)| self.launches.load(SeqCst) > *after).map(|(reason, after)| {
                format!("the window was due to close after launch {after}, but stayed open because {reason}")
            });
        self.delay().into_iter().chain(overrun)
    }

    /// Whether launches were asked for, and the window has none of them.
    pub fn is_empty(&self) -> bool {
        self.first.load(SeqCst) != NEVER && self.launches_held() == 0
    }

    /// Of those that the choice counts.
    fn launches_held(&self) -> u64 {
        let first = self.first.load(SeqCst).saturating_add(self.missed.load(SeqCst));
        self.counted.load(SeqCst).saturating_add(1).saturating_sub(first)
    }

    /// For an opened window whose process has ended: says if it has fewer launches than were asked for.
    pub fn shortfall(&self) -> Option<String> {
        let (first, last, held) = (self.first.load(SeqCst), self.last.load(SeqCst), self.launches_held());
        let made = counted(self.launches.load(SeqCst), "launch");
        let share = match held {
            _ if self.is_empty() => "none of the".into(),
            _ if last == NEVER || self.has_all_launches() => return None,
            _ => format!("only {held} of the {}", last.saturating_sub(first).saturating_add(1)),
        };
        Some(format!("the window has {share} launches that were asked for, because the program ended after {made}"))
    }

    /// How far the process has come towards a window that has not opened.
    pub fn progress(&self, choice: &WindowChoice) -> String {
        let (launches, ranges) = (counted(self.launches.load(SeqCst), "launch"), self.ranges.load(SeqCst));
        let nth = choice.nth.as_ref().map(|nth| format!(", and --nth asks for number {}", nth.start()));
        let wanted = choice.launches.as_ref().map(|it| format!(", and --launches asks for number {}", it.start()));
        let more = match (&choice.range, &choice.kernel) {
            (Some(name), _) => format!(" and began {} named {name:?}", counted(ranges, "range")),
            _ if nth.is_some() => format!(" and {} of clshim_capture_begin", counted(ranges, "call")),
            (_, Some(name)) => format!(", {} of them of {name:?}", self.counted.load(SeqCst)),
            _ => String::new(),
        };
        let delay = self.delay().map(|delay| format!("; {delay}"));
        format!("made {launches}{more}{}", delay.or(nth).or(wanted).unwrap_or_default())
    }
}
