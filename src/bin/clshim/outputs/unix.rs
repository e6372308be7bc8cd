//! Unnamed files and interrupts on Unix.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::fd::IntoRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::{mem, ptr, thread};

use OpenCL::os::threads;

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
            die_of(SIGNAL.load(SeqCst));
        }
    });
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
        // SAFETY: zeros are a valid `sigaction`, and the handler makes only a call that is safe there.
        unsafe {
            let mut old: libc::sigaction = mem::zeroed();
            if libc::sigaction(signal, ptr::null(), &raw mut old) == 0 && old.sa_sigaction == libc::SIG_DFL {
                libc::signal(signal, interrupted as *const () as libc::sighandler_t);
            }
        }
    }
}

extern "C" fn interrupted(signal: c_int) {
    if SIGNAL.compare_exchange(0, signal, SeqCst, SeqCst).is_ok() {
        // SAFETY: the pointer leads to one byte.
        unsafe { libc::write(WAKE.load(SeqCst), c"".as_ptr().cast(), 1) };
    }
}

fn die_of(signal: c_int) {
    // SAFETY: zeros are the empty set, and the other calls take integers.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::pthread_sigmask(libc::SIG_SETMASK, &mem::zeroed(), ptr::null_mut());
        libc::raise(signal);
        // PID 1 of a container cannot be killed this way, so it exits with the status that a shell would report.
        libc::_exit(128 + signal);
    }
}

/// Blocks forever if a signal is about to end the command.
pub fn wait_if_interrupted() {
    while SIGNAL.load(SeqCst) != 0 {
        thread::park();
    }
}

/// Links an unnamed file into a folder. Only Linux can do this, and not on every file system.
#[cfg(target_os = "linux")]
pub fn give_name(unnamed: &File, path: &Path) -> io::Result<()> {
    use std::ffi::CString;
    use std::os::fd::AsRawFd;
    let from = CString::new(format!("/proc/self/fd/{}", unnamed.as_raw_fd()))?;
    let to = CString::new(path.as_os_str().as_encoded_bytes())?;
    // SAFETY: both paths are terminated.
    match unsafe { libc::linkat(libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr(), libc::AT_SYMLINK_FOLLOW) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(not(target_os = "linux"))]
pub fn give_name(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Errors are ignored, because some file systems have no permissions.
pub fn make_private(path: &Path) {
    _ = fs::set_permissions(path, Permissions::from_mode(0o600));
}
