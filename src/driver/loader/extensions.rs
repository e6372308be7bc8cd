//! The two functions that look up an extension function, and `cl_loader_info`.

use std::ffi::{CStr, c_char};

use super::icd::PRIVATE_FUNCTIONS;
use super::{entry_points, platforms};
use crate::api::{self, cl, id};
use crate::driver::{Word, address, answer_query, invoke, pad};

/// `clGetExtensionFunctionAddress`. The suffix of the function's name selects the driver.
///
/// # Safety
/// `name` is NULL or a terminated string.
pub unsafe fn by_suffix(name: u64) -> u64 {
    let all = platforms::all();
    let from_driver = |name: &CStr| {
        let claims = |suffix: &str| !suffix.is_empty() && name.to_bytes().ends_with(suffix.as_bytes());
        let platform = all.iter().find(|platform| claims(&platform.suffix))?;
        // SAFETY: this is the driver's function, and the name is terminated.
        Some(unsafe { platform.functions.call(id::clGetExtensionFunctionAddress, &[address(name.as_ptr())]) })
    };
    // SAFETY: the caller guarantees this.
    unsafe { look_up(name, from_driver) }
}

/// `clGetExtensionFunctionAddressForPlatform`.
///
/// # Safety
/// `platform` is NULL or a platform, and `name` NULL or a terminated string.
pub unsafe fn for_platform(platform: u64, name: u64) -> u64 {
    const ID: api::FunctionId = id::clGetExtensionFunctionAddressForPlatform;
    let platform = platforms::or_default(platform);
    let from_driver = |name: &CStr| {
        let (handle, name) = (platform.ok()?, address(name.as_ptr()));
        // SAFETY: these are the functions of the platform's driver, and the name is terminated.
        unsafe {
            if let Ok(lookup) = platforms::function_of(handle, ID) {
                return Some(invoke(ID, lookup, &pad(&[handle.to_word(), name])));
            }
            // Before OpenCL 1.2 a driver has only the other function.
            let platform = platforms::started().iter().find(|platform| platform.handle == handle)?;
            Some(platform.functions.call(id::clGetExtensionFunctionAddress, &[name]))
        }
    };
    // SAFETY: the caller guarantees this.
    unsafe { look_up(name, from_driver) }
}

unsafe fn look_up(name: u64, from_driver: impl FnOnce(&CStr) -> Option<u64>) -> u64 {
    if name == 0 {
        return 0;
    }
    // SAFETY: the caller guarantees that the string is terminated.
    let name = unsafe { CStr::from_ptr(name as usize as *const c_char) };
    if PRIVATE_FUNCTIONS.contains(&name) {
        return 0;
    }
    own(name).map(Word::to_word).or_else(|| from_driver(name)).unwrap_or(0)
}

/// The loader answers for the extension functions that have a slot, since one address serves all drivers.
fn own(name: &CStr) -> Option<usize> {
    if name == c"clGetICDLoaderInfoOCLICD" {
        return Some(loader_info as *const () as usize);
    }
    let function = api::by_name(name.to_bytes())?;
    // Those with a slot and no export are Direct3D's.
    let is_dispatched = function.slot.is_some() && (function.exported || cfg!(windows));
    (function.extension.is_some() && is_dispatched).then(|| entry_points::for_program(function.id))
}

unsafe extern "system" fn loader_info(key: u32, room: usize, answer: *mut u8, size: *mut usize) -> i32 {
    let text = match key {
        cl::CL_ICDL_OCL_VERSION => "OpenCL 3.1\0",
        cl::CL_ICDL_VERSION => concat!(env!("CARGO_PKG_VERSION"), "\0"),
        cl::CL_ICDL_NAME | cl::CL_ICDL_VENDOR => "clshim\0",
        _ => return cl::CL_INVALID_VALUE,
    };
    // SAFETY: the program passes NULL or enough room for each output.
    unsafe { answer_query(text.as_bytes(), room, answer, size) }
}
