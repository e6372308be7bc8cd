//! Locks that a forked child never finds held.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;
use std::{io, mem, process, thread};

/// The process whose thread holds the lock, or zero. A child that finds its parent's id here takes the lock over.
static OWNER: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static HELD: Cell<bool> = const { Cell::new(false) };
}

/// Keeps this process's other threads out. Its holder may take it again, as a signal handler would.
pub struct ThreadLock {
    outermost: bool,
}

impl ThreadLock {
    const TRIES_BEFORE_SLEEP: u32 = 64;

    pub fn take() -> Self {
        let outermost = !HELD.replace(true);
        if outermost {
            let (me, mut tries) = (process::id(), 0);
            while OWNER.fetch_update(Acquire, Relaxed, |owner| (owner != me).then_some(me)).is_err() {
                if tries < Self::TRIES_BEFORE_SLEEP {
                    tries += 1;
                    thread::yield_now();
                } else {
                    thread::sleep(Duration::from_micros(200));
                }
            }
        }
        Self { outermost }
    }
}

impl Drop for ThreadLock {
    fn drop(&mut self) {
        if self.outermost {
            OWNER.store(0, Release);
            HELD.set(false);
        }
    }
}

/// Keeps other processes out, where the system can lock the file. It ends with its process, however that ends.
pub struct ProcessLock<'a>(&'a File);

impl<'a> ProcessLock<'a> {
    pub fn take(file: &'a File) -> Self {
        let lock = Self(file);
        while lock.set(libc::F_WRLCK as _).is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
        lock
    }

    fn set(&self, kind: libc::c_short) -> io::Result<()> {
        // SAFETY: zeros are a valid `flock`.
        let zeroed: libc::flock = unsafe { mem::zeroed() };
        // One byte that the program has no reason to lock.
        let range = libc::flock { l_type: kind, l_start: libc::off_t::MAX - 1, l_len: 1, ..zeroed };
        // SAFETY: this command reads one `flock`.
        let result = unsafe { libc::fcntl(self.0.as_raw_fd(), libc::F_SETLKW, &raw const range) };
        if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

impl Drop for ProcessLock<'_> {
    fn drop(&mut self) {
        // It fails only where the lock was never taken.
        let _ = self.set(libc::F_UNLCK as _);
    }
}
