//! One-time initialization that cannot deadlock the program.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::time::Duration;

use once_cell::race::OnceBox;

/// How long a thread waits for another to finish before it does the work too.
const TIMEOUT_MS: u32 = 2000;

/// Like `OnceLock`, but in [`Self::get_or_make`] a thread waits only for a limited time.
///
/// Waiting forever could deadlock. Initialization opens libraries, which needs the dynamic linker's lock, and a thread
/// that calls OpenCL from a constructor holds that lock. In a forked child, the initializing thread does not exist.
pub struct Once<T> {
    value: OnceBox<T>,
    /// The id of the process in which a thread has begun to initialize the value, or 0.
    claim: AtomicU32,
    /// Identifies the thread that runs the start-up of [`Self::get_or_start`].
    starter: AtomicUsize,
}

impl<T> Once<T> {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self { value: OnceBox::new(), claim: AtomicU32::new(0), starter: AtomicUsize::new(0) }
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    /// `make` may run in more than one thread. All get the first result.
    pub fn get_or_make(&self, make: impl FnOnce() -> T) -> &T {
        if self.get().is_none() {
            let process = std::process::id();
            if self.claim.swap(process, Relaxed) == process {
                for _ in (0..TIMEOUT_MS).take_while(|_| self.get().is_none()) {
                    super::sys::sleep(Duration::from_millis(1));
                }
            }
        }
        self.value.get_or_init(|| Box::new(make()))
    }
}

impl<T: Default> Once<T> {
    /// For a start-up that must not run twice, and that the code being started may call back into. Other threads of
    /// the process wait however long it takes. A call from inside `start` gets `None`.
    #[inline]
    pub fn get_or_start(&self, start: fn() -> T) -> Option<&T> {
        thread_local!(static IDENTITY: u8 = const { 0 });
        let thread = || IDENTITY.with(|identity| std::ptr::from_ref(identity).addr());
        while self.get().is_none() && self.starter.load(Relaxed) != thread() {
            if self.claim.swap(std::process::id(), Relaxed) == std::process::id() {
                super::sys::sleep(Duration::from_micros(200));
            } else {
                self.starter.store(thread(), Relaxed);
                self.value.get_or_init(|| Box::new(std::panic::catch_unwind(start).unwrap_or_default()));
            }
        }
        self.get()
    }
}
