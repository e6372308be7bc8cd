//! Which queues and events cannot get on until the program sets a user event.

use std::collections::{BTreeMap, BTreeSet};

pub struct Gates {
    /// The number of each user event that is not set. Its handle may be used again; the number is not.
    unset: BTreeMap<u64, u64>,
    made: u64,
    /// The numbers that each queue or event waits for. None is empty.
    behind: BTreeMap<u64, BTreeSet<u64>>,
}

impl Gates {
    pub const fn new() -> Self {
        Self { unset: BTreeMap::new(), made: 0, behind: BTreeMap::new() }
    }

    pub fn close(&mut self, user_event: u64) {
        self.open(user_event);
        self.made += 1;
        self.unset.insert(user_event, self.made);
        self.behind.insert(user_event, [self.made].into());
    }

    pub fn open(&mut self, user_event: u64) {
        if let Some(number) = self.unset.remove(&user_event) {
            self.behind.retain(|_, numbers| !(numbers.remove(&number) && numbers.is_empty()));
        }
    }

    pub fn are_all_open(&self) -> bool {
        self.unset.is_empty()
    }

    /// A command that waits for `events` holds up its queue. On an out-of-order one, that is erring on the safe side.
    pub fn enqueue(&mut self, queue: u64, events: &[u64]) {
        let numbers: Vec<_> = events.iter().filter_map(|event| self.behind.get(event)).flatten().copied().collect();
        if !numbers.is_empty() {
            self.behind.entry(queue).or_default().extend(numbers);
        }
    }

    /// For a queue that is held up in a way that the calls do not show.
    pub fn put_behind_all(&mut self, queue: u64) {
        self.enqueue(queue, &Vec::from_iter(self.unset.keys().copied()));
    }

    /// Takes the new event of the queue's latest command, and gives whether that command is held up.
    pub fn add_event(&mut self, queue: u64, event: u64) -> bool {
        // A user event may have had this handle, and been released without being set.
        self.open(event);
        self.behind.remove(&event);
        self.behind.get(&queue).cloned().map(|numbers| self.behind.insert(event, numbers)).is_some()
    }
}
