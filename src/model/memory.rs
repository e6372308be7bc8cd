//! Buffers, images, pipes, SVM and USM: their sizes, and which share their bytes.

use std::collections::BTreeSet;

use super::{Changes, Dependencies, Detail, Entry, Key, Model};
use crate::api::{self, AllocationKind, Effect, Kind, Returns, cl, param};
use crate::trace::{Call, Value};

pub const KERNEL_ACCESS: u64 = cl::CL_MEM_READ_WRITE | cl::CL_MEM_WRITE_ONLY | cl::CL_MEM_READ_ONLY;
pub const HOST_ACCESS: u64 = cl::CL_MEM_HOST_WRITE_ONLY | cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_NO_ACCESS;

/// A memory object, or an allocation of SVM or USM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    pub form: Form,
    /// Zero if it is not known. An image's is that of its pixels, without padding or further mip levels.
    pub size: u64,
    /// With the limits on access that a view inherits.
    pub flags: u64,
    /// The memory object that it is a view of, or the allocation behind its `CL_MEM_USE_HOST_PTR`.
    pub view_of: Option<Key>,
    /// The owner of its bytes, which is itself unless it is a view.
    pub root: Key,
    /// Where it begins in `root`.
    pub offset: u64,
    /// Whether its bytes belong to another API.
    pub is_imported: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Buffer,
    Image(Image),
    Pipe,
    Allocation(AllocationKind),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// Its `cl_mem_object_type`.
    pub kind: u32,
    /// The channel order and the data type.
    pub format: [u32; 2],
    /// Zero for a planar format, and for one that is not known.
    pub pixel_bytes: u64,
    /// Its pixels in each direction, as a region counts them.
    pub extent: [u64; 3],
    /// The row pitch and the slice pitch of the memory that it was made from.
    pub pitches: [u64; 2],
    /// Whether it has mip levels or several samples, which `extent` does not count.
    pub has_levels: bool,
}

impl Image {
    /// The image that the call makes, or asks for.
    pub fn made_by(call: &Call<'_>) -> Self {
        let mut fields = call.input(param::image_format).items();
        let format = [(); 2].map(|()| fields.number().unwrap_or(0) as u32);
        let mut fields = call.input(param::image_desc).items();
        let [kind, width, height, depth, layers, row_pitch, slice_pitch, levels, samples] = if fields.is_empty() {
            let is_flat = call.function.param(param::image_depth).is_none();
            let kind = if is_flat { cl::CL_MEM_OBJECT_IMAGE2D } else { cl::CL_MEM_OBJECT_IMAGE3D };
            let [width, height, depth] =
                [param::image_width, param::image_height, param::image_depth].map(|name| call.number(name));
            let [row_pitch, slice_pitch] = [param::image_row_pitch, param::image_slice_pitch].map(|it| call.number(it));
            [kind.into(), width, height, depth, 0, row_pitch, slice_pitch, 0, 0]
        } else {
            [(); 9].map(|()| fields.number().unwrap_or(0))
        };
        // The fields that a kind of image does not use may hold anything.
        let extent = match kind as u32 {
            cl::CL_MEM_OBJECT_IMAGE1D_ARRAY => [width, layers, 1],
            cl::CL_MEM_OBJECT_IMAGE2D => [width, height, 1],
            cl::CL_MEM_OBJECT_IMAGE2D_ARRAY => [width, height, layers],
            cl::CL_MEM_OBJECT_IMAGE3D => [width, height, depth],
            _ => [width, 1, 1],
        };
        Self {
            kind: kind as u32,
            format,
            pixel_bytes: api::pixel_bytes(format[0], format[1]).unwrap_or(0),
            extent,
            pitches: [row_pitch, slice_pitch],
            has_levels: levels > 1 || samples > 1,
        }
    }

    /// Whether `extent` and `pixel_bytes` account for all of it.
    pub fn has_known_layout(&self) -> bool {
        self.pixel_bytes > 0 && !self.has_levels
    }
}

