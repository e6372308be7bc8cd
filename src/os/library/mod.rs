//! Shared libraries: opening them, and telling which one an address belongs to.
#![allow(unsafe_code)]

#[cfg(target_os = "macos")]
mod interposer;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::ffi::OsStr;
use std::mem::ManuallyDrop;

pub use system::{at_unload, module_of, path_of, stay_loaded};

/// An open library. Dropping it leaves it loaded, since the addresses taken from it live on.
pub struct Library(ManuallyDrop<libloading::Library>);

impl Library {
    /// Opens a path, or a name that the system searches for. The error is in the system's own words.
    ///
    /// # Safety
    /// The library's initialisers run.
    pub unsafe fn open(name: &OsStr) -> Result<Self, String> {
        // SAFETY: the caller accepts the initialisers.
        unsafe { system::open(name) }.map(|library| Self(ManuallyDrop::new(library)))
    }

    /// The library of this name or path, if the process has it already.
    pub fn loaded(name: &OsStr) -> Option<Self> {
        system::loaded(name).map(|library| Self(ManuallyDrop::new(library)))
    }

    /// The address of a symbol of the library or, on some systems, of one that it depends on.
    pub fn symbol(&self, name: &str) -> Option<usize> {
        // SAFETY: the address is only taken, not followed.
        let symbol = unsafe { self.0.get::<*const ()>(name.as_bytes()) }.ok()?;
        let address = *symbol as usize;
        #[cfg(target_os = "macos")]
        let address = interposer::original(address);
        Some(address).filter(|&address| address != 0)
    }

    /// Gives the library up. No address taken from it may be used afterwards.
    pub fn close(self) {
        drop(ManuallyDrop::into_inner(self.0));
    }
}
