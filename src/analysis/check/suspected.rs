//! Possible races between commands that the log of a launch can decide.

use super::finding::Finding;
use super::history::{Access, Writes};
use super::launches::{Bytes, EvidenceSlot};
use crate::trace::NumberMap;

/// Further ones stay notes.
const MAX_WAITING: usize = 256;
const MAX_DECIDED: usize = 4096;

#[derive(Default)]
pub struct SuspectedRaces {
    waiting: Vec<SuspectedRace>,
    /// The ids of the notes that a log has decided, either way. Launches without a log do not bring them up again.
    decided: NumberMap<u64, ()>,
}

pub struct SuspectedRace {
    pub note: Finding,
    /// The later command first.
    pub sides: [Side; 2],
}

pub struct Side {
    pub access: Access,
    pub evidence: Option<EvidenceSlot>,
    /// What the command does, in words for a read and for a write.
    pub described: [String; 2],
}

/// The bytes that a command reads, and those that it writes.
type Uses = [Bytes; 2];

pub fn race_message(later: &str, earlier: &str) -> String {
    format!("{later} while {earlier}; no event, barrier or wait orders the two commands")
}

impl Side {
    /// What it certainly uses, and what it may use.
    fn uses(&self) -> (Uses, Uses) {
        let Access { region, is_exact, writes, root, .. } = self.access;
        let rows = region.rows().filter(|_| is_exact).map(|rows| rows.filter(|row| !row.is_empty()).collect::<Bytes>());
        let all = rows.clone().unwrap_or_else(|| std::iter::once(region.span()).collect());
        let mut possible = [all.clone(), if writes == Writes::No { Bytes::new() } else { all }];
        let Some(seen) = self.evidence.as_deref().and_then(|slot| slot.get()?.of(root?)) else {
            return (if rows.is_some() { possible.clone() } else { Uses::default() }, possible);
        };
        seen.has_all_reads.then(|| possible[0] = seen.reads.clone());
        seen.has_all_writes.then(|| possible[1] = seen.writes.clone());
        ([seen.reads.clone(), seen.writes.clone()], possible)
    }
}

/// Whether each writes, in a conflict between the two.
fn conflict(a: &Uses, b: &Uses) -> Option<[usize; 2]> {
    [[1, 1], [1, 0], [0, 1]].into_iter().find(|&[ours, theirs]| a[ours].intersection(&b[theirs]).next().is_some())
}

impl SuspectedRaces {
    pub fn add(&mut self, race: SuspectedRace, findings: &mut Vec<Finding>) {
        let (id, has_evidence) = (race.note.id(), race.sides.iter().any(|side| side.evidence.is_some()));
        if has_evidence && self.waiting.len() < MAX_WAITING {
            self.waiting.push(race);
            self.decide(false, findings);
        } else if !self.decided.contains_key(&id) && self.waiting.iter().all(|waiting| waiting.note.id() != id) {
            findings.push(race.note);
        }
    }

    /// Decides those whose evidence has come, or all.
    pub fn decide(&mut self, is_last: bool, findings: &mut Vec<Finding>) {
        let has_come = |side: &Side| is_last || side.evidence.as_ref().is_none_or(|slot| slot.get().is_some());
        for SuspectedRace { note, sides } in self.waiting.extract_if(.., |race| race.sides.iter().all(has_come)) {
            let (id, [ours, theirs]) = (note.id(), sides.each_ref().map(Side::uses));
            if let Some([later, earlier]) = conflict(&ours.0, &theirs.0) {
                let message = race_message(&sides[0].described[later], &sides[1].described[earlier]);
                findings.push(Finding { message, is_note: false, ..note });
            } else if conflict(&ours.1, &theirs.1).is_some() {
                findings.extend((!self.decided.contains_key(&id)).then_some(note));
                continue;
            }
            self.decided.extend((self.decided.len() < MAX_DECIDED).then_some((id, ())));
        }
    }

    pub fn merge(&mut self, other: &mut Self) {
        self.waiting.append(&mut other.waiting);
        self.decided.extend(other.decided.drain());
    }
}
