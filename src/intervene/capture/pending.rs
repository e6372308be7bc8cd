//! Commands whose results exist only once they finish. Each is noted before the program can learn that it has
//! finished, because the program may then change or free the memory.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use super::{Process, StorageRef, locked};
use crate::api::cl;
use crate::driver::storage::Region;
use crate::intervene::Tracer;
use crate::intervene::pending::{Awaited, Command};
use crate::os::memory::Memory;
use crate::os::once;
use crate::trace::note::{Content, Note};

pub(super) struct Pending {
    pub number: u64,
    pub process: &'static Process,
    /// The handle of its event, which the tracker holds, or zero for a call that has waited by itself.
    pub event: u64,
    /// The host memory that it fills.
    pub region: Option<Region>,
    /// For a write that a user event may hold back: its host memory, and what that last held.
    pub source: Option<(Region, Mutex<Content>)>,
    /// The shared storages that it uses.
    pub shared: Vec<StorageRef>,
    /// The program cannot rely on its bytes: a later command writes to the region too, or an event has failed.
    pub is_unreliable: AtomicBool,
    pub is_noted: AtomicBool,
    pub seen: once::Once<Content>,
}

/// The pending commands that fill host memory. A program may queue them by the hundred thousand.
#[derive(Default)]
pub(super) struct Backlog {
    /// By their address and their number. One leaves when a later command fills all of its memory again.
    filling: BTreeMap<(u64, u64), Arc<Pending>>,
    /// The largest span among those.
    widest: u64,
}

impl Awaited for Arc<Pending> {
    const IS_STRICT: bool = true;

    fn report(ended: &mut VecDeque<Command<Self>>, _: &'static dyn Tracer, memory: &Memory) {
        ended.iter().for_each(|it| it.data.process.finish(&it.data, it.status == cl::CL_COMPLETE, memory));
    }
}

impl Backlog {
    pub fn add(&mut self, pending: &Arc<Pending>) {
        if let Some(region) = pending.region {
            self.widest = if self.filling.is_empty() { region.span() } else { self.widest.max(region.span()) };
            self.filling.insert((region.address, pending.number), pending.clone());
        }
    }

    pub fn remove(&mut self, pending: &Pending) {
        pending.region.map(|region| self.filling.remove(&(region.address, pending.number)));
    }

    fn writing_to(&self, region: &Region) -> Vec<Arc<Pending>> {
        let near = (region.address.saturating_sub(self.widest), 0)..(region.address + region.span(), 0);
        let overlaps = |pending: &&Arc<Pending>| pending.region.is_some_and(|theirs| theirs.overlaps(region));
        let mut found: Vec<_> = self.filling.range(near).map(|(_, it)| it).filter(overlaps).cloned().collect();
        found.sort_by_key(|pending| pending.number);
        found
    }
}

impl Process {
    pub(super) fn finish(&self, pending: &Pending, completed: bool, memory: &Memory) {
        memory.forget();
        let is_intact = || completed && !pending.is_unreliable.load(SeqCst);
        let region = pending.region.filter(|_| is_intact());
        let seen = region.and_then(|region| self.store.region(region, memory, |_, _| self.options.results));
        let seen = seen.filter(|_| is_intact()).inspect(|seen| _ = pending.seen.get_or_make(|| seen.clone()));
        self.tracer.note(&Note::Finished { number: pending.number, seen });
        pending.shared.iter().for_each(|storage| self.stop_using(storage, completed.then_some(pending.number), memory));
        self.with(|state| state.backlog.remove(pending));
        pending.is_noted.store(true, SeqCst);
    }

    /// Before a user event is set: notes what the program has put in place for the commands that wait for it.
    pub(super) fn before_setting(&self, status: i32, memory: &Memory) {
        self.tracker.poll(&[], memory);
        let is_touched = |pending: &Pending| status < 0 || pending.source.is_some() || !pending.shared.is_empty();
        let mut touched = self.tracker.select(|command| is_touched(&command.data).then(|| command.data.clone()));
        touched.sort_by_key(|pending| pending.number);
        for pending in touched {
            // Some drivers report a command as complete that a failed event has cancelled.
            pending.is_unreliable.fetch_or(status < 0, SeqCst);
            pending
                .shared
                .iter()
                .for_each(|storage| self.note_host_writes(storage, &mut locked(&storage.state.shared), memory));
            let Some((region, known)) = &pending.source else { continue };
            if let Some(content) = self.changes(*region, &mut locked(known), memory) {
                self.tracer.note(&Note::Resupplied { number: pending.number, content });
            }
        }
    }

    /// The unfinished commands that will write into `region`.
    pub(super) fn writing_to(&self, region: &Region, memory: &Memory) -> Vec<Arc<Pending>> {
        let find = || self.with(|state| state.backlog.writing_to(region));
        if find().is_empty() {
            return Vec::new();
        }
        self.tracker.poll(&[], memory);
        find()
    }
}
