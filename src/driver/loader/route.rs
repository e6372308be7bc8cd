//! Finds the driver that a call is meant for, or answers the call in the loader.

use super::extensions;
use super::icd::word;
use super::platforms::{self, function_of, not_null, or_default};
use crate::api::{self, Args, FUNCTIONS, FunctionId, Kind, cl, id, param};
use crate::driver::{ListRequest, Word, context_platform, invoke, refuse};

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
                let handles = Vec::from_iter(platforms::all().iter().map(|platform| platform.handle.to_word()));
                let request = ListRequest::of(function, args).ok_or(cl::CL_INVALID_VALUE);
                request.and_then(|request| request.answer(&handles, cl::CL_PLATFORM_NOT_FOUND_KHR))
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
        match (id, FUNCTIONS[usize::from(id)].subject_kind()) {
            (id::clCreateContext, _) => listed_platform(arg(param::properties))
                .unwrap_or_else(|| first_of(arg(param::num_devices), arg(param::devices), Kind::Device)),
            (id::clCreateContextFromType | id::clGetGLContextInfoKHR, _) => match arg(param::properties) {
                0 => or_default(0),
                properties => listed_platform(properties).unwrap_or(Err(cl::CL_INVALID_PLATFORM)),
            },
            (id::clWaitForEvents, _) => first_of(arg(param::num_events), arg(param::event_list), Kind::Event),
            // Every other function dispatches on its first argument, whatever that is called.
            (_, Some(Kind::Platform)) => {
                or_default(api::subject(args)).inspect(|&platform| args[0] = platform.to_word())
            }
            (_, Some(kind)) => not_null(api::subject(args) as usize, kind),
            (_, None) => Err(cl::CL_INVALID_OPERATION),
        }
    }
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
