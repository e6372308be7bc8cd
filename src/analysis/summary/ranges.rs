//! The time in the ranges of `clshim.h`, by name.

use std::cmp::Reverse;

use super::Times;
use super::ranking::Cost;
use super::rows::{self, Rows};
use crate::api::param;
use crate::trace::{Call, NumberMap};

const MAX_NAMES: usize = 1024;
/// Ranges that lie deeper than this in their thread are not timed, nor those of further threads.
const MAX_DEPTH: usize = 256;
const MAX_THREADS: usize = 4096;

#[derive(Clone, Debug, Default)]
pub struct RangeRow {
    /// `None` in the row that sums all that did not fit in the table.
    pub name: Option<String>,
    pub times: Times,
    /// How many began and have no time, mostly because they never ended.
    pub unfinished: u64,
}

#[derive(Default)]
pub struct Ranges {
    names: Rows<Vec<u8>, RangeRow, MAX_NAMES>,
    /// By process and thread.
    open: NumberMap<(usize, u32), Open>,
}

#[derive(Default)]
struct Open {
    depth: usize,
    /// The row, the name's fingerprint and the start of each one that is selected.
    outermost: Vec<Option<(usize, u64, u64)>>,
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
            open.depth += 1;
            if open.depth <= MAX_DEPTH {
                open.outermost.push(place.map(|place| (place, rows::fingerprint(&*name), call.start)));
            }
        }
    }

    pub fn end(&mut self, process: usize, call: &Call<'_>) {
        let key = (process, call.thread);
        let Some(open) = self.open.get_mut(&key) else { return };
        open.depth -= 1;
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

    pub fn has_overflowed(&self) -> bool {
        self.names.has_overflowed()
    }

    /// An empty table for the costliest names.
    pub fn for_costliest(&mut self) -> Self {
        Self { names: self.names.for_costliest(|row| Cost::on_host(row.times.total)), ..Self::default() }
    }

    pub fn finish(self) -> Vec<RangeRow> {
        let named = |(name, row): (Option<Vec<u8>>, _)| RangeRow { name: name.as_deref().map(rows::text), ..row };
        let mut ranges: Vec<_> = self.names.rows.into_iter().map(named).collect();
        ranges.sort_by_key(|row| Reverse(row.times.total));
        ranges
    }
}
