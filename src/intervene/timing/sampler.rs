//! Chooses the commands to time, for each kernel by itself.
//!
//! A kernel's launches fall into runs, and one launch in each, at random, stands for its run. So no rhythm of the
//! program's can hide from it. Runs start at one launch and double up to the rate, so a rare kernel is timed too.

use std::hash::BuildHasherDefault;

use crate::api::FunctionId;
use crate::trace::{NumberMap, scatter};

/// A program that keeps making kernels of new names starts afresh after this many.
const MAX_KINDS: usize = 1 << 16;

pub struct Sampler {
    runs: NumberMap<(FunctionId, u64), Run>,
    draws: u64,
}

#[derive(Default)]
struct Run {
    /// The launches in all earlier runs.
    before: u32,
    len: u32,
    done: u32,
    chosen: u32,
}

impl Sampler {
    pub const fn new() -> Self {
        Self { runs: NumberMap::with_hasher(BuildHasherDefault::new()), draws: 0 }
    }

    /// Counts one more command of this kind, and gives its weight if it is to be timed.
    pub fn next(&mut self, kind: (FunctionId, u64), rate: u32) -> Option<u32> {
        if self.runs.len() > MAX_KINDS {
            self.runs.clear();
        }
        let run = self.runs.entry(kind).or_default();
        if run.done == run.len {
            self.draws += 1;
            let random = scatter(scatter(self.draws).swap_bytes() ^ self.draws) >> 32;
            let before = run.before.saturating_add(run.len);
            let len = before.clamp(1, rate);
            *run = Run { before, len, done: 0, chosen: ((random * u64::from(len)) >> 32) as u32 };
        }
        run.done += 1;
        (run.done == run.chosen + 1).then_some(run.len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_add_up_for_each_kernel_and_for_each_beat_of_a_rhythm() {
        let (mut sampler, mut weights, mut timed) = (Sampler::new(), [0; 4], 0);
        for launch in 0..160_000 {
            if let Some(weight) = sampler.next((0, 0), 16) {
                weights[launch % 4] += weight;
                timed += 1;
            }
        }
        assert_eq!((weights.iter().sum::<u32>(), timed), (160_000, 10_004));
        assert!(weights.iter().all(|weight| weight.abs_diff(40_000) < 2500), "{weights:?}");
        assert_eq!([sampler.next((0, 1), 16), sampler.next((0, 1), 16)], [Some(1); 2]);
    }
}
