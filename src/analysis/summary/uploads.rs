//! Finds one process's uploads of bytes that the device had already, by their digests.

use super::advice::Avoidable;
use super::evidence::{AvoidableCalls, Case};
use crate::analysis::recent::Recent;
use crate::trace::{Command, Object};

#[derive(Default)]
pub struct Uploads {
    /// By the thread and the start of their calls.
    transfers: Recent<(u32, u64), Moved, 4096>,
    /// By digest and context: the latest transfer of those bytes.
    latest: Recent<(u64, Option<Object>), Moved, 16_384>,
}

/// A write to a buffer, or a read from one.
#[derive(Clone, Copy)]
pub struct Moved {
    pub case: Case,
    pub bytes: u64,
    pub is_read: bool,
    pub is_selected: bool,
    pub context: Option<Object>,
    /// `None` for the call that creates a buffer, which names no device.
    pub device: Option<Object>,
    pub waste: Option<Waste>,
}

#[derive(Clone, Copy)]
pub enum Waste {
    Repeat,
    RoundTrip,
}

impl Waste {
    fn calls(self, avoidable: &mut Avoidable) -> &mut AvoidableCalls {
        match self {
            Self::Repeat => &mut avoidable.uploads,
            Self::RoundTrip => &mut avoidable.round_trips,
        }
    }
}

impl Uploads {
    pub fn returned(&mut self, call: (u32, u64), moved: Moved) {
        self.transfers.insert(call, moved);
    }

    /// A call that blocks is not known yet, and its own time includes its command's.
    pub fn ran(&mut self, command: &Command<'_>, avoidable: &mut Avoidable) {
        let time = command.duration().saturating_mul(command.weight);
        let Some(moved) = self.transfers.get_mut(&(command.call.thread, command.call.start)) else { return };
        match moved.waste {
            _ if command.call.blocks() => {}
            Some(waste) => waste.calls(avoidable).add_time(Case { time, ..moved.case }),
            None => moved.case.time = moved.case.time.saturating_add(time),
        }
    }

    pub fn digested(&mut self, call: (u32, u64), digest: u64, avoidable: &mut Avoidable) -> Option<()> {
        let moved = self.transfers.get_mut(&call)?;
        let earlier = self.latest.remove(&(digest, moved.context));
        self.latest.insert((digest, moved.context), *moved);
        // Another device needs its own copy.
        let earlier = earlier.filter(|earlier| earlier.device.zip(moved.device).is_none_or(|(a, b)| a == b))?;
        if moved.is_read || !moved.is_selected {
            return None;
        }
        let calls = moved.waste.insert(if earlier.is_read { Waste::RoundTrip } else { Waste::Repeat }).calls(avoidable);
        calls.add(moved.case, moved.bytes);
        (earlier.is_read && earlier.is_selected).then(|| calls.add_time(earlier.case))
    }
}