impl Memory {
    /// `None` for anything but an image whose layout is known.
    pub fn image(&self) -> Option<Image> {
        if let Form::Image(image) = self.form { Some(image).filter(Image::has_known_layout) } else { None }
    }

    /// Whether it is a pipe, or an image whose layout is not known.
    pub fn is_opaque(&self) -> bool {
        matches!(self.form, Form::Pipe | Form::Image(_)) && self.image().is_none()
    }

    pub fn is_allocation(&self) -> bool {
        matches!(self.form, Form::Allocation(_))
    }

    /// Whether it is SVM or USM that the host may use without a map. Unified SVM may be.
    pub fn is_host_accessible(&self) -> bool {
        match self.form {
            Form::Allocation(AllocationKind::Svm) => self.flags & cl::CL_MEM_SVM_FINE_GRAIN_BUFFER != 0,
            Form::Allocation(kind) => kind != AllocationKind::DeviceUsm,
            _ => false,
        }
    }

    /// How many bytes it adds to what the program has asked of its devices.
    pub fn device_bytes(&self) -> u64 {
        let adds =
            self.view_of.is_none() && !self.is_imported && self.form != Form::Allocation(AllocationKind::HostUsm);
        if adds { self.size } else { 0 }
    }
}

/// The addresses that a call frees. A callback takes over the freeing, and calls `clSVMFree` itself.
pub fn freed_addresses<'a>(call: &Call<'a>) -> impl Iterator<Item = u64> + use<'a> {
    let freed = match call.function.effect {
        Effect::Free(pointers) if call.number(param::pfn_free_func) == 0 => call.input(pointers),
        _ => Value::Absent,
    };
    freed.flatten().filter_map(Value::number)
}

impl<T> Model<T> {
    #[inline]
    pub fn memory(&self, key: impl Into<Key>) -> Option<&Memory> {
        if let Detail::Memory(memory) = &self.get(key)?.detail { Some(memory) } else { None }
    }

    /// The start of the SVM or USM that an address lies in.
    #[inline]
    pub fn allocation_at(&self, address: u64) -> Option<(u64, &Memory)> {
        let (&start, entry) = self.allocations.range(..=address).next_back()?;
        let Detail::Memory(memory) = &entry.detail else { return None };
        (address - start < memory.size).then_some((start, memory))
    }

    /// As [`Self::allocation_at`], for a pointer that may also be just past the end, as C allows.
    #[inline]
    pub fn allocation_reached_by(&self, pointer: u64) -> Option<(u64, &Memory)> {
        self.allocation_at(pointer).or_else(|| self.allocation_at(pointer.checked_sub(1)?))
    }

    /// Whether the program holds this memory, or a view of it, and is not giving that up in an unfinished call.
    pub fn is_memory_in_use(&self, root: Key) -> bool {
        let is_held_view = |entry: &Entry<T>| {
            entry.references > 0 && matches!(&entry.detail, Detail::Memory(view) if view.root == root)
        };
        self.get(root).is_some_and(|it| it.references > 0 || it.holders > 0 && self.objects.values().any(is_held_view))
    }

