//! Interrupts and shared streams on Unix.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::{AsFd, IntoRawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::{process, thread};

use OpenCL::os::threads;
use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};

use crate::launcher;

/// The pipe through which the signal handler wakes the cleanup thread. A handler cannot safely delete files.
static WAKE: AtomicI32 = AtomicI32::new(-1);
static SIGNAL: AtomicI32 = AtomicI32::new(0);

/// Runs `clean_up` before a signal ends the command. Ignored signals stay ignored.
pub fn on_interrupt(clean_up: fn()) {
    let Ok((mut woken, wake)) = io::pipe() else { return };
    WAKE.store(wake.into_raw_fd(), SeqCst);
    threads::spawn_without_signals(move || {
        if woken.read_exact(&mut [0]).is_ok() {
            clean_up();
            launcher::die_of(SIGNAL.load(SeqCst));
            // PID 1 of a container cannot be killed this way, so it exits with the status that a shell would report.
            process::exit(128 + SIGNAL.load(SeqCst));
        }
    });
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
        if launcher::handler_of(signal) == libc::SIG_DFL {
            // SAFETY: the handler makes only a call that is safe there.
            unsafe { libc::signal(signal, interrupted as *const () as libc::sighandler_t) };
        }
    }
}

extern "C" fn interrupted(signal: c_int) {
    if SIGNAL.compare_exchange(0, signal, SeqCst, SeqCst).is_ok() {
        // SAFETY: the pointer leads to one byte.
        unsafe { libc::write(WAKE.load(SeqCst), c"".as_ptr().cast(), 1) };
    }
}

/// Blocks forever if a signal is about to end the command.
pub fn wait_if_interrupted() {
    while SIGNAL.load(SeqCst) != 0 {
        thread::park();
    }
}

/// If standard output or error is redirected to `file` too, makes them append, so they do not overwrite each other.
pub fn share_with_streams(file: &File) {
    let identity = |file: &File| file.metadata().ok().filter(fs::Metadata::is_file).map(|it| (it.dev(), it.ino()));
    let streams = [io::stdout().as_fd().try_clone_to_owned(), io::stderr().as_fd().try_clone_to_owned()];
    for stream in streams.into_iter().flatten().map(File::from) {
        if identity(&stream).is_some_and(|theirs| Some(theirs) == identity(file)) {
            for file in [&stream, file] {
                _ = fcntl_getfl(file).and_then(|flags| fcntl_setfl(file, flags | OFlags::APPEND));
            }
        }
    }
}
