//! The variables that get the library into a program, however it opens OpenCL.

use std::path::Path;
use std::process::Command;

use crate::launcher::lists::{Place, add};
use crate::unpack::LIBRARY_NAME;

#[cfg(not(target_os = "macos"))]
pub fn inject_library(program: &mut Command, folder: &Path) {
    let library = folder.join(LIBRARY_NAME);
    preload(program, library.as_os_str());
    for (variable, item, place) in [
        // The last layer is closest to the program. Also, ocl-icd truncates the variable to its first item, so child
        // processes inherit the same layer as without clshim.
        ("OPENCL_LAYERS", library.as_os_str(), Place::Last),
        // For programs that open `libOpenCL.so`, which is not the preload's soname.
        ("LD_LIBRARY_PATH", folder.as_os_str(), Place::First),
        // AddressSanitizer aborts if a library is loaded before it, in case that replaces `malloc`. clshim does not.
        ("ASAN_OPTIONS", "verify_asan_link_order=0".as_ref(), Place::First),
    ] {
        add(program, variable, item, place);
    }
}

/// Adds clshim after the user's preloads, because one that wraps OpenCL calls passes them on. A preloaded driver, such
/// as Oclgrind's, passes nothing on, so clshim goes before it.
#[cfg(not(target_os = "macos"))]
fn preload(program: &mut Command, library: &std::ffi::OsStr) {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    use OpenCL::os::library::Library;

    let list = std::env::var_os("LD_PRELOAD").unwrap_or_default();
    let items = list.as_bytes().split(|byte| b": ".contains(byte)).filter(|item| !item.is_empty());
    let mut items: Vec<_> = items.map(OsStr::from_bytes).collect();
    // The command has the same preloads as the program will.
    let is_driver =
        |item: &&OsStr| Library::loaded(item).is_some_and(|it| it.symbol("clIcdGetPlatformIDsKHR").is_some());
    let place = items.iter().position(is_driver).unwrap_or(items.len());
    if !items.iter().take(place + 1).any(|&item| item == library) {
        items.insert(place, library);
        program.env("LD_PRELOAD", items.join(OsStr::new(":")));
    }
}

#[cfg(target_os = "macos")]
pub fn inject_library(program: &mut Command, folder: &Path) {
    // For programs that use Apple's framework.
    add(program, "DYLD_INSERT_LIBRARIES", folder.join(env!("INTERPOSER_NAME")).as_os_str(), Place::First);
    // For those that bring an ICD loader.
    add(program, "OPENCL_LAYERS", folder.join(LIBRARY_NAME).as_os_str(), Place::Last);
}
