//! Bytes in the host's address space that a call covers: rows, with gaps between them that are not the call's.

use std::ops::Range;

use crate::api::cl;
use crate::model::Image;

/// No sum or product of its sizes overflows, and its rows neither overlap nor go backwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub address: u64,
    /// The bytes in a row, the rows in a slice, and the slices.
    shape: [u64; 3],
    /// Of rows and of slices.
    pitches: [u64; 2],
}

impl Region {
    pub fn line(address: u64, len: u64) -> Option<Self> {
        Self::new(address, [len, 1, 1], [0, 0])
    }

    /// A pitch of zero leaves no gap. `None` for sizes that every driver must refuse.
    pub fn new(address: u64, shape: [u64; 3], pitches: [u64; 2]) -> Option<Self> {
        let ([row, rows, slices], [row_pitch, slice_pitch]) = (shape, Self::pitches(shape, pitches)?);
        let slice = rows.checked_sub(1)?.checked_mul(row_pitch)?.checked_add(row)?;
        let span = slices.checked_sub(1)?.checked_mul(slice_pitch)?.checked_add(slice)?;
        let in_order = (rows == 1 || row_pitch >= row) && (slices == 1 || slice_pitch >= slice);
        address.checked_add(span).filter(|_| in_order && isize::try_from(span).is_ok())?;
        Some(match row.checked_mul(rows)?.checked_mul(slices)? {
            len if len == span || len == 0 => Self { address, shape: [len, 1, 1], pitches: [len; 2] },
            _ => Self { address, shape, pitches: [row_pitch, slice_pitch] },
        })
    }

    /// A rectangle that starts at `origin`: a byte, a row and a slice.
    pub fn rectangle(base: u64, origin: [u64; 3], shape: [u64; 3], pitches: [u64; 2]) -> Option<Self> {
        let [row_pitch, slice_pitch] = Self::pitches(shape, pitches)?;
        let skipped = origin[1].checked_mul(row_pitch)?.checked_add(origin[2].checked_mul(slice_pitch)?)?;
        Self::new(base.checked_add(origin[0])?.checked_add(skipped)?, shape, pitches)
    }

    /// A block of an image's pixels, with the pitches as a call gives them.
    pub fn pixels(address: u64, image: Image, pixels: [u64; 3], [row_pitch, slice_pitch]: [u64; 2]) -> Option<Self> {
        // The layers of a 1D array are counted as rows, and are a slice apart.
        let is_layered = image.kind == cl::CL_MEM_OBJECT_IMAGE1D_ARRAY && slice_pitch != 0;
        let pitches = if is_layered { [slice_pitch, 0] } else { [row_pitch, slice_pitch] };
        Self::new(address, [pixels[0].checked_mul(image.pixel_bytes)?, pixels[1], pixels[2]], pitches)
    }

    fn pitches([row, rows, _]: [u64; 3], [row_pitch, slice_pitch]: [u64; 2]) -> Option<[u64; 2]> {
        let row_pitch = if row_pitch == 0 { row } else { row_pitch };
        Some([row_pitch, if slice_pitch == 0 { row_pitch.checked_mul(rows)? } else { slice_pitch }])
    }

    pub fn at(self, address: u64) -> Option<Self> {
        address.checked_add(self.span()).map(|_| Self { address, ..self })
    }

    /// Without the gaps.
    pub fn size(&self) -> usize {
        self.shape.iter().product::<u64>() as usize
    }

    /// From its first byte to its last.
    pub fn span(&self) -> u64 {
        (self.shape[2] - 1) * self.pitches[1] + (self.shape[1] - 1) * self.pitches[0] + self.shape[0]
    }

    /// The span with the gaps after the last row and slice, which some drivers touch.
    pub fn padded_span(&self) -> u64 {
        let whole = |count: u64, pitch: u64| if count == 1 { 0 } else { count.saturating_mul(pitch) };
        self.span().max(whole(self.shape[1], self.pitches[0])).max(whole(self.shape[2], self.pitches[1]))
    }

    /// The addresses of this part of its bytes, which are counted without the gaps.
    pub fn runs(self, part: Range<usize>) -> impl Iterator<Item = Range<u64>> {
        let ([row, rows, _], mut at, end) = (self.shape, part.start as u64, part.end.min(self.size()) as u64);
        std::iter::from_fn(move || {
            let (index, within) = (at < end).then(|| (at / row, at % row))?;
            let start = self.address + index / rows * self.pitches[1] + index % rows * self.pitches[0] + within;
            let len = (row - within).min(end - at);
            at += len;
            Some(start..start + len)
        })
    }

    /// The addresses that both cover.
    pub fn common(&self, other: &Self) -> impl Iterator<Item = Range<u64>> + use<> {
        let are_near = self.address < other.address + other.span() && other.address < self.address + self.span();
        let all = |region: &Self| region.runs(0..if are_near { usize::MAX } else { 0 }).peekable();
        let (mut ours, mut theirs) = (all(self), all(other));
        let step = move || {
            let (a, b) = (ours.peek()?.clone(), theirs.peek()?.clone());
            _ = if a.end <= b.end { ours.next() } else { theirs.next() };
            Some(a.start.max(b.start)..a.end.min(b.end))
        };
        std::iter::from_fn(step).filter(|run| !run.is_empty())
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.common(other).next().is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rectangle_leaves_its_gaps_alone() {
        let left = Region::rectangle(100, [0, 1, 0], [4, 2, 2], [8, 32]).unwrap();
        assert_eq!((left.size(), left.span()), (16, 44));
        assert_eq!(left.runs(2..11).collect::<Vec<_>>(), [110..112, 116..120, 140..143]);
        assert!(!left.overlaps(&left.at(112).unwrap()) && left.overlaps(&left.at(111).unwrap()));
    }

    #[test]
    fn impossible_sizes_are_no_region() {
        assert_eq!(Region::new(0, [8, 2, 1], [4, 0]), None);
        assert_eq!(Region::new(0, [8, 0, 1], [0, 0]), None);
        assert_eq!(Region::new(0, [1 << 40, 1 << 40, 1], [0, 0]), None);
        assert_eq!(Region::line(u64::MAX - 3, 8), None);
    }
}
