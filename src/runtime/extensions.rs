//! Puts a thunk in front of each extension function that the program looks up.

use super::routes::{self, Backend, Thunks};
use super::start::Runtime;
use crate::api::{self, Args, Function, cl, id, param};
use crate::diagnostics::is_first_time;
use crate::driver::client::Client;
use crate::os::memory::{self, Memory};
use crate::os::sys::LastError;

/// Forwards `clGetExtensionFunctionAddress`, except when a loader mistakes clshim for a driver and asks for
/// `clIcdGetPlatformIDsKHR`. That call would re-enter the loader during its initialization, and some loaders deadlock.
///
/// # Safety
/// As for the real library's function.
pub unsafe extern "system-unwind" fn lookup_for_programs(name: usize) -> usize {
    let is_from_a_loader = LastError::of_this_thread().kept(|| {
        let is = Memory::of_this_thread().string(name as u64) == Some(b"clIcdGetPlatformIDsKHR");
        if is && is_first_time!() {
            log::warn!(
                "an .icd file or a loader's variable names clshim, which is not a driver; the loader will skip it"
            );
        }
        is
    });
    if is_from_a_loader {
        return 0;
    }
    // SAFETY: the program's own argument.
    unsafe { Backend::LIBRARY.table().call(id::clGetExtensionFunctionAddress, &[name as u64]) as usize }
}

/// What the program gets instead of `address`. NULL stays NULL, and an unknown function passes through.
///
/// # Safety
/// `address` must be what `lookup` has just returned for `args`.
#[cold]
pub unsafe fn wrap(
    runtime: &Runtime,
    memory: &Memory,
    backend: Backend,
    lookup: &Function,
    args: &Args,
    address: u64,
    thunks: Thunks,
) -> u64 {
    let arg = |name| lookup.argument(args, name).unwrap_or(0);
    let (platform, name) = (arg(param::platform), arg(param::func_name));
    let Some(name) = memory.string(name).filter(|_| address != 0) else { return address };
    let Some(function) = api::by_name(name) else {
        warn_untraced(runtime, name, "clshim does not know this function");
        return address;
    };
    // A loader that has clshim below it must reach the driver itself.
    if !runtime.watches(function.id) || function.name.starts_with("clIcd") {
        return address;
    }
    // SAFETY: the driver has accepted the platform, and only OpenCL 1.0's functions are called.
    if !has_described_signature(unsafe { Client::new(backend.table(), memory) }, platform, function) {
        warn_untraced(runtime, name, "the driver implements an early or unknown draft of this function");
        return address;
    }
    // Should `address` be clshim's own export, the call arrives there marked as already seen.
    routes::bind(function.id, address as usize, backend, thunks) as u64
}

/// Without a warning the log would look complete. Some programs look up dozens of functions, so only the first is
/// named.
fn warn_untraced(runtime: &Runtime, name: &[u8], reason: &str) {
    let name = name.escape_ascii();
    if runtime.observer.is_some() && is_first_time!() {
        log::warn!("calls to {name} will not be traced, because {reason}; --debug lists any others");
    } else {
        log::info!("calls to {name} will not be traced, because {reason}");
    }
}

/// Drafts of the command-buffer extensions had other parameters under the same names.
fn has_described_signature(client: Client<'_>, platform: u64, function: &Function) -> bool {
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
        let list = client.bytes(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_EXTENSIONS_WITH_VERSION.into()])?;
        list.chunks_exact(68).find(|entry| entry[4..].starts_with(extension)).map(|entry| memory::unsigned(&entry[..4]))
    };
    platform != 0 && client.devices(platform).into_iter().filter_map(version_on).min() >= Some(changed_in)
}
