//! The variables that get the library into a program, however it opens OpenCL.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use crate::unpack::LIBRARY_NAME;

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
        ("ASAN_OPTIONS", OsStr::new("verify_asan_link_order=0"), Place::First),
    ] {
        program.env(variable, add(env::var_os(variable).unwrap_or_default(), item, place));
    }
}

enum Place {
    First,
    Last,
}

/// Never makes an empty item, which in a search path means the working folder.
fn add(list: OsString, item: &OsStr, place: Place) -> OsString {
    match place {
        _ if list.is_empty() => item.to_owned(),
        _ if list.as_bytes().split(|&byte| byte == b':').any(|present| present == item.as_bytes()) => list,
        Place::First => [item, &list].join(OsStr::new(":")),
        Place::Last => [&list, item].join(OsStr::new(":")),
    }
}
