//! Reads the times of the commands that have finished. It never waits for one, and holds no lock while it asks.

use std::collections::VecDeque;
use std::mem::take;
use std::time::Duration;

use super::alignment::{Alignment, Sighting};
use super::queues::{self, Watch};
use crate::api::{cl, id};
use crate::driver::Table;
use crate::driver::ask::{self, Asker};
use crate::intervene::{Callback, Journal, callback_kind};
use crate::os::memory::Memory;
use crate::os::once::Once;
use crate::os::sys;
use crate::trace::{DeviceTimes, Enqueue};

/// A program that never waits is looked after each time that its backlog grows by this much.
const LONG_BACKLOG: usize = 2048;
/// How many commands narrow down the clocks' offset before they are placed. They stay in the processor's cache.
const AT_ONCE: usize = 32;
/// What each collection earns towards asking about all of an out-of-order queue's commands.
const CREDIT: usize = 256;
/// How long to let another thread finish collecting. The program may end as soon as this one goes on.
const PATIENCE_NS: u64 = 50_000_000;

/// For when no call of the program's is under way.
pub static JOURNAL: Once<&'static dyn Journal> = Once::new();

/// A command whose event we hold a reference to.
pub struct Pending {
    pub event: u64,
    pub enqueue: Enqueue,
    /// When the call that queued it returned.
    pub returned: u64,
    pub weight: u32,
    /// Whether the driver will call us when it has finished.
    pub watched: bool,
}

#[derive(Clone, Copy)]
pub struct Collector<'a> {
    pub journal: &'static dyn Journal,
    pub memory: &'a Memory,
    /// The callback that this thread is in.
    pub callback: Option<Callback>,
}

/// A queue's backlog, while one thread has it.
struct Batch {
    queue: u64,
    driver: &'static Table,
    pending: VecDeque<Pending>,
    alignment: Alignment,
    last_end: Option<(u64, u64)>,
    /// Whether to look behind a command that has not finished.
    thorough: bool,
    watch: Watch,
    locks_events: bool,
    /// The nanoseconds in a tick of the device's clock.
    tick: f64,
    drained: u64,
}

enum Claim {
    Nothing,
    Taken,
    Won(Batch),
}

impl Collector<'_> {
    /// Returns whether the queue is one that is timed.
    pub fn add(self, queue: u64, pending: Pending) -> bool {
        let backlog = queues::with(|queues| {
            let backlog = &mut queues.by_handle.get_mut(&queue)?.backlog.pending;
            backlog.push_back(pending);
            queues.busy.extend((backlog.len() == 1).then_some(queue));
            Some(backlog.len())
        });
        if backlog.is_some_and(|len| len.is_multiple_of(LONG_BACKLOG)) {
            self.collect(queue, false);
        }
        backlog.is_some()
    }

    pub fn everywhere(self) {
        queues::busy().into_iter().for_each(|queue| self.collect(queue, true));
    }

    /// What this queue waited for in others has finished too. So has all that it was given before the time `drained`.
    pub fn after_waiting_for(self, waited: u64, drained: u64) {
        queues::with_one(waited, |queue| queue.backlog.drained = queue.backlog.drained.max(drained));
        queues::busy().into_iter().for_each(|queue| self.collect(queue, queue == waited));
    }

    /// For when the program may never call again. Callbacks are too slow to use for every command.
    pub fn now_or_when_done(self, queue: u64, watch: Watch) {
        queues::with_one(queue, |queue| queue.backlog.watch = queue.backlog.watch.max(watch));
        self.collect(queue, watch == Watch::All);
    }

    /// With `insist`, what has finished by now is recorded even if another thread is collecting.
    pub fn collect(self, queue: u64, insist: bool) {
        match claim(queue, insist, self.callback) {
            Claim::Won(mut batch) => loop {
                self.read(&mut batch);
                if !put_back(&mut batch) {
                    break;
                }
            },
            // A callback that one of our own calls set off would be waiting for its own thread.
            Claim::Taken if insist && !ask::is_asking() => {
                let deadline = sys::monotonic_ns() + PATIENCE_NS;
                let is_taken = || queues::with_one(queue, |queue| queue.backlog.collecting) == Some(true);
                while is_taken() && sys::monotonic_ns() < deadline {
                    sys::nap(Duration::from_micros(10));
                }
            }
            Claim::Taken | Claim::Nothing => {}
        }
    }

    fn read(self, batch: &mut Batch) {
        // SAFETY: we hold a reference to each event that is asked about, and its driver has events.
        let (asker, wary) = unsafe { (Asker::trusting(batch.driver), Asker::new(batch.driver, self.memory)) };
        let (mut finished, mut unfinished) = (Vec::new(), Vec::new());
        while let Some(pending) = batch.pending.pop_front() {
            let question = [pending.event, cl::CL_EVENT_COMMAND_EXECUTION_STATUS.into()];
            // A command that has failed has no times to give.
            let status = match pending.returned < batch.drained {
                true => Some(cl::CL_COMPLETE),
                false => wary.number::<i32>(id::clGetEventInfo, &question).map(|status| status as i32),
            };
            if status > Some(cl::CL_COMPLETE) {
                unfinished.push(pending);
                if batch.thorough { continue } else { break }
            }
            let times = status
                .filter(|&status| status == cl::CL_COMPLETE)
                .and_then(|_| device_times(asker, pending.event, batch.tick));
            // SAFETY: the reference is ours, and is not used again.
            unsafe { asker.call(id::clReleaseEvent, &[pending.event]) };
            finished.extend(times.map(|times| (pending, times)));
            if finished.len() == AT_ONCE {
                self.record(batch, &finished);
                finished.clear();
            }
        }
        unfinished.into_iter().rev().for_each(|pending| batch.pending.push_front(pending));
        self.record(batch, &finished);

        let to_watch = match (take(&mut batch.watch), batch.locks_events) {
            (Watch::All, false) => usize::MAX,
            (Watch::Latest, false) => 1,
            (Watch::All, true) => {
                // No callback could read these events, and they must not keep the program's objects alive.
                for pending in batch.pending.drain(..) {
                    // SAFETY: the reference is ours, and is not used again.
                    unsafe { asker.call(id::clReleaseEvent, &[pending.event]) };
                }
                0
            }
            (Watch::Latest, true) | (Watch::None, _) => 0,
        };
        for pending in batch.pending.iter_mut().rev().take(to_watch).filter(|pending| !pending.watched) {
            let args = [pending.event, cl::CL_COMPLETE as u64, on_completion as *const () as u64, batch.queue];
            // SAFETY: the function has the callback's signature, and its data is only a key.
            pending.watched = unsafe { wary.call(id::clSetEventCallback, &args) };
        }
    }

    fn record(self, batch: &mut Batch, finished: &[(Pending, DeviceTimes)]) {
        let seen = self.journal.now();
        let sighting = |(pending, device): &(Pending, DeviceTimes)| Sighting {
            device: *device,
            called: pending.enqueue.start,
            returned: pending.returned,
            seen,
        };
        let finished = || finished.iter().filter(|each| sighting(each).is_possible());
        finished().for_each(|each| batch.alignment.learn(&sighting(each)));
        for each @ (pending, device) in finished() {
            let times = batch.alignment.place(&sighting(each), batch.last_end);
            batch.last_end = Some((device.end, times.end));
            self.journal.command(&pending.enqueue, times, pending.weight.into());
        }
    }
}

