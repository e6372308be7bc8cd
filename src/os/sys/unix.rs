use std::ffi::{c_int, c_void};

// On macOS, `CLOCK_MONOTONIC` has only microseconds.
#[cfg(not(target_os = "macos"))]
use libc::{__errno_location as errno_address, CLOCK_MONOTONIC as CLOCK};
#[cfg(target_os = "macos")]
use libc::{__error as errno_address, CLOCK_UPTIME_RAW as CLOCK};

/// Nanoseconds on a clock that never steps, and that all processes of the machine share.
#[inline]
pub fn monotonic_ns() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(CLOCK, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn is_running(process: u32) -> bool {
    // SAFETY: signal 0 is not sent; it only asks.
    i32::try_from(process).is_ok_and(|process| process > 0 && unsafe { libc::kill(process, 0) } == 0)
}

/// Where this thread keeps its last system error.
#[derive(Clone, Copy)]
pub struct LastError(*mut c_int);

impl LastError {
    pub fn of_this_thread() -> Self {
        // SAFETY: no preconditions.
        Self(unsafe { errno_address() })
    }

    #[inline(always)]
    pub fn get(self) -> c_int {
        // SAFETY: the address is this thread's for its whole life, and `Self` cannot leave the thread.
        unsafe { self.0.read() }
    }

    #[inline(always)]
    pub fn set(self, error: c_int) {
        // SAFETY: as in `get`.
        unsafe { self.0.write(error) }
    }
}

/// Has a function called when a thread ends, with a value of that thread's.
///
/// Unlike a `thread_local!` destructor it does not run at `exit`, and it runs again if a later destructor needs it.
pub struct ThreadEnd(libc::pthread_key_t);

impl ThreadEnd {
    pub fn new(on_end: unsafe extern "system" fn(*mut c_void)) -> Option<Self> {
        let mut key = 0;
        // SAFETY: "system" is the C convention on Unix, and `key` is writable.
        let made = unsafe {
            let on_end: unsafe extern "C" fn(*mut c_void) = std::mem::transmute(on_end);
            libc::pthread_key_create(&mut key, Some(on_end))
        };
        (made == 0).then_some(Self(key))
    }

    pub fn arm(&self, value: usize) {
        // SAFETY: the key is never deleted.
        unsafe { libc::pthread_setspecific(self.0, value as *mut c_void) };
    }
}

pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the library is never unloaded, so the handler stays mapped.
    unsafe { libc::atexit(handler) };
}

/// Whether the system has killed all other threads at exit. Unix runs none of clshim's code after that.
pub fn others_were_killed() -> bool {
    false
}

pub fn around_fork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) {
    // SAFETY: the library is never unloaded, so the handlers stay mapped.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

/// Runs `work` with thread cancellation disabled, so that clshim's file operations add no cancellation points.
pub fn uncancelled<R>(work: impl FnOnce() -> R) -> R {
    const DISABLE: c_int = if cfg!(target_vendor = "apple") { 0 } else { 1 };
    unsafe extern "C" {
        fn pthread_setcancelstate(state: c_int, before: *mut c_int) -> c_int;
    }
    let mut before = 0;
    // SAFETY: `before` is writable.
    unsafe { pthread_setcancelstate(DISABLE, &mut before) };
    let result = work();
    // SAFETY: as above.
    unsafe { pthread_setcancelstate(before, &mut before) };
    result
}
