//! Records the end of each command while the program waits, so that a recording tells which command is stuck.
//!
//! Times are read only when a wait returns, which a stuck one never does. The callbacks here hold no event and call no
//! driver. They are set only on queues that the program's own call flushes, since some drivers flush for a callback.
//! For a driver that must get no callbacks, a thread asks about the commands that have been pending for some time.

use std::cell::Cell;
use std::mem::take;
use std::panic::catch_unwind;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::budget::Budget;
use super::report::Timed;
use crate::api::{cl, id, param};
use crate::driver::address;
use crate::driver::client::Client;
use crate::intervene::pending::background::{self, Poller};
use crate::intervene::pending::{QueueTraits, Tracker, WeakEvent};
use crate::intervene::{Invocation, Tracer};
use crate::os::lock::PerProcess;
use crate::os::sys;
use crate::trace::{CommandStatus, StatusChange, record};

const BURST: usize = 512;
static BUDGET: Budget = Budget::new(BURST as u64, 200_000);

/// Each of the driver's threads that runs a callback takes a slot, and a smaller ring has too few to spare.
pub const MIN_RING: u64 = 4 << 20;
/// The queues of a wait are found from this many of its events.
const MAX_EVENTS: u64 = 16;

/// A queue is polled once it has had a command for this long, unless it has more new ones than that.
const OVERDUE_NS: u64 = 200_000_000;
const MAX_POLLED: usize = 4096;

struct Watched {
    tracer: &'static dyn Tracer,
    status: CommandStatus,
}

static NEEDS_POLLING: AtomicBool = AtomicBool::new(false);
/// It is apart from the tracker's own, which can block in the driver as it releases an event.
static POLLER: Poller = Poller::new();
static POLLED: PerProcess<Vec<(WeakEvent, Watched)>> = PerProcess::new();

impl Watched {
    fn record(&self, change: StatusChange) {
        self.tracer.append(record::COMMAND, &CommandStatus { change, ..self.status }.encode());
    }
}

/// The program has made a queue that must get no callbacks.
pub fn allow_polling() {
    (!NEEDS_POLLING.swap(true, Relaxed)).then(|| sys::at_exit(stop_polling));
}

/// Takes a call that the driver has not seen yet.
#[inline]
pub fn before_call(tracker: &'static Tracker<Timed>, tracer: &'static dyn Tracer, call: &Invocation<'_>) {
    let blocks = call.function.blocking.is_some_and(|flag| call.args[usize::from(flag)] != 0);
    if blocks || matches!(call.function.id, id::clFlush | id::clFinish | id::clWaitForEvents) {
        watch(tracker, tracer, call);
    }
}

fn watch(tracker: &'static Tracker<Timed>, tracer: &'static dyn Tracer, call: &Invocation<'_>) {
    if NEEDS_POLLING.load(Relaxed) {
        POLLER.wake(move || poll(tracker, tracer));
    }
    // A driver may hold an event's lock in a callback.
    if call.is_in_callback() {
        return;
    }
    let events = call.words(call.get(param::event_list), call.get(param::num_events).min(MAX_EVENTS));
    let (queue, now) = (call.arg(param::command_queue), tracer.now());
    // If `clFinish` is stuck behind one command, the recording shows which without a callback.
    let needless = usize::from(call.function.id == id::clFinish);
    let fresh = tracker.take_fresh(
        (queue, events.as_deref().unwrap_or_default()),
        |count| (needless + 1..=BURST).contains(&count) && BUDGET.take(count, now),
        unfinished,
    );
    for (event, status) in fresh {
        let watched = Box::into_raw(Box::new(Watched { tracer, status }));
        let args = [event.handle, cl::CL_COMPLETE as u64, on_completion as *const () as u64, address(watched)];
        // SAFETY: the event is alive, and the function has the callback's signature.
        if unsafe { Client::new(event.driver, call.memory).call(id::clSetEventCallback, &args) } {
            tracer.append(record::COMMAND, &status.encode());
        } else {
            // SAFETY: the driver has refused it, so nothing else holds it.
            drop(unsafe { Box::from_raw(watched) });
        }
    }
}

/// Gives whether there is more to poll.
fn poll(tracker: &'static Tracker<Timed>, tracer: &'static dyn Tracer) -> bool {
    let overdue = tracker.take_overdue(tracer.now().saturating_sub(OVERDUE_NS), MAX_POLLED, unfinished);
    let (has_fresh, known) = (overdue.is_some(), POLLED.with(take));
    let fresh = overdue.into_iter().flatten().map(|(event, status)| (event, Watched { tracer, status }));
    let (known_count, all) = (known.len(), Cell::new(Vec::from_iter(known.into_iter().chain(fresh))));
    tracer.in_callback(&|memory| {
        let (mut all, mut places) = (all.take(), 0..);
        all.retain(|(event, watched)| {
            let (is_fresh, has_ended) = (places.next() >= Some(known_count), event.has_ended(memory));
            match has_ended {
                Some(true) => watched.record(StatusChange::Ended),
                Some(false) if is_fresh => watched.record(StatusChange::Watched),
                Some(false) => {}
                None => watched.record(StatusChange::Unwatched),
            }
            has_ended == Some(false)
        });
        POLLED.with(|polled| *polled = all);
    });
    has_fresh || POLLED.with(|polled| !polled.is_empty())
}

/// A later exit handler may hang, and a reader must not take the old statuses for current then.
extern "C" fn stop_polling() {
    background::stop();
    _ = catch_unwind(|| {
        for (_, watched) in POLLED.with(take).iter().filter(|(_, watched)| !watched.tracer.is_inside()) {
            watched.tracer.in_callback(&|_| watched.record(StatusChange::Unwatched));
        }
    });
}

fn unfinished(Timed { enqueue, .. }: &Timed, traits: QueueTraits) -> CommandStatus {
    let (queue, thread, start) = (enqueue.queue, enqueue.thread, enqueue.start);
    CommandStatus { queue, is_in_order: traits.is_in_order, thread, start, change: StatusChange::Watched }
}

extern "system" fn on_completion(_event: usize, _status: i32, watched: Box<Watched>) {
    watched.tracer.in_callback(&|_| watched.record(StatusChange::Ended));
}
