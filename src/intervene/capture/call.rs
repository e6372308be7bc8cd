//! The steps of capturing one call, before and after the driver has it.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::memory::StorageRef;
use super::process::{CurrentCall, Process};
use super::transfers::Plan;
use crate::api::{AllocationKind, Class, Effect, Kind, cl, id, param};
use crate::driver::storage::Region;
use crate::driver::{self, Word};
use crate::intervene::{EncodedCall, Invocation, Next};
use crate::model::{self, Form, Key};
use crate::trace::note::{self, Content, Note};

/// Makes what a recorded call creates count as younger than anything from before a window.
const RECORDED: u64 = 1 << 63;

/// # Safety
/// The program must be making the call `raw` now.
pub(super) unsafe fn capture(process: &'static Process, raw: &Invocation<'_>, next: Next<'_>) -> u64 {
    let mut encoded = EncodedCall::new(raw);
    let Some(entry) = raw.entry.and_then(|entry| entry()) else {
        process.has_missed_calls.store(true, SeqCst);
        return process.model.forward(next);
    };
    let checksum = note::entry_checksum(raw.function.id, &entry.inputs);
    // SAFETY: as the field says.
    let client = unsafe { raw.client() };
    let current = CurrentCall { process, raw, call: encoded.as_call(), client, saved: None };
    if current.hides_writes() {
        current.zero_all();
    }
    process.window.iter().for_each(|window| current.mark_queue_that_goes(window));
    let plan = if raw.function.is(Class::Query) { Plan::default() } else { current.before() };
    let (mut args, mut own_event) = (*raw.args, 0usize);
    let slot = raw.event_slot().filter(|_| plan.needs_event() && !current.call.blocks());
    if let Some(slot) = slot.filter(|&slot| args[slot] == 0) {
        args[slot] = driver::address(&raw mut own_event);
    }

    let number = process.calls.fetch_add(1, Relaxed) + 1;
    if !process.store.has_failed() {
        current.note(Note::Sent { number, checksum });
    }
    // SAFETY: the stand-in for the event outlives the call.
    let result = unsafe { next.run(&args) };
    // SAFETY: the driver has just returned it.
    unsafe { encoded.add_exit(raw, result) };

    let current = CurrentCall { process, raw, call: encoded.as_call(), client, saved: None };
    let created = current.update_model(RECORDED | number, result);
    // SAFETY: as above.
    unsafe { process.tracker.after_call(raw, result, number) };
    if current.call.failed() {
        current.abandon(plan);
    } else if raw.function.is(Class::Enqueue) {
        let theirs = slot.filter(|_| own_event == 0).and_then(|slot| raw.memory.number(args[slot], size_of::<usize>()));
        // SAFETY: the driver has just made the event.
        let retained = theirs.filter(|&event| unsafe { client.call(id::clRetainEvent, &[event]) });
        current.after_enqueue(plan, number, result, retained.unwrap_or(own_event.to_word()));
    } else if let Some(storage) = created {
        current.after_creating(&storage, plan);
    } else {
        current.note_result(result);
    }
    process.window.iter().for_each(|window| current.update_window(window));
    result
}

impl CurrentCall<'_> {
    pub(super) fn before(&self) -> Plan {
        let (call, process, effect) = (&self.call, self.process, self.call.function.effect);
        self.note_long_inputs();
        // Our events hold references, which would delay the destruction of what the program releases.
        let released = call.subject().filter(|object| {
            effect == Effect::Release && matches!(object.kind.family(), Kind::Memory | Kind::Queue | Kind::Context)
        });
        if released.is_some() || matches!(effect, Effect::Free(_)) {
            process.tracker.poll(&[], self.raw.memory);
        }
        if matches!(effect, Effect::Build | Effect::Compile) {
            self.note_includes();
        }
        released.inspect(|&object| self.initialize_before_release(object));
        let plan = if self.is_recorded() { self.plan() } else { self.plan_outside_window() };
        let freed = process.model.with(|model| {
            let is_due = |_: &u64| !model.is_blocked(&model.dependencies_of(call).0);
            let allocations = model::freed_addresses(call).filter(is_due).map(Key::Allocation);
            let storages = allocations.chain(released.map(Key::Object)).filter_map(|key| model.storage(key));
            let mut roots: Vec<_> = storages.map(|storage| storage.root().clone()).collect();
            model.entered(call);
            // The call may set the user event that has held a free back.
            let resumed = model.queued_frees().filter(|(_, awaited)| !model.is_blocked(awaited));
            roots.extend(resumed.filter_map(|(start, _)| model.storage(Key::Allocation(start)).cloned()));
            roots.retain(|root| !model.is_memory_in_use(root.key));
            roots
        });
        freed.iter().for_each(|storage| storage.state.mark_freed());
        plan
    }

    /// Gives the storage that the call has created. `order` tells which of two storages is the older.
    pub(super) fn update_model(&self, order: u64, result: u64) -> Option<StorageRef> {
        let function = self.call.function;
        // The SVM of an extension needs that extension's commands, which the transfer queue does not make.
        let is_foreign_svm = function.extension.is_some()
            && matches!(function.effect, Effect::Allocate(AllocationKind::Svm | AllocationKind::UnifiedSvm));
        let context = self.arg(param::context);
        self.process.model.follows(function).then_some(())?;
        self.process.model.with(|model| {
            let key = *model.returned(&self.call).created.first().filter(|_| !is_foreign_svm)?;
            if self.call.result().object().map(Key::Object) == Some(key) {
                model.state_mut(key)?.raw = result;
            }
            model.add_storage(key, result, context, order)
        })
    }

    pub(super) fn after_creating(&self, storage: &StorageRef, plan: Plan) {
        self.forget_mappings(storage);
        self.note_new(storage);
        if let Some((region, content)) = plan.host_memory {
            storage.state.share(region, content);
        } else if let Some(whole) = Region::line(storage.handle, storage.size).filter(|_| storage.is_host_accessible())
        {
            storage.state.share(whole, Content::default());
        }
        if storage.is_opaque() && storage.form != Form::Pipe {
            self.cannot_replay("the image has mip levels, several samples or a format of unknown size");
        } else if storage.is_allocation() && storage.flags & cl::CL_MEM_SVM_ATOMICS != 0 {
            self.may_differ("with SVM atomics, what the program writes while a kernel runs is not captured");
        }
    }
}
