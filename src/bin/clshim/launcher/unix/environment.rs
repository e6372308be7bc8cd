//! The variables that get the library into a program, however it opens OpenCL.

use std::path::Path;
use std::process::Command;

use crate::launcher::lists::{Place, add};
use crate::unpack::LIBRARY_NAME;

#[cfg(not(target_os = "macos"))]
pub fn bring_library(program: &mut Command, folder: &Path) {
    let library = folder.join(LIBRARY_NAME);
    for (variable, item, place) in [
        // The user's preloads keep their turn: one that wraps OpenCL calls passes them on to us.
        ("LD_PRELOAD", library.as_os_str(), Place::Last),
        // The last layer is nearest the program. And ocl-icd cuts the variable to its first item, so children inherit
        // the layer that they would without us.
        ("OPENCL_LAYERS", library.as_os_str(), Place::Last),
        // For programs that open `libOpenCL.so`, which is not the preload's soname.
        ("LD_LIBRARY_PATH", folder.as_os_str(), Place::First),
        // AddressSanitizer stops a program that has any library before it, lest that replace `malloc`. We do not.
        ("ASAN_OPTIONS", "verify_asan_link_order=0".as_ref(), Place::First),
    ] {
        add(program, variable, item, place);
    }
}

#[cfg(target_os = "macos")]
pub fn bring_library(program: &mut Command, folder: &Path) {
    // For programs that use Apple's framework.
    add(program, "DYLD_INSERT_LIBRARIES", folder.join(env!("INTERPOSER_NAME")).as_os_str(), Place::First);
    // For those that bring an ICD loader.
    add(program, "OPENCL_LAYERS", folder.join(LIBRARY_NAME).as_os_str(), Place::Last);
}
