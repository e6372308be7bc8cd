//! The time in the ranges of `clshim.h`, by name.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::Times;
use super::ranking::Cost;
use super::rows::{self, Rows};
use crate::api::param;
use crate::trace::{Call, Command, NumberMap};

const MAX_NAMES: usize = 1024;
/// Ranges that lie deeper than this in their thread are not timed, nor those of further threads.
const MAX_DEPTH: usize = 256;
const MAX_THREADS: usize = 4096;
/// How many stretches are remembered in all. A command whose stretch is forgotten before its times come counts as untimed.
const MAX_STRETCHES: usize = 1 << 16;

#[derive(Clone, Debug, Default)]
pub struct RangeRow {
    /// `None` in the row that sums all that did not fit in the table.
    pub name: Option<String>,
    pub times: Times,
    /// How many commands were queued in it, and their times on the device.
    pub commands: u64,
    pub device: Times,
    /// How many began and have no time, mostly because they never ended.
    pub unfinished: u64,
}

#[derive(Default)]
pub struct Ranges {
    names: Rows<Vec<u8>, RangeRow, MAX_NAMES>,
    /// By process and thread.
    open: NumberMap<(usize, u32), Open>,
    /// By process and thread, the earliest first.
    stretches: NumberMap<(usize, u32), VecDeque<Stretch>>,
    /// The owner of each stretch, the earliest first.
    order: VecDeque<(usize, u32)>,
}

/// Commands that a thread queued inside the same ranges.
struct Stretch {
    /// The starts of the first call and of the last.
    calls: std::ops::RangeInclusive<u64>,
    /// Each once, even if it is nested in itself.
    rows: Box<[usize]>,
}

impl RangeRow {
    /// A range may only wait for the device, or only give it work.
    fn longer_total(&self) -> u64 {
        self.times.total.max(self.device.total)
    }
}

#[derive(Default)]
struct Open {
    depth: usize,
    /// The row, the name's fingerprint and the start of each one that is selected.
    outermost: Vec<Option<(usize, u64, u64)>>,
    /// Whether the thread's latest stretch is of these ranges.
    has_stretch: bool,
}

impl Ranges {
    pub fn begin(&mut self, process: usize, call: &Call<'_>, selected: bool) {
        let name = rows::short(call.input(param::name).text().unwrap_or_default());
        let place = selected.then(|| self.names.place(&*name));
        if let Some(place) = place {
            self.names.rows[place].1.unfinished += 1;
        }
        let key = (process, call.thread);
        if self.open.len() < MAX_THREADS || self.open.contains_key(&key) {
            let open = self.open.entry(key).or_default();
            (open.depth, open.has_stretch) = (open.depth + 1, false);
            if open.depth <= MAX_DEPTH {
                open.outermost.push(place.map(|place| (place, rows::fingerprint(&*name), call.start)));
            }
        }
    }

    pub fn end(&mut self, process: usize, call: &Call<'_>) {
        let key = (process, call.thread);
        let Some(open) = self.open.get_mut(&key) else { return };
        (open.depth, open.has_stretch) = (open.depth - 1, false);
        if open.depth < MAX_DEPTH
            && let Some(Some((place, fingerprint, start))) = open.outermost.pop()
        {
            let (row, duration) = (&mut self.names.rows[place].1, call.start.saturating_sub(start));
            row.unfinished -= 1;
            row.times.add(duration, 1);
            self.names.charge(place, || fingerprint, Cost::on_host(duration));
        }
        if open.depth == 0 {
            self.open.remove(&key);
        }
    }

    /// Takes a call that queues work, when it begins: the times of a blocking call's command come before it returns.
    #[inline]
    pub fn enqueues(&mut self, process: usize, call: &Call<'_>) {
        let key = (process, call.thread);
        let Some(open) = self.open.get_mut(&key) else { return };
        let stretches = self.stretches.entry(key).or_default();
        match stretches.back_mut().filter(|_| open.has_stretch) {
            Some(latest) => latest.calls = *latest.calls.start()..=call.start,
            None => {
                let mut rows: Vec<_> = open.outermost.iter().flatten().map(|&(place, ..)| place).collect();
                rows.sort_unstable();
                rows.dedup();
                stretches.push_back(Stretch { calls: call.start..=call.start, rows: rows.into() });
                self.order.push_back(key);
                open.has_stretch = true;
            }
        }
        if self.order.len() > MAX_STRETCHES
            && let Some(owner) = self.order.pop_front()
            && self.stretches.get_mut(&owner).is_some_and(|its| its.pop_front().is_none() || its.is_empty())
        {
            self.stretches.remove(&owner);
        }
    }

    /// Takes the same call, if it has succeeded.
    #[inline]
    pub fn enqueued(&mut self, process: usize, call: &Call<'_>) {
        self.for_each_around(process, call, |row| row.commands += 1);
    }

    #[inline]
    pub fn ran(&mut self, process: usize, command: &Command<'_>) {
        self.for_each_around(process, &command.call, |row| row.device.add(command.duration(), command.weight));
    }

    #[inline]
    fn for_each_around(&mut self, process: usize, call: &Call<'_>, mut change: impl FnMut(&mut RangeRow)) {
        let Some(stretches) = self.stretches.get(&(process, call.thread)) else { return };
        let stretch = stretches.get(stretches.partition_point(|stretch| *stretch.calls.end() < call.start));
        for &place in stretch.iter().filter(|it| it.calls.contains(&call.start)).flat_map(|it| it.rows.iter()) {
            change(&mut self.names.rows[place].1);
        }
    }

    pub fn has_overflowed(&self) -> bool {
        self.names.has_overflowed()
    }

    /// An empty table for the costliest names.
    pub fn for_costliest(&mut self) -> Self {
        Self { names: self.names.for_costliest(|row| Cost::on_host(row.times.total)), ..Self::default() }
    }

    pub fn finish(self, is_timed: bool, is_sampled: bool) -> Vec<RangeRow> {
        let named = |(name, row): (Option<Vec<u8>>, _)| RangeRow { name: name.as_deref().map(rows::text), ..row };
        let mut ranges: Vec<_> = self.names.rows.into_iter().map(named).collect();
        ranges.iter_mut().filter(|_| is_timed).for_each(|row| row.device.complete(row.commands, is_sampled));
        ranges.sort_by_key(|row| Reverse(row.longer_total()));
        ranges
    }
}
