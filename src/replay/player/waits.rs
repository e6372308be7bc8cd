//! Commands under way, and waiting for them wherever the program learnt of their end.

use std::rc::Rc;

use OpenCL::api::{Kind, cl, id};
use OpenCL::driver::inventory::Region;
use OpenCL::driver::{Word, address};
use OpenCL::trace::Object;
use OpenCL::trace::note::Note;

use super::calls::Prepared;
use super::gates::Gate;
use super::host::Host;
use super::{Player, Stored, marshal};
use crate::replay::script::Made;

/// With more than this held for writes that nothing has waited for, replay waits.
const MAX_ALOFT: u64 = 64 << 20;
/// What a flight takes, roughly, beside its data.
const OVERHEAD: u64 = 8 << 10;

/// A command that holds host memory, or that replay must be able to wait for.
pub struct Flight {
    pub made: Rc<Made>,
    /// A reference of the replay's own, or zero if the call has waited.
    event: u64,
    pub gate: Gate,
    pub hosts: Vec<Rc<Host>>,
    /// The part of them that it takes.
    pub supplied: Option<Region>,
    /// What it fills, and from where.
    pub region: Option<Region>,
    pub source: Option<Stored>,
    /// Whether a note will tell of its end. Otherwise it is forgotten once it is seen to have ended.
    is_awaited: bool,
    /// Whether the program's call waited for it, and the replay's could not.
    is_overdue: bool,
    weight: u64,
}

/// Where the call will leave its event, and whether only the replay asked for one.
pub struct Slot {
    address: u64,
    is_ours: bool,
    is_overdue: bool,
}

