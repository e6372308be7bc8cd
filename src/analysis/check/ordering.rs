//! What orders commands: queues, events, barriers and the host's waits. And waits that cannot end.

use super::clocks::{Clock, MAX_LANES};
use super::hazards::{self, Command};
use super::model::State;
use super::{Arrival, Checker, Finding, Problem, Site, Work, arguments, traits};
use crate::api::{Kind, cl, id, notices};
use crate::trace::{Call, Object, Value};

/// A user event that has not been set.
pub struct Gate {
    created: Site,
    released: Option<Site>,
    is_awaited: bool,
}

/// Whether the call waits for commands before it returns.
pub fn blocks(call: &Call<'_>) -> bool {
    matches!(call.function.id, id::clFinish | id::clWaitForEvents)
        || traits::of(call.function).blocking_flag.is_some_and(|index| call.inputs.at(index) != Value::NULL)
}

fn awaited<'a>(call: &Call<'a>) -> impl Iterator<Item = Value<'a>> {
    traits::of(call.function).wait_list.map_or(Value::Absent, |index| call.inputs.at(index)).items()
}

impl Checker {
    /// What a command or a wait comes after, and whether that is all of it.
    pub(super) fn prerequisites(&mut self, call: &Call<'_>) -> (Clock, bool) {
        let (mut clock, mut is_whole) = (Clock::default(), true);
        let awaits_all = match call.function.id {
            id::clFinish | id::clEnqueueMarker | id::clEnqueueBarrier => true,
            id::clEnqueueMarkerWithWaitList | id::clEnqueueBarrierWithWaitList => awaited(call).next().is_none(),
            _ => false,
        };
        match call.inputs.at(0).object().and_then(|queue| self.model.queue_mut(queue)) {
            Some(queue) => {
                clock.join(&queue.barrier);
                awaits_all.then(|| clock.join(&queue.all));
            }
            None => is_whole = call.function.id == id::clWaitForEvents,
        }
        for event in awaited(call) {
            match event.object().and_then(|event| self.model.event(event)) {
                Some(earlier) => clock.join(earlier),
                None => is_whole = false,
            }
        }
        clock.gates.retain(|gate| self.gates.contains_key(gate));
        (clock, is_whole)
    }

    /// Takes in a command that the driver has accepted. `entered` is the tick as the call began.
    pub(super) fn enqueue(&mut self, call: &Call<'_>, work: Work, entered: u64) {
        self.has_semaphores |= call.function.id == id::clEnqueueWaitSemaphoresKHR;
        let (mut clock, is_whole) = self.prerequisites(call);
        if !is_whole || call.function.id == id::clEnqueueWaitSemaphoresKHR {
            self.timeline.finish_all();
        }
        // To count all commands as finished may hide a race, and never invents one.
        if self.timeline.is_full() {
            let reason = format!("more than {MAX_LANES} independent commands are unfinished");
            self.findings.push(hazards::too_many_commands(&reason, work.site));
            self.timeline.finish_all();
        }
        for gate in &clock.gates {
            self.gates.entry(*gate).and_modify(|gate| gate.is_awaited = true);
        }
        let queue = call.inputs.at(0).object();
        let own_lane = queue.filter(|&queue| self.model.queue_mut(queue).is_some_and(|queue| !queue.is_out_of_order));
        let stamp = self.timeline.add(&mut clock, own_lane.map(|queue| queue.serial));
        self.check_memory(call, &Command { stamp, clock: &clock, site: work.site, entered });
        if arguments::launched(call).is_some() {
            self.add_launch(stamp, work);
        }
        if blocks(call) || !is_whole {
            self.timeline.finish(&clock);
        }

        let event = call.exit.and_then(|exit| exit.values.filter_map(Value::object).find(|it| it.kind == Kind::Event));
        if let Some(record) = event.and_then(|event| self.model.objects.get_mut(&event)) {
            record.state = State::Event(clock.clone());
        }
        let is_barrier = matches!(
            call.function.id,
            id::clEnqueueBarrier | id::clEnqueueBarrierWithWaitList | id::clEnqueueWaitForEvents
        );
        if let Some(queue) = queue.and_then(|queue| self.model.queue_mut(queue)) {
            if queue.is_out_of_order {
                self.timeline.prune(&mut queue.all);
                queue.all.gates.retain(|gate| self.gates.contains_key(gate));
                queue.all.join(&clock);
            }
            if is_barrier || !queue.is_out_of_order {
                queue.barrier = clock;
            }
        }
    }

