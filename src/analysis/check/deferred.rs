//! Possible races that can be decided only when a user event is set.

use super::finding::Finding;
use crate::model::{CommandId, PendingCommands};
use crate::trace::Object;

pub const MAX_DEFERRED: usize = 256;

#[derive(Default)]
pub struct DeferredRaces(Vec<DeferredRace>);

/// Two commands that race, unless the host sees one of them finish before it has set all of `user_events`.
pub struct DeferredRace {
    finding: Finding,
    id: u64,
    commands: [CommandId; 2],
    user_events: Vec<Object>,
}

impl DeferredRace {
    pub fn new(finding: Finding, commands: [CommandId; 2], user_events: Vec<Object>) -> Self {
        Self { id: finding.id(), finding, commands, user_events }
    }

    fn is_ruled_out(&self, pending: &PendingCommands) -> bool {
        self.commands.iter().any(|&command| pending.has_ended(command))
    }

    /// Whether this one is reported, with the same finding, whenever `other` would be.
    fn implies(&self, other: &Self) -> bool {
        let is_no_earlier = |(a, b): (&CommandId, CommandId)| a.shares_chain(b) && a.number >= b.number;
        self.id == other.id
            && self.user_events == other.user_events
            && self.commands.iter().zip(other.commands).all(is_no_earlier)
    }
}

impl DeferredRaces {
    /// Returns whether there was room for it.
    pub fn add(&mut self, race: DeferredRace, pending: &PendingCommands) -> bool {
        self.0.retain(|earlier| !race.implies(earlier) && !earlier.is_ruled_out(pending));
        (self.0.len() < MAX_DEFERRED).then(|| self.0.push(race)).is_some()
    }

    /// Returns the races that setting this user event makes certain. If it is set to an error, its commands do not run.
    pub fn resolve(&mut self, event: Object, is_error: bool, pending: &PendingCommands) -> Vec<Finding> {
        self.0.retain(|race| !(race.is_ruled_out(pending) || is_error && race.user_events.contains(&event)));
        self.0.iter_mut().for_each(|race| race.user_events.retain(|&awaited| awaited != event));
        self.0.extract_if(.., |race| race.user_events.is_empty()).map(|race| race.finding).collect()
    }
}
