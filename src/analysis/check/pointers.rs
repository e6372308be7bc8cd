//! Finds SVM and USM that is used after it was freed, freed twice, or accessed out of bounds.

use super::finding::{Finding, Problem, Site};
use super::footprint::{Layout, sides};
use super::state::{Advice, Checker, Current, FreedAllocation, ReleasedObject, Tracked, allocation_name};
use crate::api::{Class, Effect, Role, Type, cl, id, param};
use crate::model::{Dependencies, Detail, Entry, Key, freed_addresses};
use crate::trace::{Call, Object, Value};

/// How many freed allocations are remembered.
const REMEMBERED: usize = 4096;

impl Checker {
    /// The freed allocation that an address lies in, and its start.
    pub(super) fn freed_at(&self, address: u64) -> Option<(u64, &FreedAllocation)> {
        let (&start, freed) = self.freed.range(..=address).next_back()?;
        (address - start < freed.memory.size).then_some((start, freed))
    }

    /// As [`Self::freed_at`] for a kernel argument that was `set` there, unless the address may be host memory by now.
    pub(super) fn certainly_freed(&self, address: u64, set: Option<Site>) -> Option<(String, ReleasedObject)> {
        let (start, freed) = self.freed_at(address)?;
        let was_set_before = set.zip(freed.sites.released).is_some_and(|(set, freed)| set.time < freed.time);
        let may_be_reused = self.conditions.has_system_svm || self.conditions.has_unknown_function;
        (freed.is_quarantined || was_set_before || !may_be_reused)
            .then(|| (allocation_name(start, &freed.memory), freed.sites))
    }

    pub(super) fn check_double_free(&mut self, &Current { call, site, .. }: &Current<'_>) -> Option<i32> {
        let mut refusal = None;
        for start in freed_addresses(call).filter(|_| !self.conditions.has_unknown_function) {
            // An allocation stays in the model while its free is in progress or waits for a user event.
            let key = Key::Allocation(start);
            let live = self.model.memory(key).zip(self.model.state(key).map(Tracked::sites));
            let known = live.or_else(|| self.freed.get(&start).map(|freed| (&freed.memory, freed.sites)));
            if let Some((memory, ReleasedObject { created, released: Some(freed) })) = known {
                let finding =
                    Finding::new(Problem::DoubleRelease, format!("{} was freed twice", allocation_name(start, memory)));
                self.findings.push(finding.at("freed again", site).at("freed", freed).at("allocated", created));
                refusal = Some(cl::CL_INVALID_VALUE);
            }
        }
        refusal
    }

    /// For a transfer, or a call that sets an argument to a pointer.
    pub(super) fn check_use_after_free(&mut self, &Current { call, site, .. }: &Current<'_>) -> Option<i32> {
        let (function, mut refusal) = (call.function, None);
        for (param, value) in function.params.iter().zip(call.inputs).take_while(|_| !self.freed.is_empty()) {
            if !matches!(param.role, Role::Value(Type::Address) | Role::Array { of: Type::Address, .. }) {
                continue;
            }
            let takes_only_svm = [param::arg_value, param::svm_ptr, param::svm_pointers].contains(&param.id);
            for address in value.flatten().filter_map(Value::number) {
                let is_certain = takes_only_svm || self.freed_at(address).is_some_and(|(_, it)| it.is_quarantined);
                if let Some((name, sites)) = self.certainly_freed(address, None).filter(|_| is_certain) {
                    let message = format!("{name} was passed to {} after it was freed", function.name);
                    let finding = Finding::new(Problem::UseAfterRelease, message).at("used", site);
                    self.findings.push(finding.at("freed", sites.released).at("allocated", sites.created));
                    let sets_argument = function.effect == Effect::SetPointerArgument;
                    refusal = Some(if sets_argument { cl::CL_INVALID_ARG_VALUE } else { cl::CL_INVALID_VALUE });
                }
            }
        }
        refusal
    }

    /// Some drivers carry out a transfer that runs past the end of an allocation.
    pub(super) fn check_pointer_bounds(&mut self, &Current { call, site, .. }: &Current<'_>) -> Option<i32> {
        if !self.model.has_allocations() || self.conditions.has_unknown_function {
            return None;
        }
        let finding =
            sides(call.function.id).iter().filter(|side| side.layout == Layout::Pointer).find_map(|side| {
                let (span, address) = (side.region(call, &self.model)?.span(), call.input(side.memory).number()?);
                let (start, memory) = self.model.allocation_at(address)?;
                let [from, to] = [span.start, span.end].map(|offset| offset.saturating_add(address - start));
                (to > memory.size).then(|| {
                    let message = format!("bytes {from}..{to} reach outside {}", allocation_name(start, memory));
                    let finding = Finding::new(Problem::OutOfBounds, message).at("called", site);
                    finding.at("allocated", self.created(Key::Allocation(start)))
                })
            })?;
        self.findings.push(finding);
        Some(cl::CL_INVALID_VALUE)
    }

