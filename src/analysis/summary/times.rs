//! A histogram of durations.

/// Each power of two has `1 << BITS` buckets, so the middle of one is within 1.6% of all its durations.
const BITS: u32 = 5;

/// Nanoseconds. The count, total and maximum are exact, unless some durations stand for several.
#[derive(Clone, Debug)]
pub struct Times {
    /// As many as the longest duration needs.
    buckets: Vec<u64>,
    /// How much of the weight was not measured itself.
    unmeasured: u64,
    /// The true count, where the weights only estimate it.
    known_count: Option<u64>,
    /// How many more durations there should have been. The total is then a lower bound.
    pub missing: u64,
    min: u64,
    pub max: u64,
    pub total: u64,
}

impl Default for Times {
    fn default() -> Self {
        Self { buckets: Vec::new(), unmeasured: 0, known_count: None, missing: 0, min: u64::MAX, max: 0, total: 0 }
    }
}

impl Times {
    /// Adds a duration that stands for `weight` of its kind.
    #[inline(always)]
    pub fn add(&mut self, duration: u64, weight: u64) {
        let shift = (duration | 1 << BITS).ilog2() - BITS;
        let index = ((u64::from(shift) << BITS) + (duration >> shift)) as usize;
        if index >= self.buckets.len() {
            self.grow(index + 1);
        }
        self.buckets[index] = self.buckets[index].saturating_add(weight);
        self.unmeasured = self.unmeasured.saturating_add(weight.saturating_sub(1));
        self.total = self.total.saturating_add(duration.saturating_mul(weight));
        (self.min, self.max) = (self.min.min(duration), self.max.max(duration));
    }

    pub fn merge(&mut self, other: &Self) {
        self.grow(other.buckets.len().max(self.buckets.len()));
        self.buckets.iter_mut().zip(&other.buckets).for_each(|(ours, theirs)| *ours = ours.saturating_add(*theirs));
        self.unmeasured = self.unmeasured.saturating_add(other.unmeasured);
        self.total = self.total.saturating_add(other.total);
        (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
    }

    #[cold]
    fn grow(&mut self, len: usize) {
        self.buckets.reserve_exact(len.next_multiple_of(1 << BITS) - self.buckets.len());
        self.buckets.resize(len, 0);
    }

    pub fn is_empty(&self) -> bool {
        self.buckets.is_empty()
    }

    /// Lets a sample stand for exactly `count` durations, which is closer than its weights alone come. This is the
    /// last change to it.
    pub fn extrapolate(&mut self, count: u64) {
        if !self.is_empty() && count >= self.measured() {
            let total = u128::from(self.total) * u128::from(count) / u128::from(self.weight().max(1));
            (self.total, self.known_count) = (total.try_into().unwrap_or(u64::MAX), Some(count));
        }
    }

    /// Whether some of `count` durations are missing.
    pub fn falls_short_of(&self, count: u64, is_sampled: bool) -> bool {
        super::falls_short(self.weight(), count, is_sampled)
    }

    /// Notes how many of `count` durations are missing.
    pub fn expect(&mut self, count: u64) {
        self.missing = count.saturating_sub(self.weight());
    }

    /// Notes how many of `count` durations are missing, or lets a sample that is large enough stand for them all.
    pub fn complete(&mut self, count: u64, is_sampled: bool) {
        if self.falls_short_of(count, is_sampled) {
            self.expect(count);
        } else if is_sampled {
            self.extrapolate(count);
        }
    }

    pub fn count(&self) -> u64 {
        self.known_count.unwrap_or_else(|| self.weight())
    }

    fn weight(&self) -> u64 {
        super::sum(self.buckets.iter().copied())
    }

    /// How many durations were added.
    pub fn measured(&self) -> u64 {
        self.weight().saturating_sub(self.unmeasured)
    }

    pub fn is_estimate(&self) -> bool {
        self.unmeasured > 0 || self.count() != self.weight()
    }

    pub fn median(&self) -> u64 {
        self.percentile(50)
    }

    pub fn p99(&self) -> u64 {
        self.percentile(99)
    }

    /// The shortest duration that at least `percent` of all do not exceed.
    fn percentile(&self, percent: u8) -> u64 {
        let count = self.weight();
        let rank = (u128::from(count) * u128::from(percent)).div_ceil(100) as u64;
        if rank == count {
            return self.max;
        }
        let mut seen = 0_u64;
        let is_reached = |&bucket: &u64| {
            seen = seen.saturating_add(bucket);
            seen >= rank
        };
        let index = self.buckets.iter().position(is_reached).unwrap_or(0) as u64;
        let shift = (index >> BITS).saturating_sub(1);
        let middle = ((index - (shift << BITS)) << shift) + (1 << shift >> 1);
        middle.clamp(self.min, self.max)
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
        fn it_agrees_with_a_sorted_list(samples in prop::collection::vec((any::<u64>(), 0..64, 1..4_u64), 1..200)) {
            let (mut halves, mut all) = ([Times::default(), Times::default()], Vec::new());
            for (index, &(bits, shift, weight)) in samples.iter().enumerate() {
                halves[index % 2].add(bits >> shift, weight);
                all.extend((0..weight).map(|_| bits >> shift));
            }
            let [mut times, other] = halves;
            times.merge(&other);
            all.sort_unstable();
            prop_assert_eq!((times.count(), times.measured()), (all.len() as u64, samples.len() as u64));
            prop_assert_eq!((times.total, times.max), (super::super::sum(all.iter().copied()), all[all.len() - 1]));
            for (found, percent) in [(times.median(), 50), (times.p99(), 99)] {
                let exact = all[(all.len() * percent).div_ceil(100) - 1];
                prop_assert!(found.abs_diff(exact) <= exact / 64, "{found} for {exact}");
            }
        }
    }
}
