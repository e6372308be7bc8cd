//! Waits for commands wherever the program learnt of their end. Replay has one thread, so it never waits for a command
//! that a user event blocks.

use std::rc::Rc;

use OpenCL::api::{Kind, id, param};
use OpenCL::driver::storage::Region;
use OpenCL::driver::{Word, address};
use OpenCL::model::Completion;
use OpenCL::trace::Object;

use super::{HostMemory, PendingCommand, Player, Prepared, objects};
use crate::replay::captured_call::CapturedCall;

/// When writes that nothing has waited for hold more bytes than this, replay waits for them.
const MAX_PENDING_BYTES: u64 = 64 << 20;
/// Roughly what a pending command takes besides its data.
const OVERHEAD: u64 = 8 << 10;

/// The event that the replay needs from a call.
pub struct EventRequest {
    /// Whether the program asked for none.
    is_own: bool,
    is_deferred: bool,
}

impl Player<'_> {
    pub(super) fn before_enqueue(&mut self, captured: &CapturedCall, prepared: &mut Prepared) -> Option<EventRequest> {
        let is_blocked = self.model.is_blocked(&prepared.dependencies);
        if is_blocked && prepared.queue.is_some_and(|queue| !self.model.waits_for_user_event(queue)) {
            self.flush();
        }
        let (arguments, blocks) = (&mut prepared.arguments, captured.call().blocks());
        let is_deferred = blocks && is_blocked;
        if let Some(index) = arguments.function.blocking.map(usize::from).filter(|_| is_deferred) {
            arguments.args[index] = 0;
        } else if blocks {
            self.flush();
            return None;
        }
        let is_needed = is_deferred || captured.is_awaited() || !prepared.host.buffers.is_empty();
        let index = arguments.function.param(param::event).filter(|_| prepared.queue.is_some() && is_needed)?;
        let is_own = arguments.args[index] == 0;
        if is_own {
            arguments.args[index] = arguments.keep(&[]);
        }
        Some(EventRequest { is_own, is_deferred })
    }

    /// After the driver has accepted the call. `region` is the host memory that it fills.
    pub(super) fn after_enqueue(
        &mut self,
        prepared: &mut Prepared,
        request: Option<EventRequest>,
        region: Option<Region>,
    ) {
        let (captured, Some(queue)) = (&prepared.captured, prepared.queue) else { return };
        *self.unflushed.entry(queue).or_default() |= !self.model.is_blocked(&prepared.dependencies);
        self.unfinished.insert(queue);
        if request.is_none() && !captured.is_awaited() {
            return;
        }
        let event = request.as_ref().and_then(|_| prepared.arguments.words(param::event, 1)).map_or(0, |it| it[0]);
        if request.as_ref().is_some_and(|request| !request.is_own) {
            // SAFETY: the driver has just made the event.
            unsafe { self.client.call(id::clRetainEvent, &[event]) };
        }
        let host = std::mem::take(&mut prepared.host);
        let bytes = if captured.is_awaited() { 0 } else { host.supplied.map_or(0, |it| it.size() as u64) + OVERHEAD };
        let (dependencies, is_deferred) = (prepared.dependencies.clone(), request.is_some_and(|it| it.is_deferred));
        let command = PendingCommand { call: captured.clone(), event, dependencies, host, region, is_deferred, bytes };
        self.pending.insert(captured.number, command);
        self.pending_bytes += bytes;
        if self.pending_bytes > MAX_PENDING_BYTES {
            let unawaited = self.pending.values().filter(|command| !command.call.is_awaited());
            let numbers: Vec<_> = unawaited.map(|command| command.call.number).collect();
            numbers.into_iter().for_each(|number| _ = self.complete(number));
        }
    }

    /// Queues a marker in place of a `clFinish` that waited until another thread set a user event.
    pub(super) fn finish_later(&mut self, captured: &Rc<CapturedCall>, queue: Object) -> Result<(), String> {
        let (handle, mut event) = (self.handle(queue)?, 0usize);
        // SAFETY: the queue is alive, and there is room for the event.
        if unsafe { self.client.call(id::clEnqueueMarkerWithWaitList, &[handle, 0, 0, address(&raw mut event)]) } {
            let (call, event, host) = (captured.clone(), event.to_word(), HostMemory::default());
            let dependencies = self.model.dependencies_of(&captured.call()).0;
            let marker = PendingCommand { call, event, dependencies, host, region: None, is_deferred: true, bytes: 0 };
            self.pending.insert(captured.number, marker);
            self.unflushed.entry(queue).or_default();
        }
        Ok(())
    }

    /// Where the program's blocking call with this number returned.
    pub(super) fn returned(&mut self, number: u64) {
        if self.pending.get(&number).is_some_and(|command| command.is_deferred && !command.call.is_awaited()) {
            self.complete(number);
        }
    }

    /// Waits for what a query or a callback told the program.
    pub(super) fn wait_as_told(&mut self, completion: Option<Completion>) {
        match completion {
            Some(Completion::Event(event)) => self.wait_for(event),
            Some(_) => self.finish_all(),
            None => {}
        }
    }

    /// Waits for a command, unless a user event blocks it. Gives whether it succeeded.
    pub(super) fn wait_for_command(&mut self, number: u64) -> Option<bool> {
        let event = self.pending.get(&number).filter(|command| !self.model.is_blocked(&command.dependencies))?.event;
        Some(event == 0 || self.wait(event))
    }

    /// As [`Self::wait_for_command`], and takes it from the pending commands.
    pub(super) fn complete(&mut self, number: u64) -> Option<(PendingCommand, bool)> {
        let (succeeded, command) = (self.wait_for_command(number)?, self.pending.remove(&number)?);
        self.pending_bytes -= command.bytes;
        // SAFETY: the reference is the replay's own.
        _ = command.event != 0 && unsafe { self.client.call(id::clReleaseEvent, &[command.event]) };
        Some((command, succeeded))
    }

    pub(super) fn wait_for(&mut self, event: Object) {
        let handle = objects::handle(&self.model, event, Kind::Event);
        if let Some(handle) = handle.ok().filter(|_| !self.model.waits_for_user_event(event)) {
            self.wait(handle);
        }
    }

    /// Gives whether the queue is empty now.
    pub(super) fn finish(&mut self, queue: Object) -> bool {
        self.flush();
        let can_finish = !self.model.waits_for_user_event(queue);
        if can_finish
            && self.unfinished.remove(&queue)
            && let Ok(handle) = self.handle(queue)
        {
            // On rusticl 22.3, `clFinish` waits only if the queue has a command that has not been flushed.
            // SAFETY: the queue is alive.
            _ = [id::clEnqueueBarrierWithWaitList, id::clFinish].map(|it| unsafe { self.client.call(it, &[handle]) });
        }
        can_finish
    }

    /// Waits for every queue that no user event blocks.
    pub(super) fn finish_all(&mut self) {
        self.unfinished.clone().into_iter().for_each(|queue| _ = self.finish(queue));
    }

    fn wait(&mut self, event: u64) -> bool {
        self.flush();
        let list = [event as usize];
        // SAFETY: the list holds one live event.
        unsafe { self.client.call(id::clWaitForEvents, &[1, address(&list)]) }
    }

    /// Comes before every wait, because another of the program's threads may have flushed while this one was waiting.
    /// Some drivers run a queue to its end in a flush, so a queue is skipped while all its new commands are blocked.
    fn flush(&mut self) {
        let due = self.unflushed.extract_if(|&queue, can_run| *can_run || !self.model.waits_for_user_event(queue));
        for handle in due.filter_map(|(queue, _)| self.model.state(queue)) {
            // SAFETY: the queue is alive.
            unsafe { self.client.call(id::clFlush, &[handle.raw]) };
        }
    }
}
