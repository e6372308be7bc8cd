//! Shared libraries: opening them, and telling which one an address belongs to.
#![allow(unsafe_code)]

#[cfg(target_os = "macos")]
mod interposer;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::ffi::OsStr;
use std::mem::ManuallyDrop;

use once_cell::sync::OnceCell;
#[cfg(windows)]
pub use system::is_wine;
pub use system::{module_of, path_of, stay_loaded};

static UNLOAD_HOOKS: [OnceCell<fn()>; 4] = [const { OnceCell::new() }; _];

/// Registers a hook to run when the process exits, after all of the program's exit handlers. There is room for four.
pub fn at_unload(hook: fn()) {
    if UNLOAD_HOOKS.iter().position(|slot| slot.set(hook).is_ok()) == Some(0) && cfg!(windows) {
        // A DLL's own exit handlers run when it is detached. On Unix a destructor runs the hooks.
        super::sys::at_exit(run_unload_hooks);
    }
}

extern "C" fn run_unload_hooks() {
    UNLOAD_HOOKS.iter().filter_map(OnceCell::get).for_each(|hook| hook());
}

/// An open library. Dropping it leaves it loaded, since the addresses taken from it live on.
pub struct Library(ManuallyDrop<libloading::Library>);

impl Library {
    /// Opens a path, or a name that the system searches for. The error is the system's message.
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

    /// The program, with the libraries whose symbols every other can use.
    #[cfg(unix)]
    pub fn program() -> Self {
        Self(ManuallyDrop::new(libloading::os::unix::Library::this().into()))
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

    /// Closes the library. No address taken from it may be used afterwards.
    pub fn close(self) {
        drop(ManuallyDrop::into_inner(self.0));
    }
}
