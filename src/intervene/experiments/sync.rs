//! `--sync`: waits for each command as it is queued, unless the wait might never end.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{sleep, status_name};
use crate::api::{Class, Effect, Function, Kind, cl, id, param};
use crate::driver::{self, Word};
use crate::encode::objects;
use crate::intervene::{Intervention, Invocation, LiveModel, Next, RestOfChain};
use crate::model::Model;
use crate::trace::Object;

const FLAG: &str = "--sync";
/// How long a command may take to start, if something that clshim cannot see may be blocking it.
const START_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Wait {
    /// Each queue and command buffer has the user events that were unset when one of its commands failed to start.
    model: LiveModel<Vec<Object>>,
    /// Whether the program has other ways to block a command: a callback that takes a lock, a semaphore, another API's
    /// event, or a failed event, which some drivers wait for forever.
    has_other_blockers: AtomicBool,
}

impl Intervention for Wait {
    fn wants(&self, function: &Function) -> bool {
        self.model.follows(function) || function.id == id::clSetEventCallback
    }

    fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let may_block_commands = call.function.effect == Effect::Import
            || matches!(call.function.id, id::clSetEventCallback | id::clEnqueueWaitSemaphoresKHR)
            || i32::from_word(call.get(param::execution_status)) < 0;
        self.has_other_blockers.fetch_or(may_block_commands, Relaxed);
        if call.function.is(Class::Enqueue) { self.enqueue(call, next) } else { self.model.forward(next) }
    }
}

impl Wait {
    pub(super) fn new() -> Self {
        let model = LiveModel::new(&[Kind::Queue, Kind::Event, Kind::CommandBuffer]);
        Self { model, has_other_blockers: false.into() }
    }

    fn enqueue(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let queue = objects::name(call.arg(param::command_buffer).unwrap_or(call.subject()));
        let (slot, mut ours, mut args, rest) = (call.event_slot(), 0usize, *call.args, next.rest_of_chain());
        if let Some(slot) = slot.filter(|&slot| args[slot] == 0) {
            args[slot] = driver::address(&raw mut ours);
        }
        // SAFETY: the place for our own event outlives the call.
        let (result, is_blocked) = unsafe {
            self.model.send(call, &args, next, |model, changes| {
                changes.queued.is_some_and(|command| model.is_blocked(&command.dependencies))
                    || queue.is_some_and(|queue| is_queue_blocked(model, queue))
            })
        };
        let event = slot.and_then(|slot| call.memory.number(args[slot], size_of::<usize>()));
        let Some(event) = event.filter(|&event| event != 0 && !call.has_failed(result)) else { return result };
        // SAFETY: the driver has just made the event, and the program has not seen it yet.
        unsafe {
            if call.is_in_callback() {
                call.write_label(FLAG, false, "not waited for: a callback must not wait");
            } else if is_blocked {
                call.write_label(FLAG, false, "not waited for: it is behind a user event");
            } else if self.can_start(call, queue, event) {
                self.wait(call, rest, event);
            } else {
                call.write_label(
                    FLAG,
                    false,
                    format_args!("not waited for: it did not start within {START_TIMEOUT:?}"),
                );
            }
            if ours != 0 {
                call.driver.call(id::clReleaseEvent, &[event]);
            }
        }
        result
    }

    /// Whether nothing can block the command, or it is seen to start.
    ///
    /// # Safety
    /// `event` must be alive.
    unsafe fn can_start(&self, call: &Invocation<'_>, queue: Option<Object>, event: u64) -> bool {
        if !self.has_other_blockers.load(Relaxed) && !self.model.with(|model| model.has_unset_user_events()) {
            return true;
        }
        // SAFETY: as the caller vouches, and the event keeps its queue alive.
        unsafe {
            let client = call.client();
            let its_queue = client.number::<usize>(id::clGetEventInfo, &[event, cl::CL_EVENT_COMMAND_QUEUE.into()]);
            its_queue.map(|queue| client.call(id::clFlush, &[queue]));
            if becomes_true(|| client.event_status(event).is_some_and(|status| status <= cl::CL_RUNNING)) {
                return true;
            }
        }
        // The queue's next commands need not time out too.
        self.model.with(|model| {
            let unset = model.entries().filter_map(|(key, _)| key.object()).filter(|&it| model.is_unset(it)).collect();
            model.state_mut(queue?).map(|blockers| *blockers = unset)
        });
        false
    }

    /// # Safety
    /// `event` must be alive.
    unsafe fn wait(&self, call: &Invocation<'_>, rest: RestOfChain<'_>, event: u64) {
        let list = usize::from_word(event);
        // Timing reads the command's times at this wait, before the next command can crash the program.
        // SAFETY: as the caller vouches.
        let (waited, client) = unsafe { (rest.call(id::clWaitForEvents, &[1, driver::address(&list)]), call.client()) };
        let outcome = client.event_status(event).filter(|&status| status < 0).unwrap_or(i32::from_word(waited));
        if outcome == cl::CL_SUCCESS {
            return call.write_label(FLAG, false, "waited for the command");
        }
        self.has_other_blockers.store(true, Relaxed);
        let name = |kernel| client.string(id::clGetKernelInfo, &[kernel, cl::CL_KERNEL_FUNCTION_NAME.into()]);
        let kernel =
            call.arg(param::kernel).and_then(name).map(|name| format!(" of kernel {name:?}")).unwrap_or_default();
        let failure = format!("failed on the device with {}", status_name(outcome));
        log::warn!("--sync: {}{kernel} {failure}", call.function.name);
        call.write_label(FLAG, true, format_args!("the command {failure}"));
    }
}

/// One blocked command counts for its whole queue, because a driver may run an out-of-order queue in order.
fn is_queue_blocked(model: &Model<Vec<Object>>, queue: Object) -> bool {
    model.waits_for_user_event(queue) || model.state(queue).into_iter().flatten().any(|&event| model.is_unset(event))
}

/// Whether it does so within [`START_TIMEOUT`].
fn becomes_true(condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    loop {
        // The time is read first, so that a thread which was descheduled still tests the condition once more.
        let elapsed = start.elapsed();
        if condition() {
            return true;
        } else if elapsed > START_TIMEOUT {
            return false;
        }
        sleep((elapsed / 4).max(Duration::from_micros(10)));
    }
}
