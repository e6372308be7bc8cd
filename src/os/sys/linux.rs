use std::mem::MaybeUninit;
use std::ops::Range;
use std::time::Duration;

/// The id that debuggers and profilers show.
pub fn thread_id() -> u32 {
    // SAFETY: no preconditions.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// The bounds of this thread's stack; empty if they are unknown.
pub fn stack() -> Range<usize> {
    let mut attributes = MaybeUninit::uninit();
    let (mut base, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are used only after they were filled in, and destroyed once.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut base, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    base.addr()..base.addr() + size
}

/// Checks an address with a futex call, which needs no descriptor or signal handler, and which sandboxes allow.
pub fn is_readable(address: usize) -> bool {
    static NOBODY: u32 = 0;
    let operation = libc::FUTEX_CMP_REQUEUE | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: asked to wake and to move no waiters, the kernel only compares the word.
    let result = unsafe { libc::syscall(libc::SYS_futex, address & !3, operation, 0, 0usize, &raw const NOBODY, 0) };
    result == 0 || std::io::Error::last_os_error().raw_os_error() == Some(libc::EAGAIN)
}

/// Sleeps without becoming a point where the thread can be cancelled.
pub fn sleep(time: Duration) {
    let time = libc::timespec { tv_sec: 0, tv_nsec: time.subsec_nanos() as _ };
    // SAFETY: the kernel only reads `time`.
    unsafe { libc::syscall(libc::SYS_nanosleep, &raw const time, 0usize) };
}

pub fn is_main_thread() -> bool {
    thread_id() == std::process::id()
}
