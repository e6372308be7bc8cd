//! What timing knows of each queue.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::alignment::Alignment;
use super::collect::Pending;
use crate::driver::Table;
use crate::os::lock::{self, Lock};
use crate::trace::DeviceClock;

/// A released queue's events may still be asked about, so this many are remembered.
const REMEMBERED: usize = 4096;

pub struct Queue {
    pub driver: &'static Table,
    pub device: u64,
    pub clock: DeviceClock,
    /// Whether its driver may hold an event's lock during any callback.
    pub locks_events: bool,
    pub out_of_order: bool,
    /// Whether profiling is on only because of us.
    pub forced: bool,
    /// The property list that the program gave, with its terminator, if the driver was given another.
    pub properties: Option<Vec<u64>>,
    /// The program's own.
    pub references: u32,
    pub backlog: Backlog,
}

/// The commands whose times are still to be read.
#[derive(Default)]
pub struct Backlog {
    /// The oldest first. A thread that collects takes them all out, and puts back those that have not finished.
    pub pending: VecDeque<Pending>,
    pub collecting: bool,
    /// Another thread has seen something finish since the collecting began.
    pub again: bool,
    /// What the next to collect is to do about the commands that have not finished.
    pub watch: Watch,
    /// How many unfinished commands may be asked about, behind the first.
    pub credit: usize,
    /// Every command that was queued before this time has ended.
    pub drained: u64,
    /// The latest end that was read, on the device's clock and on the host's.
    pub last_end: Option<(u64, u64)>,
}

/// Which commands are to call us when they finish.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Watch {
    #[default]
    None,
    Latest,
    All,
}

pub struct Queues {
    pub by_handle: BTreeMap<u64, Queue>,
    /// Those with a backlog.
    pub busy: BTreeSet<u64>,
    /// By device.
    pub alignments: BTreeMap<u64, Alignment>,
    pub clocks: BTreeMap<u64, DeviceClock>,
    released: VecDeque<u64>,
    forks: u32,
}

static QUEUES: Lock<Queues> = Lock::new(Queues {
    by_handle: BTreeMap::new(),
    busy: BTreeSet::new(),
    alignments: BTreeMap::new(),
    clocks: BTreeMap::new(),
    released: VecDeque::new(),
    forks: 0,
});
static ANY_FORCED: AtomicBool = AtomicBool::new(false);
static ANY_UNTIMED: AtomicBool = AtomicBool::new(false);
static DESTRUCTORS: AtomicBool = AtomicBool::new(false);

pub fn with<R>(work: impl FnOnce(&mut Queues) -> R) -> R {
    QUEUES.with(|queues| {
        // A child's events are its parent's, which reports them.
        if std::mem::replace(&mut queues.forks, lock::fork_count()) != queues.forks {
            queues.busy.clear();
            queues.by_handle.values_mut().for_each(|queue| queue.backlog = Backlog::default());
        }
        work(queues)
    })
}

pub fn with_one<R>(handle: u64, work: impl FnOnce(&mut Queue) -> R) -> Option<R> {
    with(|queues| queues.by_handle.get_mut(&handle).map(work))
}

/// `None` for a queue that is not to be timed, which may have the address of one that was.
pub fn set(handle: u64, queue: Option<Queue>) {
    queue.iter().for_each(note_forced);
    ANY_UNTIMED.fetch_or(queue.as_ref().is_some_and(|queue| queue.clock.tick().is_none()), Relaxed);
    with(|queues| {
        let earlier = queues.by_handle.remove(&handle).map(|earlier| earlier.backlog).unwrap_or_default();
        queues.by_handle.extend(queue.map(|queue| (handle, Queue { backlog: earlier, ..queue })));
    });
}

pub fn can_time(handle: u64) -> bool {
    !ANY_UNTIMED.load(Relaxed) || with_one(handle, |queue| queue.clock.tick().is_some()) != Some(false)
}

pub fn note_forced(queue: &Queue) {
    ANY_FORCED.fetch_or(queue.forced, Relaxed);
}

pub fn any_forced() -> bool {
    ANY_FORCED.load(Relaxed)
}

pub fn retain(handle: u64) {
    with_one(handle, |queue| queue.references = queue.references.saturating_add(1));
}

/// Returns whether that was the program's last reference.
pub fn release(handle: u64) -> bool {
    with(|queues| {
        let Some(queue) = queues.by_handle.get_mut(&handle).filter(|queue| queue.references > 0) else { return false };
        queue.references -= 1;
        let is_last = queue.references == 0;
        queues.released.extend(is_last.then_some(handle));
        if queues.released.len() > REMEMBERED
            && let Some(oldest) = queues.released.pop_front()
            && queues.by_handle.get(&oldest).is_some_and(|queue| queue.references == 0)
            && !queues.busy.contains(&oldest)
        {
            queues.by_handle.remove(&oldest);
        }
        is_last
    })
}

pub fn busy() -> Vec<u64> {
    with(|queues| queues.busy.iter().copied().collect())
}

/// On some drivers an event keeps its command's buffers alive, and the program may be waiting for their end.
pub fn expect_destructors() {
    DESTRUCTORS.store(true, Relaxed);
}

pub fn expects_destructors() -> bool {
    DESTRUCTORS.load(Relaxed)
}
