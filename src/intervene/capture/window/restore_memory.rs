//! Writes down memory from before the window: what it holds, and where it is mapped.

use std::ops::Range;

use super::restore::{Restorer, WANTED, by_age};
use super::saved::{SavedCall, SavedMap};
use crate::api::{AllocationKind, Kind, cl, id, param};
use crate::driver::storage::transfer_queue::TransferQueue;
use crate::driver::storage::triple;
use crate::encode::objects;
use crate::intervene::capture::memory::{Contents, StorageRef, locked};
use crate::model::{Form, Key};
use crate::trace::note::{Content, Note};
use crate::trace::{Object, Value};

/// Stands for the host memory that the contents come from. No allocation lies there.
const SOURCE: Value<'static> = Value::Number(0x1000);
const BLOCKING: Value<'static> = Value::Number(cl::CL_TRUE as u64);

impl Restorer<'_> {
    /// An allocation's `creation` has been written already.
    pub fn write_memory(&mut self, storage: &StorageRef, mut creation: SavedCall) {
        if storage.is_allocation() {
            return self.write_allocation(storage);
        }
        if let Some(whole) = storage.view_of {
            self.restore(whole);
        } else if storage.form == Form::Pipe {
            creation.mark_unfaithful("the packets that the pipe held before the window are not captured", false);
        } else if !storage.is_imported && !storage.is_opaque() {
            self.add_contents(storage, &mut creation);
        }
        self.write_with_objects(creation);
    }

    /// Makes the call create the object with the bytes that it holds now.
    fn add_contents(&mut self, storage: &StorageRef, creation: &mut SavedCall) {
        let current = self.current;
        let mut contents = locked(&storage.state.contents);
        // The window's first use treats it as in any capture.
        if *contents == Contents::Unwritten {
            return;
        }
        let (flags, host) = (creation.as_call().number(param::flags), locked(&storage.state.shared).region);
        let overwritten = if host.is_none() { self.overwritten(storage) } else { 0..0 };
        *contents = if overwritten.is_empty() { Contents::Known } else { Contents::LeftToWrite };
        if overwritten == (0..storage.size as usize) {
            creation.set(param::flags, Value::Number(flags & !cl::CL_MEM_COPY_HOST_PTR));
            return creation.set(param::host_ptr, Value::NULL);
        }
        if host.is_none() {
            creation.set(param::flags, Value::Number(flags | cl::CL_MEM_COPY_HOST_PTR));
            creation.set(param::host_ptr, SOURCE);
        }
        self.supply(storage, overwritten, creation);
        // From here on, a change of the program's memory counts as its write.
        let known = host.and_then(|region| current.process.store.region(region, current.raw.memory, |_, _| false));
        locked(&storage.state.shared).known = known.unwrap_or_default();
    }

    /// The bytes that the current call is sure to replace before anything can read them.
    fn overwritten(&self, storage: &StorageRef) -> Range<usize> {
        let (current, call) = (self.current, &self.current.call);
        let source = call.object(param::src_buffer).or(call.object(param::src_image));
        let source = source.and_then(|it| current.process.model.with(|model| Some(model.storage(it)?.root().key)));
        let writes = [param::blocking_write, param::pattern, param::fill_color].into_iter().any(|it| current.has(it))
            || source.is_some_and(|source| source != storage.key)
            // The unmap supplies all of the region.
            || call.number(param::map_flags) == cl::CL_MAP_WRITE_INVALIDATE_REGION;
        let is_target = current.target() == Some(storage.key);
        let (start, len) = match storage.image() {
            Some(image) => (0, if triple(call, param::region) == Some(image.extent) { storage.size } else { 0 }),
            None => (call.number(param::offset) | call.number(param::dst_offset), call.number(param::size)),
        };
        let is_sure = writes && is_target && call.wait_list().is_empty() && !current.has_unset_user_events();
        let end = start.checked_add(len).filter(|&end| is_sure && end <= storage.size);
        end.map_or(0..0, |end| start as usize..end as usize)
    }

    fn write_allocation(&mut self, storage: &StorageRef) {
        let (process, memory) = (self.current.process, self.current.raw.memory);
        *locked(&storage.state.contents) = Contents::Known;
        if storage.is_host_accessible() {
            process.note_host_writes(storage, &mut locked(&storage.state.shared), memory);
            for (offset, len) in TransferQueue::chunks(storage) {
                self.follow_pointers(memory.bytes(storage.handle + offset as u64, len).unwrap_or_default());
            }
        } else if let Some(queue) = self.own_queue(storage) {
            let is_svm = storage.form == Form::Allocation(AllocationKind::Svm);
            let function = if is_svm { id::clEnqueueSVMMemcpy } else { id::clEnqueueMemcpyINTEL };
            let (to, size, none) = (Value::Number(storage.handle), Value::Number(storage.size), Value::NULL);
            let inputs = [Value::Object(queue), BLOCKING, to, SOURCE, size, none, none, none];
            let mut copy = SavedCall::new(function, &inputs, &[Value::Absent]);
            self.supply(storage, 0..0, &mut copy);
            self.write(copy);
        }
    }

    /// Gives the call the storage's bytes as its host memory, with zeros in place of those that are `needless`.
    fn supply(&mut self, storage: &StorageRef, needless: Range<usize>, call: &mut SavedCall) {
        let current = self.current;
        if storage.state.may_hold_old_bytes() && !current.process.options.keeps_unwritten {
            let reason =
                "its memory could not be zeroed, and may hold private data; --keep-unwritten captures it anyway";
            return call.mark_unfaithful(reason, true);
        }
        let mut read = || {
            let queue = current.transfer_queue(storage.context, 0)?;
            let mut content = Content { len: storage.size, blocks: Vec::new() };
            for (offset, len) in TransferQueue::chunks(storage) {
                let mut bytes = queue.read(storage, offset, len)?;
                let [start, end] = [needless.start, needless.end].map(|at| at.saturating_sub(offset).min(len));
                bytes[start..end].fill(0);
                self.follow_pointers(&bytes);
                content.blocks.extend(current.process.store.bytes(&bytes).blocks);
            }
            Some(content)
        };
        match read() {
            Some(content) => call.notes.notes.push(Note::Supplied { content, feeds: Vec::new() }),
            None => call.mark_unfaithful("what its memory held when the window opened could not be read", true),
        }
    }

    fn follow_pointers(&mut self, bytes: &[u8]) {
        let reached: Vec<_> = self.current.process.model.with(|model| {
            let is_earlier = |key: &Key| model.state(*key).is_some_and(|state| state.earlier.is_some());
            model.allocations_reached_from(bytes).into_iter().filter(is_earlier).map(|key| by_age(model, key)).collect()
        });
        self.reached.extend(reached);
    }

    /// The program's own map has ended, and its queue may be gone.
    pub fn write_map(&mut self, storage: &StorageRef, map: &SavedMap) -> Option<()> {
        let (mut call, none) = (SavedCall::clone(&map.call), Value::NULL);
        call.set(param::command_queue, Value::Object(self.own_queue(storage)?));
        call.set(param::blocking_map, BLOCKING);
        [param::num_events_in_wait_list, param::event_wait_list, param::event]
            .iter()
            .for_each(|&it| call.set(it, none));
        call.replace_objects(&|object| if object.kind == Kind::Event { Value::Absent } else { Value::Object(object) });
        let number = self.write(call);
        self.current.process.add_finished_map(storage, map.region, map.writes(), number);
        Some(())
    }

    /// A queue in the storage's context, which only the capture has.
    fn own_queue(&mut self, storage: &StorageRef) -> Option<Object> {
        let context = self.current.process.model.with(|model| model.get(storage.key)?.context)?;
        if let Some((queue, _)) = self.own.iter().find(|(_, known)| *known == Some(context)) {
            return Some(*queue);
        }
        let device =
            objects::find_or_name(*self.current.client.context_devices(storage.context).first()?, Kind::Device);
        let queue = self.own_object(Kind::Queue, Some(context));
        let inputs = [Value::Object(context), Value::Object(device), Value::NULL, WANTED];
        self.write_with_objects(SavedCall::new(id::clCreateCommandQueue, &inputs, &[Value::Object(queue)]));
        Some(queue)
    }
}
