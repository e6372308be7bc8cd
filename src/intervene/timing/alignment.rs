//! Puts a device's times on the host's clock.
//!
//! Many drivers cannot be asked for both clocks at once. But a command is queued during its call, and has ended when
//! it is seen to have, so each command bounds the offset. The estimate moves no further than the bounds force it to,
//! which narrows it down and follows drift.

use crate::trace::DeviceTimes;

pub struct Sample {
    pub device: DeviceTimes,
    /// On the host's clock: the start and end of the call, and a time at which the command had finished.
    pub called: u64,
    pub returned: u64,
    pub seen: u64,
}

impl Sample {
    /// Whether the command can have run that long. Times are left out, or wrap around, on some drivers.
    pub fn is_possible(&self) -> bool {
        /// The step of a coarse clock.
        const SLACK_NS: u64 = 16_000_000;
        let (DeviceTimes { start, end, .. }, longest) = (self.device, self.seen.saturating_sub(self.called));
        (1..=end).contains(&start) && (end - start) / 2 <= longest.saturating_add(SLACK_NS)
    }
}

/// The host's time minus the device's.
#[derive(Clone, Copy, Default)]
pub struct Alignment(Option<i128>);

impl Alignment {
    pub fn learn(&mut self, &Sample { device, called, returned, seen }: &Sample) {
        let (low, high) = (minus(called, device.start), minus(seen, device.end));
        // Some drivers leave this time out, or take it from another clock.
        let (queued_low, queued_high) = (minus(called, device.queued), minus(returned, device.queued).min(high));
        let is_usable = (1..=device.start).contains(&device.queued) && queued_low <= queued_high;
        let (low, high) = if is_usable { (queued_low, queued_high) } else { (low, high) };
        self.0 = Some(self.0.unwrap_or(low).min(high).max(low));
    }

    /// `last_end` is the end of the queue's previous command, on the device's clock and on the host's.
    pub fn place(&mut self, sample: &Sample, last_end: Option<(u64, u64)>) -> DeviceTimes {
        self.learn(sample);
        let Sample { device, called, seen, .. } = *sample;
        // Commands that followed each other on the device must not overlap because the estimate moved between them.
        let earliest = last_end.filter(|&(end, _)| end <= device.start).map_or(called, |(_, end)| end.max(called));
        let offset = self.0.unwrap_or(0).max(minus(earliest, device.start));
        let on_host =
            |time: u64, low: u64, high: u64| (i128::from(time) + offset).min(high.into()).max(low.into()) as u64;
        let start = on_host(device.start, called, seen);
        let queued = on_host(device.queued, called, start);
        DeviceTimes {
            queued,
            submitted: on_host(device.submitted, queued, start),
            start,
            end: on_host(device.end, start, seen),
        }
    }
}

fn minus(host: u64, device: u64) -> i128 {
    i128::from(host) - i128::from(device)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_times_land_in_order_between_the_call_and_the_wait(times: Vec<[u64; 4]>, spans: [u32; 3]) {
            let (mut alignment, mut last_end) = (Alignment::default(), None);
            let [called, returned, seen] = [1, 2, 3].map(|count| spans[..count].iter().map(|&span| u64::from(span)).sum());
            for [queued, submitted, start, end] in times {
                let device = DeviceTimes { queued, submitted, start, end };
                let host = alignment.place(&Sample { device, called, returned, seen }, last_end);
                prop_assert!([called, host.queued, host.submitted, host.start, host.end, seen].is_sorted());
                last_end = Some((end, host.end));
            }
        }

        #[test]
        fn a_drifting_clock_is_followed_to_within_a_call(offset in 1u64..1 << 62, ppm in -500i64..500) {
            let on_device = |host: u64| (host + offset).wrapping_add_signed(host as i64 / 1000 * ppm / 1000);
            let mut alignment = Alignment::default();
            for called in (0..100).map(|round| round * 1_000_000_000) {
                let [queued, submitted, start, end] = [700, 3000, 20_000, 70_000].map(|after| on_device(called + after));
                let device = DeviceTimes { queued, submitted, start, end };
                let host = alignment.place(&Sample { device, called, returned: called + 2000, seen: called + 90_000 }, None);
                prop_assert!(host.start.abs_diff(called + 20_000) <= 2000);
                prop_assert_eq!(host.end - host.start, end - start);
            }
        }
    }
}
