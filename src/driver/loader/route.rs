//! Finds the driver that a call is meant for, or answers the call in the loader.

use super::icd::{slot, table_of, usable, word};
use super::{extensions, platforms};
use crate::api::{Args, FUNCTIONS, FunctionId, Kind, Role, Type, cl, id, param};
use crate::driver::{Word, context_platform, invoke, refuse, write_list};

/// The kind of object that a function takes first.
const fn first_kind(id: FunctionId) -> Option<Kind> {
    match FUNCTIONS[id as usize].params {
        [first, ..] => match first.role {
            Role::Value(Type::Handle(kind)) => Some(kind),
            _ => None,
        },
        [] => None,
    }
}

/// Whether the call simply goes to its first argument's driver. Platforms are excluded, since NULL means the default.
pub const fn follows_first_argument(id: FunctionId) -> bool {
    !matches!(first_kind(id), None | Some(Kind::Platform))
}

/// Carries out any call that has a slot.
///
/// # Safety
/// `args` are valid for the function.
pub unsafe fn call(id: FunctionId, args: &mut Args) -> u64 {
    let function = &FUNCTIONS[usize::from(id)];
    let arg = |name| function.argument(args, name).unwrap_or(0);
    // SAFETY: the caller guarantees this.
    unsafe {
        let result = match id {
            id::clGetPlatformIDs => {
                list_platforms(arg(param::num_entries), arg(param::platforms), arg(param::num_platforms))
            }
            id::clUnloadCompiler => Ok(cl::CL_SUCCESS.to_word()),
            id::clGetExtensionFunctionAddress => Ok(extensions::by_suffix(arg(param::func_name))),
            id::clGetExtensionFunctionAddressForPlatform => {
                Ok(extensions::for_platform(arg(param::platform), arg(param::func_name)))
            }
            _ => subject(id, args).and_then(|handle| function_of(handle, id)).map(|address| invoke(id, address, args)),
        };
        result.unwrap_or_else(|status| refuse(function, args, status))
    }
}

/// The object whose driver gets the call. A NULL platform is replaced by the default one.
unsafe fn subject(id: FunctionId, args: &mut Args) -> Result<usize, i32> {
    let arg = |name| FUNCTIONS[usize::from(id)].argument(args, name).unwrap_or(0);
    // SAFETY: the caller guarantees that the lists among the arguments are valid.
    unsafe {
        match (id, first_kind(id)) {
            (id::clCreateContext, _) => listed_platform(arg(param::properties))
                .unwrap_or_else(|| first_of(arg(param::num_devices), arg(param::devices), Kind::Device)),
            (id::clCreateContextFromType | id::clGetGLContextInfoKHR, _) => match arg(param::properties) {
                0 => or_default(0),
                properties => listed_platform(properties).unwrap_or(Err(cl::CL_INVALID_PLATFORM)),
            },
            (id::clWaitForEvents, _) => first_of(arg(param::num_events), arg(param::event_list), Kind::Event),
            // Every other function dispatches on its first argument, whatever that is called.
            (_, Some(Kind::Platform)) => or_default(args[0]).inspect(|&platform| args[0] = platform.to_word()),
            (_, Some(kind)) => not_null(args[0] as usize, kind),
            (_, None) => Err(cl::CL_INVALID_OPERATION),
        }
    }
}

fn not_null(handle: usize, kind: Kind) -> Result<usize, i32> {
    if handle == 0 { Err(kind.invalid_status()) } else { Ok(handle) }
}

pub fn or_default(platform: u64) -> Result<usize, i32> {
    let default = platforms::get().and_then(|platforms| platforms.default);
    not_null(if platform == 0 { default.unwrap_or(0) } else { platform as usize }, Kind::Platform)
}

unsafe fn first_of(count: u64, list: u64, kind: Kind) -> Result<usize, i32> {
    if count == 0 || list == 0 {
        return Err(cl::CL_INVALID_VALUE);
    }
    // SAFETY: the list has `count` handles.
    not_null(unsafe { word(list as usize, 0) }, kind)
}

/// The platform that a context's properties name, if they name one.
unsafe fn listed_platform(properties: u64) -> Option<Result<usize, i32>> {
    let known = platforms::get();
    // SAFETY: the caller guarantees this.
    let handle = unsafe { context_platform(properties) }?;
    // A driver that is still starting is not on the list yet.
    let is_valid = known.is_none_or(|known| known.all.iter().any(|platform| platform.handle == handle));
    Some(not_null(if is_valid { handle } else { 0 }, Kind::Platform))
}

/// # Safety
/// `handle` is a driver's object.
pub unsafe fn function_of(handle: usize, id: FunctionId) -> Result<usize, i32> {
    // SAFETY: the caller guarantees this.
    let table = unsafe { if word(handle, 0) == 0 { 0 } else { table_of(handle) } };
    let all = platforms::if_started().map_or(&[][..], |platforms| &platforms.all);
    let mut owners = all.iter().filter(|platform| platform.table == table).peekable();
    let found = if table == 0 || owners.peek().is_some() {
        owners.find_map(|platform| platform.functions.get(id))
    } else {
        // SAFETY: the version of a table that belongs to no platform is unknown. Like other loaders, this one trusts
        // it.
        usable(unsafe { word(table, slot(id)) })
    };
    found.ok_or(cl::CL_INVALID_OPERATION)
}

unsafe fn list_platforms(room: u64, list: u64, count: u64) -> Result<u64, i32> {
    let all = platforms::get().map_or(&[][..], |platforms| &platforms.all);
    if (room == 0 && list != 0) || (list == 0 && count == 0) {
        return Err(cl::CL_INVALID_VALUE);
    }
    // SAFETY: the caller guarantees that the outputs are writable.
    unsafe { write_list(all.iter().map(|platform| platform.handle), room, list, count) };
    if all.is_empty() { Err(cl::CL_PLATFORM_NOT_FOUND_KHR) } else { Ok(cl::CL_SUCCESS.to_word()) }
}
