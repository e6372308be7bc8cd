//! The lifetimes of SVM and USM.

use super::arguments;
use super::clocks::Clock;
use super::finding::counted;
use super::footprint::sides;
use super::freed_param;
use super::hazards::Storage;
use super::model::{Allocation, Grave};
use super::{Advice, Arrival, Checker, Finding, Problem, Site};
use crate::api::{Class, Role, Type, cl, id};
use crate::trace::{Call, Object, Value};

/// How many freed allocations are remembered.
const REMEMBERED: usize = 4096;

/// A `clEnqueueSVMFree` that cannot run yet.
pub struct QueuedFree {
    start: u64,
    site: Site,
    awaited: Clock,
}

pub fn name(start: u64, allocation: &Allocation) -> String {
    let family = if allocation.created.function.name.contains("SVM") { "SVM" } else { "USM" };
    format!("the {family} at {start:#x} ({})", counted(allocation.size, "byte"))
}

impl Checker {
    pub(super) fn allocate(&mut self, call: &Call<'_>, site: Site) -> Option<()> {
        let is_fine_grained = match call.function.id {
            id::clSVMAlloc | id::clSVMAllocARM => call.input("flags").number()? & cl::CL_MEM_SVM_FINE_GRAIN_BUFFER != 0,
            id::clDeviceMemAllocINTEL => false,
            id::clHostMemAllocINTEL | id::clSharedMemAllocINTEL | id::clSVMAllocWithPropertiesKHR => true,
            _ => return None,
        };
        let (start, size) = (call.result().number()?, call.input("size").number()?);
        let last = start.saturating_add(size.saturating_sub(1));
        let first = self.model.allocation(start).map_or(start, |(earlier, _)| earlier);
        while let Some((&replaced, _)) = self.model.allocations.range(first..=last).next() {
            self.model.allocations.remove(&replaced);
        }
        let mut storage = Storage::default();
        if is_fine_grained {
            storage.written.add(0..u64::MAX);
        }
        let (context, freed, is_quarantined, is_inherited) = (call.inputs.at(0).object(), None, false, false);
        let allocation =
            Allocation { size, context, created: site, freed, is_quarantined, is_fine_grained, is_inherited, storage };
        self.model.allocations.insert(start, allocation);
        Some(())
    }

    /// The freed allocation that a kernel's pointer leads into, unless that may be the host's memory by now.
    pub(super) fn freed(&self, address: u64, set: Option<Site>) -> Option<(String, Grave)> {
        let (start, allocation) = self.model.allocation(address)?;
        let was_set_before = set.zip(allocation.freed).is_some_and(|(set, freed)| set.time < freed.time);
        let is_sure =
            allocation.is_quarantined || was_set_before || !(self.may_share_any_memory || self.is_partly_blind);
        let grave = Grave { created: allocation.created, released: Some(allocation.freed?) };
        is_sure.then(|| (name(start, allocation), grave))
    }

    pub(super) fn check_pointers(&mut self, &Arrival { call, site, .. }: &Arrival<'_>) -> Option<i32> {
        if self.model.allocations.is_empty() {
            return None;
        }
        let (function, mut refusal) = (call.function, None);
        let is_a_free = freed_param(function).is_some();
        let is_a_use = function.classes.contains(&Class::Transfer) || arguments::sets_pointer(function);
        if !(is_a_free || is_a_use) {
            return None;
        }
        for (param, value) in function.params.iter().zip(call.inputs) {
            if !matches!(param.role, Role::Value(Type::Address) | Role::Array { of: Type::Address, .. }) {
                continue;
            }
            let takes_only_svm = matches!(param.name, "arg_value" | "svm_ptr" | "svm_pointer" | "svm_pointers");
            for address in value.items().chain([value]).filter_map(Value::number) {
                let Some((start, allocation)) = self.model.allocation(address) else { continue };
                let queued = || Some(self.queued_frees.iter().find(|it| is_a_free && it.start == start)?.site);
                let Some(freed) = allocation.freed.or_else(queued).filter(|_| param.name != "user_data") else {
                    continue;
                };
                let name = name(start, allocation);
                let finding = if is_a_free && address == start && !self.is_partly_blind && !has_callback(call) {
                    Finding::new(Problem::DoubleRelease, format!("{name} was freed twice")).at("freed again", site)
                } else if is_a_use
                    && (allocation.is_quarantined || takes_only_svm && self.freed(address, None).is_some())
                {
                    let message = format!("{name} was passed to {} after it was freed", function.name);
                    Finding::new(Problem::UseAfterRelease, message).at("used", site)
                } else {
                    continue;
                };
                self.findings.push(finding.at("freed", freed).at("allocated", allocation.created));
                refusal = Some(if arguments::sets_pointer(function) {
                    cl::CL_INVALID_ARG_VALUE
                } else {
                    cl::CL_INVALID_VALUE
                });
            }
        }
        refusal
    }

