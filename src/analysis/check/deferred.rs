//! Races that can be judged only when a user event is set.

use super::clocks::{Stamp, Timeline};
use super::{Checker, Finding, Site, hazards};
use crate::trace::Object;

const MAX_DEFERRED: usize = 256;

/// Two commands that race, unless the host sees one of them finish before it has set all of `gates`.
pub struct DeferredRace {
    finding: Finding,
    id: u64,
    commands: [Stamp; 2],
    gates: Vec<Object>,
}

impl DeferredRace {
    pub fn new(finding: Finding, commands: [Stamp; 2], gates: Vec<Object>) -> Self {
        Self { id: finding.id(), finding, commands, gates }
    }

    fn is_averted(&self, timeline: &Timeline) -> bool {
        self.commands.iter().any(|&command| timeline.has_finished(command))
    }

    /// Whether this one is reported, with the same finding, whenever `other` would be.
    fn implies(&self, other: &Self) -> bool {
        let is_no_earlier = |(ours, theirs): (&Stamp, Stamp)| ours.shares_lane(theirs) && ours.tick >= theirs.tick;
        self.id == other.id && self.gates == other.gates && self.commands.iter().zip(other.commands).all(is_no_earlier)
    }
}

impl Checker {
    pub(super) fn defer_race(&mut self, race: DeferredRace, site: Site) {
        self.deferred_races.retain(|earlier| !race.implies(earlier) && !earlier.is_averted(&self.timeline));
        if self.deferred_races.len() < MAX_DEFERRED {
            self.deferred_races.push(race);
        } else {
            let reason = format!("more than {MAX_DEFERRED} possible races depend on user events that are not set yet");
            self.findings.push(hazards::too_many_commands(&reason, site));
        }
    }

    /// The user event is being set. Unless it `is_complete`, the commands that wait for it do not run.
    pub(super) fn judge_deferred_races(&mut self, event: Object, is_complete: bool) {
        for mut race in std::mem::take(&mut self.deferred_races) {
            if race.is_averted(&self.timeline) || self.is_partly_blind || !is_complete && race.gates.contains(&event) {
                continue;
            }
            race.gates.retain(|&gate| gate != event);
            if race.gates.is_empty() {
                self.findings.push(race.finding);
            } else {
                self.deferred_races.push(race);
            }
        }
    }
}
