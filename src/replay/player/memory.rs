//! What a replay remembers of each memory object and allocation.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use OpenCL::driver::storage::{self, Region, Storage};
use OpenCL::model::{Key, Model};
use OpenCL::trace::note::Content;

use crate::replay::captured_call::CapturedCall;
use crate::replay::values::Element;

#[derive(Default)]
pub struct MemoryState {
    pub unwritten: RefCell<Option<Unwritten>>,
    /// The replay's own memory behind `CL_MEM_USE_HOST_PTR`.
    pub host: Cell<Option<Region>>,
    /// The last launch that could write to it.
    pub writer: RefCell<Option<Rc<CapturedCall>>>,
    /// What the last launch or copy that could write to it took the bytes for.
    pub element: Cell<Option<Element>>,
}

/// What a storage held before anything wrote to it.
pub enum Unwritten {
    Filled(u8),
    Kept(Content),
}

pub type StorageRef = std::sync::Arc<Storage<MemoryState>>;
pub type Handle = storage::Handle<MemoryState>;
/// It has the capture's objects and addresses, and the replay's handles for them.
pub type ReplayModel = Model<Handle>;

pub fn set_element(storage: &StorageRef, element: Option<Element>) {
    [storage, storage.root()].into_iter().for_each(|it| it.state.element.set(element));
}

/// As in `buffer#3`.
pub fn name(storage: &StorageRef) -> String {
    match storage.key {
        Key::Object(object) => object.to_string(),
        Key::Allocation(address) => format!("the allocation at {address:#x}"),
    }
}
