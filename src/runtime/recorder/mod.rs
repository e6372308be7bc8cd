//! Records calls in a mapped file. Each thread fills chunks of its own, with no lock and no system call.

mod file;
mod thread_writer;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub use thread_writer::{DescribedKernels, ThreadWriter};

use crate::config::{self, Settings};
use crate::os::lock::{self, Lock};
use crate::os::sys;
use crate::trace::record::Stop;
use file::RecordingFile;

pub struct Recorder {
    folder: PathBuf,
    /// A forked child keeps this, and makes a file of its own.
    run: String,
    ring: Option<u64>,
    timing: Option<u32>,
    partial: AtomicBool,
}

/// The file of the process that made it, or `None` if that failed.
struct Current {
    forks: u32,
    file: Option<Arc<RecordingFile>>,
}

impl Current {
    fn own_file(&self) -> Option<&Arc<RecordingFile>> {
        self.file.as_ref().filter(|_| self.forks == lock::fork_count())
    }
}

static CURRENT: Lock<Option<Current>> = Lock::new(None);

impl Recorder {
    pub fn new(settings: &Settings) -> Option<Self> {
        Some(Self {
            folder: settings.record.clone()?,
            run: config::run_id(settings),
            ring: settings.ring,
            timing: settings.timing,
            partial: false.into(),
        })
    }

    /// A ring's chunks are of one size, and every record must fit one.
    pub fn max_values(&self) -> Option<usize> {
        self.ring.map(|ring| file::slot_size(ring) / 4)
    }

    pub fn path(&self) -> Option<PathBuf> {
        Some(self.file()?.path.clone())
    }

    /// Notes that a call was left out. It makes no file for that.
    pub fn mark_partial(&self) {
        if !self.partial.load(Relaxed) {
            CURRENT.with(|current| {
                self.partial.store(true, Relaxed);
                current.as_ref().and_then(Current::own_file).inspect(|file| file.mark_partial());
            });
        }
    }

    pub fn mark_exited(&self) {
        if let Some(file) = CURRENT.with(|current| current.as_ref().and_then(Current::own_file).cloned()) {
            sys::uncancelled(|| file.finish());
        }
    }

    pub fn mark_failed(&self) {
        self.file().inspect(|file| _ = file.mark(Stop::Bug));
    }

    /// This process's file, which its first record makes.
    fn file(&self) -> Option<Arc<RecordingFile>> {
        let forks = lock::fork_count();
        let mut problem = None;
        let file = CURRENT.with(|current| {
            if current.as_ref().is_none_or(|current| current.forks != forks) {
                let file = RecordingFile::create(self).map_err(|error| problem = Some(error)).ok().map(Arc::new);
                file.iter().filter(|_| self.partial.load(Relaxed)).for_each(|file| file.mark_partial());
                // A parent's file may have been left in the middle of a change, by a thread that the child lacks.
                std::mem::forget(current.replace(Current { forks, file }));
            }
            current.as_ref()?.file.clone()
        });
        if let Some(error) = problem {
            log::error!("cannot record in {}: {error}", self.folder.display());
        }
        file
    }
}
