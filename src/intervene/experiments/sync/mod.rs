//! `--sync`: waits for each command as it is queued, unless the wait might never end.

mod gates;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use self::gates::Gates;
use super::{Labeller, sleep, status_name};
use crate::api::{Class, Function, Kind, Len, Returns, Role, Type, cl, id};
use crate::driver::{self, Word};
use crate::intervene::{Intervention, Invocation, Next};
use crate::os::lock::Lock;

/// How long a command may take to start, where something unseen may be holding it up.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Wait {
    pub(super) by: Labeller,
}

static GATES: Lock<Gates> = Lock::new(Gates::new());
/// The program has other means to hold a command up: a callback that takes a lock, a semaphore, another API's event,
/// or a failed event, which some drivers wait for without end.
static WARY: AtomicBool = AtomicBool::new(false);

impl Intervention for Wait {
    fn name(&self) -> &'static str {
        self.by.flag
    }

    fn wants(&self, function: &Function) -> bool {
        function.classes.contains(&Class::Enqueue)
            || function.returns == Returns::Object(Kind::Event)
            || matches!(function.id, id::clSetUserEventStatus | id::clSetEventCallback)
    }

    unsafe fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let (function, args) = (call.function, call.args);
        let is_command = function.classes.contains(&Class::Enqueue);
        let may_hold_up = match function.id {
            id::clCreateUserEvent => false,
            id::clSetUserEventStatus => i32::from_word(args[1]) < 0,
            id::clEnqueueWaitSemaphoresKHR => true,
            _ => !is_command,
        };
        WARY.fetch_or(may_hold_up, Relaxed);
        // SAFETY: the program is making this call.
        let result = unsafe { if is_command { self.enqueue(call, next) } else { next.run(args) } };
        match function.id {
            _ if call.has_failed(result) => {}
            id::clCreateUserEvent => GATES.with(|gates| gates.close(result)),
            id::clSetUserEventStatus => GATES.with(|gates| gates.open(args[0])),
            _ => {}
        }
        result
    }
}

impl Wait {
    /// # Safety
    /// As [`Intervention::around`].
    unsafe fn enqueue(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        // Before the driver has the command, so that no other thread queues behind it unawares.
        let (queue, awaited) = (call.arg("command_buffer").unwrap_or(call.args[0]), wait_list(call));
        GATES.with(|gates| gates.enqueue(queue, &awaited));

        let (slot, mut ours, mut args) = (call.event_slot(), 0usize, *call.args);
        if let Some(slot) = slot.filter(|&slot| args[slot] == 0) {
            args[slot] = driver::address(&raw mut ours);
        }
        // SAFETY: the stand-in for the event outlives the call.
        let result = unsafe { next.run(&args) };
        let event = slot.and_then(|slot| call.memory.number(args[slot], size_of::<usize>()));
        if let Some(event) = event.filter(|&event| event != 0 && !call.has_failed(result)) {
            // SAFETY: the driver has just made the event, and the program has not seen it yet.
            unsafe {
                self.wait(call, queue, event);
                if ours != 0 {
                    call.driver.call(id::clReleaseEvent, &[event]);
                }
            }
        }
        result
    }

    /// # Safety
    /// `event` must be alive.
    unsafe fn wait(&self, call: &Invocation<'_>, queue: u64, event: u64) {
        let (is_held_up, is_sure) = GATES.with(|gates| (gates.add_event(queue, event), gates.are_all_open()));
        // SAFETY: as the caller vouches.
        let asker = unsafe { call.asker() };
        let ask = |query: u32| asker.number::<usize>(id::clGetEventInfo, &[event, query.into()]);
        let status = || {
            let question = [event, cl::CL_EVENT_COMMAND_EXECUTION_STATUS.into()];
            asker.number::<i32>(id::clGetEventInfo, &question).map(|status| status as i32)
        };
        let starts = || {
            // SAFETY: the event keeps its queue alive.
            ask(cl::CL_EVENT_COMMAND_QUEUE).map(|queue| unsafe { asker.call(id::clFlush, &[queue]) });
            comes_true(|| status().is_some_and(|status| status <= cl::CL_RUNNING))
        };

        if call.is_in_callback() {
            return self.by.write(call, false, "not waited for: a callback must not wait");
        } else if is_held_up {
            return self.by.write(call, false, "not waited for: it is behind a user event");
        } else if (!is_sure || WARY.load(Relaxed)) && !starts() {
            GATES.with(|gates| {
                gates.put_behind_all(queue);
                gates.add_event(queue, event);
            });
            return self.by.write(call, false, format_args!("not waited for: it did not start within {PATIENCE:?}"));
        }

        // Not through the asker: the program's error callback is to hear of a failure.
        let list = usize::from_word(event);
        // SAFETY: as the caller vouches.
        let waited = i32::from_word(unsafe { call.driver.call(id::clWaitForEvents, &[1, driver::address(&list)]) });
        let outcome = status().filter(|&status| status < 0).unwrap_or(waited);
        if outcome == cl::CL_SUCCESS {
            return self.by.write(call, false, "waited for the command");
        }
        WARY.store(true, Relaxed);
        let name = |kernel| asker.string(id::clGetKernelInfo, &[kernel, cl::CL_KERNEL_FUNCTION_NAME.into()]);
        let kernel = call.kernel().and_then(name).map(|name| format!(" of kernel {name:?}")).unwrap_or_default();
        let failure = format!("failed on the device with {}", status_name(outcome));
        log::warn!("--sync: {}{kernel} {failure}", call.function.name);
        self.by.write(call, true, format_args!("the command {failure}"));
    }
}

/// Whether it does so within [`PATIENCE`].
fn comes_true(condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    loop {
        // Read first, so that a thread that was not scheduled for long still looks once more.
        let elapsed = start.elapsed();
        if condition() {
            return true;
        } else if elapsed > PATIENCE {
            return false;
        }
        sleep((elapsed / 4).max(Duration::from_micros(10)));
    }
}

fn wait_list(call: &Invocation<'_>) -> Vec<u64> {
    let list = call.function.params.iter().zip(call.args).find_map(|(param, &address)| match param.role {
        Role::Array { of: Type::Handle(Kind::Event), len: Len::Param { index, .. } } => {
            call.words(address, call.args[usize::from(index)])
        }
        _ => None,
    });
    list.unwrap_or_default()
}