impl Player<'_> {
    pub(super) fn is_ordered(&self, queue: u64) -> bool {
        let properties = self.asker.number::<u64>(id::clGetCommandQueueInfo, &[queue, cl::CL_QUEUE_PROPERTIES.into()]);
        properties.is_none_or(|properties| properties & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0)
    }

    pub(super) fn before_queueing(&mut self, made: &Made, prepared: &mut Prepared) -> Option<Slot> {
        if !prepared.gate.is_empty() && prepared.queue.is_some_and(|queue| !self.gates.is_shut(self.gates.of(queue))) {
            self.flush();
        }
        let arguments = &mut prepared.arguments;
        let blocking = arguments.function.blocking_param();
        let blocking = blocking.filter(|&index| arguments.args[index] != 0);
        let is_overdue = blocking.is_some() && !prepared.gate.is_empty();
        if let Some(index) = blocking.filter(|_| is_overdue) {
            arguments.args[index] = 0;
        } else if blocking.is_some() || matches!(made.function.id, id::clFinish | id::clWaitForEvents) {
            self.flush();
            return None;
        }
        let is_followed = is_overdue || is_awaited(made) || !prepared.cargo.hosts.is_empty();
        let index = arguments.function.param("event").filter(|_| prepared.queue.is_some() && is_followed)?;
        let is_ours = arguments.args[index] == 0;
        if is_ours {
            arguments.args[index] = arguments.keep(&[]);
        }
        Some(Slot { address: arguments.args[index], is_ours, is_overdue })
    }

    /// After the driver has accepted the call.
    pub(super) fn queued(
        &mut self,
        made: &Rc<Made>,
        prepared: &mut Prepared,
        slot: Option<Slot>,
        region: Option<Region>,
    ) {
        let Some(queue) = prepared.queue else { return };
        self.gates.queued(&made.call(), queue, &prepared.gate);
        *self.unflushed.entry(queue).or_default() |= prepared.gate.is_empty();
        self.unfinished.insert(queue);
        if slot.is_none() && !is_awaited(made) {
            return;
        }
        // SAFETY: the driver has just left a live event there.
        let event = slot.as_ref().map_or(0, |slot| unsafe {
            let event = marshal::handles(slot.address, 1)[0];
            _ = slot.is_ours || self.asker.call(id::clRetainEvent, &[event]);
            event
        });
        let (cargo, is_awaited) = (std::mem::take(&mut prepared.cargo), is_awaited(made));
        let weight = if is_awaited { 0 } else { cargo.supplied.map_or(0, |region| region.size() as u64) + OVERHEAD };
        let flight = Flight {
            made: made.clone(),
            event,
            gate: prepared.gate.clone(),
            hosts: cargo.hosts,
            supplied: cargo.supplied,
            region,
            source: cargo.source,
            is_awaited,
            is_overdue: slot.is_some_and(|slot| slot.is_overdue),
            weight,
        };
        self.flights.insert(made.number, flight);
        self.aloft += weight;
        if self.aloft > MAX_ALOFT {
            let is_ready = |flight: &Flight| !flight.is_awaited && !self.gates.is_shut(&flight.gate);
            let ready: Vec<_> =
                self.flights.iter().filter(|(_, flight)| is_ready(flight)).map(|(number, _)| *number).collect();
            ready.into_iter().for_each(|number| _ = self.land(number));
        }
    }

    /// Stands a marker in for a `clFinish` that another thread let go on.
    pub(super) fn finish_later(&mut self, made: &Rc<Made>, queue: Object) -> Result<(), String> {
        let (handle, mut event) = (self.objects.handle(queue, Kind::Queue)?, 0usize);
        // SAFETY: the queue is alive, and there is room for the event.
        if unsafe { self.asker.call(id::clEnqueueMarkerWithWaitList, &[handle, 0, 0, address(&raw mut event)]) } {
            let (made, event, gate) = (made.clone(), event.to_word(), self.gates.of(queue).into());
            let (hosts, supplied, region, source) = (Vec::new(), None, None, None);
            let flight = Flight {
                made,
                event,
                gate,
                hosts,
                supplied,
                region,
                source,
                is_awaited: false,
                is_overdue: true,
                weight: 0,
            };
            self.flights.insert(flight.made.number, flight);
            self.unflushed.entry(queue).or_default();
        }
        Ok(())
    }

    pub(super) fn returned(&mut self, number: u64) {
        if self.flights.get(&number).is_some_and(|flight| flight.is_overdue && !flight.is_awaited) {
            self.land(number);
        }
    }

    /// Waits for a command, unless that would never end. Gives whether it completed.
    pub(super) fn await_flight(&mut self, number: u64) -> Option<bool> {
        let event = self.flights.get(&number).filter(|flight| !self.gates.is_shut(&flight.gate))?.event;
        Some(event == 0 || self.wait(event))
    }

    /// As [`Self::await_flight`], and forgets it.
    pub(super) fn land(&mut self, number: u64) -> Option<(Flight, bool)> {
        let (completed, flight) = (self.await_flight(number)?, self.flights.remove(&number)?);
        self.aloft -= flight.weight;
        // SAFETY: the reference is the replay's own.
        _ = flight.event != 0 && unsafe { self.asker.call(id::clReleaseEvent, &[flight.event]) };
        Some((flight, completed))
    }

    pub(super) fn wait_for(&mut self, event: Object) {
        if let Some(handle) =
            self.objects.handle(event, Kind::Event).ok().filter(|_| !self.gates.is_shut(self.gates.of(event)))
        {
            self.wait(handle);
        }
    }

    /// Gives whether the queue is empty now.
    pub(super) fn finish(&mut self, queue: Object) -> bool {
        self.flush();
        let is_open = !self.gates.is_shut(self.gates.of(queue));
        if is_open
            && self.unfinished.remove(&queue)
            && let Ok(handle) = self.objects.handle(queue, Kind::Queue)
        {
            // SAFETY: the queue is alive.
            unsafe { self.asker.call(id::clFinish, &[handle]) };
        }
        is_open
    }

    /// Waits for every queue that can come to an end.
    pub(super) fn settle(&mut self) {
        self.unfinished.clone().into_iter().for_each(|queue| _ = self.finish(queue));
    }

    fn wait(&mut self, event: u64) -> bool {
        self.flush();
        let list = [event as usize];
        // SAFETY: the list holds one live event.
        unsafe { self.asker.call(id::clWaitForEvents, &[1, address(&list)]) }
    }

    /// Another of the program's threads may have flushed only while this one was waiting. Some drivers run a queue
    /// to its end in a flush, so one is left alone while all that is new in it waits for a user event.
    fn flush(&mut self) {
        let due = self.unflushed.extract_if(|&queue, can_run| *can_run || !self.gates.is_shut(self.gates.of(queue)));
        for handle in due.filter_map(|(queue, _)| self.objects.handle(queue, Kind::Queue).ok()) {
            // SAFETY: the queue is alive.
            unsafe { self.asker.call(id::clFlush, &[handle]) };
        }
    }
}

fn is_awaited(made: &Made) -> bool {
    made.notes.iter().any(|note| matches!(note, Note::Awaited { .. }))
}
