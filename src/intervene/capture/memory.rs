//! What a capture remembers of each memory object and allocation.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::window::saved::Earlier;
use crate::driver::storage::{self, Region, Storage};
use crate::model::Model;
use crate::trace::note::Content;

pub type StorageRef = Arc<Storage<MemoryState>>;
pub type Handle = storage::Handle<MemoryState, Option<Box<Earlier>>>;
pub type CaptureModel = Model<Handle>;

#[derive(Default)]
pub struct MemoryState {
    pub contents: Mutex<Contents>,
    /// Locked while memory is hashed, and never across a call to the driver.
    pub shared: Mutex<HostShared>,
    /// Whether it was not zeroed, though the program has not supplied its bytes either.
    is_unzeroed: AtomicBool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Contents {
    #[default]
    Unwritten,
    /// A blocking write of all of it is in the driver, which may yet refuse it.
    BeingOverwritten,
    /// It was zeroed ahead of its first use, which has not come yet.
    Zeroed,
    /// It is from before the window, and the capture lacks the bytes that the call under way will overwrite.
    LeftToWrite,
    /// The capture accounts for every byte.
    Known,
}

#[derive(Default)]
pub struct HostShared {
    /// Where the host reaches it. `None` for any other storage.
    pub region: Option<Region>,
    /// What the host last saw there.
    pub known: Content,
    /// How many commands are using it.
    pub users: u64,
    /// Whether one of them can write there. The program's writes cannot then be told from theirs.
    pub is_written: bool,
    /// Whether one of them reads into that very memory.
    pub is_read_into: bool,
    pub is_freed: bool,
}

impl MemoryState {
    pub fn share(&self, region: Region, known: Content) {
        *locked(&self.shared) = HostShared { region: Some(region), known, ..HostShared::default() };
    }

    /// Whether a command can use it with no more ado. It never waits.
    #[inline]
    pub fn is_known(&self) -> bool {
        self.contents.try_lock().is_ok_and(|contents| *contents == Contents::Known)
    }

    pub fn mark_unzeroed(&self) {
        self.is_unzeroed.store(true, SeqCst);
    }

    pub fn may_hold_old_bytes(&self) -> bool {
        self.is_unzeroed.load(SeqCst)
    }

    pub fn is_shared(&self) -> bool {
        locked(&self.shared).region.is_some()
    }

    pub fn mark_freed(&self) {
        locked(&self.shared).is_freed = true;
    }
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
