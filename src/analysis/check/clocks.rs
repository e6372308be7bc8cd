//! Happens-before between commands, in memory that does not grow with their number.
//!
//! Commands lie in lanes, each a chain in which every command follows the last. A clock says how far along each lane
//! a command waits. What any thread has seen finish counts as finished for all, since the threads' own
//! synchronisation cannot be seen; a lane is dropped when all of it has finished.

use crate::trace::{NumberMap, Object};

/// The checker follows no more unfinished lanes than this.
pub const MAX_LANES: usize = 1024;

/// A command. Ticks count all commands of the process.
#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    lane: u64,
    pub tick: u64,
}

impl Stamp {
    pub fn shares_lane(self, other: Self) -> bool {
        self.lane == other.lane
    }
}

/// What something waits for.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    /// Sorted by lane.
    stamps: Vec<Stamp>,
    /// The user events that hold it back. Some may have been set since.
    pub gates: Vec<Object>,
}

impl Clock {
    pub fn behind(gate: Object) -> Self {
        Self { stamps: Vec::new(), gates: vec![gate] }
    }

    pub fn join(&mut self, other: &Self) {
        other.stamps.iter().for_each(|&stamp| self.add(stamp));
        for gate in &other.gates {
            if let Err(place) = self.gates.binary_search(gate) {
                self.gates.insert(place, *gate);
            }
        }
    }

    fn add(&mut self, stamp: Stamp) {
        match self.stamps.binary_search_by_key(&stamp.lane, |known| known.lane) {
            Ok(place) => self.stamps[place].tick = self.stamps[place].tick.max(stamp.tick),
            Err(place) => self.stamps.insert(place, stamp),
        }
    }

    pub fn follows(&self, stamp: Stamp) -> bool {
        let place = self.stamps.binary_search_by_key(&stamp.lane, |known| known.lane);
        place.is_ok_and(|place| self.stamps[place].tick >= stamp.tick)
    }
}

struct Lane {
    last: u64,
    finished: u64,
    /// Whether it is an in-order queue's, which no other command may join.
    is_owned: bool,
}

#[derive(Default)]
pub struct Timeline {
    lanes: NumberMap<u64, Lane>,
    tick: u64,
    finishes: u64,
}

impl Timeline {
    /// Changes whenever a command is added or finishes.
    pub fn revision(&self) -> u64 {
        self.tick + self.finishes
    }

    pub fn is_full(&self) -> bool {
        self.lanes.len() > MAX_LANES
    }

    pub fn now(&self) -> u64 {
        self.tick
    }

    /// Adds a command that waits for `clock`, and adds it to `clock`. An in-order queue names its own lane.
    pub fn add(&mut self, clock: &mut Clock, own_lane: Option<u64>) -> Stamp {
        self.prune(clock);
        self.tick += 1;
        let (tick, is_owned) = (self.tick, own_lane.is_some());
        let is_open = |stamp: &&Stamp| self.lanes.get(&stamp.lane).is_some_and(|l| !l.is_owned && l.last == stamp.tick);
        // Counted from the top, they cannot collide with the lanes that are named after a tick.
        let lane = own_lane.map(|lane| !lane).or_else(|| Some(clock.stamps.iter().find(is_open)?.lane)).unwrap_or(tick);
        self.lanes.entry(lane).or_insert(Lane { last: tick, finished: tick - 1, is_owned }).last = tick;
        clock.add(Stamp { lane, tick });
        Stamp { lane, tick }
    }

    pub fn prune(&self, clock: &mut Clock) {
        clock.stamps.retain(|&stamp| !self.has_finished(stamp));
    }

    pub fn has_finished(&self, stamp: Stamp) -> bool {
        self.lanes.get(&stamp.lane).is_none_or(|lane| lane.finished >= stamp.tick)
    }

    /// The host has learnt that all that `clock` waits for has finished.
    pub fn finish(&mut self, clock: &Clock) {
        self.finishes += 1;
        for stamp in &clock.stamps {
            if let Some(lane) = self.lanes.get_mut(&stamp.lane) {
                lane.finished = lane.finished.max(stamp.tick);
                if lane.finished >= lane.last {
                    self.lanes.remove(&stamp.lane);
                }
            }
        }
    }

    pub fn finish_all(&mut self) {
        self.finishes += 1;
        self.lanes.clear();
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        /// Queues 0 and 1 are in order. Each step names a queue, earlier commands to wait for, and whether the host waits.
        #[test]
        fn clocks_agree_with_the_whole_graph(
            steps in prop::collection::vec((0..4usize, prop::collection::vec(0..99usize, 0..3), 0..8), 1..60)
        ) {
            let (mut timeline, mut finished, mut latest) = (Timeline::default(), BTreeSet::new(), [None; 2]);
            let mut commands: Vec<(Stamp, Clock, BTreeSet<usize>)> = Vec::new();
            for (index, (queue, waits, host_waits)) in steps.into_iter().enumerate() {
                let (mut clock, mut before) = (Clock::default(), BTreeSet::from([index]));
                let previous = latest.get_mut(queue).and_then(|latest| latest.replace(index));
                for earlier in waits.into_iter().filter_map(|wait| wait.checked_rem(index)).chain(previous) {
                    clock.join(&commands[earlier].1);
                    before.extend(&commands[earlier].2);
                }
                let stamp = timeline.add(&mut clock, (queue < 2).then_some(queue as u64));
                for (earlier, &(other, ..)) in commands.iter().enumerate() {
                    let is_ordered = clock.follows(other) || timeline.has_finished(other);
                    prop_assert_eq!(is_ordered, before.contains(&earlier) || finished.contains(&earlier));
                }
                if host_waits == 0 {
                    timeline.finish(&clock);
                    finished.extend(before.iter().copied());
                }
                commands.push((stamp, clock, before));
            }
        }
    }
}
