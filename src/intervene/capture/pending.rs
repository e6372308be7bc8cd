//! Commands whose results exist only once they finish. Each is noted before the program can learn that it has
//! finished, because the program may then change or free the memory.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, Once};

use super::{Process, StorageRef, locked};
use crate::api::{cl, id};
use crate::driver::Table;
use crate::driver::ask::Asker;
use crate::driver::storage::Region;
use crate::os::memory::Memory;
use crate::os::once;
use crate::trace::NumberMap;
use crate::trace::note::{Content, Note};

pub struct Pending {
    pub number: u64,
    /// How many calls had been sent when it returned. Only the driver knows whether those came before or after it.
    pub sent_by_then: u64,
    pub driver: &'static Table,
    /// One that we hold a reference to, or zero for a call that has waited by itself.
    pub event: u64,
    /// Zero if the queue's commands may finish in any order.
    pub ordered_queue: u64,
    /// The host memory that it fills.
    pub region: Option<Region>,
    /// For a write that a user event may hold back: its host memory, and what that last held.
    pub source: Option<(Region, Mutex<Content>)>,
    /// The shared storages that it uses.
    pub shared: Vec<StorageRef>,
    /// The program cannot rely on its bytes: a later command writes to the region too, or an event has failed.
    pub is_unreliable: AtomicBool,
    /// Another thread that comes to note it must wait until that is done.
    pub noted: Once,
    pub seen: once::Once<Content>,
}

/// The commands that have not been noted as finished. A program may queue them by the hundred thousand.
#[derive(Default)]
pub struct Backlog {
    /// By their ordered queue, and their number.
    by_queue: BTreeMap<(u64, u64), Arc<Pending>>,
    by_event: NumberMap<u64, Arc<Pending>>,
    /// Those that fill host memory, by its address and their number, unless a later one fills all of it again.
    filling: BTreeMap<(u64, u64), Arc<Pending>>,
    /// The largest span among those.
    widest: u64,
}

impl Drop for Pending {
    fn drop(&mut self) {
        if self.event != 0 {
            // SAFETY: the reference is ours, and a driver that gives events can release them.
            unsafe { Asker::trusting(self.driver).call(id::clReleaseEvent, &[self.event]) };
        }
    }
}

impl Backlog {
    pub fn add(&mut self, pending: &Arc<Pending>) {
        if let Some(region) = pending.region {
            self.widest = if self.filling.is_empty() { region.span() } else { self.widest.max(region.span()) };
            self.filling.insert((region.address, pending.number), pending.clone());
        }
        self.by_queue.insert((pending.ordered_queue, pending.number), pending.clone());
        self.by_event.insert(pending.event, pending.clone());
    }

    /// The caller's reference outlives these, so that the event is not released under the lock.
    fn remove(&mut self, pending: &Pending) {
        self.by_queue.remove(&(pending.ordered_queue, pending.number));
        self.by_event.remove(&pending.event);
        self.supersede(pending);
    }

    pub fn supersede(&mut self, pending: &Pending) {
        pending.region.map(|region| self.filling.remove(&(region.address, pending.number)));
    }

    fn those(&self, are_wanted: impl Fn(&Pending) -> bool) -> Vec<Arc<Pending>> {
        let mut found: Vec<_> = self.by_queue.values().filter(|pending| are_wanted(pending)).cloned().collect();
        found.sort_by_key(|pending| pending.number);
        found
    }

    /// The first of each ordered queue, and the first of all the others.
    fn heads(&self) -> impl Iterator<Item = &Arc<Pending>> {
        let next = |head: &&Arc<Pending>| Some(self.by_queue.range((head.ordered_queue, u64::MAX)..).next()?.1);
        std::iter::successors(self.by_queue.values().next(), next)
    }

