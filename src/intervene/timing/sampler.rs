//! Chooses the commands to time, for each kernel and each magnitude of work by itself.
//!
//! Commands of a kind are split into runs, and a random one stands for each run, so a periodic program cannot bias the
//! sample. Runs start at one command and grow to the rate, so a rare kind is timed too.

use crate::api::{FunctionId, param};
use crate::intervene::Invocation;
use crate::trace::{NumberMap, mix_bits};

/// A program that keeps making kernels of new names starts afresh after this many.
const MAX_KINDS: usize = 1 << 16;
/// A run is at most this fraction of what came before it, which bounds the error of the one that is left unfinished.
const GROWTH: u32 = 4;

/// The function, a digest of the kernel's name, and the [magnitude].
pub type Kind = (FunctionId, u64, u32);

/// The power of two of a command's bytes, pixels or work-items. One large command among many small ones must neither
/// be missed nor stand for them.
pub fn magnitude(call: &Invocation<'_>) -> u32 {
    let product = |address: u64, count: u64| {
        let sizes = call.memory.bytes(address, count.min(3) as usize * size_of::<usize>()).unwrap_or_default();
        sizes.as_chunks().0.iter().fold(1_u64, |all, &size| all.saturating_mul(usize::from_ne_bytes(size) as u64))
    };
    let items = call.arg(param::global_work_size).map(|global| product(global, call.get(param::work_dim)));
    let amount = items.or_else(|| Some(product(call.arg(param::region)?, 3))).or_else(|| call.arg(param::size));
    amount.and_then(u64::checked_ilog2).unwrap_or(0)
}

#[derive(Default)]
pub struct Sampler {
    runs: NumberMap<Kind, Run>,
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
    /// Counts one more command of this kind, and gives its weight if it is to be timed.
    pub fn next(&mut self, kind: Kind, rate: u32) -> Option<u32> {
        if self.runs.len() > MAX_KINDS {
            self.runs.clear();
        }
        let run = self.runs.entry(kind).or_default();
        if run.done == run.len {
            self.draws += 1;
            let random = mix_bits(mix_bits(self.draws).swap_bytes() ^ self.draws) >> 32;
            let before = run.before.saturating_add(run.len);
            let len = (before / GROWTH).clamp(1, rate);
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
    fn weights_add_up_for_each_kernel_and_for_each_phase_of_a_period() {
        let (mut sampler, mut weights, mut timed) = (Sampler::default(), [0; 4], 0);
        for launch in 0..160_000 {
            if let Some(weight) = sampler.next((0, 0, 0), 16) {
                weights[launch % 4] += weight;
                timed += 1;
            }
        }
        assert!(weights.iter().sum::<u32>().abs_diff(160_000) < 16 && (10_000..10_020).contains(&timed), "{timed}");
        assert!(weights.iter().all(|weight| weight.abs_diff(40_000) < 2500), "{weights:?}");
        assert_eq!([sampler.next((0, 1, 0), 16), sampler.next((0, 0, 1), 16)], [Some(1); 2]);
    }
}
