//! Memory that nothing has written. On a CPU driver it can hold the process's freed heap, which must not get into a
//! capture. So it is zeroed before its first use, unless the user wants to keep it.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use super::pending::locked;
use super::{Session, Stored};
use crate::api::{Class, Role, id};
use crate::driver::inventory::{Courier, Form};
use crate::trace::note::{Content, Note};

/// How long to wait for a command of our own. A callback may be holding the very thread that would run it.
const PATIENCE: Duration = Duration::from_secs(60);
const PATIENCE_IN_CALLBACK: Duration = Duration::from_secs(2);

/// AMD's flags for memory that another device writes to, or that is another device's.
const AMD_BUS_FLAGS: u64 = 3 << 30;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Contents {
    #[default]
    Unwritten,
    /// A command that writes all of it is on its way to the driver, which may yet refuse it.
    BeingCovered,
    /// It was zeroed ahead of its first use, which has not come yet.
    Zeroed,
    /// The capture accounts for every byte.
    Known,
}

impl Session<'_> {
    /// After the driver has made the storage.
    pub(super) fn note_new(&self, storage: &Stored) {
        let mut contents = locked(&storage.state.contents);
        if storage.parent.is_some() || storage.form == Form::Opaque || self.brings_contents() {
            *contents = Contents::Known;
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
    fn brings_contents(&self) -> bool {
        let request = self.request;
        let has_properties = request.function.params.iter().zip(request.args).any(|(param, &list)| {
            matches!(param.role, Role::Properties(_)) && request.memory.number(list, 8).is_some_and(|key| key != 0)
        });
        request.get("host_ptr") != 0
            || request.function.classes.contains(&Class::Interop)
            || request.fields::<10>("image_desc").is_some_and(|fields| fields[9] != 0)
            || request.function.param("host_ptr").is_some() && has_properties
            || request.get("flags") & AMD_BUS_FLAGS != 0
    }

    /// Before a command that writes all of the storage.
    pub(super) fn start_covering(&self, storage: &Stored) {
        let mut contents = locked(&storage.state.contents);
        *contents = if *contents == Contents::Unwritten { Contents::BeingCovered } else { Contents::Known };
    }

    pub(super) fn end_covering(&self, storage: &Stored, is_accepted: bool) {
        let mut contents = locked(&storage.state.contents);
        if *contents == Contents::BeingCovered {
            *contents = if is_accepted { Contents::Known } else { Contents::Unwritten };
        }
    }

    /// Before any other command that uses it. Another thread's first use waits for the lock.
    pub(super) fn note_first_use(&self, storage: &Stored) {
        let mut contents = locked(&storage.state.contents);
        match *contents {
            // With no record of what was written meanwhile, zeroing could destroy the program's data.
            _ if self.process.has_missed_calls.load(SeqCst) => {}
            Contents::Unwritten if self.process.options.keeps_unwritten => self.note_contents(storage),
            Contents::Unwritten => self.note_zeroed(storage, self.zero(storage)),
            // A CPU driver lets the host write to coarse-grained SVM without a map.
            Contents::Zeroed if matches!(storage.form, Form::Svm { .. }) => self.note_contents(storage),
            Contents::Zeroed if !storage.is_allocation() => self.note_zeroed(storage, Contents::Zeroed),
            _ => {}
        }
        *contents = Contents::Known;
    }

    /// Whether the call, or the use of a function that it looks up, may write to memory where the capture cannot follow.
    pub(super) fn hides_writes(&self) -> bool {
        let (request, function) = (self.request, self.request.function);
        let is_unknown = |name| request.memory.string(name).is_some_and(|name| crate::api::by_name(name).is_none());
        let is_followed =
            |extension| matches!(extension, "cl_intel_unified_shared_memory" | "cl_ext_migrate_memobject");
        let is_a_command = function.classes.contains(&Class::Enqueue) || function.name.starts_with("clCommand");
        function.id == id::clEnqueueNativeKernel
            || is_a_command && function.extension.is_some_and(|extension| !is_followed(extension))
            || request.find(&["func_name"]).is_some_and(is_unknown)
    }

    /// Zeroes every memory object that is still unwritten, and each later one as soon as it is made.
    pub(super) fn zero_ahead(&self) {
        if self.process.options.keeps_unwritten || self.process.zeroes_at_once.swap(true, SeqCst) {
            return;
        }
        for storage in self.process.with(|state| state.inventory.objects().cloned().collect::<Vec<_>>()) {
            let mut contents = locked(&storage.state.contents);
            let is_due = *contents == Contents::Unwritten && !self.process.has_missed_calls.load(SeqCst);
            // Our reference keeps another thread from destroying the object meanwhile.
            let retain = |state: &mut super::State| {
                // SAFETY: an object in the inventory is alive, and a release takes it out before the driver has it.
                state.inventory.holds(&storage) && unsafe { self.asker.call(id::clRetainMemObject, &[storage.handle]) }
            };
            if is_due && self.process.with(retain) {
                *contents = self.zero(&storage);
                // SAFETY: the reference is ours.
                unsafe { self.asker.call(id::clReleaseMemObject, &[storage.handle]) };
            }
        }
    }

    fn zero(&self, storage: &Stored) -> Contents {
        let byte = self.process.options.fill_byte;
        if storage.is_open() {
            // SAFETY: the host may write to all of it, and the program has not been given its address yet.
            unsafe { (storage.handle as usize as *mut u8).write_bytes(byte, storage.size as usize) };
            return Contents::Zeroed;
        }
        self.with_courier(storage, "zeroed", |courier| courier.fill(storage, byte))
            .map_or(Contents::Known, |()| Contents::Zeroed)
    }

    fn note_zeroed(&self, storage: &Stored, contents: Contents) {
        if contents == Contents::Zeroed {
            let (object, byte) = (self.object(storage), self.process.options.fill_byte.into());
            self.note(Note::Unwritten { object, address: storage.handle, size: storage.size, byte });
        }
    }

    fn note_contents(&self, storage: &Stored) {
        let Some(content) = self.with_courier(storage, "read", |courier| self.fetch(&courier, storage)) else { return };
        let options = self.process.options;
        if options.keeps_unwritten || !content.is_all(options.fill_byte) {
            self.note(Note::Initial { object: self.object(storage), address: storage.handle, content });
        }
    }

    fn object(&self, storage: &Stored) -> Option<crate::trace::Object> {
        self.process.journal.object(storage.handle).filter(|_| !storage.is_allocation())
    }

    /// Runs commands of our own on unwritten memory, or notes that it could not be `done`.
    fn with_courier<R>(&self, storage: &Stored, done: &str, work: impl FnOnce(Courier<'_>) -> Option<R>) -> Option<R> {
        let may_wait = !(self.is_in_callback && self.process.callbacks_stall.load(Relaxed));
        let result = may_wait.then(|| self.courier(storage.context, 0)).flatten().and_then(work);
        if result.is_none() {
            self.process.callbacks_stall.fetch_or(self.is_in_callback, Relaxed);
            self.unfaithful(&format!("it uses memory that nothing has written, and that could not be {done}"), false);
        }
        result
    }

    pub(super) fn courier(&self, context: u64, queue: u64) -> Option<Courier<'_>> {
        let patience = if self.is_in_callback { PATIENCE_IN_CALLBACK } else { PATIENCE };
        // SAFETY: a live storage keeps its context alive, and the driver has accepted the queue.
        unsafe { Courier::new(self.driver, self.request.memory, (context, queue), Some(patience)) }
    }

    pub(super) fn fetch(&self, courier: &Courier<'_>, storage: &Stored) -> Option<Content> {
        let mut content = Content { len: storage.size, blocks: Vec::new() };
        for (offset, len) in Courier::loads(storage) {
            content.blocks.extend(self.process.store.bytes(&courier.read(storage, offset, len)?).blocks);
        }
        Some(content)
    }

    /// Whether the command writes all of the storage that it has as the parameter `name`.
    pub(super) fn covers(&self, name: &str, storage: &Stored) -> bool {
        let request = self.request;
        let is_written = name.starts_with("dst_")
            || request.function.param("blocking_write").is_some() && name != "ptr"
            || request.find(&["pattern", "fill_color"]).is_some();
        is_written
            && match storage.image() {
                Some(image) => request.triple("region") == Some(image.extent),
                None => request.get("size") == storage.size,
            }
    }
}
