//! Joins short neighbours when a timeline has more slices than a page can hold. None is left out.

use std::io;
use std::ops::Range;

use OpenCL::trace::NumberMap;

use super::bar::{self, Bar, Family, Row};
use crate::export::timeline::{Item, Slice, Timeline};

/// A million calls, and as many commands.
pub const MAX_BARS: u64 = 2_000_000;

pub struct Thinning {
    /// How many slices the timeline has.
    pub slices: u64,
    /// A bar stands for no more slices than this, and several for no more time.
    pub max_count: u64,
    pub max_span: u64,
    /// How many more failures and markers may have bars of their own.
    spared: u64,
    /// Each row's latest bar, which may still grow.
    growing: NumberMap<Row, Bar>,
    single: Bar,
}

impl Thinning {
    /// Reads the timeline once. Bars that are full make up a quarter of `MAX_BARS` at most, those that would grow too
    /// long a half, and spared slices, with the bars that they cut short, the rest.
    pub fn plan(timeline: &mut Timeline) -> io::Result<Self> {
        let (mut slices, mut rows) = (0_u64, NumberMap::<Row, Range<u64>>::default());
        timeline.read(|item| {
            if let Item::Slice(slice) = item {
                let used = rows.entry(bar::row(slice)).or_insert(slice.start..slice.end);
                *used = used.start.min(slice.start)..used.end.max(slice.end);
                slices += 1;
            }
            Ok(())
        })?;
        let time = rows.values().fold(0_u64, |sum, used| sum.saturating_add(used.end - used.start));
        let max_count = if slices > MAX_BARS { slices.div_ceil(MAX_BARS / 4) } else { 1 };
        let (max_span, spared) = (time.div_ceil(MAX_BARS / 4), MAX_BARS / 8);
        Ok(Self { slices, max_count, max_span, spared, growing: NumberMap::default(), single: Bar::default() })
    }

    pub fn is_needed(&self) -> bool {
        self.max_count > 1
    }

    /// Gives `emit` the bars that `slice` completes.
    pub fn add(&mut self, slice: &Slice<'_>, mut emit: impl FnMut(&Bar) -> io::Result<()>) -> io::Result<()> {
        if !self.is_needed() || self.spares(slice) {
            self.growing.remove(&bar::row(slice)).map_or(Ok(()), |earlier| emit(&earlier))?;
            self.single.set(slice);
            return emit(&self.single);
        }
        let bar = self.growing.entry(bar::row(slice)).or_default();
        if bar.count > 0 {
            if bar.count < self.max_count && bar.end.max(slice.end) - bar.start.min(slice.start) <= self.max_span {
                bar.absorb(slice);
                return Ok(());
            }
            emit(bar)?;
        }
        bar.set(slice);
        Ok(())
    }

    pub fn finish(&mut self, mut emit: impl FnMut(&Bar) -> io::Result<()>) -> io::Result<()> {
        self.growing.drain().try_for_each(|(_, bar)| emit(&bar))
    }

    fn spares(&mut self, slice: &Slice<'_>) -> bool {
        match Family::of(slice) {
            Family::Failed | Family::Marker if self.spared > 0 => {
                self.spared -= 1;
                true
            }
            family => family == Family::Unfinished,
        }
    }
}
