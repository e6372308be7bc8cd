//! What the summary follows in one process, and how that process's calls reach each search for waste.

use super::advice::Avoidable;
use super::evidence::Case;
use super::habits::Habits;
use super::lines::Ended;
use super::progress::Progress;
use super::sources::Sources;
use super::unread::{self, Unread};
use super::uploads::{Moved, Uploads};
use crate::analysis::memory::DeviceMemory;
use crate::analysis::recent::Recent;
use crate::analysis::transfer::{Direction, Transfer, Transfers};
use crate::api::{Class, Returns, cl, param};
use crate::trace::{Call, Object, TINY_TRANSFER, TimingCost};

#[derive(Default)]
pub struct Process {
    pub memory: DeviceMemory,
    pub transfers: Transfers,
    pub sources: Sources,
    pub habits: Habits,
    pub progress: Progress,
    pub ended: Ended,
    pub uploads: Uploads,
    pub unread: Unread,
    /// By queue.
    pub timing_costs: Recent<Object, TimingCost, 1024>,
    /// The call that made the latest queue.
    pub new_queue: Case,
}

/// In each method, `process` is this one's number. There is no `avoidable` for a call that is not selected.
impl Process {
    /// What timing has added to a call's command, if that is waited for. Following advice cannot gain that time.
    pub fn timing_cost(&self, call: &Call<'_>) -> u64 {
        let cost = call.subject().and_then(|queue| self.timing_costs.get(&queue));
        cost.map_or(
            0,
            |it| if call.written_to(param::event).object().is_some() { it.with_event } else { it.without_event },
        )
    }

    /// The part of that which lies in the call itself.
    fn timing_cost_in(&self, call: &Call<'_>) -> u64 {
        if call.blocks() { self.timing_cost(call) } else { 0 }
    }

    /// Takes a call that may have changed the allocated bytes, with their number before and after it.
    pub fn look_at_allocation(
        &mut self,
        process: usize,
        call: &Call<'_>,
        [before, after]: [u64; 2],
        avoidable: Option<&mut Avoidable>,
    ) {
        let (duration, has_flag) = (call.duration().unwrap_or(0), |flag| call.number(param::flags) & flag != 0);
        self.habits.shares_memory |= call.function.returns == Returns::Address
            || has_flag(cl::CL_MEM_USE_HOST_PTR) && !has_flag(cl::CL_MEM_READ_ONLY);
        if after < before {
            self.habits.freed(before - after, duration);
        }
        // Such an object cannot be kept for other data.
        if after <= before || has_flag(cl::CL_MEM_USE_HOST_PTR) {
            return;
        }
        let (freeing, case) =
            (self.habits.allocated(after - before), Case::of(process, call, call.result().object(), duration));
        let Some(avoidable) = avoidable else { return };
        self.unread.created(call, case, &self.memory.model);
        if let Some(freeing) = freeing {
            avoidable.allocations.add(Case { time: duration.saturating_add(freeing), ..case }, after - before);
            avoidable.allocations.holds_needed_time |= has_flag(cl::CL_MEM_COPY_HOST_PTR);
        }
    }

    pub fn look_at_command(
        &mut self,
        process: usize,
        call: &Call<'_>,
        transfer: Option<Transfer>,
        avoidable: Option<&mut Avoidable>,
    ) {
        if call.function.is(Class::Enqueue)
            && let Some(saving) = self.habits.enqueued(call.thread, transfer, call.duration().unwrap_or(0))
            && let Some((avoidable, transfer)) = avoidable.zip(transfer)
        {
            let (object, cost) = (call.object(param::buffer).or(call.object(param::image)), self.timing_cost_in(call));
            avoidable
                .transfers
                .add(Case::of(process, call, object, saving.saturating_sub(cost)), transfer.bytes.unwrap_or(0));
            avoidable.transfers_are_estimated |= cost > 0;
        }
    }

    /// Takes any call, while there are objects that nothing has read.
    #[inline(never)]
    pub fn look_for_reads(
        &mut self,
        process: usize,
        call: &Call<'_>,
        transfer: Option<Transfer>,
        avoidable: &mut Avoidable,
    ) {
        let written = transfer.and_then(|transfer| unread::destination(call, transfer));
        let cost = written.as_ref().map_or(0, |_| self.timing_cost_in(call));
        let case = || Case::of(process, call, None, self.progress.own_time(call).saturating_sub(cost));
        self.unread.used(call, case, written, &self.memory.model, &mut avoidable.unread);
    }

    pub fn await_digest(
        &mut self,
        process: usize,
        call: &Call<'_>,
        transfer: Transfer,
        device: Option<Object>,
        is_selected: bool,
    ) -> Option<()> {
        let buffer = call.object(param::buffer).or(call.result().object())?;
        let moved = Moved {
            case: Case::of(process, call, Some(buffer), self.progress.own_time(call)),
            bytes: transfer.bytes.filter(|&bytes| bytes > TINY_TRANSFER)?,
            is_read: transfer.direction == Direction::DeviceToHost,
            is_selected,
            context: self.memory.model.get(buffer)?.context,
            device,
            waste: None,
        };
        self.uploads.returned((call.thread, call.start), moved);
        Some(())
    }
}
