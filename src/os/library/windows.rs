//! Libraries through `LoadLibrary`.

use std::error::Error;
use std::ffi::OsStr;
use std::path::{self, Path, PathBuf};
use std::ptr;

use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN,
    GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, GetModuleFileNameW, GetModuleHandleExW,
};

use crate::os::wide;

/// A library that is named by its path finds its dependencies beside itself, as drivers expect.
pub unsafe fn open(name: &OsStr) -> Result<libloading::Library, String> {
    // SAFETY: the caller accepts the initialisers.
    let load = |name: &OsStr, flags| unsafe { Library::load_with_flags(name, flags) };
    let library = match path::absolute(name) {
        Ok(path) if Path::new(name).is_absolute() => load(path.as_os_str(), LOAD_WITH_ALTERED_SEARCH_PATH),
        _ => load(name, 0),
    };
    library.map(Into::into).map_err(|error| error.source().unwrap_or(&error).to_string())
}

pub fn loaded(name: &OsStr) -> Option<libloading::Library> {
    Library::open_already_loaded(name).ok().map(Into::into)
}

fn module_at(address: usize, flag: u32) -> Option<HMODULE> {
    let (flags, mut module) = (GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flag, ptr::null_mut());
    // SAFETY: with that flag the address is not followed, and `module` is writable.
    (address != 0 && unsafe { GetModuleHandleExW(flags, address as *const u16, &raw mut module) } != 0)
        .then_some(module)
}

/// A number that is the same for all addresses in one library or program.
pub fn module_of(address: usize) -> Option<usize> {
    module_at(address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT).map(|module| module as usize)
}

/// The file that an address was loaded from.
pub fn path_of(address: usize) -> Option<PathBuf> {
    let module = module_of(address)? as HMODULE;
    // SAFETY: the buffer has that length.
    wide::path(|buffer, len| unsafe { GetModuleFileNameW(module, buffer, len) })
}

/// Keeps clshim loaded, because drivers and loaders keep pointers to its code after the program closes it.
pub fn stay_loaded() {
    module_at(stay_loaded as *const () as usize, GET_MODULE_HANDLE_EX_FLAG_PIN);
}

pub fn is_wine() -> bool {
    super::Library::loaded("ntdll.dll".as_ref()).is_some_and(|ntdll| ntdll.symbol("wine_get_version").is_some())
}
