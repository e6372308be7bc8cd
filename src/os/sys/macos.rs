use std::ffi::c_int;
use std::ops::Range;
use std::time::Duration;

unsafe extern "C" {
    safe static mach_task_self_: u32;
    fn mach_vm_read_overwrite(task: u32, from: u64, size: u64, to: u64, copied: *mut u64) -> c_int;
}

/// The id that debuggers and profilers show.
pub fn thread_id() -> u32 {
    let mut id = 0;
    // SAFETY: `id` is writable.
    unsafe { libc::pthread_threadid_np(libc::pthread_self(), &raw mut id) };
    id as u32
}

/// The bounds of this thread's stack.
pub fn stack() -> Range<usize> {
    // SAFETY: the thread is this one.
    let (top, size) = unsafe {
        let thread = libc::pthread_self();
        (libc::pthread_get_stackaddr_np(thread).addr(), libc::pthread_get_stacksize_np(thread))
    };
    top.saturating_sub(size)..top
}

/// Has the kernel copy the byte, which needs no descriptor and no signal handler.
pub fn is_readable(address: usize) -> bool {
    let (mut byte, mut copied) = (0u8, 0);
    // SAFETY: the kernel checks the source, and writes one byte and its count.
    unsafe { mach_vm_read_overwrite(mach_task_self_, address as u64, 1, &raw mut byte as u64, &raw mut copied) == 0 }
}

/// Sleeps without becoming a point where the thread can be cancelled.
pub fn sleep(time: Duration) {
    super::uncancelled(|| std::thread::sleep(time));
}

pub fn is_main_thread() -> bool {
    // SAFETY: the call has no preconditions.
    unsafe { libc::pthread_main_np() == 1 }
}
