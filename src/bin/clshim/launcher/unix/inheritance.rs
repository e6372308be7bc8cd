//! Passes the command's original descriptors and signal handling on to the program. Rust's runtime changes both.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::fs::{self, File};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr;
use std::sync::OnceLock;

use libc::{STDERR_FILENO, STDIN_FILENO, STDOUT_FILENO};

/// Rust's runtime opens `/dev/null` for any of these that is closed.
const STREAMS: [RawFd; 3] = [STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO];
/// The command ignores SIGPIPE and SIGXFSZ, and cannot wait for a child while SIGCHLD is ignored.
const SIGNALS: [c_int; 3] = [libc::SIGPIPE, libc::SIGXFSZ, libc::SIGCHLD];

struct Start {
    closed: Vec<RawFd>,
    handlers: [libc::sighandler_t; SIGNALS.len()],
}

static START: OnceLock<Start> = OnceLock::new();

#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static BEFORE_MAIN: extern "C" fn() = note_start;

extern "C" fn note_start() {
    START.get_or_init(|| Start {
        closed: STREAMS.into_iter().filter(|&fd| !is_inheritable(fd)).collect(),
        handlers: SIGNALS.map(super::signals::handler_of),
    });
    // A write past the file size limit then fails with an error, which the command can report and clean up after.
    // SAFETY: the call takes integers.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

fn is_inheritable(fd: RawFd) -> bool {
    // SAFETY: this command takes no argument.
    unsafe { libc::fcntl(fd, libc::F_GETFD) == 0 }
}

pub fn restore_in_child(program: &mut Command, mask: libc::sigset_t) {
    let start = START.get().expect("it is noted before main");
    #[cfg(target_os = "linux")]
    let launcher = std::process::id() as libc::pid_t;
    // SAFETY: between fork and exec this makes only calls that are safe in a signal handler, with valid pointers.
    unsafe {
        program.pre_exec(move || {
            // SIGKILL cannot be passed on any other way.
            #[cfg(target_os = "linux")]
            if libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) == 0 && libc::getppid() != launcher {
                libc::raise(libc::SIGKILL);
            }
            for &fd in &start.closed {
                libc::close(fd);
            }
            for (signal, handler) in SIGNALS.into_iter().zip(start.handlers) {
                libc::signal(signal, handler);
            }
            libc::sigprocmask(libc::SIG_SETMASK, &raw const mask, ptr::null_mut());
            Ok(())
        });
    }
}

/// Closes the command's copies of inherited descriptors above the standard ones, so a pipe ends when the program closes
/// it.
pub fn close_descriptors() {
    let entries = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<RawFd> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for fd in open.into_iter().filter(|&fd| fd > STDERR_FILENO && is_inheritable(fd)) {
        // SAFETY: Rust marks every descriptor that it owns close-on-exec, so nothing here owns this one.
        unsafe { libc::close(fd) };
    }
}

/// The same for standard input and output.
pub fn close_streams() {
    if let Ok(null) = File::options().read(true).write(true).open("/dev/null") {
        for fd in [STDIN_FILENO, STDOUT_FILENO] {
            // SAFETY: the standard stream stays open, as Rust expects.
            unsafe { libc::dup2(null.as_raw_fd(), fd) };
        }
    }
}
