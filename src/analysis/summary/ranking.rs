//! Finds the costliest of more keys than a table has rows for.

use std::cmp::Reverse;
use std::hash::Hash;

use crate::trace::NumberMap;

/// At this many keys, the cheaper half is forgotten.
const MAX_KEYS: usize = 200_000;

/// What rows are sorted by: first the device's time, then the host's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    pub device: u64,
    pub host: u64,
}

impl Cost {
    pub fn on_host(host: u64) -> Self {
        Self { device: 0, host }
    }

    pub fn on_device(device: u64) -> Self {
        Self { device, host: 0 }
    }
}

#[derive(Default)]
pub struct Ranking<K>(NumberMap<K, Cost>);

impl<K: Copy + Hash + Ord> Ranking<K> {
    pub fn charge(&mut self, key: K, cost: Cost) {
        let total = self.0.entry(key).or_default();
        *total = Cost { device: total.device.saturating_add(cost.device), host: total.host.saturating_add(cost.host) };
        if self.0.len() >= MAX_KEYS {
            let kept: Vec<_> = self.drain().take(MAX_KEYS / 2).collect();
            self.0.extend(kept);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The costliest come first.
    pub fn drain(&mut self) -> impl Iterator<Item = (K, Cost)> + use<K> {
        let mut all: Vec<_> = self.0.drain().collect();
        all.sort_unstable_by_key(|&(key, cost)| (Reverse(cost), key));
        all.into_iter()
    }
}
