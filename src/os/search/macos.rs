//! macOS has one OpenCL library, Apple's framework. A program may bring an ICD loader of its own.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::InProcess;
use crate::os::library;

/// This path does not exist on disk: dyld opens it from its shared cache.
const FRAMEWORK: &str = "/System/Library/Frameworks/OpenCL.framework/OpenCL";

unsafe extern "C" {
    safe fn _dyld_image_count() -> u32;
    safe fn _dyld_get_image_name(index: u32) -> *const c_char;
}

/// On macOS each import names its library, so no library is ever behind clshim.
pub fn in_process() -> InProcess {
    let names = (0.._dyld_image_count()).map(|index| _dyld_get_image_name(index)).filter(|name| !name.is_null());
    // SAFETY: dyld gives terminated strings.
    let paths = names.map(|name| PathBuf::from(OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes())));
    let is_loader = |path: &PathBuf| path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"libOpenCL."));
    let own = library::path_of(in_process as *const () as usize);
    InProcess {
        behind: Vec::new(),
        ahead: paths.take_while(|path| Some(path) != own.as_ref()).filter(is_loader).collect(),
    }
}

pub fn on_disk() -> impl Iterator<Item = PathBuf> {
    std::iter::once(FRAMEWORK.into())
}
