//! Libraries through `dlopen`.

use std::ffi::{CStr, OsStr, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};

/// Binds lazily: a driver may name a symbol that it never uses and the machine lacks.
pub unsafe fn open(name: &OsStr) -> Result<libloading::Library, String> {
    // SAFETY: the caller accepts the initialisers.
    unsafe { Library::open(Some(name), RTLD_LAZY | RTLD_LOCAL) }.map(Into::into).map_err(|error| error.to_string())
}

pub fn loaded(name: &OsStr) -> Option<libloading::Library> {
    // SAFETY: with RTLD_NOLOAD nothing is loaded, so no initialiser runs.
    unsafe { Library::open(Some(name), RTLD_LAZY | libc::RTLD_NOLOAD) }.ok().map(Into::into)
}

fn describe(address: usize) -> Option<libc::Dl_info> {
    let mut info = MaybeUninit::uninit();
    // SAFETY: dladdr does not follow the address, and fills `info` when it returns non-zero.
    unsafe { (libc::dladdr(address as *const c_void, info.as_mut_ptr()) != 0).then(|| info.assume_init()) }
}

/// A number that is the same for all addresses in one library or program.
pub fn module_of(address: usize) -> Option<usize> {
    describe(address).map(|info| info.dli_fbase as usize)
}

/// The file that an address was loaded from.
pub fn path_of(address: usize) -> Option<PathBuf> {
    let name = describe(address).map(|info| info.dli_fname).filter(|name| !name.is_null())?;
    // SAFETY: dladdr gives a terminated string.
    Some(OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes()).into())
}

/// Nothing is needed to keep clshim loaded: Linux has a linker flag for it, and macOS never unloads a library that has
/// thread-local variables.
pub fn stay_loaded() {}

#[used]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".fini_array"))]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_term_func"))]
static DESTRUCTOR: extern "C" fn() = super::run_unload_hooks;
