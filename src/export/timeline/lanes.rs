//! Spreads a queue's commands over lanes in which none overlap. They may come in any order.

use std::collections::VecDeque;
use std::ops::Range;

/// The search for a free lane must stay short.
const MAX_LANES: usize = 256;
/// A lane treats all the time before its latest commands as taken.
const REMEMBERED: usize = 1024;

#[derive(Default)]
pub struct Lanes(Vec<VecDeque<Range<u64>>>);

impl Lanes {
    /// The first lane with room for `time`, and the time to draw. If no lane has room, it becomes an instant in an extra lane.
    pub fn place(&mut self, time: Range<u64>) -> (usize, Range<u64>) {
        for index in 0..MAX_LANES {
            if index == self.0.len() {
                self.0.push(VecDeque::new());
            }
            let lane = &mut self.0[index];
            let at = lane.partition_point(|taken| taken.end <= time.start);
            // It must not even touch a later one: viewers take events of the same time in the file's order.
            if lane.get(at).is_none_or(|later| time.end < later.start) {
                lane.insert(at, time.clone());
                if lane.len() > REMEMBERED {
                    lane.pop_front();
                    lane[0].start = 0;
                }
                return (index, time);
            }
        }
        (MAX_LANES, time.start..time.start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_overlaps_take_another_lane() {
        let mut lanes = Lanes::default();
        assert_eq!([10..20, 20..30, 50..60, 15..25, 35..45, 0..5].map(|time| lanes.place(time).0), [0, 0, 0, 1, 0, 0]);
    }

    #[test]
    fn memory_is_bounded() {
        let mut lanes = Lanes::default();
        assert!((0..5000).all(|step| lanes.place(step * 10..step * 10 + 5).0 == 0));
        assert_eq!(lanes.0[0].len(), REMEMBERED);
        assert_eq!(lanes.place(1..4), (1, 1..4));
        assert_eq!((0..1000).map(|_| lanes.place(2..9)).last(), Some((MAX_LANES, 2..2)));
    }
}
