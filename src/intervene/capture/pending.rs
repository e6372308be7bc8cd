//! Commands whose results exist only once they finish. Each is noted before the program can learn that it has
//! finished, because the program may then change or free the memory.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::memory::locked;
use super::process::{Pending, Process};
use crate::api::cl;
use crate::driver::storage::Region;
use crate::intervene::Tracer;
use crate::intervene::pending::{Awaited, Command};
use crate::os::memory::Memory;
use crate::trace::note::Note;

impl Awaited for Arc<Pending> {
    const IS_STRICT: bool = true;

    fn report(ended: &mut VecDeque<Command<Self>>, _: &'static dyn Tracer, memory: &Memory) {
        ended.iter().for_each(|it| it.data.process.finish(&it.data, it.status == cl::CL_COMPLETE, memory));
    }
}

impl Process {
    pub(super) fn finish(&self, pending: &Pending, completed: bool, memory: &Memory) {
        // The program may have reused the memory since, in calls that the capture does not have.
        if self.window.as_ref().is_some_and(|window| window.status.has_closed()) {
            return;
        }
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
            for storage in &pending.shared {
                self.note_host_writes(storage, &mut locked(&storage.state.shared), memory);
            }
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
