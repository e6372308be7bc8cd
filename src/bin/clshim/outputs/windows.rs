//! Unnamed files and interrupts on Windows.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::path::Path;

use windows_sys::Win32::Foundation::{FALSE, TRUE};
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::core::BOOL;

/// From now on, Ctrl-C first removes the command's temporary folders.
pub fn watch_for_interrupts() {
    /// It runs on a thread of its own. The system's handler comes next, and ends the process.
    unsafe extern "system" fn interrupted(_: u32) -> BOOL {
        super::temporary::remove_all();
        FALSE
    }
    // SAFETY: the handler has the right signature.
    unsafe { SetConsoleCtrlHandler(Some(interrupted), TRUE) };
}

/// The lock that the handler keeps does the waiting.
pub fn wait_if_interrupted() {}

pub fn give_name(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// A file has its folder's rights.
pub fn make_private(_: &Path) {}
