//! Puts a thunk in front of each extension function that the program looks up.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::routes::{self, Below};
use super::start::Runtime;
use crate::api::{self, Args, Function, FunctionId, cl, id};
use crate::intervene::ask::Asker;
use crate::os::memory::{self, Memory};
use crate::os::sys::LastError;

#[inline(always)]
pub fn is_lookup(function: FunctionId) -> bool {
    matches!(function, id::clGetExtensionFunctionAddress | id::clGetExtensionFunctionAddressForPlatform)
}

/// The real library's `clGetExtensionFunctionAddress`, but for the question that a loader puts to a driver. Passed on,
/// that would reach the loader again while it starts, and some then wait for themselves.
///
/// # Safety
/// As for the real library's function.
pub unsafe extern "system-unwind" fn lookup_for_programs(name: usize) -> usize {
    static WARNED: AtomicBool = AtomicBool::new(false);
    let is_from_a_loader = LastError::of_this_thread().kept(|| {
        let is = Memory::of_this_thread().string(name as u64) == Some(b"clIcdGetPlatformIDsKHR");
        if is && !WARNED.swap(true, Relaxed) {
            log::warn!("an .icd file or a loader's variable names clshim, which is no driver; the loader will skip it");
        }
        is
    });
    if is_from_a_loader {
        return 0;
    }
    // SAFETY: the program's own argument.
    unsafe { Below::LIBRARY.table().call(id::clGetExtensionFunctionAddress, &[name as u64]) as usize }
}

/// What the program gets instead of `address`. NULL stays NULL, and an unknown function passes through.
///
/// # Safety
/// `address` must be what `lookup` has just returned for `args`.
#[cold]
pub unsafe fn wrap(
    runtime: &Runtime,
    memory: &Memory,
    below: Below,
    lookup: FunctionId,
    args: &Args,
    address: u64,
) -> u64 {
    let (platform, name) = if lookup == id::clGetExtensionFunctionAddress { (0, args[0]) } else { (args[0], args[1]) };
    let Some(name) = memory.string(name).filter(|_| address != 0) else { return address };
    let Some(function) = api::by_name(name) else {
        tell_unseen(runtime, name, "clshim does not know it");
        return address;
    };
    if !runtime.watches(function.id) || is_for_loaders(function) {
        return address;
    }
    // SAFETY: the driver has accepted the platform, and only OpenCL 1.0's functions are called.
    if !has_described_signature(unsafe { Asker::new(below.table(), memory) }, platform, function) {
        tell_unseen(runtime, name, "the driver has an early or unknown draft of it");
        return address;
    }
    // Should `address` be clshim's own export, the call arrives there marked as already seen.
    routes::bind(function.id, address as usize, below) as u64
}

/// A log or a recording without such calls would pass for complete. Some programs look up dozens, so one is named.
fn tell_unseen(runtime: &Runtime, name: &[u8], reason: &str) {
    static WARNED: AtomicBool = AtomicBool::new(false);
    let name = name.escape_ascii();
    if runtime.observer.is_some() && !WARNED.swap(true, Relaxed) {
        log::warn!("the program looked up {name}, whose calls are not seen: {reason}. --debug names any others");
    } else {
        log::info!("calls to {name} are not seen: {reason}");
    }
}

/// A loader that has clshim below it must reach the driver itself.
fn is_for_loaders(function: &Function) -> bool {
    function.name.starts_with("clIcd")
}

/// Drafts of the command-buffer extensions had other parameters under the same names.
fn has_described_signature(asker: Asker<'_>, platform: u64, function: &Function) -> bool {
    const fn draft(patch: u64) -> u64 {
        9 << 12 | patch
    }
    let (extension, changed_in): (&[u8], _) = match function.id {
        id::clUpdateMutableCommandsKHR => (b"cl_khr_command_buffer_mutable_dispatch\0", draft(2)),
        id::clCommandNDRangeKernelKHR => return true,
        _ if function.name.starts_with("clCommand") => (b"cl_khr_command_buffer\0", draft(5)),
        _ => return true,
    };
    let version_on = |device: u64| {
        // Each entry is a version in four bytes and a name in 64.
        let list = asker.bytes(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_EXTENSIONS_WITH_VERSION.into()])?;
        list.chunks_exact(68).find(|entry| entry[4..].starts_with(extension)).map(|entry| memory::unsigned(&entry[..4]))
    };
    platform != 0 && asker.devices(platform).into_iter().filter_map(version_on).min() >= Some(changed_in)
}