    /// Some drivers carry out a transfer that runs past the end of an allocation.
    pub(super) fn check_pointer_bounds(&mut self, &Arrival { call, site, .. }: &Arrival<'_>) -> Option<i32> {
        if self.model.allocations.is_empty() || self.is_partly_blind {
            return None;
        }
        let finding = sides(call.function.id).iter().filter(|side| side.memory.ends_with("ptr")).find_map(|side| {
            let (hull, address) = (side.region(call, &self.model)?.hull(), call.input(side.memory).number()?);
            let (start, allocation) = self.model.allocation(address).filter(|(_, it)| it.freed.is_none())?;
            let [from, to] = [hull.start, hull.end].map(|offset| offset.saturating_add(address - start));
            (to > allocation.size).then(|| {
                let message = format!("bytes {from}..{to} lie outside {}", name(start, allocation));
                Finding::new(Problem::OutOfBounds, message).at("called", site).at("allocated", allocation.created)
            })
        })?;
        self.findings.push(finding);
        Some(cl::CL_INVALID_VALUE)
    }

    /// A free counts as it begins, since another thread may be given the address before it returns.
    pub(super) fn free(&mut self, call: &Call<'_>, site: Site) -> Advice {
        let freed = freed_param(call.function).map_or(Value::Absent, |index| call.inputs.at(index));
        let mut advice = Advice::Proceed;
        for start in freed.items().chain([freed]).filter_map(Value::number).filter(|_| !has_callback(call)) {
            let Some(allocation) = self.model.allocations.get(&start).filter(|it| it.freed.is_none()) else { continue };
            if call.function.classes.contains(&Class::Enqueue) {
                self.queue_free(call, site, start);
            } else if call.function.id == id::clMemBlockingFreeINTEL {
                self.mark_freed(start, site, None);
            } else {
                let (size, context) = (allocation.size, allocation.context);
                let is_plain = call.function.params.len() == 2 && call.inputs.at(0).object() == context;
                self.mark_freed(start, site, Some(&Clock::default()));
                if is_plain && self.may_quarantine(size, context) {
                    self.model.allocations.entry(start).and_modify(|allocation| allocation.is_quarantined = true);
                    advice = Advice::Quarantine(size);
                }
            }
        }
        advice
    }

    /// The program may use the memory for as long as the free cannot run.
    fn queue_free(&mut self, call: &Call<'_>, site: Site, start: u64) {
        match self.prerequisites(call) {
            (awaited, true) if !self.has_semaphores && awaited.gates.is_empty() => {
                self.mark_freed(start, site, Some(&awaited));
            }
            (awaited, true) if !self.has_semaphores => self.queued_frees.push(QueuedFree { start, site, awaited }),
            // It is not known when the free can run.
            _ => _ = self.model.allocations.remove(&start),
        }
    }

    /// The user event is being set. Unless it `is_complete`, the commands that wait for it may never run.
    pub(super) fn resume_frees(&mut self, event: Object, is_complete: bool) {
        for mut free in std::mem::take(&mut self.queued_frees) {
            let is_affected = free.awaited.gates.contains(&event);
            free.awaited.gates.retain(|&gate| gate != event);
            if is_affected && !is_complete {
                self.model.allocations.remove(&free.start);
            } else if free.awaited.gates.is_empty() {
                self.mark_freed(free.start, free.site, Some(&free.awaited));
            } else {
                self.queued_frees.push(free);
            }
        }
    }

    /// `awaited` is what the free waits for, unless that is every command.
    fn mark_freed(&mut self, start: u64, site: Site, awaited: Option<&Clock>) {
        let Some(allocation) = self.model.allocations.get_mut(&start) else { return };
        let awaited = awaited.filter(|_| !self.is_partly_blind);
        if let Some(user) = awaited.and_then(|awaited| allocation.storage.unfinished(&self.timeline, awaited)) {
            let message = format!("{} was freed before a command that uses it was waited for", name(start, allocation));
            let finding = Finding::new(Problem::UseAfterRelease, message).at("freed", site).at("queued", user);
            self.findings.push(finding.at("allocated", allocation.created));
        }
        (allocation.freed, allocation.storage) = (Some(site), Storage::default());
        self.remember_freed(start);
    }

    /// Takes back what [`Self::free`] assumed, for a call that the driver refused.
    pub(super) fn undo_free(&mut self, site: Site) {
        self.queued_frees.retain(|free| free.site.time != site.time);
        for allocation in self.model.allocations.values_mut() {
            if allocation.freed.take_if(|freed| freed.time == site.time).is_some() {
                allocation.storage.written.add(0..u64::MAX);
            }
        }
    }

    fn remember_freed(&mut self, start: u64) {
        self.freed_lately.push_back(start);
        if self.freed_lately.len() > REMEMBERED
            && let Some(oldest) = self.freed_lately.pop_front()
            && self.model.allocations.get(&oldest).is_some_and(|it| it.freed.is_some() && !it.is_quarantined)
        {
            self.model.allocations.remove(&oldest);
        }
    }

    /// The driver is about to get back an allocation that was in quarantine.
    pub fn leave_quarantine(&mut self, start: u64) {
        self.model.allocations.entry(start).and_modify(|allocation| allocation.is_quarantined = false);
    }
}

/// A callback takes over the freeing.
fn has_callback(call: &Call<'_>) -> bool {
    call.input("pfn_free_func").number().is_some_and(|callback| callback != 0)
}
