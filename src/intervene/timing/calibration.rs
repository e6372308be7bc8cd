//! Compares a device's clock with the host's.
//!
//! Two readings put a lower and an upper bound on the length of a device tick. A busy machine only widens the bounds,
//! and a clock is doubted only when they exclude a nanosecond, so a correct clock is never scaled or rejected.

use std::time::Duration;

use crate::trace::DeviceClock;

/// The host's own clock can be a tenth off, while it is being adjusted or in a virtual machine.
const TOLERANCE: f64 = 1.25;
/// The pause between readings doubles from the first to the last. A correct clock usually needs only the first.
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LAST_PAUSE: Duration = Duration::from_millis(128);
/// A clock is doubted only after this long a pause, which exceeds the step of the coarsest system timer.
const DECISIVE_PAUSE: Duration = Duration::from_millis(32);
/// The ratio of the bounds that ends the measurement, and the one that is still accepted after the last pause.
const PRECISE: f64 = 1.01;
const USABLE: f64 = 1.1;

/// The device's clock showed `ticks` at some moment between two times on the host's.
#[derive(Clone, Copy)]
pub struct Reading {
    pub before: u64,
    pub ticks: u64,
    pub after: u64,
}

/// The least and the most nanoseconds that a tick can last. Both are infinite if the clock did not advance.
fn bounds(first: &Reading, second: &Reading) -> (f64, f64) {
    let ticks = second.ticks.saturating_sub(first.ticks) as f64;
    let per_tick = |nanoseconds: u64| nanoseconds.max(1) as f64 / ticks;
    (per_tick(second.before.saturating_sub(first.after)), per_tick(second.after.saturating_sub(first.before)))
}

/// `read` pauses, and then reads the clock. A clock that cannot be read is taken to follow the specification.
pub fn measure(mut read: impl FnMut(Duration) -> Option<Reading>) -> DeviceClock {
    let Some(first) = read(Duration::ZERO) else { return DeviceClock::Nanoseconds };
    let (mut readings, mut pause) = (vec![first], FIRST_PAUSE);
    let (mut low, mut high) = (0.0, f64::INFINITY);
    while let Some(latest) = read(pause) {
        let with_earlier = || readings.iter().map(|earlier| bounds(earlier, &latest));
        // One pair is enough, so a clock that was set in between is still accepted.
        if with_earlier().any(|(low, high)| low >= 1.0 / TOLERANCE && high <= TOLERANCE) {
            break;
        }
        (low, high) = with_earlier().fold((low, high), |(low, high), pair| (pair.0.max(low), pair.1.min(high)));
        let may_be_right = with_earlier().any(|(low, high)| low <= TOLERANCE && high >= 1.0 / TOLERANCE);
        let is_last = pause >= LAST_PAUSE;
        if pause >= DECISIVE_PAUSE && !may_be_right {
            let spread = if is_last { USABLE } else { PRECISE };
            if readings.iter().all(|earlier| earlier.ticks == latest.ticks) {
                return DeviceClock::Stopped;
            } else if low.is_finite() && high <= low * spread && low <= high * spread {
                return DeviceClock::Ticks { femtoseconds: (low.midpoint(high) * 1e6).round() as u64 };
            } else if is_last {
                return DeviceClock::Unsteady;
            }
        } else if is_last {
            break;
        }
        readings.push(latest);
        pause *= 2;
    }
    DeviceClock::Nanoseconds
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Each reading is held up by the next two `delays`: before the device reads its clock, and after.
    fn measured(delays: &[u64], mut clock: impl FnMut(u64) -> u64) -> DeviceClock {
        let (mut now, mut delays) = (1_000_000_000, delays.iter().cycle());
        measure(|pause| {
            let before = now + pause.as_nanos() as u64;
            let moment = before + delays.next()?;
            now = moment + delays.next()?;
            Some(Reading { before, ticks: clock(moment), after: now })
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_correct_clock_is_accepted_under_any_load_however_coarse_and_if_it_is_set(
            delays in prop::collection::vec((0..30_u32).prop_flat_map(|bits| 0..1_u64 << bits), 18),
            step in prop::sample::select(vec![1, 1000, 1_000_000, 15_625_000]),
            set_after in 0..20_u32,
        ) {
            prop_assert_eq!(measured(&delays, |host| host / step * step), DeviceClock::Nanoseconds);
            let mut count = 0;
            let set = |host| {
                count += 1;
                host + u64::from(count > set_after) * 3_600_000_000_000
            };
            prop_assert_eq!(measured(&delays, set), DeviceClock::Nanoseconds);
        }

        #[test]
        fn other_ticks_are_measured(
            delays in prop::collection::vec(0..100_000_u64, 18),
            tick in prop::sample::select(vec![0.001, 0.4, 2.0, 125.0 / 3.0, 1000.0]),
        ) {
            let found = measured(&delays, |host| (host as f64 / tick) as u64).tick().unwrap();
            prop_assert!((found / tick - 1.0).abs() < 0.005, "{found}");
        }
    }

    #[test]
    fn a_clock_that_stands_still_or_jumps_about_is_rejected() {
        assert_eq!(measured(&[1000], |_| 3), DeviceClock::Stopped);
        assert_eq!(measured(&[1000], crate::trace::mix_bits), DeviceClock::Unsteady);
        let mut count = 0;
        let counter = |_| {
            count += 4;
            count
        };
        assert_eq!(measured(&[1000], counter), DeviceClock::Unsteady);
    }
}
