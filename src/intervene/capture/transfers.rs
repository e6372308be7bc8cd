//! Notes the bytes that a call takes from the program, gives to it, or finds already in memory.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::memory::{CaptureModel, Contents, StorageRef, locked};
use super::process::{CurrentCall, Mapping, Pending, Process};
use crate::api::{Class, Effect, Kind, ParamName, Role, Type, cl, id, param};
use crate::driver::storage::{COPY_SOURCES, Flow, Operand, Pointer, Region, host_pointers, mapped_region};
use crate::intervene::pending::{Command, Event, QueueTraits};
use crate::model::Queue;
use crate::os::once::Once;
use crate::trace::Value;
use crate::trace::note::{Content, Note};

const SYSTEM_SVM: &str = "it uses system SVM: a pointer to memory that OpenCL did not allocate";

/// What must be done for a call once the driver has had it.
#[derive(Default)]
pub struct Plan {
    /// The host memory that it fills.
    fills: Option<Region>,
    /// The host memory that it takes, and its bytes, if a user event may hold it back.
    source: Option<(Region, Content)>,
    /// The memory behind `CL_MEM_USE_HOST_PTR` of the object that it makes, and its bytes.
    pub host_memory: Option<(Region, Content)>,
    /// The shared storages that it has started to use.
    shared: Vec<StorageRef>,
    /// What it writes every byte of.
    overwritten: Option<StorageRef>,
    maps: bool,
    keeps_outputs: bool,
}

/// A command's use of a storage.
struct Use {
    storage: StorageRef,
    /// Whether the command can change the bytes that the host sees, if the storage is shared with the host.
    may_write: bool,
}

/// The keys that a storage's mappings can have.
pub(super) fn mapping_keys(storage: &StorageRef) -> Range<(u64, u64, u64)> {
    match storage.is_allocation() {
        true => (0, storage.handle, 0)..(0, storage.handle + storage.size, 0),
        false => (storage.handle, 0, 0)..(storage.handle, u64::MAX, 0),
    }
}

impl Plan {
    pub fn needs_event(&self) -> bool {
        self.is_awaited() || self.keeps_outputs
    }

    /// After the driver has accepted the call.
    pub fn mark_overwritten(&self) {
        self.overwritten.iter().for_each(|storage| *locked(&storage.state.contents) = Contents::Known);
    }

    fn is_awaited(&self) -> bool {
        self.fills.is_some() || self.source.is_some() || self.maps || !self.shared.is_empty()
    }
}

impl Pending {
    fn new(process: &'static Process, number: u64) -> Self {
        let (event, region, source, shared, is_unreliable, is_noted) = Default::default();
        Self { number, process, event, region, source, shared, is_unreliable, is_noted, seen: Once::new() }
    }
}

impl Process {
    /// Follows a mapping from before the window, which the call with this number has made again.
    pub(super) fn add_finished_map(&'static self, storage: &StorageRef, region: Region, writes: bool, number: u64) {
        let shared = Vec::from_iter(Some(storage.root().clone()).filter(|root| root.state.is_shared()));
        let map = Arc::new(Pending { shared, is_noted: true.into(), ..Pending::new(self, number) });
        let mapping = Mapping { writes: writes && !storage.is_host_accessible(), region, map };
        self.with(|state| state.mappings.insert((mapping_keys(storage).start.0, region.address, number), mapping));
    }
}

