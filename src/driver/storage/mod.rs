//! The driver's side of the model's memory: its handles, and a queue that reads and writes it. Capture and replay both
//! use this, so they take a call to mean the same bytes.

mod pointers;
mod region;
pub mod transfer_queue;

use std::ops::Deref;
use std::sync::Arc;

pub use pointers::{COPY_DESTINATIONS, COPY_SOURCES, Flow, Pointer, host_pointers, mapped_region, triple};
pub use region::Region;

use crate::api::{cl, param};
use crate::model::{Image, Key, Memory, Model};
use crate::trace::{Call, Object};

/// The places of operands that are no kernel argument start here.
pub const INDIRECT: u64 = 1 << 32;

/// What the driver calls one of the model's entries.
#[derive(Default)]
pub struct Handle<S, E = ()> {
    /// Zero if there is none. An allocation's is its address.
    pub raw: u64,
    pub storage: Option<Arc<Storage<S>>>,
    /// For a capture: how to make an object again that is older than its window.
    pub earlier: E,
}

/// A memory object, or an allocation of SVM or USM, with its handle. `state` is for the model's owner.
pub struct Storage<S> {
    pub key: Key,
    pub handle: u64,
    pub context: u64,
    /// What it is a view of.
    pub parent: Option<Arc<Storage<S>>>,
    /// The number of the call that created it.
    pub created_by: u64,
    pub state: S,
    memory: Memory,
}

/// Memory that a launch can reach.
pub struct Operand<S> {
    /// The argument's index, or a number from [`INDIRECT`] on. Captures hold these.
    pub place: u64,
    pub storage: Arc<Storage<S>>,
    /// How far into an allocation the argument points.
    pub offset: u64,
    /// Whether the launch can change it, and clshim can read it.
    pub is_output: bool,
}

impl<S> Deref for Storage<S> {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        &self.memory
    }
}

impl<S> Storage<S> {
    /// The storage that owns the bytes.
    pub fn root(self: &Arc<Self>) -> &Arc<Self> {
        self.parent.as_ref().map_or(self, |parent| parent.root())
    }
}

impl<S: Default, E: Default> Model<Handle<S, E>> {
    /// Makes the storage for memory that the call with this number has created. A view takes its parent's `context`.
    pub fn add_storage(&mut self, key: Key, handle: u64, context: u64, created_by: u64) -> Option<Arc<Storage<S>>> {
        let memory = *self.memory(key)?;
        let parent = memory.view_of.and_then(|parent| self.storage(parent)).cloned();
        if parent.is_none() && matches!(memory.view_of, Some(Key::Object(_))) {
            return None;
        }
        let context = parent.as_ref().map_or(context, |parent| parent.context);
        let storage = Arc::new(Storage { key, handle, context, parent, created_by, state: S::default(), memory });
        *self.state_mut(key)? = Handle { raw: handle, storage: Some(storage.clone()), earlier: E::default() };
        Some(storage)
    }

    /// `None` from the moment that the program asks to release or free it, unless a user event holds the free back.
    pub fn storage(&self, key: impl Into<Key>) -> Option<&Arc<Storage<S>>> {
        let key = key.into();
        let awaits_free = || self.queued_frees().any(|(start, _)| key == Key::Allocation(start));
        self.get(key).filter(|it| it.references > 0 || it.holders > 0 || awaits_free())?.state.storage.as_ref()
    }

    /// Whether the storage has not been released or freed.
    pub fn is_live(&self, storage: &Arc<Storage<S>>) -> bool {
        self.storage(storage.key).is_some_and(|found| Arc::ptr_eq(found, storage))
    }

    /// The allocation that holds all `len` bytes from `address` on.
    pub fn storage_at(&self, address: u64, len: u64) -> Option<&Arc<Storage<S>>> {
        let (start, memory) = self.allocation_reached_by(address)?;
        self.storage(Key::Allocation(start)).filter(|_| len <= memory.size - (address - start))
    }

    /// The buffer or image that a call reads, writes or maps.
    pub fn storage_named_by(&self, call: &Call<'_>) -> Option<&Arc<Storage<S>>> {
        self.storage(call.object(param::buffer).or_else(|| call.object(param::image))?)
    }

    pub fn image_named_by(&self, call: &Call<'_>) -> Option<Image> {
        self.memory(call.object(param::image)?)?.image()
    }

    /// What the kernel would reach if it were launched now. Indirect operands come in the order of their creation,
    /// which is the same in a replay, whatever their addresses are.
    pub fn storage_operands(&self, kernel: Object) -> Vec<Operand<S>> {
        let is_constant = |index| self.kernel(kernel).is_some_and(|kernel| kernel.is_constant(index));
        let operands = self.operands(kernel).into_iter().filter_map(|operand| {
            let storage = self.storage(operand.memory)?.clone();
            let is_read_only = operand.argument.is_some_and(is_constant) || storage.flags & cl::CL_MEM_READ_ONLY != 0;
            let place = operand.argument.map_or(INDIRECT, |index| index as u64);
            Some(Operand { place, is_output: !is_read_only && !storage.is_opaque(), storage, offset: operand.offset })
        });
        let mut operands: Vec<_> = operands.collect();
        operands.sort_by_key(|operand| (operand.place, operand.storage.created_by));
        let indirect = operands.iter_mut().filter(|operand| operand.place == INDIRECT);
        indirect.zip(INDIRECT..).for_each(|(operand, place)| operand.place = place);
        operands
    }
}
