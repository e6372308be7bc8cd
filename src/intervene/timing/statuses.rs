//! Records the end of each command while the program waits, so that a recording tells which command is stuck.
//!
//! Times are read only when a wait returns, which a stuck one never does. The callbacks here hold no event and call no
//! driver. They are set only on queues that the program's own call flushes, since some drivers flush for a callback.

use super::budget::Budget;
use super::report::Timed;
use crate::api::{cl, id, param};
use crate::driver::address;
use crate::driver::client::Client;
use crate::intervene::pending::Tracker;
use crate::intervene::{Invocation, Tracer};
use crate::trace::{CommandStatus, record};

const BURST: usize = 512;
static BUDGET: Budget = Budget::new(BURST as u64, 200_000);

/// Each of the driver's threads that runs a callback takes a slot, and a smaller ring has too few to spare.
pub const MIN_RING: u64 = 4 << 20;
/// The queues of a wait are found from this many of its events.
const MAX_EVENTS: u64 = 16;

struct Watched {
    tracer: &'static dyn Tracer,
    status: CommandStatus,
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
        |Timed { enqueue, .. }, traits| CommandStatus {
            queue: enqueue.queue,
            is_in_order: traits.is_in_order,
            thread: enqueue.thread,
            start: enqueue.start,
            has_ended: false,
        },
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

extern "system" fn on_completion(_event: usize, _status: i32, watched: Box<Watched>) {
    let Watched { tracer, status } = *watched;
    tracer.in_callback(&|_| tracer.append(record::COMMAND, &CommandStatus { has_ended: true, ..status }.encode()));
}
