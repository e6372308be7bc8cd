//! Chances to read the times of commands that the program never waits for.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::collect::{Collector, JOURNAL};
use super::queues;
use crate::api::id;
use crate::intervene::callback_kind;

/// A callback costs several launches on NVIDIA's driver, so flushes get this many at once, and then one in this time.
const BURST: u64 = 32;
const INTERVAL_NS: u64 = 2_000_000;

/// The time at which the latest callback was earned.
static EARNED: AtomicU64 = AtomicU64::new(0);

/// Whether a flush at this time may ask for a completion callback.
pub fn take_callback(now: u64) -> bool {
    let next = |earned: u64| earned.max(now.saturating_sub(BURST * INTERVAL_NS)) + INTERVAL_NS;
    EARNED.fetch_update(Relaxed, Relaxed, |earned| Some(next(earned)).filter(|&next| next <= now)).is_ok()
}

struct AtThreadEnd;

thread_local! {
    static AT_THREAD_END: AtThreadEnd = const { AtThreadEnd };
}

/// Collects when this thread ends or calls `exit`. Its destructors run before every exit handler, so the driver is
/// still whole then. Windows runs them under the loader's lock, and may have killed the driver's threads.
pub fn collect_at_thread_end() {
    if cfg!(unix) {
        _ = AT_THREAD_END.try_with(|_| ());
    }
}

impl Drop for AtThreadEnd {
    fn drop(&mut self) {
        // A signal handler may call `exit` while the driver holds its locks.
        let Some(&journal) = JOURNAL.get().filter(|journal| !journal.is_inside()) else { return };
        journal.in_callback(&|memory| {
            for queue in queues::busy() {
                // A program can unload the loader that clshim is a layer of.
                let code = queues::with_one(queue, |queue| queue.driver.get(id::clGetEventInfo)).flatten();
                if code.is_some_and(|code| memory.number(code as u64, 1).is_some()) {
                    Collector { journal, memory, callback: callback_kind() }.collect(queue, true);
                }
            }
        });
    }
}
