//! Interrupts on Windows.
#![allow(unsafe_code)]

use std::sync::OnceLock;

use windows_sys::Win32::Foundation::{FALSE, TRUE};
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::core::BOOL;

/// Runs `clean_up` before Ctrl-C ends the command.
pub fn on_interrupt(clean_up: fn()) {
    static CLEAN_UP: OnceLock<fn()> = OnceLock::new();
    CLEAN_UP.get_or_init(|| clean_up);
    /// Runs on a thread of its own. The system's handler runs next, and ends the process.
    unsafe extern "system" fn interrupted(_: u32) -> BOOL {
        CLEAN_UP.get().inspect(|clean_up| clean_up());
        FALSE
    }
    // SAFETY: the handler has the right signature.
    unsafe { SetConsoleCtrlHandler(Some(interrupted), TRUE) };
}

/// Nothing to do: the handler keeps the lock on the list of folders, which blocks the caller.
pub fn wait_if_interrupted() {}
