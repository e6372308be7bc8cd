//! What one request costs: the accesses that the work-items of a warp make together.

use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::analysis::kernels::merge_ranges;

/// The width of a bank of local memory.
const WORD: u64 = 4;
/// No device serves more of one work-item's access in one pass.
const WIDEST_ACCESS: u64 = 16;
const MAX_PARAMETER: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub struct MemoryModel {
    /// How many neighbouring work-items make an access together.
    pub width: u32,
    /// Global memory is fetched in aligned blocks of this size: sectors or cache lines.
    pub block_bytes: u32,
    /// Of local memory. With none, local memory is fetched like global memory.
    pub banks: u32,
}

/// One work-item's part of a request: its place in the warp, and its bytes.
pub type Lane = (u32, Range<u64>);

/// A request has either bytes or passes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Cost {
    /// A byte that several work-items access counts once.
    pub used: u64,
    pub fetched: u64,
    /// What would be fetched if the accesses lay side by side, unless that is more.
    pub least_fetched: u64,
    /// In one pass, each bank serves one word.
    pub passes: u64,
    pub least_passes: u64,
}

impl MemoryModel {
    pub const NVIDIA: Self = Self { width: 32, block_bytes: 32, banks: 32 };
    pub const AMD: Self = Self { width: 64, block_bytes: 64, banks: 32 };
    pub const INTEL: Self = Self { width: 16, block_bytes: 64, banks: 16 };

    /// From a vendor's name, or from the three numbers, as in `32,32,32`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let named = [("nvidia", Self::NVIDIA), ("amd", Self::AMD), ("intel", Self::INTEL)];
        let named = named.into_iter().find(|(name, _)| text.eq_ignore_ascii_case(name)).map(|(_, model)| model);
        let numbers: Option<Vec<u32>> = text.split(',').map(|number| number.trim().parse().ok()).collect();
        match numbers.as_deref() {
            Some(&[width @ 1..=MAX_PARAMETER, block_bytes @ 1..=MAX_PARAMETER, banks @ 0..=MAX_PARAMETER]) => {
                Ok(Self { width, block_bytes, banks })
            }
            _ => named.ok_or_else(|| {
                format!(
                    "expected nvidia, amd, intel, or three numbers up to {MAX_PARAMETER}, as in 32,128,32: the \
                     work-items in a warp, the bytes that are fetched at once, and the banks of local memory"
                )
            }),
        }
    }

    /// The lanes must be in the order of their places.
    pub fn cost(&self, lanes: &[Lane], is_local: bool) -> Cost {
        if is_local && self.banks > 0 {
            let (passes, least_passes) = self.passes(lanes);
            return Cost { passes, least_passes, ..Cost::default() };
        }
        let block = u64::from(self.block_bytes);
        let (used, fetched) = (count(&units(lanes, 1)), count(&units(lanes, block)) * block);
        let side_by_side = lanes.iter().map(|(_, bytes)| bytes.end - bytes.start).sum::<u64>().next_multiple_of(block);
        Cost { used, fetched, least_fetched: side_by_side.min(fetched), ..Cost::default() }
    }

    /// A warp is served in parts that could each use every bank once, so work-items of different parts never conflict.
    fn passes(&self, lanes: &[Lane]) -> (u64, u64) {
        let (banks, bytes) = (u64::from(self.banks), lanes.first().map_or(0, |(_, bytes)| bytes.end - bytes.start));
        let in_part = (banks * WORD / bytes.clamp(WORD, WIDEST_ACCESS)).max(1) as u32;
        let (mut passes, mut least, mut load) = (0, 0, vec![0; banks as usize]);
        for part in lanes.chunk_by(|a, b| a.0 / in_part == b.0 / in_part) {
            let words = units(part, WORD);
            load.fill(0);
            words.iter().cloned().flatten().for_each(|word| load[(word % banks) as usize] += 1);
            passes += load.iter().max().unwrap_or(&0);
            least += count(&words).div_ceil(banks);
        }
        (passes, least)
    }
}

