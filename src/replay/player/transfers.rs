//! Gives calls the host memory that they had in the capture.

use std::rc::Rc;

use OpenCL::api::{Effect, cl, id, param};
use OpenCL::driver::address;
use OpenCL::driver::storage::{Flow, Region, host_pointers, mapped_region};
use OpenCL::trace::note::{Content, Note};

use super::host::{self, HostBuffer};
use super::marshal::Arguments;
use super::memory::StorageRef;
use super::{HostMemory, Mapping, PendingCommand, Player, Prepared, WRONG_SIZE};
use crate::replay::captured_call::CapturedCall;

/// An unfinished read into a call's source: the number of its call, and its address in the capture.
type Feed = (u64, u64);

impl Player<'_> {
    /// Replaces the capture's host pointers among the arguments.
    pub(super) fn provide_host_memory(
        &mut self,
        captured: &CapturedCall,
        arguments: &mut Arguments,
    ) -> Result<HostMemory, String> {
        let (call, mut memory) = (captured.call(), HostMemory::default());
        if call.function.effect == Effect::Unmap {
            let name = if call.function.param(param::svm_ptr).is_some() { param::svm_ptr } else { param::mapped_ptr };
            arguments.set(name, self.unmap(captured, call.number(name))?);
            return Ok(memory);
        }

        memory.source = self.model.storage_named_by(&call).cloned();
        for pointer in host_pointers(&call, self.model.image_named_by(&call)) {
            let (name, given) = (pointer.param, pointer.address);
            let region = pointer.region.ok_or("its sizes and pitches make no sense")?;
            let skipped = region.address - given;
            let mut allocate = || {
                let host = Rc::new(HostBuffer::new(skipped.saturating_add(region.padded_span()), given)?);
                let own = region.at(host.address + skipped).ok_or(WRONG_SIZE)?;
                memory.buffers.push(host);
                Ok::<_, String>(own)
            };
            let start = match (pointer.flow, supplied(captured)) {
                (Flow::ToDriver, Some((content, feeds))) => match self.source_in_blocked_read(region, feeds) {
                    Some((start, buffers)) => {
                        memory.buffers.extend(buffers);
                        start
                    }
                    None => {
                        // The size is checked first, because a damaged call may state any.
                        (content.len == region.size() as u64).then_some(()).ok_or(WRONG_SIZE)?;
                        content.is_stored().then_some(()).ok_or("the capture could not write its data")?;
                        let own = allocate()?;
                        // SAFETY: the memory has just been made for this region.
                        unsafe { self.supply(own, region, content, feeds)? };
                        memory.supplied = Some(own);
                        own.address
                    }
                },
                (Flow::FromDriver, _) if captured.notes.contains(&Note::Awaited { fills_host: true }) => {
                    memory.fills.insert(allocate()?).address
                }
                _ => {
                    let start =
                        self.addresses.translate(region.address, region.span()).map_err(|why| match pointer.flow {
                            Flow::ToDriver => format!("the capture could not read all of its data at {given:#x}"),
                            _ => why,
                        })?;
                    memory.source = memory.source.take().or_else(|| self.model.storage_at(region.address, 0).cloned());
                    start
                }
            };
            arguments.set(name, start.wrapping_sub(skipped));
        }
        Ok(memory)
    }

    /// For a write whose source a read will fill, once a user event lets it: where that source lies in the read's memory.
    fn source_in_blocked_read(&self, source: Region, feeds: &[Feed]) -> Option<(u64, Vec<Rc<HostBuffer>>)> {
        let &(number, address) = feeds.last()?;
        let read = self.pending.get(&number).filter(|read| self.model.is_blocked(&read.dependencies))?;
        let (filled, offset) = (read.region?, source.address.checked_sub(address)?);
        let is_within = filled.span() == filled.size() as u64 && offset.checked_add(source.span())? <= filled.span();
        (is_within && !read.host.buffers.is_empty()).then(|| (filled.address + offset, read.host.buffers.clone()))
    }

    /// Writes a call's source, which lay at `captured`, with what earlier reads went on to write into it.
    ///
    /// # Safety
    /// `own` must be the replay's to write, and have the shape of `captured`.
    unsafe fn supply(
        &mut self,
        own: Region,
        captured: Region,
        content: &Content,
        feeds: &[Feed],
    ) -> Result<(), String> {
        // SAFETY: as the caller vouches.
        unsafe { self.write_content(own, content)? };
        for &(number, address) in feeds {
            let cannot_wait =
                || format!("call {number} fills part of its source at a time that replay cannot wait for");
            if !self.completed.contains_key(&number) {
                self.wait_for_command(number).ok_or_else(cannot_wait)?;
            }
            let read = self.completed.get(&number).or(self.pending.get(&number));
            let read = read.filter(|read| read.call.function.id != id::clEnqueueMapImage && self.holds_memory(read));
            let (filled, then) =
                read.and_then(|read| read.region.zip(read.region?.at(address))).ok_or_else(cannot_wait)?;
            for run in captured.common(&then) {
                let (from, to) = (filled.address + (run.start - address), own.address + (run.start - captured.address));
                // SAFETY: the run lies in both regions, and the read has finished.
                unsafe { std::ptr::copy(from as *const u8, to as *mut u8, (run.end - run.start) as usize) };
            }
        }
        Ok(())
    }

    /// Writes the stored blocks.
    ///
    /// # Safety
    /// The region must be the replay's to write.
    pub(super) unsafe fn write_content(&mut self, region: Region, content: &Content) -> Result<(), String> {
        (content.len == region.size() as u64).then_some(()).ok_or(WRONG_SIZE)?;
        for (offset, len, block) in content.pieces().filter(|(.., block)| block.offset != 0) {
            let mut bytes = self.setup.data.block(block, len)?;
            self.addresses.relocate(&mut bytes);
            // SAFETY: as the caller vouches.
            unsafe { host::scatter(region, offset, &bytes) };
        }
        Ok(())
    }

    /// Writes what the program wrote through a mapping, and gives the replay's pointer to it.
    fn unmap(&mut self, captured: &CapturedCall, pointer: u64) -> Result<u64, String> {
        let object = captured.call().object(param::memobj);
        let map =
            captured.notes.iter().find_map(|note| if let Note::Unmaps { map } = note { Some(*map) } else { None });
        let mapping = map.and_then(|map| self.mappings.remove(&map)).filter(|mapping| mapping.object == object);
        let Some(Mapping { region, writes, storage, .. }) = mapping else {
            let svm = object.is_none().then_some(pointer).ok_or("its pointer is not mapped")?;
            return self.addresses.translate(svm, 0);
        };
        if let Some((content, feeds)) = supplied(captured) {
            let is_done =
                map.is_some_and(|map| !self.pending.contains_key(&map) || self.wait_for_command(map) == Some(true));
            let is_writable = writes && self.model.is_live(&storage) && is_done;
            if !is_writable || !feeds.is_empty() && storage.image().is_some() {
                return Err("its mapping cannot be written yet".into());
            }
            // SAFETY: the driver has mapped the region for writing, and the map has finished.
            unsafe { self.supply(region, region.at(pointer).ok_or(WRONG_SIZE)?, content, feeds)? };
        }
        Ok(region.address)
    }

    /// Keeps the memory behind a new object's `CL_MEM_USE_HOST_PTR` until the driver destroys the object.
    pub(super) fn attach_host_memory(&self, storage: &StorageRef, memory: &mut HostMemory) {
        extern "system" fn free(_object: usize, buffer: Box<HostBuffer>) {
            drop(buffer);
        }
        if storage.flags & cl::CL_MEM_USE_HOST_PTR != 0
            && let Some(buffer) = memory.buffers.pop().and_then(Rc::into_inner)
        {
            storage.state.host.set(memory.supplied);
            let args = [storage.handle, free as *const () as u64, address(Box::into_raw(Box::new(buffer)))];
            // SAFETY: the function has the callback's signature. If the driver refuses it, the memory is never freed.
            unsafe { self.client.call(id::clSetMemObjectDestructorCallback, &args) };
        }
    }

    /// Remembers what a successful call has mapped, if anything. Gives the host memory that the call fills.
    pub(super) fn add_mapping(&mut self, captured: &CapturedCall, prepared: &Prepared, result: u64) -> Option<Region> {
        let (call, arguments) = (captured.call(), &prepared.arguments);
        if call.function.effect != Effect::Map {
            return prepared.host.fills;
        }
        let object = call.object(param::buffer).or(call.object(param::image));
        let start = if object.is_some() { result } else { arguments.get(param::svm_ptr) };
        let pitches =
            [param::image_row_pitch, param::image_slice_pitch].map(|it| arguments.words(it, 1).map_or(0, |it| it[0]));
        let region = mapped_region(&call, start, self.model.image_named_by(&call), pitches)?;
        let storage = prepared.host.source.clone().filter(|storage| region.size() as u64 <= storage.size)?;
        let flags = call.number(param::map_flags) | call.number(param::flags);
        let shows_bytes = flags != cl::CL_MAP_WRITE_INVALIDATE_REGION && !storage.is_host_accessible();
        self.mappings.insert(captured.number, Mapping { object, storage, region, writes: flags != cl::CL_MAP_READ });
        shows_bytes.then_some(region)
    }

    /// Whether what the command fills is still there.
    pub(super) fn holds_memory(&self, command: &PendingCommand) -> bool {
        !command.host.buffers.is_empty()
            || self.mappings.get(&command.call.number).is_some_and(|it| self.model.is_live(&it.storage))
    }
}

fn supplied(captured: &CapturedCall) -> Option<(&Content, &[Feed])> {
    captured.notes.iter().find_map(|note| match note {
        Note::Supplied { content, feeds } => Some((content, &feeds[..])),
        _ => None,
    })
}
