//! Sets of bytes: what a command accesses, and what has been written so far.

use std::ops::Range;

/// Two regions with more rows than this are not compared row by row.
const MAX_ROWS: u64 = 1 << 16;
/// Past this many separate ranges, they are merged into one, and the gaps between them count as members too.
const MAX_RANGES: usize = 64;

/// Rows of bytes, in slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub start: u64,
    /// The bytes of a row, the rows of a slice, and the slices.
    pub extent: [u64; 3],
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

impl Region {
    pub fn line(start: u64, len: u64) -> Self {
        Self { start, extent: [len, 1, 1], row_pitch: len, slice_pitch: len }
    }

    /// A pitch of zero means that there is no gap.
    pub fn rectangle([x, y, z]: [u64; 3], extent: [u64; 3], [row_pitch, slice_pitch]: [u64; 2]) -> Self {
        let row_pitch = if row_pitch == 0 { extent[0] } else { row_pitch };
        let slice_pitch = if slice_pitch == 0 { row_pitch.saturating_mul(extent[1]) } else { slice_pitch };
        let start = x.saturating_add(y.saturating_mul(row_pitch)).saturating_add(z.saturating_mul(slice_pitch));
        Self { start, extent, row_pitch, slice_pitch }
    }

    pub fn moved(self, by: u64) -> Self {
        Self { start: self.start.saturating_add(by), ..self }
    }

    /// The range from its first byte to its last, with any gaps.
    pub fn span(&self) -> Range<u64> {
        let [width, rows, slices] = self.extent;
        self.start..self.row_start(rows.saturating_sub(1), slices.saturating_sub(1)).saturating_add(width)
    }

    pub fn covers(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.span(), other.span());
        ours.start <= theirs.start && theirs.end <= ours.end && (self == other || self.has_no_gaps())
    }

    /// `None` if there are too many rows to tell.
    pub fn overlaps(&self, other: &Self) -> Option<bool> {
        if !overlap(&self.span(), &other.span()) {
            return Some(false);
        }
        let (mut ours, mut theirs) = (self.rows()?.peekable(), other.rows()?.peekable());
        while let (Some(our), Some(their)) = (ours.peek(), theirs.peek()) {
            match overlap(our, their) {
                true => return Some(true),
                false if our.end <= their.end => ours.next(),
                false => theirs.next(),
            };
        }
        Some(false)
    }

    fn has_no_gaps(&self) -> bool {
        let span = self.span();
        product(self.extent) >= span.end - span.start
    }

    fn row_start(&self, row: u64, slice: u64) -> u64 {
        let offset = row.saturating_mul(self.row_pitch).saturating_add(slice.saturating_mul(self.slice_pitch));
        self.start.saturating_add(offset)
    }

    /// `None` if there are too many.
    pub fn rows(self) -> Option<impl Iterator<Item = Range<u64>>> {
        let span = self.span();
        let [width, rows, slices] = if self.has_no_gaps() { [span.end - span.start, 1, 1] } else { self.extent };
        let count = rows.checked_mul(slices).filter(|&count| count <= MAX_ROWS)?;
        let starts = (0..count).map(move |index| self.row_start(index % rows, index / rows));
        Some(starts.map(move |start| start..start.saturating_add(width)))
    }
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

pub fn product(sizes: impl IntoIterator<Item = u64>) -> u64 {
    sizes.into_iter().fold(1, u64::saturating_mul)
}

/// A set that holds at least the bytes that were added to it.
#[derive(Default)]
pub struct Ranges(Vec<Range<u64>>);

impl Ranges {
    pub fn add(&mut self, mut added: Range<u64>) {
        if self.0.iter().any(|range| range.start <= added.start && added.end <= range.end) {
            return;
        }
        let is_full = self.0.len() >= MAX_RANGES;
        self.0.retain(|range| {
            let joins = is_full || (range.start <= added.end && added.start <= range.end);
            if joins {
                added = added.start.min(range.start)..added.end.max(range.end);
            }
            !joins
        });
        self.0.push(added);
    }

    pub fn overlaps(&self, other: &Range<u64>) -> bool {
        self.0.iter().any(|range| overlap(range, other))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn regions() -> impl Strategy<Value = (Region, BTreeSet<u64>)> {
        (0..40u64, [1..5u64, 1..4, 1..3], 0..4u64, 0..3u64).prop_map(|(x, [width, rows, slices], gap, spare_rows)| {
            let (row, slice) = (width + gap, (width + gap) * (rows + spare_rows));
            let bytes = (0..width * rows * slices)
                .map(|at| x + at % width + at / width % rows * row + at / width / rows * slice);
            (Region::rectangle([x, 0, 0], [width, rows, slices], [row, slice]), bytes.collect())
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn regions_compare_as_their_bytes_do((a, a_bytes) in regions(), (b, b_bytes) in regions()) {
            prop_assert_eq!(a.overlaps(&b), Some(!a_bytes.is_disjoint(&b_bytes)));
            prop_assert!(!a.covers(&b) || a_bytes.is_superset(&b_bytes));
        }
    }
}
