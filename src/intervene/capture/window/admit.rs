//! Decides, before a call is recorded, whether it lies in the window. The window opens and closes here.

use std::cell::{Cell, LazyCell};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::Window;
use super::phase::{Stage, Ticket};
use super::restore::Restorer;
use super::status::Obstacle;
use crate::api::{Class, Effect, Kind, cl, id, param};
use crate::driver::client::Client;
use crate::driver::storage::{Flow, host_pointers};
use crate::encode::objects;
use crate::intervene::capture::memory::{CaptureModel, StorageRef};
use crate::intervene::capture::process::{CurrentCall, Process};
use crate::intervene::pending::Watch;
use crate::intervene::{EncodedCall, Invocation, callback_kind};
use crate::os::memory::Memory;
use crate::os::sys;
use crate::trace::{Call, Object, Value};

/// How long the program is held up for its commands to end. A kernel may be waiting for the program.
pub(super) const TIMEOUT: Duration = Duration::from_secs(20);
/// The same, while another thread is in a call that may be waiting for a user event.
const TIMEOUT_WITH_USER_EVENTS_NS: u64 = 100_000_000;

/// Keep it until the call has returned.
#[derive(Default)]
pub struct Admission {
    pub is_recorded: bool,
    _ticket: Option<Ticket<'static>>,
}

impl Admission {
    /// In the window the call is recorded all the same. A replay then names the object that it lacks.
    pub fn after_a_bug() -> Self {
        Self { is_recorded: crate::intervene::capture::is_window_open(), _ticket: None }
    }
}

impl Process {
    /// # Safety
    /// The program must be making the call `raw` now.
    pub(in super::super) unsafe fn admit(&'static self, window: &'static Window, raw: &Invocation<'_>) -> Admission {
        let (function, schedule, phase) = (raw.function, &window.schedule, &window.status.phase);
        let encoded = LazyCell::new(|| {
            raw.memory.forget();
            EncodedCall::new(raw)
        });
        let (is_command, is_launch) = (function.is(Class::Enqueue), function.effect == Effect::Launch);
        let kernel = LazyCell::new(|| objects::kernel(raw.get(param::kernel)));
        let counts = is_launch && schedule.counts(|| Some(&kernel.as_ref()?.name));
        // Once such a command is queued, the window can neither open nor close until the event is set.
        let will_block = || raw.get(param::num_events_in_wait_list) > 0 && self.waits_for_user(&encoded.as_call());
        let must_not_slip_by = is_command
            || matches!(function.effect, Effect::Allocate(_) | Effect::Free(_))
            || function.id == id::clReleaseCommandQueue;
        let (stage, ticket) = loop {
            schedule.take_request();
            let stage = window.status.stage();
            let is_due = match stage {
                Stage::Waiting if is_command || function.is(Class::Create) => {
                    schedule.is_due()
                        || schedule.is_next() && (counts || schedule.choice.kernel.is_none() && will_block())
                }
                Stage::Open => {
                    let is_new_work = || is_launch || will_block() || self.supplies_data(&encoded.as_call());
                    schedule.is_past_ranges() || window.status.has_all_launches() && is_new_work()
                }
                _ => false,
            };
            if is_due {
                self.leave_stage(window, stage, raw.memory);
            }
            if !must_not_slip_by || stage == Stage::Closed {
                break (window.status.stage(), None);
            }
            let ticket = phase.enter();
            // The commands that the other thread waits for may be waiting for this callback to return.
            if ticket.stage.is_changing() && !raw.is_in_callback() {
                drop(ticket);
                while window.status.stage().is_changing() {
                    sys::sleep(Duration::from_micros(100));
                }
            } else if !is_launch
                || ticket.stage == Stage::Closed
                || schedule.add_launch(counts, ticket.stage, is_due || ticket.stage.is_changing())
            {
                break (ticket.stage, Some(ticket));
            }
        };
        let is_recorded = stage.is_recorded() && {
            // SAFETY: it is given only objects that the call uses, and what those keep alive.
            let client = unsafe { raw.client() };
            Restorer::prepare(window, CurrentCall { process: self, raw, call: encoded.as_call(), client, saved: None })
        };
        Admission { is_recorded, _ticket: ticket }
    }

