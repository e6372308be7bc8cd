//! Decides which launches of a kernel are logged, and how much of each.

use super::WorkSize;
use super::log::layout::{MIN_SLOTS, Sample};

/// The first launches of each work size are logged, and later the 16th, the 64th, the 256th and so on.
const FIRST_LAUNCHES: u64 = 3;
/// Further work sizes share one count.
const MAX_SIZES: usize = 32;
/// A launch with no more work-items is logged whole. In a larger one, about `SAMPLED_ITEMS` are.
const SMALL_LAUNCH: u64 = 16_384;
const SAMPLED_ITEMS: u64 = 2048;
/// What a work-item is taken to need until a log has shown it.
const FIRST_GUESS: u64 = 128;

/// The least and the most records in a log. Each has 16 bytes.
const MIN_RECORDS: u64 = 1 << 15;
const MAX_SAMPLED_RECORDS: u64 = 1 << 18;
const MAX_SMALL_RECORDS: u64 = 1 << 20;
const MAX_THOROUGH_RECORDS: u64 = 1 << 22;
/// For a profile, until a log has shown what is needed. It logs accesses that the checks have no use for.
const FIRST_PROFILE_RECORDS: u64 = 1 << 21;
const MAX_THOROUGH_SLOTS: u64 = 1 << 16;

/// Half of a group's share is kept for the work-items that come last, and later groups may need more.
const HEADROOM: u64 = 3;
const THOROUGH_HEADROOM: u64 = 6;

/// For one kernel.
#[derive(Default)]
pub struct Sampler {
    counts: Vec<(WorkSize, u64)>,
    /// The records that each work-item needs, as far as logs have shown.
    need: Option<u64>,
}

impl Sampler {
    /// Counts a launch. Gives its number among those of its size, from 1.
    pub fn count(&mut self, size: &WorkSize) -> u64 {
        let size = &WorkSize { offset: [0; 3], ..*size };
        let place = self.counts.iter().position(|(known, _)| known == size).unwrap_or_else(|| {
            self.counts.extend((self.counts.len() < MAX_SIZES).then_some((*size, 0)));
            self.counts.len() - 1
        });
        self.counts[place].1 += 1;
        self.counts[place].1
    }

    pub fn is_among_first(number: u64) -> bool {
        number <= FIRST_LAUNCHES
    }

    pub fn is_due(number: u64) -> bool {
        Self::is_among_first(number) || number > 4 && number.is_power_of_two() && number.ilog2().is_multiple_of(2)
    }

    /// A log that was cut shows only that more is needed.
    pub fn learn(&mut self, records_per_item: u64, is_cut: bool) {
        self.need = self.need.max(Some(records_per_item.max(1) << if is_cut { 3 } else { 0 }));
    }

    pub fn sample(&self, size: &WorkSize, number: u64) -> Sample {
        match size.work_items() {
            items @ ..=SMALL_LAUNCH => self.of_budget(size, number, items, MAX_SAMPLED_RECORDS..MAX_SMALL_RECORDS),
            _ => self.of_budget(size, number, SAMPLED_ITEMS, MAX_SAMPLED_RECORDS..MAX_SAMPLED_RECORDS),
        }
    }

    pub fn for_memory_access(&self, size: &WorkSize, number: u64) -> Sample {
        self.of_budget(size, number, SAMPLED_ITEMS, FIRST_PROFILE_RECORDS..MAX_THOROUGH_RECORDS)
    }

    /// `records` goes from the least that a first log gets to the most that any does.
    fn of_budget(&self, size: &WorkSize, number: u64, budget: u64, records: std::ops::Range<u64>) -> Sample {
        let (items, group_size) = (size.work_items(), size.local.map(|local| local.iter().product::<u64>()));
        // A driver that chooses the local size may make it large.
        let logged = budget.max(u64::from(MIN_SLOTS) * group_size.unwrap_or(4096)).min(items);
        let capacity = match self.need {
            Some(need) => logged * need * HEADROOM,
            None => (logged * FIRST_GUESS).max(records.start),
        };
        let (budget, capacity) = (budget as u32, capacity.clamp(MIN_RECORDS, records.end) as u32);
        Sample {
            budget,
            capacity,
            max_slots: budget.max(MIN_SLOTS),
            seed: crate::trace::mix_bits(number) as u32,
            ..Sample::default()
        }
    }

    /// The room for a launch that is logged whole, in parts.
    pub fn thorough(&self, size: &WorkSize) -> Sample {
        let wanted = self.need.map_or(u64::MAX, |need| size.work_items().saturating_mul(need * THOROUGH_HEADROOM));
        let capacity = wanted.clamp(MIN_RECORDS, MAX_THOROUGH_RECORDS) as u32;
        Sample { capacity, max_slots: size.work_items().min(MAX_THOROUGH_SLOTS) as u32, count: 1, ..Sample::default() }
    }

    /// How many work-groups of this size the next part can have.
    pub fn groups_in_part(&self, sample: &Sample, group_size: u64) -> u64 {
        let each = self.need.map_or(u64::MAX, |need| group_size * need * THOROUGH_HEADROOM);
        (u64::from(sample.capacity) / each).clamp(1, sample.max_slots.into())
    }
}
