//! A call as the interventions see it.

use std::cell::Cell;
use std::fmt::Display;

use super::Tracer;
use crate::api::{self, Args, Function, Kind, ParamName, Returns, Role, Type, cl, id, param};
use crate::driver::client::Client;
use crate::driver::{self, Table, Word};
use crate::os::memory::{self, Memory};
use crate::trace::Inputs;

/// A longer list is one that the program forgot to end.
const MAX_PROPERTIES: u64 = 64;

/// One call by the program, on its way to the driver.
#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    pub function: &'static Function,
    /// Nothing in them is checked yet. Follow a pointer through `memory`.
    pub args: &'a Args,
    /// As the program gave them, before any intervention changed them.
    pub program_args: &'a Args,
    /// The library below clshim. Calls through it are not logged, and skip the interventions; see also `RestOfChain`.
    pub driver: &'static Table,
    /// The function that the program is calling. An extension's is not in `driver`.
    pub target: Option<usize>,
    pub memory: &'a Memory,
    /// Gives the call as it was recorded. `None` if it is filtered out or paused, or nothing is being written.
    pub entry: Option<&'a dyn Fn() -> Option<Entry>>,
    pub tracer: Option<&'static dyn Tracer>,
}

/// A call's first record.
pub struct Entry {
    pub thread: u32,
    pub start: u64,
    pub inputs: Inputs,
}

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

/// The arguments that every `clGet*Info` function ends with.
#[derive(Clone, Copy)]
pub(super) struct Query {
    pub name: u32,
    /// The size of the buffer at `value`.
    pub room: u64,
    pub value: u64,
    pub size_ret: u64,
}

/// What a call asks of a new queue.
pub(super) struct QueueProperties {
    pub flags: u64,
    /// With its terminator, or empty for NULL. `None` if the function takes only flags.
    pub list: Option<Vec<u64>>,
}

impl Query {
    pub fn is_too_small_for(self, answer: &[u8]) -> bool {
        self.value != 0 && self.room < answer.len() as u64
    }

    /// Writes the answer, and returns the call's result.
    ///
    /// # Safety
    /// The program must be making this query now.
    pub unsafe fn answer(self, answer: &[u8]) -> u64 {
        // SAFETY: the program gave room for both outputs, or declined them.
        unsafe { driver::answer_query(answer, self.room as usize, self.value as _, self.size_ret as _) }.to_word()
    }
}

impl QueueProperties {
    /// The call's arguments, but with other flags. They may point into `self`.
    pub fn with_flags(&mut self, call: &Invocation<'_>, flags: u64) -> Args {
        let Some(list) = &mut self.list else { return call.args_with([(param::properties, flags)]) };
        match place_of_queue_flags(list) {
            Some(place) => list[place] = flags,
            None => {
                list.pop();
                list.extend([cl::CL_QUEUE_PROPERTIES.into(), flags, 0]);
            }
        }
        call.args_with([(param::properties, driver::address(list.as_ptr()))])
    }
}

/// The index of the value of `CL_QUEUE_PROPERTIES` in a property list.
pub(super) fn place_of_queue_flags(list: &[u64]) -> Option<usize> {
    list.iter().step_by(2).position(|&key| key == u64::from(cl::CL_QUEUE_PROPERTIES)).map(|pair| 2 * pair + 1)
}

impl<'a> Invocation<'a> {
    /// Whether the program makes it in a callback, where waiting for a command may never end.
    pub(super) fn is_in_callback(&self) -> bool {
        callback_kind().is_some()
    }

