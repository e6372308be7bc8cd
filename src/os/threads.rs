//! The threads of this process.

use std::thread::{Builder, JoinHandle};

/// The ids of all threads, as [`super::sys::thread_id`] gives them. `None` if the system cannot list them.
pub fn list() -> Option<Vec<u32>> {
    let entries = cfg!(target_os = "linux").then(|| std::fs::read_dir("/proc/self/task"))?.ok()?;
    entries.map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect()
}

/// Starts a thread with all signals blocked.
pub fn try_spawn_without_signals<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> std::io::Result<JoinHandle<T>> {
    let spawn = || Builder::new().spawn(work);
    #[cfg(unix)]
    let spawn = || super::output::with_all_signals_blocked(spawn);
    spawn()
}

/// For the command, which cannot go on without the thread.
pub fn spawn_without_signals<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    try_spawn_without_signals(work).expect("the system should start a thread")
}
