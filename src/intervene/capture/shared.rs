//! Memory that the host can write to without a call: fine-grained SVM, host or shared USM, and the memory behind
//! `CL_MEM_USE_HOST_PTR`. It is hashed before each command that uses it, to find what the program has written.

use super::{MemoryState, Process, StorageRef, locked};
use crate::driver::storage::Region;
use crate::model::Key;
use crate::os::memory::Memory;
use crate::trace::note::{Content, Note};

#[derive(Default)]
pub struct HostShared {
    /// Where the host reaches it. `None` for any other storage.
    region: Option<Region>,
    /// What the host last saw there.
    known: Content,
    /// How many commands are using it.
    users: u64,
    /// Whether one of them can write there. The program's writes cannot then be told from theirs.
    is_written: bool,
    is_freed: bool,
}

impl Process {
    /// Before a command that uses a shared storage.
    pub(super) fn start_using(&self, storage: &StorageRef, writes: bool, memory: &Memory) {
        let mut shared = locked(&storage.state.shared);
        self.note_host_writes(storage, &mut shared, memory);
        shared.users += 1;
        shared.is_written |= writes;
    }

    pub(super) fn note_host_writes(&self, storage: &StorageRef, shared: &mut HostShared, memory: &Memory) {
        let region = shared.region.filter(|_| !shared.is_written && !shared.is_freed);
        let Some(content) = region.and_then(|region| self.changes(region, &mut shared.known, memory)) else { return };
        self.tracer.note(&match storage.key {
            Key::Allocation(address) => Note::Changed { address, content },
            Key::Object(object) => Note::HostWrote { object, content },
        });
    }

    /// What the region holds, if that differs from `known`. Only the changed blocks are stored.
    pub(super) fn changes(&self, region: Region, known: &mut Content, memory: &Memory) -> Option<Content> {
        let is_new = |index: usize, hash| known.blocks.get(index).is_none_or(|known| known.hash != hash);
        let now = self.store.region(region, memory, is_new).filter(|now| !now.has_same_bytes(known))?;
        *known = now.clone();
        Some(now)
    }

    /// `number` is the command's, if it ran.
    pub(super) fn stop_using(&self, storage: &StorageRef, number: Option<u64>, memory: &Memory) {
        let mut shared = locked(&storage.state.shared);
        shared.users -= 1;
        if shared.users > 0 || shared.is_freed || !std::mem::take(&mut shared.is_written) {
            return;
        }
        // Whether a command's results reach the memory behind `CL_MEM_USE_HOST_PTR` is the driver's choice.
        let (is_checked, region) = (storage.is_allocation(), number.and(shared.region));
        let now =
            region.and_then(|region| self.store.region(region, memory, |_, _| is_checked && self.options.results));
        // Without a check, the next command supplies it all again.
        shared.known = now.clone().unwrap_or_default();
        if let Some((number, content)) = number.zip(now).filter(|_| is_checked) {
            self.tracer.note(&Note::Settled { address: storage.handle, number, content });
        }
    }
}

impl MemoryState {
    pub(super) fn share(&self, region: Region, known: Content) {
        *locked(&self.shared) = HostShared { region: Some(region), known, ..HostShared::default() };
    }

    pub(super) fn is_shared(&self) -> bool {
        locked(&self.shared).region.is_some()
    }

    pub(super) fn mark_freed(&self) {
        locked(&self.shared).is_freed = true;
    }
}
