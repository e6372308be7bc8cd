//! Marks our descriptor, so that checking it takes a third of the time that asking for its inode does.
//!
//! Linux keeps, for each `open`, the signal to send when it is ready for input. None is sent unless that is asked for,
//! and no program would choose SIGSTOP.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::os::fd::RawFd;
use std::sync::atomic::{AtomicBool, Ordering};

const F_SETSIG: c_int = 10;
const F_GETSIG: c_int = 11;

pub struct Mark(());

impl Mark {
    /// Only one file in a process gets the mark, so that two of ours cannot be confused.
    pub fn claim() -> Option<Self> {
        static CLAIMED: AtomicBool = AtomicBool::new(false);
        (cfg!(target_os = "linux") && !CLAIMED.swap(true, Ordering::Relaxed)).then_some(Self(()))
    }

    pub fn put_on(&self, fd: RawFd) {
        // SAFETY: this command takes an integer. If it fails, the inode is asked for each time.
        unsafe { libc::fcntl(fd, F_SETSIG, libc::SIGSTOP) };
    }

    pub fn is_on(&self, fd: RawFd) -> bool {
        // SAFETY: this command takes no argument.
        unsafe { libc::fcntl(fd, F_GETSIG) == libc::SIGSTOP }
    }
}
