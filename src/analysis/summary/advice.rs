//! Decides which wasteful patterns cost enough to give advice on.

use std::cmp::Reverse;

use super::queues::Idleness;
use super::{KernelRow, Launches};
use crate::trace::Object;

/// Less than this, or than a thousandth of the run, is not worth changing a program for.
const MIN_TIME: u64 = 1_000_000;
const MIN_IDLE_TIME: u64 = 10_000_000;
const MIN_TINY_TRANSFERS: u64 = 100;
/// How often something must happen to be a loop.
const MIN_ROUNDS: u64 = 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Advice {
    pub fault: Fault,
    /// Nanoseconds, summed over threads and processes.
    pub at_stake: u64,
    pub basis: Basis,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    RepeatedBuilds {
        count: u64,
    },
    TinyTransfers {
        count: u64,
        bytes: u64,
    },
    /// `kernel` is the one with the most time at stake.
    WaitAfterLaunch {
        count: u64,
        kernel: Option<String>,
    },
    BuffersInLoop {
        count: u64,
        bytes: u64,
    },
    /// Of `devices` such devices, this one was idle longest.
    IdleDevice {
        process: usize,
        device: Option<Object>,
        span: u64,
        devices: u64,
    },
}

impl Fault {
    /// Whether the proof is that no command came between two others.
    pub(super) fn rests_on_absence(&self) -> bool {
        matches!(self, Self::TinyTransfers { .. } | Self::WaitAfterLaunch { .. } | Self::IdleDevice { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    Measured,
    Estimate,
    UpperBound,
}

/// Calls that the program could have done without.
#[derive(Clone, Copy, Default)]
pub struct AvoidableCalls {
    count: u64,
    time: u64,
    bytes: u64,
    /// Whether they also did work that the program needs, such as copying its data.
    pub holds_needed_time: bool,
}

impl AvoidableCalls {
    pub fn add(&mut self, time: u64, bytes: u64) {
        (self.count, self.time, self.bytes) =
            (self.count + 1, self.time.saturating_add(time), self.bytes.saturating_add(bytes));
    }

    fn advice(self, min_count: u64, fault: impl FnOnce(u64, u64) -> Fault) -> Option<Advice> {
        let basis = if self.holds_needed_time { Basis::UpperBound } else { Basis::Measured };
        let advice = Advice { fault: fault(self.count, self.bytes), at_stake: self.time, basis };
        (self.count >= min_count).then_some(advice)
    }
}

#[derive(Default)]
pub struct Avoidable {
    pub builds: AvoidableCalls,
    pub transfers: AvoidableCalls,
    pub allocations: AvoidableCalls,
}

/// The costliest comes first.
pub fn advise(avoidable: &Avoidable, kernels: &[KernelRow], idleness: &[Idleness], run: u64) -> Vec<Advice> {
    let found = [
        avoidable.builds.advice(1, |count, _| Fault::RepeatedBuilds { count }),
        avoidable.transfers.advice(MIN_TINY_TRANSFERS, |count, bytes| Fault::TinyTransfers { count, bytes }),
        avoidable.allocations.advice(MIN_ROUNDS, |count, bytes| Fault::BuffersInLoop { count, bytes }),
        waits(kernels),
        idle_device(idleness),
    ];
    let mut advice: Vec<_> =
        found.into_iter().flatten().filter(|one| one.at_stake >= MIN_TIME.max(run / 1000)).collect();
    advice.sort_by_key(|one| Reverse(one.at_stake));
    advice
}

fn waits(kernels: &[KernelRow]) -> Option<Advice> {
    let (mut count, mut at_stake, mut basis, mut worst) = (0, 0_u64, Basis::Estimate, (0, &None));
    for kernel in kernels {
        let mut kernels_time = 0_u64;
        for (_, launches) in &kernel.sizes {
            let Some((time, found_by)) = time_lost_in_waits(launches) else { continue };
            (count, basis) = (count + launches.awaited, basis.max(found_by));
            kernels_time = kernels_time.saturating_add(time);
        }
        at_stake = at_stake.saturating_add(kernels_time);
        worst = worst.max((kernels_time, &kernel.name));
    }
    (count >= MIN_ROUNDS).then(|| Advice {
        fault: Fault::WaitAfterLaunch { count, kernel: worst.1.clone() },
        at_stake,
        basis,
    })
}

/// The kernel would have run in any case, so only the rest of each round is lost. Beside a long kernel that is nothing.
fn time_lost_in_waits(launches: &Launches) -> Option<(u64, Basis)> {
    let Launches { device, awaited, awaited_time, .. } = launches;
    if device.is_empty() {
        return (*awaited > 0).then_some((*awaited_time, Basis::UpperBound));
    }
    let lost = awaited_time.saturating_sub(device.total.checked_div(device.count())?.saturating_mul(*awaited));
    (lost > awaited_time / 10).then_some((lost, Basis::Estimate))
}

fn idle_device(idleness: &[Idleness]) -> Option<Advice> {
    let idle = || idleness.iter().filter(|each| each.idle >= MIN_IDLE_TIME.max(each.span / 2));
    let &Idleness { process, device, idle: at_stake, span, is_estimate } = idle().max_by_key(|each| each.idle)?;
    let fault = Fault::IdleDevice { process, device, span, devices: idle().count() as u64 };
    Some(Advice { fault, at_stake, basis: if is_estimate { Basis::Estimate } else { Basis::Measured } })
}
