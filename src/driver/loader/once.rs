//! One-time start-up that the code being started may call back into.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::time::Duration;

use once_cell::race::OnceBox;

pub struct Once<T> {
    value: OnceBox<T>,
    /// Where the start-up runs. A forked child has no such thread, and must not wait for it.
    process: AtomicU32,
    thread: AtomicUsize,
}

impl<T: Default> Once<T> {
    pub const fn new() -> Self {
        Self { value: OnceBox::new(), process: AtomicU32::new(0), thread: AtomicUsize::new(0) }
    }

    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    /// Other threads wait for the value. A call from inside `start` gets `None`.
    #[inline]
    pub fn get_or_start(&self, start: fn() -> T) -> Option<&T> {
        self.get().or_else(|| self.start(start))
    }

    #[cold]
    fn start(&self, start: fn() -> T) -> Option<&T> {
        thread_local!(static IDENTITY: u8 = const { 0 });
        let thread = IDENTITY.with(|identity| std::ptr::from_ref(identity) as usize);
        let process = std::process::id();
        while self.get().is_none() && self.thread.load(Ordering::Acquire) != thread {
            if self.process.swap(process, Ordering::AcqRel) == process {
                std::thread::sleep(Duration::from_micros(200));
            } else {
                self.thread.store(thread, Ordering::Release);
                self.value.get_or_init(|| Box::new(catch_unwind(AssertUnwindSafe(start)).unwrap_or_default()));
            }
        }
        self.get()
    }
}
