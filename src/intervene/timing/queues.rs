//! What only timing knows of each queue and device. It outlasts a queue's last release, because its events do.

use std::collections::{BTreeMap, VecDeque};

use super::alignment::Alignment;
use super::probe::Probed;
use crate::intervene::pending::QueueTraits;
use crate::os::lock::Lock;

/// How many released queues are remembered.
const MAX_RELEASED: usize = 4096;

/// A queue whose commands are timed.
pub struct Queue {
    pub device: u64,
    /// The nanoseconds in a tick of the device's clock.
    pub tick: f64,
    /// The launch path reads the order here, so that it need not lock the model too.
    pub traits: QueueTraits,
    /// Whether profiling is on only because of clshim.
    pub is_forced: bool,
    /// The property list that the program gave, with its terminator, if the driver was given another.
    pub properties: Option<Vec<u64>>,
    /// The latest end that was read, on the device's clock and on the host's.
    pub last_end: Option<(u64, u64)>,
    pub is_released: bool,
}

pub struct Queues {
    pub by_handle: BTreeMap<u64, Queue>,
    /// By device.
    pub alignments: BTreeMap<u64, Alignment>,
    pub probed: BTreeMap<u64, Probed>,
    /// Whether any queue has ever been forced.
    pub has_forced: bool,
    released: VecDeque<u64>,
}

static QUEUES: Lock<Queues> = Lock::new(Queues {
    by_handle: BTreeMap::new(),
    alignments: BTreeMap::new(),
    probed: BTreeMap::new(),
    has_forced: false,
    released: VecDeque::new(),
});

pub fn with<R>(work: impl FnOnce(&mut Queues) -> R) -> R {
    QUEUES.with(work)
}

pub fn with_one<R>(handle: u64, work: impl FnOnce(&mut Queue) -> R) -> Option<R> {
    with(|queues| queues.by_handle.get_mut(&handle).map(work))
}

/// `None` for a queue that is not to be timed, which may have the address of one that was.
pub fn set(handle: u64, queue: Option<Queue>) {
    with(|queues| {
        queues.has_forced |= queue.as_ref().is_some_and(|queue| queue.is_forced);
        queues.by_handle.remove(&handle);
        queues.by_handle.extend(queue.map(|queue| (handle, queue)));
    });
}

pub fn mark_released(handle: u64) {
    with(|queues| {
        queues.by_handle.get_mut(&handle)?.is_released = true;
        queues.released.push_back(handle);
        let oldest = (queues.released.len() > MAX_RELEASED).then(|| queues.released.pop_front())??;
        queues.by_handle.get(&oldest)?.is_released.then(|| queues.by_handle.remove(&oldest))
    });
}