impl CurrentCall<'_> {
    pub(super) fn plan(&self) -> Plan {
        let (call, process, mut plan) = (&self.call, self.process, Plan::default());
        let is_command = call.function.is(Class::Enqueue);
        let named = is_command.then(|| process.model.with(|model| (model.image_named_by(call), self.uses(model))));
        let (image, mut uses) = named.unwrap_or_default();
        let mut pointers = host_pointers(call, image);
        // A copy's source may overlap its destination, so the source comes first.
        pointers.sort_by_key(|pointer| pointer.flow == Flow::FromDriver);
        // The driver will refuse an oversized transfer without reading the memory, so the capture must not read it.
        if self.has(param::buffer) || self.has(param::image) {
            let room = uses.first().map_or(0, |first| first.storage.size);
            pointers.retain(|pointer| pointer.region.is_some_and(|region| region.size() as u64 <= room));
        }
        for pointer in pointers {
            let allocation = self.follow(pointer, &mut plan).filter(|_| is_command);
            uses.extend(allocation.map(|storage| self.use_as(pointer.param, storage)));
        }
        match call.function.effect {
            // SVM has no object, and each function has only one of the two pointers.
            Effect::Unmap => {
                self.unmap(self.arg(param::memobj), self.arg(param::mapped_ptr) | self.arg(param::svm_ptr))
            }
            Effect::Map => plan.maps = true,
            Effect::SetExecInfo if self.names_system_svm() => self.cannot_replay(SYSTEM_SVM),
            Effect::Launch => {
                plan.keeps_outputs = process.options.results || self.ends_window() && !self.may_wait_for_host()
            }
            _ if call.function.id == id::clSetUserEventStatus => {
                process.before_setting(self.arg(param::execution_status) as i32, self.raw.memory);
            }
            _ => {}
        }

        for root in uses.iter().map(|it| it.storage.root()) {
            if root.state.is_shared() {
                plan.shared.extend((!plan.shared.iter().any(|it| Arc::ptr_eq(it, root))).then(|| root.clone()));
            } else {
                self.prepare_use(root, &mut plan);
            }
        }
        for root in &plan.shared {
            let writes = uses.iter().any(|it| it.may_write && Arc::ptr_eq(it.storage.root(), root));
            process.start_using(root, writes, plan.fills, self.raw.memory);
        }
        if plan.is_awaited() {
            self.note(Note::Awaited { fills_host: plan.fills.is_some() });
        }
        plan
    }

    /// For a call that is not recorded. Its memory must be zeroed all the same, since the window may come to hold it.
    pub(super) fn plan_outside_window(&self) -> Plan {
        let (call, mut plan) = (&self.call, Plan::default());
        if call.function.is(Class::Enqueue) {
            for root in self.process.model.with(|model| self.uses(model)).iter().map(|it| it.storage.root()) {
                self.prepare_use(root, &mut plan);
            }
        } else if self.has(param::host_ptr) && self.arg(param::flags) & cl::CL_MEM_USE_HOST_PTR != 0 {
            let is_host_memory =
                |it: &Region| self.process.model.with(|model| model.allocation_at(it.address).is_none());
            let region = host_pointers(call, None).first().and_then(|pointer| pointer.region);
            plan.host_memory = region.filter(is_host_memory).map(|region| (region, Content::default()));
        } else if call.function.effect == Effect::SetExecInfo && self.names_system_svm() {
            self.cannot_replay(SYSTEM_SVM);
        }
        plan
    }

    fn prepare_use(&self, root: &StorageRef, plan: &mut Plan) {
        if self.start_overwriting(root) { plan.overwritten = Some(root.clone()) } else { self.note_first_use(root) }
    }

    /// Whether this is the last launch that a window wants. No read may follow it, so a replay checks its outputs.
    fn ends_window(&self) -> bool {
        self.process.window.as_ref().is_some_and(|window| window.status.has_all_launches())
    }

    /// Whether a kernel may be waiting for the program to write to fine-grained memory, once this call has returned.
    fn may_wait_for_host(&self) -> bool {
        self.process
            .model
            .with(|it| it.entries().filter_map(|(key, _)| it.storage(key)).any(|it| it.is_host_accessible()))
    }

    /// The memory objects that a command names, or a launch's operands.
    fn uses(&self, model: &CaptureModel) -> Vec<Use> {
        if let Some(kernel) = self.call.launched() {
            let may_write = |it: &Operand<_>| it.is_output || it.storage.root().is_allocation();
            let operands = model.storage_operands(kernel).into_iter();
            return operands.map(|it| Use { may_write: may_write(&it), storage: it.storage }).collect();
        }
        let inputs = self.call.function.params.iter().zip(self.call.inputs);
        let objects = inputs.filter(|(param, _)| matches!(param.role, Role::Value(Type::Handle(Kind::Memory))));
        objects.filter_map(|(it, value)| Some(self.use_as(it.id, model.storage(value.object()?)?.clone()))).collect()
    }

    /// For a command that has the storage as the parameter `name`.
    fn use_as(&self, name: ParamName, storage: StorageRef) -> Use {
        let is_source = COPY_SOURCES.contains(&name) || name == param::ptr && self.has(param::blocking_write);
        // A map counts as a write, since it may bring the device's copy to the host.
        let leaves_object = self.has(param::blocking_read) || name == param::memobj;
        let may_write = !is_source && (storage.root().is_allocation() || !leaves_object);
        Use { may_write, storage }
    }

    /// Gives the allocation that the pointer leads into, unless its bytes count as host memory.
    fn follow(&self, pointer: Pointer, plan: &mut Plan) -> Option<StorageRef> {
        let (process, region) = (self.process, pointer.region?);
        let uses_host_ptr = pointer.param == param::host_ptr && self.arg(param::flags) & cl::CL_MEM_USE_HOST_PTR != 0;
        let is_mapped = |storage: &StorageRef| {
            process.with(|state| state.mappings.range(mapping_keys(storage)).any(|(_, it)| it.region.overlaps(&region)))
        };
        let allocation = process.model.with(|model| model.storage_at(region.address, region.span()).cloned());
        let allocation = allocation.filter(|storage| match pointer.param {
            param::host_ptr => uses_host_ptr,
            _ => pointer.flow == Flow::InAllocation || storage.is_host_accessible() || !is_mapped(storage),
        });
        match pointer.flow {
            _ if allocation.is_some() => {}
            Flow::InAllocation => self.cannot_replay(SYSTEM_SVM),
            Flow::ToDriver => {
                let may_wait =
                    self.call.function.blocking.is_some() && !self.call.blocks() && self.has_unset_user_events();
                let content = self.note_supplied(region, None);
                if uses_host_ptr {
                    plan.host_memory = Some((region, content.unwrap_or_default()));
                } else {
                    plan.source = content.filter(|_| may_wait).map(|content| (region, content));
                }
            }
            Flow::FromDriver => {
                self.invalidate_reads(region);
                plan.fills = Some(region);
            }
        }
        allocation
    }

    /// Blocks that are the same as in `mapped` are not stored. Gives the bytes, unless an unfinished read will change them.
    fn note_supplied(&self, region: Region, mapped: Option<&Content>) -> Option<Content> {
        let (memory, feeds) = (self.raw.memory, self.pending_reads(&region));
        let is_new = |index: usize, hash| mapped.is_none_or(|mapped| mapped.blocks[index].hash != hash);
        let content = self.process.store.region(region, memory, is_new)?;
        let whole = feeds.is_empty().then(|| content.clone());
        self.note(Note::Supplied { content, feeds });
        whole
    }

    /// The unfinished reads that will write there: each one's number and address.
    fn pending_reads(&self, region: &Region) -> Vec<(u64, u64)> {
        let reads = self.process.writing_to(region, self.raw.memory);
        reads.iter().filter_map(|read| Some((read.number, read.region?.address))).collect()
    }

    /// The program cannot rely on what unfinished reads put into a region that is overwritten.
    fn invalidate_reads(&self, region: Region) {
        for earlier in self.process.writing_to(&region, self.raw.memory) {
            earlier.is_unreliable.store(true, SeqCst);
            if earlier.region == Some(region) {
                self.process.with(|state| state.backlog.remove(&earlier));
            }
        }
    }

    fn unmap(&self, object: u64, address: u64) {
        let mapping = self.process.with(|state| {
            let mut here = state.mappings.range((object, address, 0)..=(object, address, u64::MAX));
            let key = *here.clone().rfind(|(_, it)| it.writes).or_else(|| here.next_back())?.0;
            state.mappings.remove(&key)
        });
        let Some(Mapping { writes, region, map, .. }) = mapping else { return };
        self.process.tracker.poll(&[map.event], self.raw.memory);
        self.note(Note::Unmaps { map: map.number });
        if writes && map.is_noted.load(SeqCst) {
            self.note_supplied(region, map.seen.get());
        } else if writes {
            // The program cannot have written through it yet, but may have queued reads that will.
            let mut feeds = self.pending_reads(&region);
            feeds.retain(|&(number, _)| number > map.number);
            if !feeds.is_empty() {
                self.note(Note::Supplied { content: Content::unseen(region.size()), feeds });
            }
        }
        self.invalidate_reads(region);
    }

    /// Forgets the mappings of memory that was released while mapped, once new memory has its handle or address.
    pub(super) fn forget_mappings(&self, new: &StorageRef) {
        drop(self.process.with(|state| state.mappings.extract_if(mapping_keys(new), |_, _| true).collect::<Vec<_>>()));
    }

    fn names_system_svm(&self) -> bool {
        let value = self.call.input(param::param_value);
        match self.call.number(param::param_name) as u32 {
            cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => value.number().is_some_and(|is_on| is_on != 0),
            cl::CL_KERNEL_EXEC_INFO_SVM_PTRS | cl::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
                let mut addresses = value.items().filter_map(Value::number);
                self.process.model.with(|model| addresses.any(|it| it != 0 && model.storage_at(it, 0).is_none()))
            }
            _ => false,
        }
    }

    /// After the driver has refused the call.
    pub(super) fn abandon(&self, plan: Plan) {
        if let Some(storage) = plan.overwritten {
            let mut contents = locked(&storage.state.contents);
            match *contents {
                Contents::BeingOverwritten => *contents = Contents::Unwritten,
                Contents::LeftToWrite => {
                    self.note_contents(&storage);
                    *contents = Contents::Known;
                }
                _ => {}
            }
        }
        plan.shared.iter().for_each(|storage| self.process.stop_using(storage, None, self.raw.memory));
    }

    /// After the driver has accepted it. `event` is a reference of our own, or zero.
    pub(super) fn after_enqueue(&self, plan: Plan, number: u64, result: u64, event: u64) {
        let (call, queue) = (&self.call, self.arg(param::command_queue));
        plan.mark_overwritten();
        let has_outputs = plan.keeps_outputs && self.note_outputs(event);
        if let Some((window, kernel)) = self.process.window.as_ref().zip(call.launched()) {
            self.remember_outputs(window, number, Some(kernel).filter(|_| !has_outputs));
        }
        if !plan.is_awaited() {
            // SAFETY: the reference is ours.
            _ = event != 0 && unsafe { self.client.call(id::clReleaseEvent, &[event]) };
            return;
        }

        let is_in_order = self
            .process
            .model
            .with(|model| call.subject().and_then(|it| model.queue(it)).is_some_and(Queue::is_in_order));
        let (is_svm, mapped) = (self.has(param::svm_ptr), self.mapped(result));
        let flags = self.arg(param::map_flags) | self.arg(param::flags);
        // An allocation that is shared with the host is hashed as a whole, mapped or not.
        let is_followed = is_svm && !plan.shared.is_empty();
        let shows = !is_followed && flags & cl::CL_MAP_WRITE_INVALIDATE_REGION == 0;
        let pending = Arc::new(Pending {
            event,
            region: plan.fills.or(mapped.filter(|_| shows)),
            source: plan.source.map(|(region, content)| (region, content.into())),
            shared: plan.shared,
            ..Pending::new(self.process, number)
        });
        let (object, writes) =
            (self.arg(param::buffer) | self.arg(param::image), !is_followed && flags != cl::CL_MAP_READ);
        let mapping =
            mapped.map(|region| ((object, region.address, number), Mapping { writes, region, map: pending.clone() }));
        self.process.with(|state| {
            state.mappings.extend(mapping);
            if event != 0 {
                state.backlog.add(&pending);
            }
        });
        if event != 0 {
            // SAFETY: the reference is ours.
            let (event, returned) = (unsafe { Event::new(self.raw.driver, event) }, self.process.calls.load(SeqCst));
            let command = Command { queue, event, sent: number, returned, status: cl::CL_QUEUED, data: pending };
            // It is watched only once all commands have ended, when no callback can do harm.
            let traits = QueueTraits { is_in_order, locks_events: false, shuns_callbacks: false };
            self.process.tracker.add(command, traits, self.raw.memory);
        } else if call.blocks() {
            self.process.finish(&pending, true, self.raw.memory);
        }
    }

    /// What the call has mapped, if it is a map and has returned `result`.
    pub(super) fn mapped(&self, result: u64) -> Option<Region> {
        let (call, image) = (&self.call, self.process.model.with(|model| model.image_named_by(&self.call)));
        let pitches = [param::image_row_pitch, param::image_slice_pitch].map(|it| call.written_to(it).number());
        let address = if self.has(param::svm_ptr) { self.arg(param::svm_ptr) } else { result };
        mapped_region(call, address, image, pitches.map(|pitch| pitch.unwrap_or(0)))
    }

    /// Waits for the launch, unless that could take for ever. Gives whether the outputs are noted.
    fn note_outputs(&self, event: u64) -> bool {
        let (queue, Some(kernel)) = (self.arg(param::command_queue), self.call.launched()) else { return false };
        let mut operands = self.process.model.with(|model| model.storage_operands(kernel));
        let may_wait = !self.has_unset_user_events() && !self.raw.is_in_callback();
        operands.retain(|operand| operand.is_output);
        let Some(first) = operands.first() else { return true };
        let keep = || {
            let transfers = may_wait.then(|| self.transfer_queue(first.storage.context, queue))??;
            // SAFETY: the driver has just accepted the queue.
            unsafe { self.client.call(id::clFlush, &[queue]) }.then_some(())?;
            if !transfers.wait(event) {
                if self.client.event_status(event).is_some_and(|status| status >= cl::CL_COMPLETE) {
                    let seconds = self.timeout().as_secs();
                    log::warn!(
                        "the capture waited {seconds} seconds for a launch's outputs in vain; the program runs on"
                    );
                }
                return None;
            }
            for operand in &operands {
                let content = self.process.read_content(&transfers, &operand.storage, self.process.options.results)?;
                self.note(Note::Output { place: operand.place, content });
            }
            Some(())
        };
        let is_noted = keep().is_some();
        if !is_noted && self.process.options.results {
            self.may_differ("its outputs were not captured, because clshim could not wait for the launch");
        }
        is_noted
    }
}