    /// As [`Self::admit`] and [`follow`](super::follow::follow) together, for a frequent call that has no outputs. `None` if it
    /// needs those. If the call sets an argument, give it to the model once it has succeeded.
    #[inline]
    pub(in super::super) fn admit_quickly(&self, window: &'static Window, call: &Call<'_>) -> Option<Admission> {
        let (status, schedule) = (window.status, &window.schedule);
        match status.stage() {
            Stage::Waiting if !call.function.is(Class::Enqueue) => return Some(Admission::default()),
            Stage::Waiting if schedule.is_quiet() && call.wait_list().is_empty() => {}
            _ => return None,
        }
        let ticket = Some(status.phase.enter()).filter(|ticket| ticket.stage == Stage::Waiting)?;
        let counts = self.model.with(|model| {
            let is_used = |storage: &StorageRef| storage.root().is_allocation() || storage.root().state.is_known();
            let Some(kernel) = call.launched() else {
                let mut named = call.inputs.filter_map(|input| model.storage(input.object()?));
                return named.all(is_used).then_some(false);
            };
            let kernel = model.kernel(kernel)?;
            let is_ready = model.direct_operands(kernel).filter_map(|it| model.storage(it.memory)).all(is_used);
            is_ready.then(|| schedule.counts(|| Some(&kernel.signature.as_ref()?.name)))
        })?;
        let is_admitted = call.function.effect != Effect::Launch || schedule.add_launch(counts, Stage::Waiting, false);
        is_admitted.then_some(Admission { is_recorded: false, _ticket: Some(ticket) })
    }

    /// After a range has ended. The program may make no further call.
    pub(in super::super) fn close_if_due(&'static self, window: &Window, memory: &Memory) {
        if window.schedule.is_past_ranges() {
            self.leave_stage(window, Stage::Open, memory);
        }
    }

    fn waits_for_user(&self, call: &Call<'_>) -> bool {
        self.model.with(|model| call.wait_list().filter_map(Value::object).any(|event| model.is_unset(event)))
    }

    /// Whether the call brings code or data, which only a later launch could use.
    fn supplies_data(&self, call: &Call<'_>) -> bool {
        let is_host_memory = |address| self.model.with(|model| model.allocation_at(address).is_none());
        matches!(call.function.effect, Effect::Load(_))
            || host_pointers(call, None).iter().any(|it| it.flow == Flow::ToDriver && is_host_memory(it.address))
    }

    /// Opens the window or closes it, if all commands so far can be waited for.
    fn leave_stage(&'static self, window: &Window, stage: Stage, memory: &Memory) {
        let (status, outputs) = (window.status, Cell::new(None));
        let before_leaving = || match stage {
            Stage::Waiting => window.schedule.before_opening(),
            _ => {
                self.tracker.poll(&[], memory);
                outputs.set(self.last_outputs(window, memory));
            }
        };
        match (self.finish_commands(window, stage, memory, before_leaving), stage) {
            (Ok(true), Stage::Open) => {
                outputs.take().inspect(|note| self.tracer.note(note));
                // Nothing is noted any more, but the tracker must let go of any event that it still has.
                self.tracker.watch(None, Watch::All, memory);
                self.tracer.end_window();
                status.is_complete.store(1, SeqCst);
            }
            (Err(obstacle), _) => status.postpone(stage, obstacle),
            _ => {}
        }
    }

