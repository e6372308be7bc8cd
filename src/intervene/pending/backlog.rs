//! The commands of one queue that have not been reported.

use std::collections::VecDeque;
use std::collections::vec_deque::IterMut;
use std::mem::replace;

use super::event::Event;
use super::{Awaited, Command, QueueTraits, Watch};
use crate::intervene::Callback;

/// How many commands of an out-of-order queue a poll asks about on average. Asking about all would take quadratic time.
const CREDIT: usize = 256;

pub struct Backlog<T> {
    pub traits: QueueTraits,
    /// Sorted by [`Key`].
    pub commands: VecDeque<Command<T>>,
    pub credit: usize,
    pub watch: Option<Watch>,
    /// Whether polls in the background stand in for its callbacks.
    pub is_polled: bool,
    /// The commands from this one on have not been offered by [`Tracker::take_fresh`](super::Tracker::take_fresh).
    pub fresh: Key,
}

/// When a command was sent, and its event.
pub type Key = (u64, u64);

impl<T> Backlog<T> {
    /// The index of the first command at or after `key`.
    pub fn place(&self, key: Key) -> usize {
        let is_before = |command: &Command<T>| (command.sent, command.event.handle) < key;
        match (self.commands.front(), self.commands.back()) {
            (_, Some(last)) if is_before(last) => self.commands.len(),
            (Some(first), _) if is_before(first) => self.commands.partition_point(is_before),
            _ => 0,
        }
    }

    pub fn take_fresh(&mut self) -> IterMut<'_, Command<T>> {
        let first = self.place(self.fresh);
        self.fresh = self.commands.back().map_or(self.fresh, |it| (it.sent, it.event.handle + 1));
        self.commands.range_mut(first..)
    }

    pub fn find(&self, key: Key) -> Option<usize> {
        Some(self.place(key)).filter(|&at| self.commands.get(at).is_some_and(|it| (it.sent, it.event.handle) == key))
    }
}

impl<T: Awaited> Backlog<T> {
    /// Whether this thread may hold the lock of one of its events. In the callback of a command that has ended, only
    /// that command's event is locked, and a strict tracker does not ask about it.
    pub fn is_locked(&self, callback: Option<Callback>) -> bool {
        callback == Some(Callback::EarlyStatus) || !T::IS_STRICT && callback.is_some() && self.traits.locks_events
    }

    /// Whether this poll is to look behind a command that has not ended.
    pub fn is_due_in_full(&mut self) -> bool {
        self.credit += CREDIT;
        let is_due = !self.traits.is_in_order && (T::IS_STRICT || self.credit >= self.commands.len());
        self.credit = if is_due { 0 } else { self.credit };
        is_due
    }

    /// Gives the events that need a callback. Commands that are given up go to `dropped`.
    pub fn start_watching(&mut self, dropped: &mut Vec<Command<T>>) -> impl Iterator<Item = Event> {
        let count = match (self.watch.take(), self.traits.locks_events) {
            (Some(_), _) if self.traits.shuns_callbacks => {
                self.is_polled = true;
                0
            }
            (Some(Watch::All), true) => {
                dropped.extend(self.commands.drain(..));
                0
            }
            (Some(Watch::All), false) => usize::MAX,
            (Some(Watch::Latest), false) => 1,
            _ => 0,
        };
        let events = self.commands.iter_mut().rev().take(count).map(|command| &mut command.event);
        events.filter_map(|event| (!replace(&mut event.has_callback, true)).then(|| event.share()))
    }
}
