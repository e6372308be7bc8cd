//! Temporary folders that are removed even when the command is interrupted.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::{env, fs, io};

use super::system;

static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
static AT_INTERRUPT: OnceLock<fn()> = OnceLock::new();

/// Has `clean_up` run too when the command is interrupted. Only the first one counts.
pub fn at_interrupt(clean_up: fn()) {
    _ = AT_INTERRUPT.set(clean_up);
    watch_for_interrupts();
}

fn watch_for_interrupts() {
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| system::on_interrupt(remove_all));
}

/// A folder that only its owner can enter. Its path is absolute.
pub struct TemporaryFolder(PathBuf);

impl TemporaryFolder {
    /// In the system's folder for temporary files.
    pub fn new(prefix: &str) -> io::Result<Self> {
        Self::new_in(&env::temp_dir(), prefix)
    }

    pub fn new_in(parent: &Path, prefix: &str) -> io::Result<Self> {
        watch_for_interrupts();
        let mut folders = folders();
        let path = crate::private::folder_in(parent, prefix)?.keep();
        folders.push(path.clone());
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        // After an interrupt the command must die of the signal, not report an error that the cleanup caused.
        system::wait_if_interrupted();
        let mut folders = folders();
        _ = fs::remove_dir_all(&self.0);
        folders.retain(|folder| *folder != self.0);
    }
}

/// Cleans up after an interrupt. It keeps the lock, so that no new folder can be created.
fn remove_all() {
    const TRIES: usize = 10;
    AT_INTERRUPT.get().inspect(|clean_up| clean_up());
    let folders = folders();
    for folder in folders.iter() {
        // Another thread or process may still be creating files in it.
        _ = (0..TRIES).find(|_| fs::remove_dir_all(folder).is_ok());
    }
    std::mem::forget(folders);
}

fn folders() -> MutexGuard<'static, Vec<PathBuf>> {
    FOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
}
