//! Threads, clocks and memory: the same few functions for each system.

#![allow(unsafe_code)]

#[cfg(any(target_os = "linux", target_os = "android"))]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(any(target_os = "linux", target_os = "android"))]
pub use linux::*;
#[cfg(target_os = "macos")]
pub use macos::*;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

impl LastError {
    /// Runs `work`, and leaves the error as it was before.
    #[inline(always)]
    pub fn kept<R>(self, work: impl FnOnce() -> R) -> R {
        let before = self.get();
        let result = work();
        self.set(before);
        result
    }
}

/// Runs `work` so that the thread's `errno` stays as it is, and the thread cannot be cancelled in it.
pub fn unnoticed<R>(work: impl FnOnce() -> R) -> R {
    LastError::of_this_thread().kept(|| uncancelled(work))
}

/// Call this from a destructor. It runs `handler` after all libraries' destructors on glibc, and immediately elsewhere.
pub fn after_all_destructors(handler: extern "C" fn()) {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        unsafe extern "C" {
            fn __cxa_atexit(handler: extern "C" fn(), argument: usize, owner: usize) -> std::ffi::c_int;
        }
        // SAFETY: the library is never unloaded. A handler without an owner runs after the current exit handler
        // returns.
        if unsafe { __cxa_atexit(handler, 0, 0) } == 0 {
            return;
        }
    }
    handler();
}
