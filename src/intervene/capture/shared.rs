//! Memory that the host can write to without a call: fine-grained SVM, host or shared USM, and the memory behind
//! `CL_MEM_USE_HOST_PTR`. It is hashed before each command that uses it, to find what the program has written.

use std::mem::take;
use std::sync::Arc;

use super::memory::{HostShared, StorageRef, locked};
use super::process::Process;
use crate::driver::storage::Region;
use crate::model::Key;
use crate::os::memory::Memory;
use crate::trace::note::{Content, Note};

impl Process {
    /// Before a command that uses a shared storage, and `fills` this host memory.
    pub(super) fn start_using(&self, storage: &StorageRef, writes: bool, fills: Option<Region>, memory: &Memory) {
        // The program may never wait for an earlier writer, so this can be the only chance to note what that left.
        if locked(&storage.state.shared).is_written {
            self.tracker.poll(&[], memory);
        }
        let mut shared = locked(&storage.state.shared);
        self.note_host_writes(storage, &mut shared, memory);
        shared.users += 1;
        shared.is_written |= writes;
        shared.is_read_into |= fills.zip(shared.region).is_some_and(|(fills, region)| fills.overlaps(&region));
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

    /// `number` is the command's, if it ran. After the last user, this notes what the memory holds. A replay checks
    /// that, and so finds out if the program wrote there meanwhile.
    pub(super) fn stop_using(&self, storage: &StorageRef, number: Option<u64>, memory: &Memory) {
        let mut shared = locked(&storage.state.shared);
        shared.users -= 1;
        if shared.users > 0 || shared.is_freed {
            return;
        }
        let is_read_into = take(&mut shared.is_read_into);
        if !take(&mut shared.is_written) {
            return;
        }
        // With nothing known, the next command supplies it all again.
        let before = take(&mut shared.known);
        let Some((number, region)) = number.zip(shared.region) else { return };
        // A map or a read has its own check, and brings to the host whatever bytes the driver chooses.
        let is_checked = storage.is_allocation() || !is_read_into && !self.is_mapped(storage);
        let Some(content) = self.store.region(region, memory, |_, _| is_checked && self.options.results) else {
            return;
        };
        shared.known = content.clone();
        match storage.key {
            Key::Allocation(address) => self.tracer.note(&Note::Settled { address, number, content }),
            Key::Object(object) if is_checked && !content.has_same_bytes(&before) => {
                self.tracer.note(&Note::HostSettled { object, number, content });
            }
            Key::Object(_) => {}
        }
    }

    fn is_mapped(&self, root: &StorageRef) -> bool {
        self.with(|state| state.mappings.values().flat_map(|it| &it.map.shared).any(|it| Arc::ptr_eq(it, root)))
    }
}
