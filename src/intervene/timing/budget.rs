//! Limits how many event callbacks timing sets, since each can cost as much as a launch.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Allows a burst of callbacks, and then one for each interval.
pub struct Budget {
    burst: u64,
    interval_ns: u64,
    /// The time at which the latest callback was earned.
    earned: AtomicU64,
}

impl Budget {
    pub const fn new(burst: u64, interval_ns: u64) -> Self {
        Self { burst, interval_ns, earned: AtomicU64::new(0) }
    }

    /// Takes `count` callbacks or none, and gives whether it took them.
    pub fn take(&self, count: usize, now: u64) -> bool {
        let (earliest, cost) = (now.saturating_sub(self.burst * self.interval_ns), count as u64 * self.interval_ns);
        let next = |earned: u64| Some(earned.max(earliest) + cost).filter(|&next| next <= now);
        self.earned.fetch_update(Relaxed, Relaxed, next).is_ok()
    }
}
