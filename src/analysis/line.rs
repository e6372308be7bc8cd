//! What a line of the log shows.

use crate::trace::{DeviceTimes, Object};

#[derive(Clone, Copy, Debug, Default)]
pub struct LineOptions {
    pub json: bool,
    pub failures: bool,
    pub times: bool,
    pub threads: bool,
    pub entries: bool,
    pub color: bool,
}

/// The stage of a call that a line reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Entry,
    Return,
    /// The process ended, or the recording stopped, during the call.
    Unfinished,
    Callback,
    Marker,
    /// The device has run the command that the call queued.
    Command {
        times: DeviceTimes,
        queue: Object,
        weight: u64,
    },
}