    fn behind(&self, pending: &Pending) -> Option<Arc<Pending>> {
        let queue = pending.ordered_queue;
        Some(self.by_queue.range((queue, pending.number + 1)..(queue, u64::MAX)).next()?.1.clone())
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
    /// Notes each command that has finished. It never waits for one.
    pub(super) fn collect(&self, memory: &Memory) {
        self.collect_with(memory, &[], None);
    }

    /// As [`Self::collect`], where the program is learning about `events`, and perhaps this `status` of theirs. They are
    /// looked at out of turn: NVIDIA's driver ends a map that copies nothing before the earlier reads of its queue.
    pub(super) fn collect_with(&self, memory: &Memory, events: &[u64], status: Option<i32>) {
        let named: HashSet<_> = events.iter().collect();
        // By number, each with the last call of its queue that can have finished.
        let mut due: BTreeMap<u64, (Arc<Pending>, u64)> = self.with(|state| {
            let (backlog, sent) = (&state.backlog, self.calls.load(SeqCst));
            let named =
                events.iter().filter_map(|event| backlog.by_event.get(event)).map(|it| (it.number, (it.clone(), 0)));
            named.chain(backlog.heads().map(|head| (head.number, (head.clone(), sent)))).collect()
        });
        while let Some((_, (pending, mut last))) = due.pop_first() {
            let told = status.filter(|_| named.contains(&pending.event));
            let question = [pending.event, cl::CL_EVENT_COMMAND_EXECUTION_STATUS.into()];
            // SAFETY: the event lives as long as `pending`.
            let ask = || unsafe { Asker::new(pending.driver, memory) }.number::<i32>(id::clGetEventInfo, &question);
            match told.or_else(|| ask().map(|status| status as i32)) {
                Some(status @ ..=cl::CL_COMPLETE) => self.finish(&pending, status == cl::CL_COMPLETE, memory),
                _ if pending.ordered_queue != 0 => last = last.min(pending.sent_by_then),
                _ => {}
            }
            let next = self.with(|state| state.backlog.behind(&pending)).filter(|next| next.number <= last);
            due.extend(next.map(|next| (next.number, (next, last))));
        }
    }

    pub(super) fn finish(&self, pending: &Arc<Pending>, completed: bool, memory: &Memory) {
        pending.noted.call_once_force(|_| {
            memory.forget();
            let is_intact = || completed && !pending.is_unreliable.load(SeqCst);
            let region = pending.region.filter(|_| is_intact());
            let seen = region.and_then(|region| self.store.region(region, memory, |_, _| self.options.results));
            let seen = seen.filter(|_| is_intact()).inspect(|seen| _ = pending.seen.get_or_make(|| seen.clone()));
            self.journal.note(&Note::Finished { number: pending.number, seen });
            pending
                .shared
                .iter()
                .for_each(|storage| self.stop_using(storage, completed.then_some(pending.number), memory));
            self.with(|state| state.backlog.remove(pending));
        });
    }

    /// Before a user event is set: notes what the program has put in place for the commands that wait for it.
    pub(super) fn before_setting(&self, status: i32, memory: &Memory) {
        self.collect(memory);
        let is_touched = |pending: &Pending| status < 0 || pending.source.is_some() || !pending.shared.is_empty();
        for pending in self.with(|state| state.backlog.those(is_touched)) {
            // Some drivers report a command as complete that a failed event has cancelled.
            pending.is_unreliable.fetch_or(status < 0, SeqCst);
            pending
                .shared
                .iter()
                .for_each(|storage| self.note_host_writes(storage, &mut locked(&storage.state.shared), memory));
            let Some((region, known)) = &pending.source else { continue };
            if let Some(content) = self.changes(*region, &mut locked(known), memory) {
                self.journal.note(&Note::Resupplied { number: pending.number, content });
            }
        }
    }

    /// The unfinished commands that will write into `region`.
    pub(super) fn writing_to(&self, region: &Region, memory: &Memory) -> Vec<Arc<Pending>> {
        let find = || self.with(|state| state.backlog.writing_to(region));
        if find().is_empty() {
            return Vec::new();
        }
        self.collect(memory);
        find()
    }
}
