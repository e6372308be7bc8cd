//! Collects the bytes of global memory that a launch has really read and written.

use std::ops::Range;

use crate::analysis::check::Bytes;
use crate::analysis::kernels::merge_ranges;

/// A set with more separate ranges than this is no longer complete.
const MAX_RANGES: usize = 1 << 17;

#[derive(Default)]
pub struct Touched {
    ranges: Vec<Range<u64>>,
    is_cut: bool,
}

impl Touched {
    #[inline]
    pub fn add(&mut self, new: Range<u64>) {
        match self.ranges.last_mut() {
            Some(last) if new.start <= last.end && last.start <= new.end => {
                *last = last.start.min(new.start)..last.end.max(new.end)
            }
            _ if self.is_cut => {}
            _ => self.ranges.push(new),
        }
        if self.ranges.len() > 2 * MAX_RANGES {
            self.merge();
        }
    }

    fn merge(&mut self) {
        merge_ranges(&mut self.ranges);
        self.is_cut |= self.ranges.len() > MAX_RANGES;
        self.ranges.truncate(MAX_RANGES);
    }

    /// Gives the bytes, and whether they are all.
    pub fn finish(mut self) -> (Bytes, bool) {
        self.merge();
        (self.ranges.into_iter().collect(), !self.is_cut)
    }
}