    /// Takes in any other call by which the program learns that commands have finished, or changes their order.
    pub(super) fn synchronise(&mut self, call: &Call<'_>, site: Site) {
        let first = call.inputs.at(0).object();
        let has_ended = |status: Value<'_>| status.number().is_some_and(|status| status as i32 <= cl::CL_COMPLETE);
        let asks_status = || call.inputs.at(1) == Value::Number(cl::CL_EVENT_COMMAND_EXECUTION_STATUS.into());
        match call.function.id {
            id::clFinish | id::clWaitForEvents => match self.prerequisites(call) {
                (clock, true) => self.timeline.finish(&clock),
                (_, false) => self.timeline.finish_all(),
            },
            id::clGetEventInfo if asks_status() && has_ended(call.output(3)) => self.finish_event(first),
            id::clGetEventProfilingInfo => self.finish_event(first),
            id if id == notices::EVENT_STATUS.id && has_ended(call.inputs.at(1)) => self.finish_event(first),
            id if id == notices::DESTRUCTOR.id || id == notices::SVM_FREE.id => self.timeline.finish_all(),
            id::clMemBlockingFreeINTEL => self.timeline.finish_all(),
            // The order that the queue has from here on is not followed, so it counts as the strictest.
            id::clSetCommandQueueProperty => {
                first
                    .and_then(|queue| self.model.queue_mut(queue))
                    .into_iter()
                    .for_each(|it| it.is_out_of_order = false);
                self.timeline.finish_all();
            }
            id::clCreateUserEvent => {
                if let Some((event, record)) =
                    call.result().object().and_then(|it| Some((it, self.model.objects.get_mut(&it)?)))
                {
                    record.state = State::Event(Clock::behind(event));
                    self.gates.insert(event, Gate { created: site, released: None, is_awaited: false });
                }
            }
            // An event of another API may stand for anything.
            id::clCreateEventFromGLsyncKHR | id::clCreateEventFromEGLSyncKHR => {
                let record = call.result().object().and_then(|event| self.model.objects.get_mut(&event));
                record.into_iter().for_each(|record| record.state = State::None);
            }
            _ => {}
        }
    }

    fn finish_event(&mut self, event: Option<Object>) {
        match event.and_then(|event| self.model.event(event)) {
            Some(clock) => self.timeline.finish(clock),
            None => self.timeline.finish_all(),
        }
    }

    /// The program has given up its last reference to `object`, which may be a user event.
    pub(super) fn abandon_gate(&mut self, object: Object, site: Site) {
        match self.gates.get_mut(&object) {
            Some(gate) if gate.is_awaited => gate.released = Some(site),
            _ => _ = self.gates.remove(&object),
        }
    }

    pub(super) fn check_arriving_wait(&mut self, &Arrival { call, site, live }: &Arrival<'_>) -> Option<i32> {
        let live = live.filter(|_| !self.gates.is_empty() && blocks(call))?;
        let may_be_alone = self.pending_callbacks == 0 && !self.is_partly_blind;
        let why_nobody = || (may_be_alone && (live.is_alone)()).then_some("no other thread or callback exists to set");
        self.check_wait(call, site, &why_nobody).then_some(cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    }

    /// Gives whether a blocking call waits for a user event that nobody can set.
    /// `why_nobody` says why nobody will set one that the program still holds, if that is known.
    pub(super) fn check_wait(
        &mut self,
        call: &Call<'_>,
        site: Site,
        why_nobody: &dyn Fn() -> Option<&'static str>,
    ) -> bool {
        let (clock, _) = self.prerequisites(call);
        let gates = clock.gates.iter().filter_map(|event| Some((event, self.gates.get(event)?)));
        let finding = gates.max_by_key(|(_, gate)| gate.released.is_some()).and_then(|(event, gate)| {
            let reason = if gate.released.is_some() { "was released without being set" } else { why_nobody()? };
            let message = format!("{} waits for the user event {event}, which {reason}", call.function.name);
            let finding = Finding::new(Problem::EndlessWait, message).at("waits", site);
            Some(finding.at("released", gate.released).at("created", gate.created))
        });
        finding.map(|finding| self.findings.push(finding)).is_some()
    }
}
