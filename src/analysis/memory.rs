//! How much device memory a process has asked for and not yet given back.

use std::collections::BTreeMap;

use super::image;
use crate::api::{Function, Kind, Returns, id};
use crate::trace::{Call, NumberMap, Object, Value};

/// The most allocations that are followed at once.
const MAX_LIVE: usize = 1 << 18;

/// One process's buffers, images, pipes, SVM and USM, by the sizes that it asked for and its own reference counts.
#[derive(Default)]
pub struct DeviceMemory {
    objects: NumberMap<Object, Allocation>,
    /// The size of the SVM or USM at each address.
    addresses: BTreeMap<u64, u64>,
    allocated: u64,
    is_lower_bound: bool,
}

struct Allocation {
    size: u64,
    /// The program's, and one for each view of it.
    references: u32,
    /// Of an image; 0 if unknown.
    pixel_bytes: u8,
    /// The object whose storage it is a view of.
    parent: Option<Object>,
}

impl DeviceMemory {
    /// Takes any call that has returned, and gives the bytes that are allocated after it.
    #[inline]
    pub fn update(&mut self, call: &Call<'_>) -> u64 {
        if Self::concerns(call.function) && !call.failed() {
            self.apply(call);
        }
        self.allocated
    }

    /// Whether `update` has any use for this function's calls.
    #[inline]
    pub fn concerns(function: &Function) -> bool {
        Self::allocates(function)
            || freed_param(function).is_some()
            || matches!(function.id, id::clCreateSubBuffer | id::clRetainMemObject | id::clReleaseMemObject)
    }

    /// Whether it makes a memory object other than a sub-buffer, or SVM or USM that may lie on a device.
    #[inline]
    pub fn allocates(function: &Function) -> bool {
        match function.id {
            id::clSVMAlloc | id::clSVMAllocARM | id::clSVMAllocWithPropertiesKHR => true,
            id::clDeviceMemAllocINTEL | id::clSharedMemAllocINTEL => true,
            id::clCreateSubBuffer => false,
            _ => matches!(function.returns, Returns::Object(Kind::Buffer | Kind::Image | Kind::Pipe)),
        }
    }

    pub fn allocated(&self) -> u64 {
        self.allocated
    }

    /// Whether `allocated` has been too low: an image's size was not known, or too many allocations were alive.
    pub fn is_lower_bound(&self) -> bool {
        self.is_lower_bound
    }

    /// The bytes of a live memory object, or of the SVM or USM that begins at an address.
    pub fn size(&self, memory: Value<'_>) -> Option<u64> {
        match memory {
            Value::Object(object) => Some(self.objects.get(&object)?.size),
            _ => self.addresses.get(&memory.number()?).copied(),
        }
    }

    pub fn pixel_bytes(&self, image: Object) -> Option<u64> {
        Some(self.objects.get(&image)?.pixel_bytes.into()).filter(|&bytes| bytes > 0)
    }

    /// Whether `address` lies in SVM, or in USM other than the host's.
    pub fn holds(&self, address: u64) -> bool {
        self.addresses.range(..=address).next_back().is_some_and(|(start, &size)| address - start < size)
    }

    fn apply(&mut self, call: &Call<'_>) {
        match (call.function.id, call.result(), call.inputs.at(0)) {
            (id::clRetainMemObject, _, Value::Object(object)) => self.retain(object),
            (id::clReleaseMemObject, _, Value::Object(object)) => self.release(object),
            (_, Value::Object(_) | Value::Number(_), _) if self.objects.len() + self.addresses.len() >= MAX_LIVE => {
                self.is_lower_bound = true;
            }
            (_, Value::Object(object), _) => self.create(object, call),
            (_, Value::Number(address), _) => {
                let size = call.input("size").number().unwrap_or(0);
                self.free(address);
                self.addresses.insert(address, size);
                self.allocated = self.allocated.saturating_add(size);
            }
            // A callback takes over the freeing, and calls clSVMFree itself.
            _ if call.input("pfn_free_func").number().is_some_and(|callback| callback != 0) => {}
            _ => {
                let freed = freed_param(call.function).map_or(Value::Absent, |index| call.inputs.at(index));
                freed.items().chain([freed]).filter_map(Value::number).for_each(|address| self.free(address));
            }
        }
    }

    fn create(&mut self, object: Object, call: &Call<'_>) {
        let number = |name| call.input(name).number().unwrap_or(0);
        let (mut pixel_bytes, mut parent) = (0, None);
        let size = match object.kind {
            Kind::Image => {
                pixel_bytes = image::pixel_bytes(call.input("image_format")).unwrap_or(0);
                parent = call.input("image_desc").items().last().and_then(Value::object);
                // An image of another API has no format here, and is not this process's to count.
                let is_unknown = pixel_bytes == 0 && call.function.param("image_format").is_some();
                self.is_lower_bound |= parent.is_none() && (is_unknown || image::has_mip_levels(call));
                image::pixels(call).saturating_mul(pixel_bytes)
            }
            Kind::Pipe => number("pipe_packet_size").saturating_mul(number("pipe_max_packets")),
            _ if call.function.id == id::clCreateSubBuffer => {
                let Some(buffer) = call.inputs.at(0).object() else { return };
                parent = Some(buffer);
                call.input("buffer_create_info").items().at(1).number().unwrap_or(0)
            }
            // Imported memory was there before, and its size may be a code for "all of it".
            _ if call.function.id == id::clImportMemoryARM => 0,
            _ => number("size"),
        };
        match parent {
            Some(parent) => self.retain(parent),
            None => self.allocated = self.allocated.saturating_add(size),
        }
        self.objects.insert(object, Allocation { size, references: 1, pixel_bytes: pixel_bytes as u8, parent });
    }

    fn retain(&mut self, object: Object) {
        self.objects.entry(object).and_modify(|found| found.references = found.references.saturating_add(1));
    }

    fn release(&mut self, mut object: Object) {
        while let Some(found) = self.objects.get_mut(&object) {
            found.references -= 1;
            if found.references > 0 {
                return;
            }
            let (size, parent) = (found.size, found.parent);
            self.objects.remove(&object);
            match parent {
                Some(parent) => object = parent,
                None => self.allocated = self.allocated.saturating_sub(size),
            }
        }
    }

    fn free(&mut self, address: u64) {
        self.allocated = self.allocated.saturating_sub(self.addresses.remove(&address).unwrap_or(0));
    }
}

/// The parameter that holds the address, or the list of addresses, that a function frees.
#[inline]
pub(super) fn freed_param(function: &Function) -> Option<usize> {
    match function.id {
        id::clSVMFree | id::clSVMFreeARM | id::clMemFreeINTEL | id::clMemBlockingFreeINTEL => Some(1),
        id::clEnqueueSVMFree | id::clEnqueueSVMFreeARM => Some(2),
        id::clSVMFreeWithPropertiesKHR => Some(3),
        _ => None,
    }
}
