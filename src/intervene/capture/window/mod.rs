//! A capture of one part of a run.
//!
//! Until the window opens nothing is written. The model follows the program's objects, and each keeps the calls that
//! made it (`follow.rs`). The window opens and closes only when no command is unfinished (`admit.rs`). Before a call in
//! the window uses an earlier object, that object is written down as ordinary calls with their data (`restore.rs`).

mod admit;
pub(super) mod follow;
mod last_outputs;
mod phase;
mod queue_markers;
mod restore;
mod restore_memory;
pub(super) mod saved;
mod schedule;
pub mod status;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::{fs, io};

pub use self::admit::Admission;
use self::queue_markers::QueueMarkers;
use self::schedule::Schedule;
use self::status::Status;
use super::memory::StorageRef;
use crate::config::WindowChoice;
use crate::trace::Object;

/// One process's window.
pub struct Window {
    pub status: &'static Status,
    status_file: PathBuf,
    pub schedule: Schedule,
    markers: QueueMarkers,
    /// Counts the calls that are followed and not recorded.
    earlier_calls: AtomicU64,
    /// Whether the capture's files have been made, and hold what every later call may rely on.
    has_begun: AtomicBool,
    /// Held while objects are written down. It has the first sub-device of each partition that is written.
    restoring: Mutex<BTreeSet<Object>>,
    /// By kernel, the arguments that were set to earlier memory. Its next launch writes those calls, and that memory.
    deferred_arguments: Mutex<BTreeMap<Object, BTreeSet<usize>>>,
    /// The number of the latest launch's call, and those of its outputs that have no hashes yet.
    last_outputs: Mutex<(u64, Vec<StorageRef>)>,
}

impl Window {
    pub fn new(choice: &'static WindowChoice, folder: &Path) -> io::Result<Self> {
        let (status_file, status) = Status::create(folder, choice)?;
        let schedule = Schedule::new(choice, status);
        let (markers, earlier_calls, has_begun, restoring, deferred_arguments, last_outputs) = Default::default();
        Ok(Self {
            status,
            status_file,
            schedule,
            markers,
            earlier_calls,
            has_begun,
            restoring,
            deferred_arguments,
            last_outputs,
        })
    }

    /// At exit, unless a command does it: says if the window never opened, and removes the status file.
    pub fn conclude(&self) {
        if self.status.owner.load(SeqCst) == 0 {
            if !self.status.has_opened() {
                let progress = self.status.progress(self.schedule.choice);
                log::error!("the capture's window never opened: the process {progress}");
            }
            _ = fs::remove_file(&self.status_file);
        }
    }
}
