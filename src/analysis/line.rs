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
    /// The number to show with the line's launch. Only a reader of a recording knows it.
    pub launch: Option<u64>,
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
