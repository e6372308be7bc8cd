//! Polls on a thread of our own, for a driver that [must get no callbacks](crate::driver::client::Client::shuns_callbacks).

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use crate::os::lock::PerProcess;
use crate::os::{sys, threads};

const INTERVAL: Duration = Duration::from_millis(50);
/// A thread ends after this many polls with nothing to do, since it would keep alive a process whose own threads have ended.
const MAX_IDLE_POLLS: u32 = 10;
/// A poll may be stuck behind a lock of the driver's, so an exit waits only this long for it.
const EXIT_TIMEOUT_NS: u64 = 100_000_000;

static HAS_EXIT_HANDLER: AtomicBool = AtomicBool::new(false);
static IS_STOPPED: AtomicBool = AtomicBool::new(false);
static POLLS_UNDER_WAY: PerProcess<u32> = PerProcess::new();

/// It has the number of idle polls so far, while its thread runs.
pub struct Poller(PerProcess<Option<u32>>);

impl Poller {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(PerProcess::new())
    }

    /// Repeats `poll`, unless it is doing so already. `poll` gives whether there is still something to wait for.
    pub fn wake(&'static self, poll: impl Fn() -> bool + Send + 'static) {
        if self.0.with(|idle| idle.replace(0)).is_none() {
            self.start(Box::new(poll));
        }
    }

    fn start(&'static self, poll: Box<dyn Fn() -> bool + Send>) {
        // The driver is running, so its exit handlers come after this one.
        (!HAS_EXIT_HANDLER.swap(true, SeqCst)).then(|| sys::at_exit(stop));
        if let Err(error) = threads::try_spawn_without_signals(move || self.run(poll)) {
            log::warn!(
                "a thread could not be started, so a command's end is seen only when the program waits: {error}"
            );
        }
    }

    fn run(&'static self, poll: impl Fn() -> bool) {
        loop {
            sys::sleep(INTERVAL);
            POLLS_UNDER_WAY.with(|count| *count += 1);
            let is_needed = !IS_STOPPED.load(SeqCst) && poll();
            POLLS_UNDER_WAY.with(|count| *count -= 1);
            let goes_on = self.0.with(|idle| {
                *idle = idle.map(|polls| if is_needed { 0 } else { polls + 1 }).filter(|&it| it < MAX_IDLE_POLLS);
                idle.is_some()
            });
            if !goes_on {
                break;
            }
        }
    }
}

/// Ends all polling, because the process exits and the driver may be about to shut down.
pub extern "C" fn stop() {
    let deadline = sys::monotonic_ns() + if IS_STOPPED.swap(true, SeqCst) { 0 } else { EXIT_TIMEOUT_NS };
    while POLLS_UNDER_WAY.with(|count| *count > 0) && sys::monotonic_ns() < deadline {
        sys::sleep(Duration::from_micros(100));
    }
}