    pub(super) fn begin_free(&mut self, &Current { call, site, subject, .. }: &Current<'_>) -> Option<Advice> {
        let (is_queued, is_blocking) =
            (call.function.is(Class::Enqueue), call.function.id == id::clMemBlockingFreeINTEL);
        let (awaited, is_known) =
            if is_queued { self.model.dependencies_of(call) } else { (Dependencies::default(), true) };
        // If it is not known when the free runs, the allocation gets no site of its free, and is forgotten.
        if !is_known || is_queued && self.conditions.has_semaphores {
            return None;
        }
        let mut advice = None;
        for start in freed_addresses(call) {
            let key = Key::Allocation(start);
            let Some((entry, memory)) = self.model.get(key).zip(self.model.memory(key)) else { continue };
            // The quarantine repeats the call later, and keeps only a context and an address for that.
            let can_be_delayed = !is_blocking && call.function.params.len() == 2 && subject == entry.context;
            let (size, is_quarantined) = (memory.size, can_be_delayed && self.may_quarantine(memory.size, subject));
            let state = self.model.state_mut(key)?;
            (state.released, state.is_quarantined) = (Some(site), is_quarantined);
            advice = is_quarantined.then_some(Advice::Quarantine(size));
            if !is_blocking && awaited.user_events().is_empty() {
                self.findings.extend(self.check_free(start, &awaited));
            }
        }
        advice
    }

    /// The driver has refused the call.
    pub(super) fn cancel_free(&mut self, call: &Call<'_>) {
        freed_addresses(call).for_each(|start| self.forget_free(start));
    }

    fn forget_free(&mut self, start: u64) {
        self.model.state_mut(Key::Allocation(start)).into_iter().for_each(|state| state.released = None);
    }

    /// Checks the queued frees that can run once this user event is set. After an error they may never run.
    pub(super) fn check_queued_frees(&mut self, event: Object, is_error: bool) {
        let affected = self.model.queued_frees().filter(|(_, awaited)| awaited.user_events().contains(&event));
        for (start, awaited) in affected.map(|(start, awaited)| (start, awaited.clone())).collect::<Vec<_>>() {
            if is_error {
                self.forget_free(start);
            } else if !self.model.is_blocked(&awaited) {
                self.findings.extend(self.check_free(start, &awaited));
            }
        }
    }

    /// Finds a pending command that uses the allocation, and that its free does not wait for.
    fn check_free(&self, start: u64, awaited: &Dependencies) -> Option<Finding> {
        let (key, pending) = (Key::Allocation(start), self.model.pending());
        let state = self.model.state(key).filter(|_| !self.conditions.has_unknown_function)?;
        let mut accesses = state.history.as_ref()?.accesses.iter();
        let user = accesses.find(|access| !pending.has_ended(access.command) && !awaited.include(access.command))?;
        let name = allocation_name(start, self.model.memory(key)?);
        let message = format!("{name} was freed while a command that uses it may still be running");
        let finding = Finding::new(Problem::UseAfterRelease, message).at("freed", state.released?);
        Some(finding.at("queued", user.site).at("allocated", state.created))
    }

    pub(super) fn remember_freed(&mut self, start: u64, Entry { detail, state, .. }: Entry<Tracked>) {
        let (Detail::Memory(memory), Some(_)) = (detail, state.released) else { return };
        let freed = FreedAllocation { memory: *memory, sites: state.sites(), is_quarantined: state.is_quarantined };
        self.freed.insert(start, freed);
        self.freed_order.push_back(start);
        if self.freed_order.len() > REMEMBERED
            && let Some(oldest) = self.freed_order.pop_front()
            && self.freed.get(&oldest).is_some_and(|freed| !freed.is_quarantined)
        {
            self.freed.remove(&oldest);
        }
    }

    /// Forgets the freed allocations whose addresses the new allocation at `start` has taken.
    pub(super) fn forget_freed_under(&mut self, start: u64) {
        let size = self.model.memory(Key::Allocation(start)).map_or(0, |memory| memory.size);
        let first = self.freed_at(start).map_or(start, |(earlier, _)| earlier);
        self.freed.extract_if(first..=start.saturating_add(size.saturating_sub(1)), |_, _| true).for_each(drop);
    }

    /// A query about a quarantined address would show that it has not been freed.
    pub(super) fn asks_about_quarantined(&self, call: &Call<'_>) -> bool {
        matches!(call.function.id, id::clGetMemAllocInfoINTEL | id::clGetSVMPointerInfoKHR)
            && self.freed_at(call.number(param::ptr)).is_some_and(|(_, freed)| freed.is_quarantined)
    }

    /// The driver is about to get back an allocation that was in quarantine.
    pub fn leave_quarantine(&mut self, start: u64) {
        self.freed.entry(start).and_modify(|freed| freed.is_quarantined = false);
        self.model.state_mut(Key::Allocation(start)).into_iter().for_each(|state| state.is_quarantined = false);
    }
}