    /// # Safety
    /// As [`Client::new`].
    pub(super) unsafe fn client(&self) -> Client<'a> {
        // SAFETY: as the caller vouches.
        unsafe { Client::new(self.driver, self.memory) }
    }

    /// The argument of the parameter that the specification calls `name`.
    pub(super) fn arg(&self, name: ParamName) -> Option<u64> {
        self.function.param(name).map(|index| self.args[index])
    }

    /// As [`Self::arg`], but zero if the function has no such parameter.
    pub(super) fn get(&self, name: ParamName) -> u64 {
        self.arg(name).unwrap_or(0)
    }

    /// The handle that the call is about: its first argument.
    pub(super) fn subject(&self) -> u64 {
        api::subject(self.args)
    }

    /// The arguments, with new values for some parameters that the function has.
    pub(super) fn args_with<const N: usize>(&self, changes: [(ParamName, u64); N]) -> Args {
        let mut args = *self.args;
        for (name, value) in changes {
            args[self.function.param(name).expect("the function has this parameter")] = value;
        }
        args
    }

    pub(super) fn query(&self) -> Query {
        let names = [param::param_name, param::param_value_size, param::param_value, param::param_value_size_ret];
        let [name, room, value, size_ret] = names.map(|name| self.get(name));
        Query { name: name as u32, room, value, size_ret }
    }

    /// For a call that makes a queue. `None` if its list cannot be read.
    pub(super) fn queue_properties(&self) -> Option<QueueProperties> {
        let index = self.function.param(param::properties)?;
        if !matches!(self.function.params[index].role, Role::Properties(_)) {
            return Some(QueueProperties { flags: self.args[index], list: None });
        }
        let list = self.property_list(self.args[index])?;
        Some(QueueProperties { flags: place_of_queue_flags(&list).map_or(0, |place| list[place]), list: Some(list) })
    }

    /// The options of a build, a compilation or a link. `None` if they cannot be read, or the function takes none.
    pub(super) fn options(&self) -> Option<&'a [u8]> {
        let address = self.arg(param::options)?;
        if address == 0 { Some(&[]) } else { self.memory.string(address) }
    }

    /// Changes the 64 flags that the driver has written to `address`, unless that is NULL.
    ///
    /// # Safety
    /// `address` is zero or writable.
    pub(super) unsafe fn edit_flags(&self, address: u64, edit: impl FnOnce(u64) -> u64) {
        if let Some(flags) = self.memory.number(address, 8) {
            // SAFETY: as the caller vouches.
            unsafe { driver::write_optional(address, edit(flags)) };
        }
    }

    /// Whether `result` is an error code, or NULL in place of an object or an address.
    pub(super) fn has_failed(&self, result: u64) -> bool {
        match self.function.returns {
            Returns::Status => i32::from_word(result) != cl::CL_SUCCESS,
            Returns::Object(_) | Returns::Address => result == 0,
            Returns::Nothing => false,
        }
    }

    /// Says what the experiment with this `flag` changed in a call that ends with `result`, and returns `result`.
    pub(super) fn label(&self, flag: &str, result: u64, change: impl Display) -> u64 {
        self.write_label(flag, self.has_failed(result), change);
        result
    }

    pub(super) fn write_label(&self, flag: &str, failed: bool, change: impl Display) {
        if let Some(tracer) = self.tracer.filter(|_| self.entry.is_some()) {
            tracer.label(self.function, flag, &change.to_string(), failed);
        }
    }

    /// The parameter that receives the command's event, or may be given a place for one.
    pub(super) fn event_slot(&self) -> Option<usize> {
        let is_event = |role: &Role| matches!(role, Role::Out { of: Type::Handle(Kind::Event), .. });
        let slot = self.function.params.iter().rposition(|param| is_event(&param.role));
        // `clEnqueueMarker` without an event must fail.
        slot.filter(|&slot| self.args[slot] != 0 || self.function.id != id::clEnqueueMarker)
    }

    /// An array of handles, pointers or sizes. `None` if it cannot be read.
    pub(super) fn words(&self, address: u64, count: u64) -> Option<Vec<u64>> {
        let bytes = self.memory.bytes(address, usize::try_from(count).ok()?.checked_mul(size_of::<usize>())?)?;
        Some(bytes.chunks_exact(size_of::<usize>()).map(memory::unsigned).collect())
    }

    /// The list of 64-bit pairs at `address`, with its terminator; empty for NULL. `None` if it cannot be read,
    /// and must reach the driver as it is.
    pub(super) fn property_list(&self, address: u64) -> Option<Vec<u64>> {
        let mut list = Vec::new();
        for index in (0..MAX_PROPERTIES).take_while(|_| address != 0) {
            list.push(self.memory.number(address.checked_add(8 * index)?, 8)?);
            if index % 2 == 0 && list.ends_with(&[0]) {
                return Some(list);
            }
        }
        (address == 0).then_some(list)
    }
}
