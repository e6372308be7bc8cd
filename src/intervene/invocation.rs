//! What several interventions need to know about a call.

use std::cell::Cell;

use super::Invocation;
use super::ask::Asker;
use crate::api::{Kind, Returns, Role, Type, cl, id};
use crate::driver::Word;

/// A longer list is one that the program forgot to end.
const MAX_PROPERTIES: u64 = 64;

/// What one of the program's callbacks is about. Each kind allows clshim less than the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Callback {
    Other,
    /// A command is submitted or running. Drivers report that while they hold the event's lock.
    EarlyStatus,
}

thread_local! {
    static IN_CALLBACK: Cell<Option<Callback>> = const { Cell::new(None) };
}

/// Runs one of the program's callbacks.
pub fn in_program_callback(kind: Callback, callback: impl FnOnce()) {
    // An exception may unwind through here.
    struct Restore(Option<Callback>);
    impl Drop for Restore {
        fn drop(&mut self) {
            IN_CALLBACK.set(self.0);
        }
    }
    let _restore = Restore(IN_CALLBACK.replace(callback_kind().max(Some(kind))));
    callback();
}

/// The most restrictive of the program's callbacks that this thread is in.
pub fn callback_kind() -> Option<Callback> {
    IN_CALLBACK.get()
}

impl<'a> Invocation<'a> {
    /// Whether the program makes it in a callback, where waiting for a command may never end.
    pub(super) fn is_in_callback(&self) -> bool {
        callback_kind().is_some()
    }

    /// # Safety
    /// As [`Asker::new`].
    pub(super) unsafe fn asker(&self) -> Asker<'a> {
        // SAFETY: as the caller vouches.
        unsafe { Asker::new(self.driver, self.memory) }
    }

    /// The argument of the parameter that the specification calls `name`.
    pub(super) fn arg(&self, name: &str) -> Option<u64> {
        self.function.param(name).map(|index| self.args[index])
    }

    /// A field of the call's `cl_image_desc`, if it has one.
    pub(super) fn image_field(&self, name: &str) -> Option<u64> {
        let index = self.function.param("image_desc")?;
        let Role::One(Type::Struct(layout)) = self.function.params[index].role else { return None };
        let (offset, field) = layout.fields_at().find(|(_, field)| field.name == name)?;
        self.memory.number(self.args[index].checked_add(offset as u64)?, field.of.size()?)
    }

    /// Whether `result` is an error code, or NULL in place of an object or an address.
    pub(super) fn has_failed(&self, result: u64) -> bool {
        match self.function.returns {
            Returns::Status => i32::from_word(result) != cl::CL_SUCCESS,
            Returns::Object(_) | Returns::Address => result == 0,
            Returns::Nothing => false,
        }
    }

    /// The parameter that receives the command's event, or may be given a place for one.
    pub(super) fn event_slot(&self) -> Option<usize> {
        let is_event = |role: &Role| matches!(role, Role::Out { of: Type::Handle(Kind::Event), .. });
        let slot = self.function.params.iter().rposition(|param| is_event(&param.role));
        // `clEnqueueMarker` without an event must fail.
        slot.filter(|&slot| self.args[slot] != 0 || self.function.id != id::clEnqueueMarker)
    }

    /// The kernel that it launches.
    pub(super) fn kernel(&self) -> Option<u64> {
        let second = self.function.params.get(1)?;
        matches!(second.role, Role::Value(Type::Handle(Kind::Kernel))).then_some(self.args[1])
    }

    /// An array of handles, pointers or sizes. `None` if it cannot be read.
    pub(super) fn words(&self, address: u64, count: u64) -> Option<Vec<u64>> {
        let bytes = self.memory.bytes(address, usize::try_from(count).ok()?.checked_mul(size_of::<usize>())?)?;
        Some(bytes.chunks_exact(size_of::<usize>()).map(crate::os::memory::unsigned).collect())
    }

    /// The list of 64-bit pairs at parameter `index`, with its terminator; empty for NULL. `None` if it cannot be read,
    /// and must reach the driver as it is.
    pub(super) fn property_list(&self, index: usize) -> Option<Vec<u64>> {
        let (address, mut list) = (self.args[index], Vec::new());
        for index in (0..MAX_PROPERTIES).take_while(|_| address != 0) {
            list.push(self.memory.number(address.checked_add(8 * index)?, 8)?);
            if index % 2 == 0 && list.ends_with(&[0]) {
                return Some(list);
            }
        }
        (address == 0).then_some(list)
    }
}
