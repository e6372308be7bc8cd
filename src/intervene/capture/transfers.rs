//! Notes the bytes that a call takes from the program, gives to it, or finds already in memory.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::pending::Pending;
use super::{Session, Stored};
use crate::api::{Class, cl, id};
use crate::driver::inventory::{Flow, Pointer, Region};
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
    shared: Vec<Stored>,
    /// What it writes every byte of.
    covers: Option<Stored>,
    maps: bool,
    keeps_outputs: bool,
}

pub struct Mapping {
    writes: bool,
    region: Region,
    map: Arc<Pending>,
}

/// The keys that its mappings can have.
fn places_in(storage: &Stored) -> Range<(u64, u64, u64)> {
    match storage.is_allocation() {
        true => (0, storage.handle, 0)..(0, storage.handle + storage.size, 0),
        false => (storage.handle, 0, 0)..(storage.handle, u64::MAX, 0),
    }
}

impl Plan {
    pub fn needs_event(&self) -> bool {
        self.is_awaited() || self.keeps_outputs
    }

    fn is_awaited(&self) -> bool {
        self.fills.is_some() || self.source.is_some() || self.maps || !self.shared.is_empty()
    }
}

impl Session<'_> {
    pub(super) fn prepare(&self) -> Plan {
        let (request, mut plan) = (self.request, Plan::default());
        let is_command = request.function.classes.contains(&Class::Enqueue);
        let (image, mut used) = self.process.with(|state| {
            (state.inventory.image(&request), if is_command { state.inventory.named(&request) } else { Vec::new() })
        });
        let mut pointers = request.pointers(image);
        // A copy's source may be in its destination's way, so it comes first.
        pointers.sort_by_key(|pointer| pointer.flow == Flow::FromDriver);
        // The driver will refuse these without reading them, and what lies there is none of the capture's business.
        let room = request.find(&["buffer", "image"]).map(|_| used.first().map_or(0, |(_, storage)| storage.size));
        pointers.retain(|pointer| room.is_none_or(|room| pointer.region.is_some_and(|it| it.size() as u64 <= room)));
        for pointer in pointers {
            let allocation = self.follow(pointer, &mut plan).filter(|_| is_command);
            used.extend(allocation.map(|storage| (request.function.params[pointer.param].name, storage)));
        }
        match request.function.id {
            id::clEnqueueUnmapMemObject => self.unmap(request.args[1], request.args[2]),
            id::clEnqueueSVMUnmap => self.unmap(0, request.args[1]),
            id::clEnqueueMapBuffer | id::clEnqueueMapImage | id::clEnqueueSVMMap => plan.maps = true,
            id::clSetKernelExecInfo => self.check_reach(),
            id::clSetUserEventStatus => self.process.before_setting(request.args[1] as i32, request.memory),
            _ => plan.keeps_outputs = request.is_launch() && self.process.options.results,
        }

        for (name, storage) in &used {
            let root = storage.root();
            if root.state.is_shared() {
                plan.shared.extend((!plan.shared.iter().any(|it| Arc::ptr_eq(it, root))).then(|| root.clone()));
            } else if self.covers(name, root) && Arc::ptr_eq(storage, root) {
                plan.covers = Some(root.clone());
            } else {
                self.note_first_use(root);
            }
        }
        plan.covers.iter().for_each(|storage| self.start_covering(storage));
        for root in &plan.shared {
            let writes =
                used.iter().any(|(name, storage)| Arc::ptr_eq(storage.root(), root) && self.may_write(name, storage));
            self.process.start_using(root, writes, request.memory);
        }
        if plan.is_awaited() {
            self.note(Note::Awaited { fills_host: plan.fills.is_some() });
        }
        plan
    }

    /// Gives the allocation that the pointer leads into, unless its bytes count as the host's.
    fn follow(&self, pointer: Pointer, plan: &mut Plan) -> Option<Stored> {
        let (request, region) = (self.request, pointer.region?);
        let allocation = self.process.with(|state| {
            let storage = state.inventory.allocation(region.address, region.span())?;
            let is_mapped = || state.mappings.range(places_in(storage)).any(|(_, it)| it.region.overlaps(&region));
            let is_hosts = match request.find(&["host_ptr"]) {
                Some(_) => request.get("flags") & cl::CL_MEM_USE_HOST_PTR == 0,
                None => pointer.flow != Flow::Within && !storage.is_open() && is_mapped(),
            };
            (!is_hosts).then(|| storage.clone())
        });
        match pointer.flow {
            _ if allocation.is_some() => {}
            Flow::Within => self.unfaithful(SYSTEM_SVM, true),
            Flow::ToDriver => {
                let is_early = request.blocking_param().is_some() && !self.is_blocking();
                let may_wait = is_early && self.process.with(|state| !state.unset_events.is_empty());
                let content = self.supply(region, None);
                if request.get("host_ptr") != 0 && request.get("flags") & cl::CL_MEM_USE_HOST_PTR != 0 {
                    plan.host_memory = Some((region, content.unwrap_or_default()));
                } else {
                    plan.source = content.filter(|_| may_wait).map(|content| (region, content));
                }
            }
            Flow::FromDriver => {
                self.overwrite(region);
                plan.fills = Some(region);
            }
        }
        allocation
    }

    /// Blocks that are the same as in `mapped` are not stored. Gives the bytes, unless a read has yet to bring some.
    fn supply(&self, region: Region, mapped: Option<&Content>) -> Option<Content> {
        let (memory, feeds) = (self.request.memory, self.feeds(&region));
        let is_new = |index: usize, hash| mapped.is_none_or(|mapped| mapped.blocks[index].hash != hash);
        let content = self.process.store.region(region, memory, is_new)?;
        let whole = feeds.is_empty().then(|| content.clone());
        self.note(Note::Supplied { content, feeds });
        whole
    }

    /// The unfinished reads that will write there: each one's number and address.
    fn feeds(&self, region: &Region) -> Vec<(u64, u64)> {
        let reads = self.process.writing_to(region, self.request.memory);
        reads.iter().filter_map(|read| Some((read.number, read.region?.address))).collect()
    }

    fn overwrite(&self, region: Region) {
        for earlier in self.process.writing_to(&region, self.request.memory) {
            earlier.is_spoilt.store(true, SeqCst);
            if earlier.region == Some(region) {
                self.process.with(|state| state.backlog.supersede(&earlier));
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
        self.process.collect_with(self.request.memory, &[map.event], None);
        self.note(Note::Unmaps { map: map.number });
        if writes && map.noted.is_completed() {
            self.supply(region, map.seen.get());
        } else if writes {
            // The program cannot have written through it yet, but may have queued reads that will.
            let mut feeds = self.feeds(&region);
            feeds.retain(|&(number, _)| number > map.number);
            if !feeds.is_empty() {
                self.note(Note::Supplied { content: Content::unseen(region.size()), feeds });
            }
        }
        self.overwrite(region);
    }

    /// Those of memory that was released while mapped, and whose place new memory has taken.
    pub(super) fn forget_mappings(&self, new: &Stored) {
        drop(self.process.with(|state| state.mappings.extract_if(places_in(new), |_, _| true).collect::<Vec<_>>()));
    }

    fn check_reach(&self) {
        let (request, [_, key, size, value, ..]) = (self.request, *self.request.args);
        let is_system = match key as u32 {
            cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => request.memory.number(value, 4).is_some_and(|on| on != 0),
            cl::CL_KERNEL_EXEC_INFO_SVM_PTRS | cl::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
                let addresses = request.words(value, size / size_of::<usize>() as u64).unwrap_or_default();
                self.process
                    .with(|state| addresses.iter().any(|&it| it != 0 && state.inventory.allocation(it, 0).is_none()))
            }
            _ => false,
        };
        if is_system {
            self.unfaithful(SYSTEM_SVM, true);
        }
    }

    /// Whether the command only copies from what it has as the parameter `name`.
    fn is_source(&self, name: &str) -> bool {
        name.starts_with("src_") || name == "ptr" && self.request.function.param("blocking_write").is_some()
    }

    /// Whether the command can change the bytes that the host sees in a shared storage.
    fn may_write(&self, name: &str, storage: &Stored) -> bool {
        let request = self.request;
        if storage.root().is_allocation() || self.is_source(name) {
            return !self.is_source(name);
        } else if !request.is_launch() {
            // A map may bring the device's copy to the host.
            return request.function.param("blocking_read").is_none() && name != "memobj";
        }
        let (kernel, described) = (request.args[1], self.process.journal.kernel(request.args[1]));
        let operands = self.process.with(|state| state.inventory.operands(kernel));
        operands.iter().any(|operand| Arc::ptr_eq(&operand.storage, storage) && operand.is_output(described.as_deref()))
    }

    /// After the driver has refused the call.
    pub(super) fn abandon(&self, plan: Plan) {
        plan.covers.iter().for_each(|storage| self.end_covering(storage, false));
        plan.shared.iter().for_each(|storage| self.process.stop_using(storage, None, self.request.memory));
    }

    /// After the driver has accepted it. `event` is a reference of our own, or zero.
    pub(super) fn complete(&self, plan: Plan, number: u64, result: u64, event: u64) {
        let (request, queue) = (self.request, self.request.args[0]);
        plan.covers.iter().for_each(|storage| self.end_covering(storage, true));
        if plan.keeps_outputs {
            self.note_outputs(event);
        }
        if !plan.is_awaited() {
            // SAFETY: the reference is ours.
            _ = event != 0 && unsafe { self.asker.call(id::clReleaseEvent, &[event]) };
            return;
        }

        let mapped = request.mapped(result, self.process.with(|state| state.inventory.image(&request)));
        let flags = request.find(&["map_flags", "flags"]).unwrap_or(0);
        // An open allocation is followed as a whole.
        let is_followed = !plan.shared.is_empty() && request.function.id == id::clEnqueueSVMMap;
        let shows = !is_followed && flags & cl::CL_MAP_WRITE_INVALIDATE_REGION == 0;
        let is_ordered = || {
            let properties =
                self.asker.number::<u64>(id::clGetCommandQueueInfo, &[queue, cl::CL_QUEUE_PROPERTIES.into()]);
            properties.is_some_and(|properties| properties & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0)
        };
        let pending = Arc::new(Pending {
            number,
            sent_by_then: self.process.calls.load(SeqCst),
            driver: self.driver,
            event,
            ordered_queue: if event != 0 && is_ordered() { queue } else { 0 },
            region: plan.fills.or(mapped.filter(|_| shows)),
            source: plan.source.map(|(region, content)| (region, content.into())),
            shared: plan.shared,
            is_spoilt: false.into(),
            noted: std::sync::Once::new(),
            seen: crate::os::once::Once::new(),
        });
        let (object, writes) =
            (request.find(&["buffer", "image"]).unwrap_or(0), !is_followed && flags != cl::CL_MAP_READ);
        let mapping =
            mapped.map(|region| ((object, region.address, number), Mapping { writes, region, map: pending.clone() }));
        self.process.with(|state| {
            state.mappings.extend(mapping);
            if event != 0 {
                state.backlog.add(&pending);
            }
        });
        if self.is_blocking() {
            self.process.finish(&pending, true, request.memory);
        }
    }

    /// Waits for the launch, unless that could take for ever.
    fn note_outputs(&self, event: u64) {
        let [queue, kernel, ..] = *self.request.args;
        let (mut operands, may_wait) =
            self.process.with(|it| (it.inventory.operands(kernel), it.unset_events.is_empty()));
        let described = self.process.journal.kernel(kernel);
        operands.retain(|operand| operand.is_output(described.as_deref()));
        let Some(first) = operands.first() else { return };
        let keep = || {
            let courier = (may_wait && !self.is_in_callback).then(|| self.courier(first.storage.context, queue))??;
            // SAFETY: the driver has just accepted the queue.
            (unsafe { self.asker.call(id::clFlush, &[queue]) } && courier.wait(event)).then_some(())?;
            for operand in &operands {
                self.note(Note::Output { place: operand.place, content: self.fetch(&courier, &operand.storage)? });
            }
            Some(())
        };
        if keep().is_none() {
            self.unfaithful("its outputs are not kept: clshim could not wait for it there", false);
        }
    }
}