    /// Holds other threads' commands back, waits for the earlier ones, and goes on to the next stage. Gives `false` if
    /// another thread is doing so.
    fn finish_commands(
        &self,
        window: &Window,
        stage: Stage,
        memory: &Memory,
        before_leaving: impl Fn(),
    ) -> Result<bool, Obstacle> {
        let (markers, phase, start) = (&window.markers, &window.status.phase, sys::monotonic_ns());
        let user_events = || self.model.with(|model| (model.has_blocked_commands(), model.has_unset_user_events()));
        let (is_blocked, has_user_events) = user_events();
        if callback_kind().is_some() {
            return Err(Obstacle::Callback);
        } else if is_blocked {
            return Err(Obstacle::UserEvent);
        } else if start < markers.next_wait.load(SeqCst)
            || markers.are_stuck.load(SeqCst) && !markers.have_ended(memory)
        {
            return Err(if has_user_events { Obstacle::UserEvent } else { Obstacle::Unfinished });
        }
        let Some(mut change) = phase.leave(stage) else { return Ok(false) };
        loop {
            let then = phase.now();
            self.mark_queues(window, memory)?;
            loop {
                let (have_ended, is_in_a_call) = (markers.have_ended(memory), phase.now().has_calls_under_way());
                let (waited, (is_blocked, has_user_events)) = (sys::monotonic_ns() - start, user_events());
                let may_be_blocked = is_in_a_call && has_user_events && waited > TIMEOUT_WITH_USER_EVENTS_NS;
                let is_too_long = Duration::from_nanos(waited) > TIMEOUT;
                if is_too_long {
                    let (seconds, verb) = (TIMEOUT.as_secs(), if stage == Stage::Waiting { "open" } else { "close" });
                    log::warn!(
                        "the program's commands have not ended after {seconds} seconds, so the capture's window cannot {verb} \
                         yet; the program runs on"
                    );
                }
                if is_blocked || may_be_blocked || is_too_long {
                    markers.are_stuck.store(true, SeqCst);
                    // With no marker to tell when it is worth trying again, the program gets as long as it has lost.
                    markers.next_wait.store(if have_ended && !is_blocked { start + 2 * waited } else { 0 }, SeqCst);
                    return Err(if is_blocked || may_be_blocked { Obstacle::UserEvent } else { Obstacle::Unfinished });
                } else if have_ended && !is_in_a_call {
                    break;
                }
                sys::sleep(Duration::from_nanos((waited / 8).clamp(10_000, 1_000_000)));
            }
            before_leaving();
            match change.complete(then) {
                Ok(()) => break,
                Err(unfinished) => change = unfinished,
            }
        }
        markers.are_stuck.store(false, SeqCst);
        Ok(true)
    }

    /// Puts a marker on each of the program's queues.
    fn mark_queues(&self, window: &Window, memory: &Memory) -> Result<(), Obstacle> {
        let Some(&driver) = window.markers.driver.get() else { return Ok(()) };
        // SAFETY: it is given only queues that are alive.
        let client = unsafe { Client::new(driver, memory) };
        let queues: Vec<_> = self.model.with(|model| {
            let held = model.entries().filter(|(key, it)| it.references > 0 && is_host_queue(model, key.object()));
            // SAFETY: the model learns of a release before the driver does, so the queue is alive.
            let retained = held.filter(|(_, it)| unsafe { client.call(id::clRetainCommandQueue, &[it.state.raw]) });
            retained.map(|(_, it)| (it.state.raw, it.context)).collect()
        });
        let mut outcome = Ok(());
        for (queue, context) in queues {
            // SAFETY: the reference is ours.
            unsafe {
                if !window.markers.add(driver, queue, context, memory) {
                    outcome = Err(Obstacle::Refused);
                }
                client.call(id::clReleaseCommandQueue, &[queue]);
            }
        }
        outcome
    }
}

/// Whether it is a queue that takes the host's commands.
pub(super) fn is_host_queue(model: &CaptureModel, object: Option<Object>) -> bool {
    let queue = object.filter(|object| object.kind == Kind::Queue).and_then(|queue| model.queue(queue));
    queue.is_some_and(|queue| queue.properties & cl::CL_QUEUE_ON_DEVICE == 0)
}
