//! `--override`: answers platform and device queries, and finds devices by the type that they are said to have.

use super::Labeller;
use crate::api::{Function, FunctionId, cl, id, param};
use crate::config::matches::Target;
use crate::config::{DEVICE_TYPES, Override};
use crate::driver::{self, Word};
use crate::intervene::{Intervention, Invocation, Next};
use crate::os::memory;

const TYPE_QUERY: u64 = cl::CL_DEVICE_TYPE as u64;

pub struct Overrides {
    all: Vec<Override>,
    by: Labeller,
}

impl Intervention for Overrides {
    fn name(&self) -> &'static str {
        self.by.flag
    }

    fn wants(&self, function: &Function) -> bool {
        match function.id {
            id::clGetDeviceIDs | id::clCreateContextFromType => self.find(id::clGetDeviceInfo, TYPE_QUERY).is_some(),
            _ => self.all.iter().any(|one| one.function == function.id),
        }
    }

    unsafe fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let is_query = matches!(call.function.id, id::clGetDeviceInfo | id::clGetPlatformInfo);
        let (function, query) =
            if is_query { (call.function.id, call.get(param::param_name)) } else { (id::clGetDeviceInfo, TYPE_QUERY) };
        let found = self.find(function, query).filter(|_| is_query || asks_for_a_type(call));
        // SAFETY: the program is making this call.
        unsafe {
            let Some(one) = found else { return next.run(call.args) };
            Target::Override(one.name).mark_matched();
            if is_query { self.answer(one, call, next) } else { self.select(memory::unsigned(&one.answer), call, next) }
        }
    }
}

impl Overrides {
    pub(super) fn new(all: Vec<Override>, by: Labeller) -> Self {
        Self { all, by }
    }

    fn find(&self, function: FunctionId, query: u64) -> Option<&Override> {
        self.all.iter().find(|one| (one.function, one.query) == (function, query))
    }

    /// # Safety
    /// As [`Intervention::around`].
    unsafe fn answer(&self, one: &Override, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let (handle, query) = (call.subject(), call.query());
        // The driver may not know the query, so it validates the handle with a query that every driver knows.
        let known = if one.function == id::clGetDeviceInfo { cl::CL_DEVICE_NAME } else { cl::CL_PLATFORM_NAME };
        let mut its_size = 0usize;
        // SAFETY: the handle is the program's, with room for a size alone.
        let result =
            unsafe { next.run(&driver::pad(&[handle, known.into(), 0, 0, driver::address(&raw mut its_size)])) };
        if call.has_failed(result) {
            return result;
        } else if query.is_too_small_for(&one.answer) {
            let (size, room) = (one.answer.len(), query.room);
            let change = format_args!("{} takes {size} bytes, and there is room for {room}", one.name);
            return self.by.label(call, cl::CL_INVALID_VALUE.to_word(), change);
        }
        // SAFETY: the program gave room for both answers, or declined them.
        unsafe { driver::write_answer(&one.answer, query.value, query.size_ret) };
        self.by.label(call, result, format_args!("{} was overridden", one.name))
    }

    /// Every device now has the types in `claimed`, and no other.
    ///
    /// # Safety
    /// As [`Intervention::around`].
    unsafe fn select(&self, claimed: u64, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let asked = call.get(param::device_type);
        let types = if asked & claimed != 0 { cl::CL_DEVICE_TYPE_ALL } else { asked & cl::CL_DEVICE_TYPE_DEFAULT };
        let args = call.args_with([(param::device_type, types)]);
        let change = if types == cl::CL_DEVICE_TYPE_ALL { "every device has" } else { "no device has" };
        // SAFETY: the program's arguments, but for a number.
        let result = unsafe {
            if types == 0 {
                driver::write_optional(call.get(param::num_devices), 0u32);
                driver::refuse(call.function, &args, cl::CL_DEVICE_NOT_FOUND)
            } else {
                next.run(&args)
            }
        };
        self.by.label(call, result, format_args!("{change} this type"))
    }
}

/// Whether a call that picks devices names a kind of device, and nothing that the driver should refuse.
fn asks_for_a_type(call: &Invocation<'_>) -> bool {
    let kinds = DEVICE_TYPES.iter().fold(0, |all, (_, kind)| all | kind);
    let [types, room, list, count] =
        [param::device_type, param::num_entries, param::devices, param::num_devices].map(|name| call.get(name));
    let has_valid_outputs = call.function.id != id::clGetDeviceIDs || if list == 0 { count != 0 } else { room != 0 };
    has_valid_outputs && types & kinds != 0 && types & !(kinds | cl::CL_DEVICE_TYPE_DEFAULT) == 0
}
