//! Records calls in a mapped file. Each thread fills chunks of its own, with no lock and no system call.

mod file;
mod thread_writer;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub use thread_writer::{DescribedKernels, ThreadWriter};

use crate::config::{self, Settings};
use crate::os::lock::PerProcess;
use crate::os::sys;
use crate::trace::record::Stop;
use file::{Options, RecordingFile};

pub struct Recorder {
    options: Options,
    partial: AtomicBool,
    /// Whether it records only a capture's window. It has no file until that opens.
    pub is_windowed: bool,
}

#[derive(Default)]
struct Window {
    /// `None` until it opens.
    launches_before: Option<u64>,
    /// The values of the records that name devices for timing, which come when a queue is made.
    devices: BTreeSet<Vec<u8>>,
}

static WINDOW: PerProcess<Window> = PerProcess::new();

/// This process's file, once it has tried to create one. It is `None` inside if that failed.
static CURRENT: PerProcess<Option<Option<Arc<RecordingFile>>>> = PerProcess::new();

impl Recorder {
    pub fn new(settings: &Settings) -> Option<Self> {
        let (folder, run) = (settings.record.clone()?, config::run_id(settings));
        let options = Options {
            folder,
            run,
            ring: settings.ring,
            timing: settings.timing,
            stacks: settings.stacks,
            advice: settings.advice,
        };
        Some(Self { options, partial: false.into(), is_windowed: settings.window.is_chosen() })
    }

    /// A ring's chunks are of one size, and every record must fit one.
    pub fn max_values(&self) -> Option<usize> {
        self.options.ring.map(|ring| file::slot_size(ring) / 4)
    }

    pub fn path(&self) -> Option<PathBuf> {
        Some(self.file()?.path.clone())
    }

    /// Keeps a record that names a device until the window opens.
    pub fn defer_device(&self, values: &[u8]) {
        WINDOW.with(|window| window.devices.insert(values.into()));
    }

    /// Gives the records that were deferred.
    pub fn begin_window(&self, launches_before: u64) -> BTreeSet<Vec<u8>> {
        WINDOW.with(|window| {
            window.launches_before = Some(launches_before);
            std::mem::take(&mut window.devices)
        })
    }

    /// Notes that a call was left out. It makes no file for that. A window lacks no call that it needs.
    pub fn mark_partial(&self) {
        if !self.partial.load(Relaxed) && !self.is_windowed {
            CURRENT.with(|current| {
                self.partial.store(true, Relaxed);
                current.iter().flatten().for_each(|file| file.mark_partial());
            });
        }
    }

    pub fn mark_exited(&self) {
        if let Some(file) = CURRENT.with(|current| current.clone().flatten()) {
            sys::uncancelled(|| file.finish());
        }
    }

    pub fn mark_failed(&self) {
        self.file().inspect(|file| _ = file.mark(Stop::Bug));
    }

    /// This process's file, which its first record makes.
    fn file(&self) -> Option<Arc<RecordingFile>> {
        let launches_before = if self.is_windowed { Some(WINDOW.with(|window| window.launches_before)?) } else { None };
        let mut problem = None;
        let create = || {
            let file =
                RecordingFile::create(&self.options, launches_before).map_err(|error| problem = Some(error)).ok()?;
            self.partial.load(Relaxed).then(|| file.mark_partial());
            Some(Arc::new(file))
        };
        let file = CURRENT.with(|current| current.get_or_insert_with(create).clone());
        if let Some(error) = problem {
            log::error!("cannot record in {}: {error}", self.options.folder.display());
        }
        file
    }
}
