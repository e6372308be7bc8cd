//! One-time initialization that cannot deadlock the program.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use once_cell::race::OnceBox;

/// How long a thread waits for another to finish before it does the work too.
const TIMEOUT_MS: u32 = 2000;

/// Like `OnceLock`, but a thread waits only for a limited time.
///
/// Waiting forever could deadlock. Initialization opens libraries, which needs the dynamic linker's lock, and a thread
/// that calls OpenCL from a constructor holds that lock. In a forked child, the initializing thread does not exist.
pub struct Once<T> {
    value: OnceBox<T>,
    /// The id of the process in which a thread has begun to initialize the value, or 0.
    claim: AtomicU32,
}

impl<T> Once<T> {
    pub const fn new() -> Self {
        Self { value: OnceBox::new(), claim: AtomicU32::new(0) }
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

impl<T> Default for Once<T> {
    fn default() -> Self {
        Self::new()
    }
}
