//! Numbers a process's launches as a replay does: from 1, in the order in which they went to the driver.

use std::sync::mpsc::{self, Receiver};

use OpenCL::analysis::recent::Recent;
use OpenCL::api::Effect;
use OpenCL::trace::note::Note;
use OpenCL::trace::{Call, NumberMap};

use super::{EventKind, RecordedProcess};

pub struct LaunchNumbers {
    notes: Receiver<(u32, Option<Note>)>,
    /// Whether the process has notes, which tell the order. Otherwise launches count in the order of their calls.
    pub is_capture: bool,
    count: u64,
    /// By thread, the start of the launch that has been entered and not yet sent.
    entered: NumberMap<u32, u64>,
    /// By thread and start. A launch's device times come much later.
    numbers: Recent<(u32, u64), u64, 65_536>,
}

impl LaunchNumbers {
    /// For a process that has not been read yet.
    pub fn of(process: &mut RecordedProcess) -> Self {
        let (sender, notes) = mpsc::channel();
        process.notes = Some(sender);
        let count = process.description.launches_before.unwrap_or(0);
        Self { notes, is_capture: false, count, entered: NumberMap::default(), numbers: Recent::default() }
    }

    /// Takes each of the process's events. Gives the number of its call, if that is a launch that has one yet.
    pub fn take(&mut self, what: &EventKind<'_>) -> Option<u64> {
        while let Ok((thread, note)) = self.notes.try_recv() {
            self.is_capture = true;
            if let Some(Note::Sent { .. }) = note {
                self.entered.remove(&thread).into_iter().for_each(|start| self.add(thread, start));
            }
        }
        let &Call { thread, start, .. } = what.call().filter(|call| call.function.effect == Effect::Launch)?;
        match what {
            EventKind::Entered(_) if self.is_capture => _ = self.entered.insert(thread, start),
            EventKind::Entered(_) => self.add(thread, start),
            EventKind::Returned(_) => _ = self.entered.remove(&thread),
            _ => {}
        }
        self.numbers.get(&(thread, start)).copied()
    }

    fn add(&mut self, thread: u32, start: u64) {
        self.count = self.count.saturating_add(1);
        self.numbers.insert((thread, start), self.count);
    }
}
