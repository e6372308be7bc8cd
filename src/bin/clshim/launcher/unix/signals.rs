//! Forwards signals to the program, and stops or kills the command when the program is stopped or killed.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::{io, mem, ptr};

use libc::{SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU, SIGWINCH};

/// Above every system's highest signal.
const SIGNAL_LIMIT: c_int = 129;

static PROGRAM: AtomicI32 = AtomicI32::new(0);
/// The signal that last asked this job to stop, or zero if it has been continued since.
static STOP_REQUEST: AtomicI32 = AtomicI32::new(0);

/// Blocks signals except while waiting for the program. So no signal is lost while the program starts, and none is sent
/// to a process id that has been reused.
pub struct Relay {
    mask: libc::sigset_t,
    actions: Vec<(c_int, libc::sigaction)>,
}

impl Relay {
    pub fn prepare() -> Self {
        let mut relay = Self { mask: set_mask(&all_signals()), actions: Vec::new() };
        // If SIGCHLD were ignored, a program that exits immediately would leave no status.
        relay.catch(SIGCHLD);
        relay
    }

    pub fn original_mask(&self) -> libc::sigset_t {
        self.mask
    }

    pub fn wait_for(mut self, program: Child) -> io::Result<ExitStatus> {
        let pid = program.id() as libc::pid_t;
        PROGRAM.store(pid, SeqCst);
        (1..SIGNAL_LIMIT).filter(|&signal| signal != SIGCHLD).for_each(|signal| self.catch(signal));
        let mut stopped = false;
        loop {
            match next_change(pid)? {
                Some(status) if status.continued() => stopped = false,
                Some(status) if status.stopped_signal().is_some() => stopped = true,
                Some(status) => return Ok(status),
                // The command stops only if the whole job was asked to and the program did. If someone stopped only the
                // program, they would continue only the program.
                None if stopped && STOP_REQUEST.load(SeqCst) != 0 => raise_unhandled(STOP_REQUEST.swap(0, SeqCst)),
                None => {
                    // SAFETY: the set is valid.
                    unsafe { libc::sigsuspend(&no_signals()) };
                }
            }
        }
    }

    fn catch(&mut self, signal: c_int) {
        let old = set_handler(signal, forward as *const () as libc::sighandler_t);
        self.actions.extend(old.map(|old| (signal, old)));
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        for (signal, action) in &self.actions {
            // Ignoring the signal discards any that is pending and was meant for the program.
            set_handler(*signal, libc::SIG_IGN);
            // SAFETY: the action is the one that the system gave us.
            unsafe { libc::sigaction(*signal, action, ptr::null_mut()) };
        }
        set_mask(&self.mask);
    }
}

fn next_change(pid: libc::pid_t) -> io::Result<Option<ExitStatus>> {
    let mut status = 0;
    // SAFETY: the pointer is valid.
    match unsafe { libc::waitpid(pid, &raw mut status, libc::WNOHANG | libc::WUNTRACED | libc::WCONTINUED) } {
        -1 => Err(io::Error::last_os_error()),
        0 => Ok(None),
        _ => Ok(Some(ExitStatus::from_raw(status))),
    }
}

extern "C" fn forward(signal: c_int, info: &libc::siginfo_t, _: *mut c_void) {
    match signal {
        SIGCHLD => return,
        SIGTSTP | SIGTTIN | SIGTTOU => STOP_REQUEST.store(signal, SeqCst),
        SIGCONT => STOP_REQUEST.store(0, SeqCst),
        _ => {}
    }
    let program = PROGRAM.load(SeqCst);
    // SAFETY: these calls take integers, and are safe in a signal handler.
    unsafe {
        let for_whole_group = is_from_kernel(info)
            && match signal {
                SIGINT | SIGQUIT | SIGWINCH | SIGTSTP | SIGTTIN | SIGTTOU => true,
                // A terminal that hangs up tells only the leader of its session.
                SIGHUP | SIGCONT => libc::getsid(0) != libc::getpid(),
                _ => false,
            };
        let has_it_already = for_whole_group && libc::getpgid(program) == libc::getpgrp();
        if !has_it_already && info.si_pid() != program {
            libc::kill(program, signal);
        }
    }
}

#[cfg(target_os = "linux")]
fn is_from_kernel(info: &libc::siginfo_t) -> bool {
    info.si_code == libc::SI_KERNEL
}

#[cfg(not(target_os = "linux"))]
fn is_from_kernel(info: &libc::siginfo_t) -> bool {
    info.si_pid == 0
}

/// Asks the program that is running to end, and these of its descendants too.
pub fn end_program(descendants: impl Iterator<Item = u32>) {
    let descendants = descendants.filter_map(|pid| libc::pid_t::try_from(pid).ok());
    // The relay passes the command's own signal on, and knows whether the program's id is still its own.
    for pid in descendants.filter(|&pid| pid > 0 && pid != PROGRAM.load(SeqCst)).chain([std::process::id() as _]) {
        // SAFETY: the call takes integers.
        unsafe { libc::kill(pid, libc::SIGTERM) };
    }
}

/// Kills the command with `signal`, without a core dump, which could overwrite the program's.
pub fn die_of(signal: c_int) {
    // SAFETY: the limit is valid, and the other call takes integers.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        // The limit does not hold where dumps are piped to a service.
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
    }
    raise_unhandled(signal);
}

/// Lets `signal` have its default effect on the command.
fn raise_unhandled(signal: c_int) {
    let action = set_handler(signal, libc::SIG_DFL);
    let mut others = all_signals();
    // SAFETY: the sets are valid, and the action is the one that the system gave us.
    unsafe {
        libc::sigdelset(&raw mut others, signal);
        let mask = set_mask(&others);
        libc::raise(signal);
        set_mask(&mask);
        if let Some(action) = action {
            libc::sigaction(signal, &raw const action, ptr::null_mut());
        }
    }
}

pub fn handler_of(signal: c_int) -> libc::sighandler_t {
    // SAFETY: zeros are a valid `sigaction`, and the call only fills it.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &raw mut action);
        action.sa_sigaction
    }
}

/// Returns the action as it was, unless the signal cannot be caught.
fn set_handler(signal: c_int, handler: libc::sighandler_t) -> Option<libc::sigaction> {
    // SAFETY: zeros are a valid `sigaction`, and the handler is a default or takes the arguments of SA_SIGINFO.
    unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = mem::zeroed();
        (new.sa_sigaction, new.sa_mask, new.sa_flags) = (handler, all_signals(), libc::SA_SIGINFO);
        (libc::sigaction(signal, &raw const new, &raw mut old) == 0).then_some(old)
    }
}

/// Returns the mask as it was.
fn set_mask(mask: &libc::sigset_t) -> libc::sigset_t {
    let mut old = no_signals();
    // SAFETY: both sets are valid.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, mask, &raw mut old) };
    old
}

fn no_signals() -> libc::sigset_t {
    // SAFETY: zeros are the empty set.
    unsafe { mem::zeroed() }
}

fn all_signals() -> libc::sigset_t {
    let mut set = no_signals();
    // SAFETY: the set is valid.
    unsafe { libc::sigfillset(&raw mut set) };
    set
}