    /// The allocations that the aligned words of this data point into.
    pub fn allocations_reached_from(&self, data: &[u8]) -> BTreeSet<Key> {
        let (Some(&first), Some(&last)) = (self.allocations.keys().next(), self.allocations.keys().next_back()) else {
            return BTreeSet::new();
        };
        let near = first..=last.saturating_add(self.memory(Key::Allocation(last)).map_or(0, |last| last.size));
        let words = data.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word)).filter(|word| near.contains(word));
        words.filter_map(|word| Some(Key::Allocation(self.allocation_reached_by(word)?.0))).collect()
    }

    pub fn has_allocations(&self) -> bool {
        !self.allocations.is_empty()
    }

    /// The allocations that a command will free once user events are set, with what that command waits for.
    pub fn queued_frees(&self) -> impl Iterator<Item = (u64, &Dependencies)> {
        self.queued_frees.iter().map(|(&start, awaited)| (start, awaited))
    }

    /// The sum of [`Memory::device_bytes`].
    pub fn device_bytes(&self) -> u64 {
        self.device_bytes
    }

    /// The memory that a call makes, or will make if it succeeds. `own` is to be its key.
    pub fn describe_memory(&self, call: &Call<'_>, own: Key) -> Memory {
        let [origin, part] = [0, 1].map(|field| call.input(param::buffer_create_info).items().at(field).number());
        let (form, size) = match (call.function.effect, call.function.returns) {
            (Effect::Allocate(kind), _) => (Form::Allocation(kind), call.number(param::size)),
            (_, Returns::Object(Kind::Pipe)) => {
                (Form::Pipe, call.number(param::pipe_packet_size).saturating_mul(call.number(param::pipe_max_packets)))
            }
            (_, Returns::Object(Kind::Image)) => {
                let image = Image::made_by(call);
                (Form::Image(image), image.extent.into_iter().fold(image.pixel_bytes, u64::saturating_mul))
            }
            // The size of imported memory may be a code for "all of it".
            (Effect::Import, _) => (Form::Buffer, 0),
            _ => (Form::Buffer, part.unwrap_or_else(|| call.number(param::size))),
        };
        let mut flags = call.number(param::flags);
        let viewed = match call.function.effect {
            Effect::View(name) => call.input(name).flatten().find_map(Value::object),
            _ => None,
        };
        let host = Some(call.number(param::host_ptr)).filter(|_| flags & cl::CL_MEM_USE_HOST_PTR != 0);
        let shared =
            host.and_then(|host| self.allocation_at(host).map(|(start, _)| (Key::Allocation(start), host - start)));
        let view = viewed.map(|object| (object.into(), origin.unwrap_or(0))).or(shared);
        let (mut root, mut offset) = view.unwrap_or((own, 0));
        if let Some(whole) = view.and_then(|(whole, _)| self.memory(whole)) {
            (root, offset) = (whole.root, whole.offset.saturating_add(offset));
            for group in [KERNEL_ACCESS, HOST_ACCESS] {
                flags |= if flags & group == 0 { whole.flags & group } else { 0 };
            }
        }
        let (view_of, is_imported) = (view.map(|(whole, _)| whole), call.function.effect == Effect::Import);
        Memory { form, size, flags, view_of, root, offset, is_imported }
    }

    /// The program may use memory for as long as user events hold back the command that frees it.
    pub(super) fn end_frees(&mut self, call: &Call<'_>, changes: &mut Changes<T>) {
        for start in freed_addresses(call) {
            match changes.queued.as_ref().filter(|command| !command.dependencies.user_events().is_empty()) {
                Some(command) if self.is_being_released(Key::Allocation(start)) => {
                    self.queued_frees.insert(start, command.dependencies.clone());
                }
                _ => self.end_release(Key::Allocation(start), !call.failed(), changes),
            }
        }
    }

    pub(super) fn resume_frees(&mut self, changes: &mut Changes<T>) {
        let due = self.queued_frees.iter().filter(|(_, awaited)| !self.is_blocked(awaited)).map(|(&start, _)| start);
        due.collect::<Vec<_>>().into_iter().for_each(|start| self.remove(Key::Allocation(start), changes));
    }
}

impl<T: Default> Model<T> {
    pub(super) fn allocate(&mut self, call: &Call<'_>, changes: &mut Changes<T>) -> Option<()> {
        let start = call.result().number()?;
        let memory = self.describe_memory(call, Key::Allocation(start));
        // Whatever lay there has been freed, by a call that has not returned yet or that went unseen.
        let first = self.allocation_at(start).map_or(start, |(earlier, _)| earlier);
        let last = start.saturating_add(memory.size.saturating_sub(1));
        while let Some((&replaced, _)) = self.allocations.range(first..=last).next() {
            self.remove(Key::Allocation(replaced), changes);
        }
        self.device_bytes = self.device_bytes.saturating_add(memory.device_bytes());
        self.allocations.insert(start, Entry::new(None, call.subject(), Detail::Memory(memory.into()), T::default()));
        changes.created.push(Key::Allocation(start));
        Some(())
    }
}
