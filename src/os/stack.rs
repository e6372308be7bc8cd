//! Provides enough stack for initialization, which opens libraries and may run on a thread with a 16 KiB stack.

/// Runs `work`, which must not unwind, on this thread: on its own stack if that has room, else on a spare one.
pub fn with_room<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if spare::is_needed() {
        let (mut work, mut result) = (Some(work), None);
        spare::run(&mut || result = work.take().map(|work| work()));
        return result.expect("the work has run");
    }
    work()
}

/// Other systems give no thread a stack so small.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
mod spare {
    use std::cell::Cell;
    use std::ptr;

    use crate::os::sys;

    const ENOUGH: usize = 64 << 10;
    const SIZE: usize = 512 << 10;

    thread_local! {
        /// Points to a `&mut dyn FnMut()`, since `makecontext` passes no pointers.
        static WORK: Cell<*mut ()> = const { Cell::new(ptr::null_mut()) };
    }

    pub fn is_needed() -> bool {
        // The main thread's stack is large, and its bounds are slow to find.
        if sys::is_main_thread() {
            return false;
        }
        let (stack, marker) = (sys::stack(), 0u8);
        let here = (&raw const marker).addr();
        stack.contains(&here) && here - stack.start < ENOUGH
    }

    pub fn run(mut work: &mut dyn FnMut()) {
        extern "C" fn entry() {
            // SAFETY: `run` has just set it, and waits for this function to return.
            unsafe { (*WORK.get().cast::<&mut dyn FnMut()>())() }
        }
        let mut stack = Box::<[u8]>::new_uninit_slice(SIZE);
        let mut contexts = Box::<[libc::ucontext_t]>::new_zeroed_slice(2);
        let back = contexts.as_mut_ptr().cast::<libc::ucontext_t>();
        WORK.set((&raw mut work).cast());
        // SAFETY: both contexts and the stack outlive the switch, which ends in `back` when `entry` returns.
        let switched = unsafe {
            let away = back.add(1);
            libc::getcontext(away) == 0 && {
                (*away).uc_stack = libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: SIZE };
                (*away).uc_link = back;
                libc::makecontext(away, entry, 0);
                libc::swapcontext(back, away) == 0
            }
        };
        if !switched {
            work();
        }
    }
}
