//! Hashes the outputs of a window's last launch when the window closes, if that could not be done at the launch. No read
//! may follow the launch, and a replay then has nothing else to check.

use std::sync::Arc;

use super::Window;
use super::admit::TIMEOUT;
use crate::api::id;
use crate::driver::client::Client;
use crate::driver::storage::transfer_queue::TransferQueue;
use crate::intervene::capture::memory::{StorageRef, locked};
use crate::intervene::capture::process::{CurrentCall, Process};
use crate::intervene::capture::transfers::mapping_keys;
use crate::os::memory::Memory;
use crate::trace::Object;
use crate::trace::note::{Content, Note};

impl CurrentCall<'_> {
    /// After a launch in the window, since any may turn out to be the last. `kernel` is `None` if its outputs are noted.
    pub(in super::super) fn remember_outputs(&self, window: &Window, number: u64, kernel: Option<Object>) {
        let operands = kernel.map(|kernel| self.process.model.with(|model| model.storage_operands(kernel)));
        let outputs = operands.into_iter().flatten().filter(|it| it.is_output).map(|it| it.storage).collect();
        let mut last = locked(&window.last_outputs);
        if number > last.0 {
            *last = (number, outputs);
        }
    }
}

impl Process {
    /// All commands must have ended, and no other may begin.
    pub(super) fn last_outputs(&self, window: &Window, memory: &Memory) -> Option<Note> {
        let (number, storages) = locked(&window.last_outputs).clone();
        let output = |it: &StorageRef| Some(((it.key.object(), it.handle), self.hash(window, it, memory)?));
        let outputs: Vec<_> = storages.iter().filter_map(output).collect();
        (!outputs.is_empty()).then_some(Note::LastOutputs { number, outputs })
    }

    fn hash(&self, window: &Window, storage: &StorageRef, memory: &Memory) -> Option<Content> {
        let driver = *window.markers.driver.get()?;
        // SAFETY: it is given only a live object.
        let client = unsafe { Client::new(driver, memory) };
        // Our reference keeps another thread from destroying the object. A free waits for the window to close.
        // SAFETY: the model learns of a release before the driver does, and the last release is of our reference.
        let count = |function| storage.is_allocation() || unsafe { client.call(function, &[storage.handle]) };
        self.model.with(|model| model.is_live(storage) && count(id::clRetainMemObject)).then_some(())?;
        let read = || {
            (!self.has_unrecorded_writes(storage.root(), memory)).then_some(())?;
            // SAFETY: a live storage keeps its context alive.
            let queue = unsafe { TransferQueue::new(driver, memory, [storage.context, 0], TIMEOUT) }?;
            self.read_content(&queue, storage, self.options.results)
        };
        let content = read();
        count(id::clReleaseMemObject);
        content
    }

    /// Whether the program may have written there, through a map or directly, what the capture does not hold.
    fn has_unrecorded_writes(&self, root: &StorageRef, memory: &Memory) -> bool {
        let views: Vec<_> = self.model.with(|model| {
            let storages = model.entries().filter_map(|(key, _)| model.storage(key));
            storages.filter(|it| Arc::ptr_eq(it.root(), root)).map(mapping_keys).collect()
        });
        let is_mapped =
            self.with(|state| views.into_iter().flat_map(|it| state.mappings.range(it)).any(|it| it.1.writes));
        let shared = locked(&root.state.shared);
        let is_as_known = |region| {
            self.store.region(region, memory, |_, _| false).is_some_and(|now| now.has_same_bytes(&shared.known))
        };
        is_mapped || !shared.region.is_none_or(is_as_known)
    }
}
