//! Sums over the last seconds, kept in slices of time so that the oldest can be dropped.

use std::borrow::Borrow;
use std::collections::{BTreeMap, VecDeque};
use std::hash::Hash;
use std::ops::AddAssign;

use OpenCL::analysis::transfer::Direction;
use OpenCL::trace::{NumberMap, Object};

/// A window's start moves in steps of this fraction of its length.
const SLICES: u64 = 50;
/// The most rows of a table in one slice. Further ones are summed under the key `None`.
const MAX_ROWS: usize = 512;

/// Of one kind of command. Each counts where its call began, and its device time counts where it ran.
#[derive(Clone, Copy, Default)]
pub struct Sums {
    pub count: u64,
    pub bytes: u64,
    /// How many of them the device times stand for.
    pub timed: u64,
    pub device: u64,
    pub longest: u64,
    pub is_sampled: bool,
}

/// A function's name, the kernel that it was about, and the status.
pub type Failure = (&'static str, Option<String>, i32);

pub struct Rows<K> {
    rows: Vec<(K, Sums)>,
    places: NumberMap<K, usize>,
    /// The place of the row that was last added to, which is often the next too.
    latest: usize,
    others: Option<Sums>,
}

#[derive(Default)]
pub struct Slice {
    pub calls: u64,
    pub kernels: Rows<String>,
    pub transfers: BTreeMap<Direction, Sums>,
    /// By the process's index and the queue.
    pub queues: Rows<(usize, Object)>,
    pub failures: Rows<Failure>,
}

/// Times are nanoseconds since the Unix epoch.
pub struct Window {
    step: u64,
    /// Each with its start, the oldest first.
    slices: VecDeque<(u64, Slice)>,
}

impl AddAssign for Sums {
    fn add_assign(&mut self, other: Self) {
        let pairs = [(&mut self.count, other.count), (&mut self.bytes, other.bytes), (&mut self.timed, other.timed)];
        for (ours, theirs) in pairs.into_iter().chain([(&mut self.device, other.device)]) {
            *ours = ours.saturating_add(theirs);
        }
        (self.longest, self.is_sampled) = (self.longest.max(other.longest), self.is_sampled || other.is_sampled);
    }
}

impl<K> Default for Rows<K> {
    fn default() -> Self {
        Self { rows: Vec::new(), places: NumberMap::default(), latest: 0, others: None }
    }
}

impl<K: Hash + Eq + Clone> Rows<K> {
    #[inline(always)]
    pub fn add<Q: Hash + Eq + ToOwned<Owned = K> + ?Sized>(&mut self, key: &Q, sums: Sums)
    where
        K: Borrow<Q>,
    {
        match self.rows.get_mut(self.latest).filter(|row| row.0.borrow() == key) {
            Some(row) => row.1 += sums,
            None => *self.find(key, MAX_ROWS) += sums,
        }
    }

    /// Makes the row if there is room for it.
    pub fn find<Q: Hash + Eq + ToOwned<Owned = K> + ?Sized>(&mut self, key: &Q, room: usize) -> &mut Sums
    where
        K: Borrow<Q>,
    {
        self.latest = match self.places.get(key) {
            Some(&place) => place,
            None if self.rows.len() >= room => return self.others.get_or_insert_default(),
            None => {
                self.places.insert(key.to_owned(), self.rows.len());
                self.rows.push((key.to_owned(), Sums::default()));
                self.rows.len() - 1
            }
        };
        &mut self.rows[self.latest].1
    }

    fn merge(&mut self, other: &Self) {
        other.rows.iter().for_each(|(key, sums)| *self.find(key, usize::MAX) += *sums);
        other.others.into_iter().for_each(|sums| *self.others.get_or_insert_default() += sums);
    }

    pub fn into_rows(self) -> impl Iterator<Item = (Option<K>, Sums)> {
        self.rows.into_iter().map(|(key, sums)| (Some(key), sums)).chain(self.others.map(|sums| (None, sums)))
    }
}

impl Window {
    pub fn new(length: u64) -> Self {
        Self { step: (length / SLICES).max(1), slices: VecDeque::new() }
    }

    pub fn step(&self) -> u64 {
        self.step
    }

    /// Where the window starts that ends at `now`.
    pub fn start(&self, now: u64) -> u64 {
        (now - now % self.step).saturating_sub((SLICES - 1) * self.step)
    }

    /// `None` for a time that has left the window.
    #[inline(always)]
    pub fn at(&mut self, time: u64) -> Option<&mut Slice> {
        match self.slices.back() {
            Some(&(start, _)) if time.wrapping_sub(start) < self.step => self.slices.back_mut().map(|it| &mut it.1),
            _ => self.find(time),
        }
    }

    #[cold]
    fn find(&mut self, time: u64) -> Option<&mut Slice> {
        let first = self.start(self.slices.back().map_or(time, |last| time.max(last.0)));
        while self.slices.pop_front_if(|slice| slice.0 < first).is_some() {}
        let start = Some(time - time % self.step).filter(|&start| start >= first)?;
        let index = self.slices.binary_search_by_key(&start, |slice| slice.0).unwrap_or_else(|index| {
            self.slices.insert(index, (start, Slice::default()));
            index
        });
        Some(&mut self.slices[index].1)
    }

    /// Gives `add` each slice that a span of time overlaps, with the length of the overlap.
    #[inline]
    pub fn spread(&mut self, start: u64, end: u64, mut add: impl FnMut(&mut Slice, u64)) {
        let mut from = start.max(end.saturating_sub((SLICES + 1) * self.step));
        while from < end {
            let to = (from - from % self.step).saturating_add(self.step).min(end);
            self.at(from).into_iter().for_each(|slice| add(slice, to - from));
            from = to;
        }
    }

    pub fn total(&self, now: u64) -> Slice {
        let (mut total, first) = (Slice::default(), self.start(now));
        for (_, slice) in self.slices.iter().filter(|slice| slice.0 >= first) {
            total.calls += slice.calls;
            total.kernels.merge(&slice.kernels);
            slice
                .transfers
                .iter()
                .for_each(|(&direction, &sums)| *total.transfers.entry(direction).or_default() += sums);
            total.queues.merge(&slice.queues);
            total.failures.merge(&slice.failures);
        }
        total
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_part_of_a_span_that_lies_in_the_window_counts() {
        let mut window = Window::new(500);
        window.spread(1005, 2000, |slice, length| slice.calls += length);
        assert_eq!([1999, 2200, 2490].map(|now| window.total(now).calls), [500, 290, 0]);
        assert!(window.at(1499).is_none() && window.slices.len() == SLICES as usize);
    }
}
