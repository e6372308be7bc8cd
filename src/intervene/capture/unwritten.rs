//! Memory that nothing has written. On a CPU driver it can hold the process's freed heap, which must not get into a
//! capture. So it is zeroed before its first use, unless the user wants to keep it.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use super::memory::{Contents, StorageRef, locked};
use super::process::{CurrentCall, Process};
use crate::api::{AllocationKind, Class, Kind, Role, Type, id, param};
use crate::driver::storage::transfer_queue::TransferQueue;
use crate::driver::storage::triple;
use crate::model::{Form, Key};
use crate::os::sys;
use crate::trace::Object;
use crate::trace::note::{Content, Note};

/// How long to wait for a command of our own. A callback may be blocking the thread that would run it.
const TIMEOUT: Duration = Duration::from_secs(60);
const TIMEOUT_IN_CALLBACK: Duration = Duration::from_secs(2);

/// AMD's flags for memory that another device writes to, or that is another device's.
const AMD_BUS_FLAGS: u64 = 3 << 30;

impl CurrentCall<'_> {
    /// After the driver has made the storage.
    pub(super) fn note_new(&self, storage: &StorageRef) {
        let mut contents = locked(&storage.state.contents);
        if storage.view_of.is_some() || storage.is_imported || storage.is_opaque() || self.has_initial_contents() {
            *contents = Contents::Known;
            if storage.view_of.is_none() && self.arg(param::host_ptr) == 0 {
                storage.state.mark_unzeroed();
            }
        } else if self.process.options.keeps_unwritten {
        } else if storage.is_allocation() {
            // The host or a kernel may reach an allocation through a pointer, in no call that names it.
            *contents = self.zero(storage);
            self.note_zeroed(storage, *contents);
        } else if self.process.zeroes_at_once.load(SeqCst) {
            *contents = self.zero(storage);
        }
    }

    /// Whether the call makes a memory object of bytes that the program, another API or another device has.
    fn has_initial_contents(&self) -> bool {
        let (call, function) = (&self.call, self.call.function);
        let mut inputs = function.params.iter().zip(call.inputs);
        let has_properties =
            inputs.any(|(it, list)| matches!(it.role, Role::Properties(_)) && !list.items().is_empty());
        call.number(param::host_ptr) != 0
            || function.is(Class::Interop)
            || self.has(param::host_ptr) && has_properties
            || call.number(param::flags) & AMD_BUS_FLAGS != 0
    }

    /// The memory object that a transfer or a map names, or the destination of a copy.
    pub(super) fn target(&self) -> Option<Key> {
        let names = [param::buffer, param::image, param::dst_buffer, param::dst_image];
        names.into_iter().find_map(|name| self.call.object(name)).map(Key::Object)
    }

    /// Whether the call needs no zeroing first, because it writes all of the storage and waits for that. Any other
    /// command may be cancelled, or be overtaken by one in another queue.
    pub(super) fn start_overwriting(&self, root: &StorageRef) -> bool {
        let call = &self.call;
        let is_target = self.target() == Some(root.key);
        if is_target && *locked(&root.state.contents) == Contents::LeftToWrite {
            return true;
        }
        let is_whole = match root.image() {
            Some(image) => triple(call, param::region) == Some(image.extent),
            None => call.number(param::size) == root.size,
        };
        let waits_for_events = || !call.wait_list().is_empty() || self.has_unset_user_events();
        if !(self.has(param::blocking_write) && call.blocks() && is_target && is_whole) || waits_for_events() {
            return false;
        }
        let mut contents = locked(&root.state.contents);
        let is_first = *contents == Contents::Unwritten;
        if is_first {
            *contents = Contents::BeingOverwritten;
        }
        is_first
    }

    /// Before any other command that uses it. It waits for another thread that is zeroing or overwriting the storage.
    pub(super) fn note_first_use(&self, storage: &StorageRef) {
        let deadline = sys::monotonic_ns() + self.timeout().as_nanos() as u64;
        let mut contents = locked(&storage.state.contents);
        while *contents == Contents::BeingOverwritten && sys::monotonic_ns() < deadline {
            drop(contents);
            sys::sleep(Duration::from_micros(100));
            contents = locked(&storage.state.contents);
        }
        match *contents {
            // With no record of what was written meanwhile, zeroing could destroy the program's data.
            _ if self.process.has_missed_calls.load(SeqCst) => {}
            Contents::Unwritten if self.process.options.keeps_unwritten => self.note_contents(storage),
            Contents::Unwritten => self.note_zeroed(storage, self.zero(storage)),
            // A CPU driver lets the host write to coarse-grained SVM without a map.
            Contents::Zeroed if storage.form == Form::Allocation(AllocationKind::Svm) => self.note_contents(storage),
            Contents::Zeroed if !storage.is_allocation() => self.note_zeroed(storage, Contents::Zeroed),
            _ => {}
        }
        *contents = Contents::Known;
    }

    /// The program can get a released buffer back from a view, and use it where the capture does not recognize it.
    pub(super) fn initialize_before_release(&self, object: Object) {
        let outlives_release = self.process.model.with(|model| {
            model.get(object).filter(|entry| entry.references == 1 && entry.holders > 0)?.state.storage.clone()
        });
        outlives_release.inspect(|storage| self.note_first_use(storage));
    }

    /// Whether the call, or the use of a function that it looks up, may write to memory where the capture cannot follow.
    pub(super) fn hides_writes(&self) -> bool {
        let function = self.call.function;
        let is_followed =
            |extension| matches!(extension, "cl_intel_unified_shared_memory" | "cl_ext_migrate_memobject");
        let is_a_command = || {
            let is_recorded = |role: &Role| matches!(role, Role::Out { of: Type::Handle(Kind::Command), .. });
            function.is(Class::Enqueue) || function.params.iter().any(|param| is_recorded(&param.role))
        };
        function.id == id::clEnqueueNativeKernel
            || function.extension.is_some_and(|extension| !is_followed(extension) && is_a_command())
            || self.unknown_function().is_some()
    }

    /// Zeroes every memory object that is still unwritten, and each later one as soon as it is made.
    pub(super) fn zero_all(&self) {
        if self.process.options.keeps_unwritten || self.process.zeroes_at_once.swap(true, SeqCst) {
            return;
        }
        let model = &self.process.model;
        let storages: Vec<_> = model.with(|it| it.entries().flat_map(|(key, _)| it.storage(key)).cloned().collect());
        for storage in storages.into_iter().filter(|storage| !storage.is_allocation()) {
            let mut contents = locked(&storage.state.contents);
            let is_due = *contents == Contents::Unwritten && !self.process.has_missed_calls.load(SeqCst);
            // Our reference keeps another thread from destroying the object meanwhile.
            let retain = || {
                self.process.model.with(|model| {
                    // SAFETY: the model learns of a release before the driver does, so the object is alive.
                    model.is_memory_in_use(storage.key)
                        && unsafe { self.client.call(id::clRetainMemObject, &[storage.handle]) }
                })
            };
            if is_due && retain() {
                *contents = self.zero(&storage);
                // SAFETY: the reference is ours.
                unsafe { self.client.call(id::clReleaseMemObject, &[storage.handle]) };
            }
        }
    }

    fn zero(&self, storage: &StorageRef) -> Contents {
        let byte = self.process.options.fill_byte;
        if storage.is_host_accessible() {
            // SAFETY: the host may write to all of it, and the program has not been given its address yet.
            unsafe { (storage.handle as usize as *mut u8).write_bytes(byte, storage.size as usize) };
            return Contents::Zeroed;
        }
        if self.with_transfer_queue(storage, "zeroed", |queue| queue.fill(storage, byte)).is_some() {
            return Contents::Zeroed;
        }
        storage.state.mark_unzeroed();
        Contents::Known
    }

    fn note_zeroed(&self, storage: &StorageRef, contents: Contents) {
        if contents == Contents::Zeroed {
            let (object, byte) = (storage.key.object(), self.process.options.fill_byte.into());
            self.note(Note::Unwritten { object, address: storage.handle, size: storage.size, byte });
        }
    }

    pub(super) fn note_contents(&self, storage: &StorageRef) {
        if !self.is_recorded() {
            return;
        }
        let content =
            self.with_transfer_queue(storage, "read", |queue| self.process.read_content(&queue, storage, true));
        let options = self.process.options;
        if let Some(content) = content.filter(|it| options.keeps_unwritten || !it.is_all(options.fill_byte)) {
            self.note(Note::Initial { object: storage.key.object(), address: storage.handle, content });
        }
    }

    /// Runs commands of our own on unwritten memory, or notes that it could not be `done`.
    fn with_transfer_queue<R>(
        &self,
        storage: &StorageRef,
        done: &str,
        work: impl FnOnce(TransferQueue<'_>) -> Option<R>,
    ) -> Option<R> {
        let may_wait = !(self.raw.is_in_callback() && self.process.callbacks_stall.load(Relaxed));
        let result = may_wait.then(|| self.transfer_queue(storage.context, 0)).flatten().and_then(work);
        if result.is_none() {
            self.process.callbacks_stall.fetch_or(self.raw.is_in_callback(), Relaxed);
            self.may_differ(&format!("it uses uninitialized memory that could not be {done}"));
        }
        result
    }

    pub(super) fn transfer_queue(&self, context: u64, queue: u64) -> Option<TransferQueue<'_>> {
        // SAFETY: a live storage keeps its context alive, and the driver has accepted the queue.
        unsafe { TransferQueue::new(self.raw.driver, self.raw.memory, [context, queue], self.timeout()) }
    }

    pub(super) fn timeout(&self) -> Duration {
        if self.raw.is_in_callback() { TIMEOUT_IN_CALLBACK } else { TIMEOUT }
    }
}

impl Process {
    /// Unless it `is_stored`, the content has only hashes.
    pub(super) fn read_content(
        &self,
        queue: &TransferQueue<'_>,
        storage: &StorageRef,
        is_stored: bool,
    ) -> Option<Content> {
        let mut content = Content { len: storage.size, blocks: Vec::new() };
        for (offset, len) in TransferQueue::chunks(storage) {
            let bytes = queue.read(storage, offset, len)?;
            content.blocks.extend(if is_stored { self.store.bytes(&bytes) } else { Content::hashed(&bytes) }.blocks);
        }
        Some(content)
    }
}
