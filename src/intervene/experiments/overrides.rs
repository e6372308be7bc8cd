//! `--override`: answers platform and device queries, and finds devices by the type that they are said to have.

use crate::api::{Function, FunctionId, cl, id, param};
use crate::config::matches::Target;
use crate::config::{DEVICE_TYPES, Override};
use crate::driver::{self, ListRequest};
use crate::intervene::{Intervention, Invocation, Next};
use crate::os::memory;

const FLAG: &str = "--override";
const TYPE_QUERY: u64 = cl::CL_DEVICE_TYPE as u64;

pub struct Overrides(pub Vec<Override>);

impl Intervention for Overrides {
    fn wants(&self, function: &Function) -> bool {
        match function.id {
            id::clGetDeviceIDs | id::clCreateContextFromType => self.find(id::clGetDeviceInfo, TYPE_QUERY).is_some(),
            _ => self.0.iter().any(|one| one.function == function.id),
        }
    }

    fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let is_query = matches!(call.function.id, id::clGetDeviceInfo | id::clGetPlatformInfo);
        let (function, query) =
            if is_query { (call.function.id, call.get(param::param_name)) } else { (id::clGetDeviceInfo, TYPE_QUERY) };
        let found = self.find(function, query).filter(|_| is_query || asks_for_a_type(call));
        let Some(one) = found else { return next.forward() };
        Target::Override(one.name).mark_matched();
        if is_query { self.answer(one, call, next) } else { self.select(memory::unsigned(&one.answer), call, next) }
    }
}

impl Overrides {
    fn find(&self, function: FunctionId, query: u64) -> Option<&Override> {
        self.0.iter().find(|one| (one.function, one.query) == (function, query))
    }

    fn answer(&self, one: &Override, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        // The driver may not know the query, so it validates the handle with a query that every driver knows.
        let known = if one.function == id::clGetDeviceInfo { cl::CL_DEVICE_NAME } else { cl::CL_PLATFORM_NAME };
        let (name, size, room) = (one.name, one.answer.len(), call.query().room);
        match next.answer_if_known(known, &one.answer) {
            Err(failure) => failure,
            Ok(result) if call.has_failed(result) => {
                call.label(FLAG, result, format_args!("{name} takes {size} bytes, and there is room for {room}"))
            }
            Ok(result) => call.label(FLAG, result, format_args!("{name} was overridden")),
        }
    }

    /// Every device now has the types in `claimed`, and no other.
    fn select(&self, claimed: u64, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let asked = call.get(param::device_type);
        let types = if asked & claimed != 0 { cl::CL_DEVICE_TYPE_ALL } else { asked & cl::CL_DEVICE_TYPE_DEFAULT };
        let args = call.args_with([(param::device_type, types)]);
        let change = if types == cl::CL_DEVICE_TYPE_ALL { "every device has" } else { "no device has" };
        // SAFETY: the program's arguments, but for a number.
        let result = unsafe {
            if types == 0 {
                driver::write_optional(call.get(param::num_devices), 0u32);
                next.refuse(cl::CL_DEVICE_NOT_FOUND)
            } else {
                next.run(&args)
            }
        };
        call.label(FLAG, result, format_args!("{change} this type"))
    }
}

/// Whether a call that picks devices names a kind of device, and nothing that the driver should refuse.
fn asks_for_a_type(call: &Invocation<'_>) -> bool {
    let kinds = DEVICE_TYPES.iter().fold(0, |all, (_, kind)| all | kind);
    let types = call.get(param::device_type);
    let has_valid_outputs =
        call.function.id != id::clGetDeviceIDs || ListRequest::of(call.function, call.args).is_some();
    has_valid_outputs && types & kinds != 0 && types & !(kinds | cl::CL_DEVICE_TYPE_DEFAULT) == 0
}
