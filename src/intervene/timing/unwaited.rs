//! Opportunities to read the times of commands that the program never waits for.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::report::Timed;
use crate::intervene::pending::Tracker;

/// A callback costs several launches on NVIDIA's driver, so flushes get a burst of this many, and then one per interval.
const BURST: u64 = 32;
const INTERVAL_NS: u64 = 2_000_000;

/// The time at which the latest callback was earned.
static EARNED: AtomicU64 = AtomicU64::new(0);

/// Whether a flush at this time may ask for a completion callback.
pub fn may_set_callback(now: u64) -> bool {
    let next = |earned: u64| earned.max(now.saturating_sub(BURST * INTERVAL_NS)) + INTERVAL_NS;
    EARNED.fetch_update(Relaxed, Relaxed, |earned| Some(next(earned)).filter(|&next| next <= now)).is_ok()
}

struct AtThreadEnd(Cell<Option<&'static Tracker<Timed>>>);

thread_local! {
    static AT_THREAD_END: AtThreadEnd = const { AtThreadEnd(Cell::new(None)) };
}

/// Polls when this thread ends or calls `exit`. Its destructors run before every exit handler, so the driver still
/// works then. Windows runs them under the loader's lock, and may have killed the driver's threads.
pub fn poll_at_thread_end(tracker: &'static Tracker<Timed>) {
    if cfg!(unix) {
        _ = AT_THREAD_END.try_with(|at_end| at_end.0.set(Some(tracker)));
    }
}

impl Drop for AtThreadEnd {
    fn drop(&mut self) {
        self.0.get().inspect(|tracker| tracker.poll_outside_a_call());
    }
}