impl Cost {
    pub fn add(&mut self, other: Self, times: u64) {
        let add = |sum: &mut u64, part: u64| *sum = sum.saturating_add(part.saturating_mul(times));
        add(&mut self.used, other.used);
        add(&mut self.fetched, other.fetched);
        add(&mut self.least_fetched, other.least_fetched);
        add(&mut self.passes, other.passes);
        add(&mut self.least_passes, other.least_passes);
    }
}

/// The numbers of the aligned units of this size that the lanes touch, as ranges that do not overlap.
fn units(lanes: &[Lane], size: u64) -> Vec<Range<u64>> {
    let mut all: Vec<_> = lanes.iter().map(|(_, bytes)| bytes.start / size..bytes.end.div_ceil(size)).collect();
    merge_ranges(&mut all);
    all
}

fn count(units: &[Range<u64>]) -> u64 {
    units.iter().map(|range| range.end - range.start).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cost(model: MemoryModel, is_local: bool, bytes: u64, address: impl Fn(u64) -> u64) -> Cost {
        let lane = |place: u32| (place, address(place.into())..address(place.into()) + bytes);
        model.cost(&(0..model.width).map(lane).collect::<Vec<_>>(), is_local)
    }

    #[test]
    fn a_warp_of_32_fetches_the_textbook_number_of_sectors() {
        let sectors = |bytes, first, stride| {
            let Cost { used, fetched, least_fetched, .. } =
                cost(MemoryModel::NVIDIA, false, bytes, |lane| first + lane * stride);
            (used, fetched / 32, least_fetched / 32)
        };
        assert_eq!(sectors(4, 0, 4), (128, 4, 4));
        assert_eq!(sectors(4, 4, 4), (128, 5, 4));
        assert_eq!(sectors(4, 0, 8), (128, 8, 4));
        assert_eq!(sectors(4, 0, 12), (128, 12, 4));
        assert_eq!(sectors(4, 0, 4096), (128, 32, 4));
        assert_eq!(sectors(4, 64, 0), (4, 1, 1));
        assert_eq!(sectors(16, 0, 16), (512, 16, 16));
        assert_eq!(cost(MemoryModel::NVIDIA, false, 4, |lane| 4 * (lane ^ 21)).fetched, 128);
    }

    #[test]
    fn a_stride_conflicts_as_often_as_it_shares_a_factor_with_the_banks() {
        let passes = |model, bytes, stride| {
            let Cost { passes, least_passes, .. } = cost(model, true, bytes, |lane| lane * stride);
            (passes, least_passes)
        };
        for (words, ways) in [(0, 1), (1, 1), (2, 2), (3, 1), (4, 4), (12, 4), (16, 16), (32, 32), (33, 1), (64, 32)] {
            assert_eq!(passes(MemoryModel::NVIDIA, 4, 4 * words), (ways, 1), "{words}");
        }
        assert_eq!(passes(MemoryModel::NVIDIA, 1, 1), (1, 1));
        assert_eq!(passes(MemoryModel::NVIDIA, 8, 8), (2, 2));
        assert_eq!(passes(MemoryModel::NVIDIA, 16, 32), (8, 4));
        assert_eq!(passes(MemoryModel::AMD, 4, 4), (2, 2));
        assert_eq!(passes(MemoryModel::AMD, 4, 128), (64, 2));
        let without_banks = cost(MemoryModel { banks: 0, ..MemoryModel::INTEL }, true, 4, |lane| lane * 128);
        assert_eq!((without_banks.fetched, without_banks.passes), (1024, 0));
    }

    #[test]
    fn a_model_is_a_name_or_three_numbers() {
        assert_eq!(["AMD", "64, 64,32"].map(MemoryModel::parse), [Ok(MemoryModel::AMD), Ok(MemoryModel::AMD)]);
        assert!(["arm", "32,32", "0,32,32", "32,0,32", "32,32,9999"].iter().all(|it| MemoryModel::parse(it).is_err()));
    }
}
