//! Opportunities to read the times of commands that the program never waits for.

use std::cell::Cell;

use super::budget::Budget;
use super::report::Timed;
use crate::intervene::pending::Tracker;

/// For the callbacks that flushes ask for.
pub static FLUSHES: Budget = Budget::new(32, 2_000_000);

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
