//! Which commands must end before which, as vector clocks, in memory that does not grow with the number of commands.
//!
//! Commands lie in chains, in each of which every command follows the last. What any thread has seen end counts as ended
//! for all, because the threads' own synchronisation cannot be seen. A chain is dropped when all of it has ended.

use smallvec::SmallVec;

use crate::trace::{NumberMap, Object};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommandId {
    chain: u64,
    /// Counts all commands of the process, from 1.
    pub number: u64,
}

impl CommandId {
    /// Whether one of the two is sure to follow the other.
    pub fn shares_chain(self, other: Self) -> bool {
        self.chain == other.chain
    }
}

/// What something waits for, directly or not.
#[derive(Clone, Debug, Default)]
pub struct Dependencies {
    /// The last awaited command of each chain, sorted by chain.
    commands: SmallVec<[CommandId; 2]>,
    /// Sorted.
    user_events: Vec<Object>,
}

impl Dependencies {
    pub(super) fn on_user_event(event: Object) -> Self {
        Self { commands: SmallVec::new(), user_events: vec![event] }
    }

    /// Some may have been set since.
    pub fn user_events(&self) -> &[Object] {
        &self.user_events
    }

    pub(super) fn retain_user_events(&mut self, is_kept: impl FnMut(&Object) -> bool) {
        if !self.user_events.is_empty() {
            self.user_events.retain(is_kept);
        }
    }

    #[inline]
    pub(super) fn join(&mut self, other: &Self) {
        other.commands.iter().for_each(|&command| self.add(command));
        for event in &other.user_events {
            if let Err(place) = self.user_events.binary_search(event) {
                self.user_events.insert(place, *event);
            }
        }
    }

    #[inline]
    fn add(&mut self, command: CommandId) {
        match self.commands.binary_search_by_key(&command.chain, |known| known.chain) {
            Ok(place) => self.commands[place].number = self.commands[place].number.max(command.number),
            Err(place) => self.commands.insert(place, command),
        }
    }

    /// A command that had ended by the time that these were worked out may be missing.
    #[inline]
    pub fn include(&self, command: CommandId) -> bool {
        let place = self.commands.binary_search_by_key(&command.chain, |known| known.chain);
        place.is_ok_and(|place| self.commands[place].number >= command.number)
    }
}

#[derive(Clone, Copy)]
struct Chain {
    last: u64,
    ended: u64,
    /// Whether it is an in-order queue's, which no other command may join.
    is_a_queue: bool,
}

/// The commands that the program has queued and has not yet seen end.
#[derive(Default)]
pub struct PendingCommands {
    chains: NumberMap<u64, Chain>,
    queued: u64,
    completions: u64,
}

impl PendingCommands {
    /// Past this many chains, all commands count as ended.
    pub const MAX_CHAINS: usize = 1024;

    /// The number of the latest command.
    pub fn latest(&self) -> u64 {
        self.queued
    }

    /// A number that changes whenever a command is queued or ends.
    pub fn revision(&self) -> u64 {
        self.queued + self.completions
    }

    /// Whether the next command will make all earlier ones count as ended.
    pub fn is_full(&self) -> bool {
        self.chains.len() > Self::MAX_CHAINS
    }

    #[inline]
    pub fn has_ended(&self, command: CommandId) -> bool {
        self.chains.get(&command.chain).is_none_or(|chain| chain.ended >= command.number)
    }

    /// Adds a command that waits for `dependencies`, and adds it to them. An in-order queue is a chain of its own.
    #[inline]
    pub(super) fn add(&mut self, dependencies: &mut Dependencies, in_order_queue: Option<u64>) -> CommandId {
        if self.is_full() {
            self.end_all();
        }
        self.prune(dependencies);
        self.queued += 1;
        let (number, is_a_queue) = (self.queued, in_order_queue.is_some());
        let can_extend = |last: &&CommandId| {
            self.chains.get(&last.chain).is_some_and(|chain| !chain.is_a_queue && chain.last == last.number)
        };
        // Counted from the top, a queue's chain cannot collide with those that are named after their first command.
        let extended = || Some(dependencies.commands.iter().find(can_extend)?.chain);
        let chain = in_order_queue.map(|queue| !queue).or_else(extended).unwrap_or(number);
        self.chains.entry(chain).or_insert(Chain { last: number, ended: number - 1, is_a_queue }).last = number;
        dependencies.add(CommandId { chain, number });
        CommandId { chain, number }
    }

    #[inline]
    pub(super) fn prune(&self, dependencies: &mut Dependencies) {
        dependencies.commands.retain(|command| !self.has_ended(*command));
    }

    pub(super) fn end(&mut self, ended: &Dependencies) {
        self.completions += 1;
        for command in &ended.commands {
            if let Some(chain) = self.chains.get_mut(&command.chain) {
                chain.ended = chain.ended.max(command.number);
                if chain.ended >= chain.last {
                    self.chains.remove(&command.chain);
                }
            }
        }
    }

    /// Adds the commands of another model. No command may have ended in either since they last agreed.
    pub(super) fn include(&mut self, other: &Self) {
        self.completions += 1;
        self.queued = self.queued.max(other.queued);
        for (&name, &chain) in &other.chains {
            self.chains.entry(name).and_modify(|known| known.last = known.last.max(chain.last)).or_insert(chain);
        }
    }

    pub(super) fn end_all(&mut self) {
        self.completions += 1;
        self.chains.clear();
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
            let (mut pending, mut finished, mut latest) = (PendingCommands::default(), BTreeSet::new(), [None; 2]);
            let mut commands: Vec<(CommandId, Dependencies, BTreeSet<usize>)> = Vec::new();
            for (index, (queue, waits, host_waits)) in steps.into_iter().enumerate() {
                let (mut clock, mut before) = (Dependencies::default(), BTreeSet::from([index]));
                let previous = latest.get_mut(queue).and_then(|latest| latest.replace(index));
                for earlier in waits.into_iter().filter_map(|wait| wait.checked_rem(index)).chain(previous) {
                    clock.join(&commands[earlier].1);
                    before.extend(&commands[earlier].2);
                }
                let command = pending.add(&mut clock, (queue < 2).then_some(queue as u64));
                for (earlier, &(other, ..)) in commands.iter().enumerate() {
                    let is_ordered = clock.include(other) || pending.has_ended(other);
                    prop_assert_eq!(is_ordered, before.contains(&earlier) || finished.contains(&earlier));
                }
                if host_waits == 0 {
                    pending.end(&clock);
                    finished.extend(before.iter().copied());
                }
                commands.push((command, clock, before));
            }
        }
    }
}
