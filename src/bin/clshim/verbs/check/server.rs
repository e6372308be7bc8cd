//! Answers the checked processes' requests to rewrite their kernels.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use OpenCL::analysis::kernels::log::watched;
use OpenCL::analysis::kernels::protocol::{self, Answer};
use OpenCL::config::{Setting, Settings};
use OpenCL::os::threads;
use clap::ArgMatches;

use super::watcher::Watcher;
use crate::instrument::{self, Instrumenter};
use crate::outputs::TemporaryFolder;
use crate::{flags, say, unpack};

const POLL_INTERVAL: Duration = Duration::from_millis(4);
const POLLS_PER_LOOK: u64 = 100;

pub struct Server {
    folder: PathBuf,
    running: Sender<()>,
    thread: JoinHandle<()>,
}

/// The server for a program whose accesses to memory are profiled.
pub struct ProfileServer {
    server: Server,
    _folder: TemporaryFolder,
}

impl ProfileServer {
    /// Refuses settings that do not go with `--memory-access`, and its flags without it.
    pub fn start_if_asked(matches: &ArgMatches, settings: &Settings) -> Result<Option<Self>, String> {
        let is_its_own = |setting: &&Setting| ["memory-model", "kernels", "clang"].contains(&setting.flag);
        match flags::given(matches).map(|(setting, _)| setting).find(is_its_own) {
            Some(Setting { flag, .. }) if !settings.memory_access => Err(format!("--{flag} needs --memory-access")),
            _ if !settings.memory_access => Ok(None),
            _ if settings.check.is_some() => {
                Err("--memory-access does not go with the checks; unset CLSHIM_CHECK".into())
            }
            _ if settings.ring.is_some() => {
                Err("a ring would lose the figures of --memory-access; give only one".into())
            }
            _ => Self::start(settings).map(Some),
        }
    }

    fn start(settings: &Settings) -> Result<Self, String> {
        let start = |_folder: TemporaryFolder| {
            // No process watches a log, so the file of findings is never opened.
            Ok(Self { server: Server::start(&_folder.path().join("findings"), settings)?, _folder })
        };
        let started = TemporaryFolder::new("clshim-kernels-").and_then(start);
        started.map_err(|error| format!("cannot make a temporary folder for the kernels: {error}"))
    }

    /// What the program needs in its environment.
    pub fn variable(&self) -> (&'static str, &Path) {
        (protocol::FOLDER_VARIABLE, &self.server.folder)
    }

    /// If the program has crashed, names the twins that may be the cause.
    pub fn stop(self, has_crashed: bool) {
        for (_, kernel) in self.server.stop().into_iter().filter(|_| has_crashed) {
            say(&format!(
                "the driver was building or first running clshim's twin of kernel {kernel:?}. If the program crashes \
                 only with --memory-access, leave that kernel out with --kernels '!{kernel}'"
            ));
        }
    }
}

impl Server {
    /// `findings` is the file of the findings.
    pub fn start(findings: &Path, settings: &Settings) -> std::io::Result<Self> {
        let (folder, (running, end)) = (findings.with_file_name(protocol::FOLDER), mpsc::channel());
        let fallback = folder.join("cache");
        fs::create_dir_all(&fallback)?;
        let cache = unpack::private_folder("kernels").unwrap_or(fallback);
        let mut watcher = Watcher::new(findings.into());
        let (instrumenter, own) = (Arc::new(Instrumenter::new(settings.clang.as_deref(), cache)), folder.clone());
        let thread = threads::spawn_without_signals(move || {
            let (mut workers, limit) =
                (Vec::<JoinHandle<_>>::new(), thread::available_parallelism().map_or(1, usize::from));
            let mut waiting = std::collections::VecDeque::new();
            for polls in (1u64..).take_while(|_| end.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout)) {
                if polls.is_multiple_of(POLLS_PER_LOOK) {
                    watcher.look(files(&own, watched::DESCRIPTION));
                }
                waiting.extend(files(&own, protocol::REQUEST).filter_map(take));
                workers.retain(|worker| !worker.is_finished());
                while let Some((path, request)) = (workers.len() < limit).then(|| waiting.pop_front()).flatten() {
                    let (instrumenter, worker) =
                        (instrumenter.clone(), thread::Builder::new().stack_size(instrument::STACK_BYTES));
                    let failed = path.clone();
                    match worker.spawn(move || send(&path, &answer(&instrumenter, &request))) {
                        Ok(worker) => workers.push(worker),
                        Err(error) => send(&failed, &refusal(&error.to_string())),
                    }
                }
            }
            // The log of a process that has crashed needs as many looks as any other.
            (0..3).for_each(|_| watcher.look(files(&own, watched::DESCRIPTION)));
        });
        Ok(Self { folder, running, thread })
    }

    /// Gives each process id with a kernel whose twin the driver had not yet run to its end.
    pub fn stop(self) -> Vec<(u32, String)> {
        drop(self.running);
        _ = self.thread.join();
        let untried = |path: PathBuf| {
            let process = path.file_name()?.to_str()?.split('-').next()?.parse().ok()?;
            Some((process, fs::read_to_string(path).ok()?))
        };
        let mut untried: Vec<_> = files(&self.folder, protocol::UNTRIED_TWIN).filter_map(untried).collect();
        untried.sort();
        untried.dedup();
        untried
    }
}

fn files(folder: &Path, extension: &str) -> impl Iterator<Item = PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(move |path| path.extension().is_some_and(|own| own == extension))
}

/// Deleting a request tells its process that the command is alive.
fn take(path: PathBuf) -> Option<(PathBuf, Vec<u8>)> {
    let request = fs::read(&path).ok()?;
    fs::remove_file(&path).ok().map(|()| (path, request))
}

fn answer(instrumenter: &Instrumenter, request: &[u8]) -> Vec<u8> {
    let work = std::panic::AssertUnwindSafe(|| instrumenter.answer(request));
    std::panic::catch_unwind(work).unwrap_or_else(|_| refusal("the rewriter panicked, as the message above shows"))
}

fn refusal(cause: &str) -> Vec<u8> {
    instrument::encode(&Answer::Refused(instrument::bug(cause)))
}

/// An answer that cannot be written whole, as on a full disk, still arrives, so that the process does not wait.
fn send(request: &Path, answer: &[u8]) {
    let draft = request.with_extension("");
    _ = fs::write(&draft, answer);
    _ = fs::rename(draft, request.with_extension(protocol::ANSWER));
}
