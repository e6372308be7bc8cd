//! What a run has done in the last seconds, and what it waits for. `docs/live.md` describes it as JSON.

use serde::Serialize;

use super::hang::{Explanation, PendingCommand};

#[derive(Clone, Default, Serialize)]
pub struct Snapshot {
    /// The end of the window, in seconds since the Unix epoch.
    pub time: f64,
    pub window_ns: u64,
    /// Whether no process is left that can add calls.
    pub has_ended: bool,
    /// How far the window's end is behind the present, because reading has not caught up.
    pub behind_ns: u64,
    pub processes: Vec<Process>,
    pub calls: u64,
    pub memory_bytes: u64,
    pub memory_is_lower_bound: bool,
    pub kernels: Vec<Kernel>,
    pub transfers: Vec<Transfer>,
    pub queues: Vec<Queue>,
    pub failures: Vec<Failure>,
    /// The oldest first. The list is cut, and `pending_count` is not.
    pub pending: Vec<PendingCommand>,
    pub pending_count: u64,
    pub waits: Vec<Explanation>,
    pub notes: Vec<String>,
}

#[derive(Clone, Serialize)]
pub struct Process {
    pub pid: u32,
    pub rank: Option<u64>,
    pub program: String,
    pub state: &'static str,
    pub memory_bytes: u64,
}

#[derive(Clone, Copy, Serialize)]
pub struct DeviceTime {
    /// `None` if it was not measured.
    pub device_ns: Option<u64>,
    pub is_estimate: bool,
    pub is_lower_bound: bool,
}

#[derive(Clone, Serialize)]
pub struct Kernel {
    /// `None` for all that the table had no room for, here and below.
    pub name: Option<String>,
    pub launches: u64,
    #[serde(flatten)]
    pub time: DeviceTime,
    pub max_ns: Option<u64>,
}

#[derive(Clone, Serialize)]
pub struct Transfer {
    pub direction: &'static str,
    pub count: u64,
    pub bytes: u64,
    #[serde(flatten)]
    pub time: DeviceTime,
}

#[derive(Clone, Serialize)]
pub struct Queue {
    pub pid: Option<u32>,
    pub queue: Option<String>,
    pub device: Option<String>,
    pub commands: u64,
    pub pending: u64,
    /// How long some command was running.
    #[serde(flatten)]
    pub time: DeviceTime,
}

#[derive(Clone, Serialize)]
pub struct Failure {
    pub function: Option<&'static str>,
    pub kernel: Option<String>,
    pub status: Option<String>,
    pub count: u64,
}
