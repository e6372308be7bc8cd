//! Keeps the signals that our system calls raise from the program.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::{io, mem, ptr};

/// Runs `write` so that it fails where it would raise a signal. One that the program has pending stays pending.
pub fn without_signals(write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    with_blocked(&set_of(&[libc::SIGPIPE, libc::SIGXFSZ, libc::SIGTTOU]), |mask| {
        // Only a signal that the program blocks can be pending already.
        let theirs = [libc::SIGPIPE, libc::SIGXFSZ].map(|signal| contains(mask, signal) && is_pending(signal));
        write().inspect_err(|error| match error.raw_os_error() {
            Some(libc::EPIPE) if !theirs[0] => discard(libc::SIGPIPE),
            Some(libc::EFBIG) if !theirs[1] => discard(libc::SIGXFSZ),
            _ => {}
        })
    })
}

/// Runs `action` with every signal blocked, which a thread that it starts inherits.
pub fn with_all_signals_blocked<T>(action: impl FnOnce() -> T) -> T {
    let mut all = set_of(&[]);
    // SAFETY: the set is valid.
    unsafe { libc::sigfillset(&raw mut all) };
    with_blocked(&all, |_| action())
}

fn set_of(signals: &[c_int]) -> libc::sigset_t {
    // SAFETY: zeros are a valid set, and the calls write only to it.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&raw mut set);
        for &signal in signals {
            libc::sigaddset(&raw mut set, signal);
        }
        set
    }
}

fn contains(set: &libc::sigset_t, signal: c_int) -> bool {
    // SAFETY: the set is valid.
    unsafe { libc::sigismember(set, signal) == 1 }
}

/// `action` gets the mask as it was.
fn with_blocked<T>(set: &libc::sigset_t, action: impl FnOnce(&libc::sigset_t) -> T) -> T {
    let mut mask = set_of(&[]);
    // SAFETY: both sets are valid.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, set, &raw mut mask) };
    let result = action(&mask);
    // SAFETY: as above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const mask, ptr::null_mut()) };
    result
}

fn is_pending(signal: c_int) -> bool {
    let mut pending = set_of(&[]);
    // SAFETY: the set is valid.
    unsafe { libc::sigpending(&raw mut pending) };
    contains(&pending, signal)
}

fn discard(signal: c_int) {
    if is_pending(signal) {
        // SAFETY: both pointers are valid. The signal is blocked and pending, so the call returns at once.
        unsafe { libc::sigwait(&set_of(&[signal]), &mut 0) };
    }
}
