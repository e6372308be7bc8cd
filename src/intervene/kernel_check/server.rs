//! Sends requests to the command that started the program. It is the command that runs clang, so the program gets no
//! child process, and no signal from one.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use crate::analysis::kernels::log::watched::{self, Watched};
use crate::analysis::kernels::protocol::{self, Answer, Refusal, Request};
use crate::config;
use crate::os::mapping::{MappedFile, Mapping};
use crate::os::{stack, sys};

const POLL_INTERVAL: Duration = Duration::from_millis(1);
/// The command takes a request within milliseconds, and answers it within its limits on clang. Polls are counted, since
/// the time also passes while the program is stopped.
const POLLS_UNTIL_TAKEN: u32 = 20_000;
const POLLS_UNTIL_ANSWERED: u32 = 1_000_000;

pub struct Server {
    folder: Option<PathBuf>,
    is_for_checks: bool,
    is_gone: AtomicBool,
    latest: AtomicU32,
}

/// A file for the command, which is deleted when it is dropped.
pub struct Notice(PathBuf);

/// A log that the command can read while its launch hangs.
pub struct WatchedLog {
    map: Mapping,
    _files: [Notice; 2],
}

impl Server {
    pub fn new(is_for_checks: bool) -> Self {
        let folder = match is_for_checks {
            true => config::findings_file().map(|findings| findings.with_file_name(protocol::FOLDER)),
            false => config::secure_var(protocol::FOLDER_VARIABLE).map(PathBuf::from),
        };
        Self { folder, is_for_checks, is_gone: false.into(), latest: 0.into() }
    }

    /// An error if no command can answer.
    pub fn check(&self) -> Result<(), Refusal> {
        match self.folder {
            None => Err(Refusal::new(
                "only the clshim command can rewrite kernels",
                match self.is_for_checks {
                    true => "Start the program with `clshim check`, or set CLSHIM_NO_KERNELS=1.",
                    false => "Start the program with `clshim profile --memory-access`.",
                },
            )),
            Some(_) if self.is_gone.load(Relaxed) => Err(Refusal::new(
                "clshim could not pass its source to the clshim command",
                "Keep the command running for as long as the program, and give its temporary folder room.",
            )),
            Some(_) => Ok(()),
        }
    }

    pub fn ask(&self, request: &Request) -> Result<Answer, Refusal> {
        self.check()?;
        let encoded = sys::uncancelled(|| self.exchange(&borsh::to_vec(request).ok()?));
        match encoded.and_then(|encoded| stack::with_room(|| borsh::from_slice(&encoded).ok())) {
            Some(Answer::Refused(refusal)) => Err(refusal),
            Some(answer) => Ok(answer),
            None => {
                self.is_gone.store(true, Relaxed);
                self.check().map(|()| Answer::Recalled(None))
            }
        }
    }

    fn new_path(&self) -> Option<PathBuf> {
        // Processes in different containers can have the same id.
        let name = format!("{}-{}-{}", std::process::id(), sys::monotonic_ns(), self.latest.fetch_add(1, Relaxed));
        Some(self.folder.as_ref()?.join(name))
    }

    fn exchange(&self, request: &[u8]) -> Option<Vec<u8>> {
        let draft = self.new_path()?;
        let [sent, answer] = [protocol::REQUEST, protocol::ANSWER].map(|extension| draft.with_extension(extension));
        write(&draft, request).and_then(|()| fs::rename(&draft, &sent)).ok()?;
        for polls in 0..POLLS_UNTIL_ANSWERED {
            sys::sleep(POLL_INTERVAL);
            if let Ok(encoded) = fs::read(&answer) {
                _ = fs::remove_file(answer);
                return Some(encoded);
            } else if !draft.parent()?.exists() || polls == POLLS_UNTIL_TAKEN && sent.exists() {
                break;
            }
        }
        None
    }

    /// Tells the command, should the process crash, that a twin may be the cause.
    pub fn note_untried_twin(&self, kernel: &str) -> Option<Notice> {
        let path = self.new_path()?.with_extension(protocol::UNTRIED_TWIN);
        sys::uncancelled(|| write(&path, kernel.as_bytes())).ok().map(|()| Notice(path))
    }

    /// Has the command watch this launch's log.
    pub fn describe(&self, launch: &Watched) -> Option<Notice> {
        let file = Notice(self.new_path()?.with_extension(watched::DESCRIPTION));
        sys::uncancelled(|| write(&file.0, &borsh::to_vec(launch)?)).ok().map(|()| file)
    }

    pub fn watched_log(&self, launch: &Watched) -> Option<WatchedLog> {
        let description = self.describe(launch)?;
        let log = Notice(description.0.with_extension(watched::LOG));
        let map = sys::uncancelled(|| MappedFile::create(&log.0)?.map(0, launch.sample.bytes()));
        Some(WatchedLog { map: map.ok()?, _files: [description, log] })
    }
}

impl WatchedLog {
    pub fn start(&self) -> *mut u8 {
        self.map.start()
    }
}

/// `fs::write` would raise SIGXFSZ in a program that limits the size of its files.
fn write(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    MappedFile::create(path)?.write_at(0, bytes)
}

impl Drop for Notice {
    fn drop(&mut self) {
        _ = sys::uncancelled(|| fs::remove_file(&self.0));
    }
}
