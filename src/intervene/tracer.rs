//! How an intervention adds to the log and the recording.

use std::path::PathBuf;
use std::sync::Arc;

use crate::api::Function;
use crate::os::memory::Memory;
use crate::trace::note::Note;
use crate::trace::{DeviceTimes, Enqueue, Kernel, Writer, record};

pub trait Tracer: Sync {
    /// The time on the clock of the records.
    fn now(&self) -> u64;
    /// The file that this process records in.
    fn recording(&self) -> Option<PathBuf>;
    /// Adds a [record] to this thread's, if there is a recording.
    fn append(&self, kind: u64, values: &Writer);
    /// As [`Self::append`], for values that may name a kernel.
    fn append_naming(&self, kind: u64, values: &[u8], kernel: Option<&Arc<Kernel>>);
    /// Lets the recording of a window begin, after this many launches.
    fn begin_window(&self, launches_before: u64);
    /// Completes that recording.
    fn end_window(&self);
    /// Logs and records a command's device times.
    fn command(&self, enqueue: &Enqueue, times: DeviceTimes, weight: u64);
    /// Says what the experiment with this `flag` changed in the call of `function` that is under way on this thread.
    fn label(&self, function: &Function, flag: &str, change: &str, failed: bool);
    /// Whether this thread is in the middle of an OpenCL call.
    fn is_inside(&self) -> bool;
    /// Runs `work` as clshim's own, in a callback that an intervention gave the driver.
    fn in_callback(&self, work: &dyn Fn(&Memory));

    fn note(&self, note: &Note) {
        self.append(record::NOTE, &note.encode());
    }
}