fn device_times(asker: Asker<'_>, event: u64, tick: f64) -> Option<DeviceTimes> {
    // The clock's origin is arbitrary, so the high bits may go.
    let scaled = |ticks: u64| ((u128::from(ticks) * (tick * (1_u64 << 32) as f64) as u64 as u128) >> 32) as u64;
    let time = |query: u32| asker.number::<u64>(id::clGetEventProfilingInfo, &[event, query.into()]).map(scaled);
    let (start, end) = (time(cl::CL_PROFILING_COMMAND_START)?, time(cl::CL_PROFILING_COMMAND_END)?);
    let [queued, submitted] = [cl::CL_PROFILING_COMMAND_QUEUED, cl::CL_PROFILING_COMMAND_SUBMIT].map(time);
    Some(DeviceTimes { queued: queued.unwrap_or(0), submitted: submitted.unwrap_or(0), start, end })
}

fn claim(handle: u64, insist: bool, callback: Option<Callback>) -> Claim {
    queues::with(|queues| {
        let Some(queue) = queues.by_handle.get_mut(&handle) else {
            queues.busy.remove(&handle);
            return Claim::Nothing;
        };
        // This thread may hold the lock of an event that it would ask about.
        if callback == Some(Callback::EarlyStatus) || callback.is_some() && queue.locks_events {
            return Claim::Nothing;
        }
        let backlog = &mut queue.backlog;
        if backlog.collecting {
            backlog.again |= insist;
            return Claim::Taken;
        }
        backlog.collecting = true;
        // Asking about every command at every wait would take the square of their number.
        backlog.credit += CREDIT;
        let thorough = queue.out_of_order && backlog.credit >= backlog.pending.len();
        backlog.credit = if thorough || !queue.out_of_order { 0 } else { backlog.credit };
        Claim::Won(Batch {
            queue: handle,
            driver: queue.driver,
            pending: take(&mut backlog.pending),
            alignment: queues.alignments.get(&queue.device).copied().unwrap_or_default(),
            last_end: backlog.last_end,
            thorough,
            drained: backlog.drained,
            watch: take(&mut backlog.watch),
            locks_events: queue.locks_events,
            tick: queue.clock.tick().unwrap_or(1.0),
        })
    })
}

/// Returns whether the batch, now with the newer commands, is to be read again instead.
fn put_back(batch: &mut Batch) -> bool {
    queues::with(|queues| {
        let Some(queue) = queues.by_handle.get_mut(&batch.queue) else { return false };
        let backlog = &mut queue.backlog;
        batch.pending.append(&mut backlog.pending);
        (batch.watch, batch.drained) = (take(&mut backlog.watch), backlog.drained);
        if take(&mut backlog.again) || batch.watch != Watch::None {
            return true;
        }
        (backlog.pending, backlog.last_end, backlog.collecting) = (take(&mut batch.pending), batch.last_end, false);
        if backlog.pending.is_empty() {
            queues.busy.remove(&batch.queue);
        }
        queues.alignments.insert(queue.device, batch.alignment);
        false
    })
}

extern "system" fn on_completion(_event: usize, _status: i32, queue: usize) {
    if let Some(&journal) = JOURNAL.get() {
        let callback = callback_kind().max(Some(Callback::Other));
        journal.in_callback(&|memory| Collector { journal, memory, callback }.collect(queue as u64, true));
    }
}
