//! How much time is covered by intervals that may overlap, and come in any order.

use std::collections::VecDeque;

/// Older intervals than these are forgotten, and one that comes later still counts in full.
const KEPT: usize = 4096;

#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// Starts and ends, in order and apart from each other.
    latest: VecDeque<(u64, u64)>,
    bounds: Option<(u64, u64)>,
    covered: u64,
}

impl Coverage {
    /// A sampled interval stands for `weight` of them. The unseen ones are assumed to overlap nothing.
    #[inline]
    pub fn add(&mut self, start: u64, end: u64, weight: u64) {
        let length = end.saturating_sub(start);
        let (mut merged, mut overlap) = ((start, start + length), 0);
        self.bounds = Some(self.bounds.map_or(merged, |(first, last)| (first.min(start), last.max(end))));
        let place = match self.latest.back() {
            Some(last) if last.0 > start => self.latest.partition_point(|kept| kept.1 < start),
            Some(last) if last.1 >= start => self.latest.len() - 1,
            _ => self.latest.len(),
        };
        while let Some(&(from, to)) = self.latest.get(place).filter(|kept| kept.0 <= end) {
            overlap += to.min(end).saturating_sub(from.max(start));
            merged = (merged.0.min(from), merged.1.max(to));
            self.latest.remove(place);
        }
        self.latest.insert(place, merged);
        if self.latest.len() >= KEPT {
            self.latest.pop_front();
        }
        self.covered = self.covered.saturating_add(length.saturating_mul(weight).saturating_sub(overlap));
    }

    /// From the first start to the last end.
    pub fn span(&self) -> u64 {
        self.bounds.map_or(0, |(first, last)| last.saturating_sub(first))
    }

    pub fn end(&self) -> Option<u64> {
        self.bounds.map(|(_, last)| last)
    }

    pub fn covered(&self) -> u64 {
        self.covered.min(self.span())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn each_moment_counts_once(intervals in prop::collection::vec((0..500_u64, 0..40_u64), 0..40)) {
            let mut coverage = Coverage::default();
            intervals.iter().for_each(|&(start, length)| coverage.add(start, start + length, 1));
            let is_covered = |moment: &u64| intervals.iter().any(|&(start, length)| (start..start + length).contains(moment));
            prop_assert_eq!(coverage.covered(), (0..540).filter(is_covered).count() as u64);
        }
    }
}
