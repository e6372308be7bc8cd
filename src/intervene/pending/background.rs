//! Polls on a thread of our own, for a driver that [must get no callbacks](crate::driver::client::Client::shuns_callbacks).

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use crate::os::{sys, threads};

const INTERVAL: Duration = Duration::from_millis(50);
/// A poll may be stuck behind a lock of the driver's, so an exit waits only this long for it.
const EXIT_TIMEOUT_NS: u64 = 100_000_000;

static IS_EXITING: AtomicBool = AtomicBool::new(false);
static UNDER_WAY: AtomicUsize = AtomicUsize::new(0);

/// Repeats `poll` until the process exits. The driver must be running, so that its exit handlers come after ours.
pub fn repeat(mut poll: impl FnMut() + Send + 'static) {
    sys::at_exit(stop);
    let started = threads::try_spawn_without_signals(move || {
        while !IS_EXITING.load(SeqCst) {
            sys::sleep(INTERVAL);
            UNDER_WAY.fetch_add(1, SeqCst);
            (!IS_EXITING.load(SeqCst)).then(&mut poll);
            UNDER_WAY.fetch_sub(1, SeqCst);
        }
    });
    if let Err(error) = started {
        log::warn!(
            "clshim could not start a thread, so it learns of a command's end only when the program waits: {error}"
        );
    }
}

extern "C" fn stop() {
    if !IS_EXITING.swap(true, SeqCst) {
        let deadline = sys::monotonic_ns() + EXIT_TIMEOUT_NS;
        while UNDER_WAY.load(SeqCst) > 0 && sys::monotonic_ns() < deadline {
            sys::sleep(Duration::from_micros(100));
        }
    }
}
