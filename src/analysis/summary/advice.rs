//! Decides which wasteful patterns cost enough to give advice on.

use std::cmp::Reverse;

use super::evidence::AvoidableCalls;
use super::queues::Idleness;
use super::{Evidence, KernelRow, Launches};
use crate::trace::{Object, SlowDevice};

/// Less than this, or than a thousandth of the run, is not worth changing a program for.
const MIN_TIME: u64 = 1_000_000;
const MIN_IDLE_TIME: u64 = 10_000_000;
/// No driver takes this long over a question about a program or a kernel, or over starting a launch, unless it compiles.
pub const MIN_COMPILING: u64 = 20_000_000;
const MIN_TINY_TRANSFERS: u64 = 100;
/// How often something must happen to be a loop.
const MIN_ROUNDS: u64 = 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Advice {
    pub fault: Fault,
    /// Nanoseconds, summed over threads and processes.
    pub at_stake: u64,
    pub basis: Basis,
    pub evidence: Evidence,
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
    RepeatedUploads {
        count: u64,
        bytes: u64,
    },
    RoundTrips {
        count: u64,
        bytes: u64,
    },
    UnreadBuffers {
        count: u64,
        bytes: u64,
    },
    HiddenCompilation {
        count: u64,
    },
    CompilationAtLaunch {
        count: u64,
    },
    SlowDevice {
        launches: u64,
        device: SlowDevice,
    },
}

impl Fault {
    /// Whether the proof is that no command came between two others.
    pub(super) fn rests_on_absence(&self) -> bool {
        matches!(self, Self::TinyTransfers { .. } | Self::WaitAfterLaunch { .. }) || self.needs_every_call()
    }

    /// Whether a single call that was lost could disprove it.
    pub(super) fn needs_every_call(&self) -> bool {
        matches!(self, Self::IdleDevice { .. } | Self::UnreadBuffers { .. } | Self::CompilationAtLaunch { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    Measured,
    Estimate,
    UpperBound,
}

impl AvoidableCalls {
    fn advice(self, min_count: u64, best: Basis, fault: impl FnOnce(u64, u64) -> Fault) -> Option<Advice> {
        let Self { count, time: at_stake, bytes, evidence, holds_needed_time } = self;
        let basis = if holds_needed_time { Basis::UpperBound } else { best };
        (count >= min_count).then(|| Advice { fault: fault(count, bytes), at_stake, basis, evidence })
    }
}

#[derive(Default)]
pub struct Avoidable {
    pub builds: AvoidableCalls,
    pub transfers: AvoidableCalls,
    /// Whether the cost of timing was taken from their times.
    pub transfers_are_estimated: bool,
    pub allocations: AvoidableCalls,
    pub uploads: AvoidableCalls,
    pub round_trips: AvoidableCalls,
    pub unread: AvoidableCalls,
    pub compiling_in_calls: AvoidableCalls,
    pub compiling_at_launch: AvoidableCalls,
    pub slow_device: Option<(SlowDevice, AvoidableCalls)>,
}

/// The costliest comes first.
pub fn advise(avoidable: Avoidable, kernels: &[KernelRow], idleness: &[Idleness], run: u64) -> Vec<Advice> {
    use Basis::{Estimate, Measured, UpperBound};
    let of_transfers = if avoidable.transfers_are_estimated { Estimate } else { Measured };
    let found = [
        avoidable.builds.advice(1, Measured, |count, _| Fault::RepeatedBuilds { count }),
        avoidable
            .transfers
            .advice(MIN_TINY_TRANSFERS, of_transfers, |count, bytes| Fault::TinyTransfers { count, bytes }),
        avoidable.allocations.advice(MIN_ROUNDS, Measured, |count, bytes| Fault::BuffersInLoop { count, bytes }),
        // A copy on the device may have to take an upload's place, and the host may need what it has read.
        avoidable.uploads.advice(1, UpperBound, |count, bytes| Fault::RepeatedUploads { count, bytes }),
        avoidable.round_trips.advice(1, UpperBound, |count, bytes| Fault::RoundTrips { count, bytes }),
        avoidable.unread.advice(1, Estimate, |count, bytes| Fault::UnreadBuffers { count, bytes }),
        avoidable.compiling_in_calls.advice(1, UpperBound, |count, _| Fault::HiddenCompilation { count }),
        avoidable.compiling_at_launch.advice(1, Estimate, |count, _| Fault::CompilationAtLaunch { count }),
        avoidable.slow_device.and_then(|(device, calls)| {
            let best = if device.is_simulator { Estimate } else { UpperBound };
            calls.advice(1, best, |launches, _| Fault::SlowDevice { launches, device })
        }),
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
    let mut evidence = Evidence::default();
    for kernel in kernels {
        let mut kernels_time = 0_u64;
        for (_, launches) in &kernel.sizes {
            let Some((time, found_by)) = time_lost_in_waits(launches) else { continue };
            (count, basis) = (count + launches.awaited, basis.max(found_by));
            kernels_time = kernels_time.saturating_add(time);
            evidence.merge(&launches.waits);
        }
        at_stake = at_stake.saturating_add(kernels_time);
        worst = worst.max((kernels_time, &kernel.name));
    }
    (count >= MIN_ROUNDS).then(|| Advice {
        fault: Fault::WaitAfterLaunch { count, kernel: worst.1.clone() },
        at_stake,
        basis,
        evidence,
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
    let &Idleness { process, device, idle: at_stake, span, is_estimate, ref evidence } =
        idle().max_by_key(|each| each.idle)?;
    let fault = Fault::IdleDevice { process, device, span, devices: idle().count() as u64 };
    // The host's work remains, so overlapping it gains no more than the device's own time.
    let basis = if is_estimate { Basis::Estimate } else { Basis::UpperBound };
    Some(Advice { fault, at_stake, basis, evidence: evidence.clone() })
}
