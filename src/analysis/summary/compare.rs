//! What changed between two summaries.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Launches, RangeRow, Report, Times, WorkSize};
use crate::analysis::transfer::Direction;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject<'a> {
    Kernel(Option<&'a str>),
    KernelSize(Option<&'a str>, Option<WorkSize>),
    Transfer(&'static str, Direction),
    Range(Option<&'a str>),
    Function(Option<&'static str>),
}

#[derive(Debug)]
pub struct Change<'a> {
    pub subject: Subject<'a>,
    /// Whether these are device times. A kernel or transfer is compared on the host if either run has none.
    pub on_device: bool,
    pub before: Option<&'a Times>,
    pub after: Option<&'a Times>,
    /// Whether the total before, and the one after, lacks some commands or calls.
    pub is_incomplete: [bool; 2],
    /// Whether the total is known to have changed by a tenth, and by a thousandth of the longer run.
    pub is_notable: bool,
}

impl Change<'_> {
    /// How many nanoseconds the total grew by.
    pub fn growth(&self) -> Option<i64> {
        growth([self.before, self.after].map(total), self.is_incomplete)
    }

    pub fn is_estimate(&self) -> bool {
        self.before.into_iter().chain(self.after).any(Times::is_estimate)
    }
}

/// `None` if missing times could reverse it. So an incomplete total can only be found to have grown, by at least this.
pub fn growth([before, after]: [u64; 2], is_incomplete: [bool; 2]) -> Option<i64> {
    let growth = (i128::from(after) - i128::from(before)).clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    (!is_incomplete[0] && (!is_incomplete[1] || growth > 0)).then_some(growth)
}

/// A subject's times on the host and on the device, if the recording has it.
type Side<'a> = Option<(&'a Times, Option<&'a Times>)>;

fn total(times: Option<&Times>) -> u64 {
    times.map_or(0, |times| times.total)
}

/// Every row of either report. The largest growth comes first, and incomplete rows last. `lacks_calls` says of each
/// report whether calls may be missing from it that the other has.
pub fn compare<'a>(before: &'a Report, after: &'a Report, lacks_calls: [bool; 2]) -> Vec<Change<'a>> {
    let are_timed = before.is_timed && after.is_timed;
    let mut pairs = BTreeMap::<_, [Side<'_>; 2]>::new();
    for (side, report) in [before, after].into_iter().enumerate() {
        let mut add = |subject, host: &'a Times, device: Option<&'a Times>| {
            let device = device.filter(|device| are_timed && (!device.is_empty() || device.missing > 0));
            pairs.entry(subject).or_default()[side] = Some((host, device));
        };
        for kernel in &report.kernels {
            let (name, Launches { host, device, .. }) = (kernel.name.as_deref(), &kernel.all);
            add(Subject::Kernel(name), host, Some(device));
            for (size, Launches { host, device, .. }) in &kernel.sizes {
                add(Subject::KernelSize(name, *size), host, Some(device));
            }
        }
        for row in &report.transfers {
            add(Subject::Transfer(row.function, row.direction), &row.traffic.host, Some(&row.traffic.device));
        }
        for RangeRow { name, times, device, .. } in &report.ranges {
            // The host's time says little about a range that only gives the device work.
            add(Subject::Range(name.as_deref()), times, Some(device).filter(|device| device.total > times.total));
        }
        report.functions.iter().for_each(|row| add(Subject::Function(row.name()), &row.times, None));
    }
    let least = before.duration.max(after.duration) / 1000;
    let change = |(subject, sides): (_, [Side<'a>; 2])| {
        let on_device = sides.iter().flatten().all(|(_, device)| device.is_some());
        let [before, after] = sides.map(|side| side.map(|(host, device)| device.filter(|_| on_device).unwrap_or(host)));
        let is_incomplete =
            [0, 1].map(|side| lacks_calls[side] || [before, after][side].is_some_and(|it| it.missing > 0));
        let growth = growth([before, after].map(total), is_incomplete);
        let is_notable = growth.is_some_and(|growth| growth.unsigned_abs() > least.max(total(before) / 10));
        Change { subject, on_device, before, after, is_incomplete, is_notable }
    };
    let mut changes: Vec<_> = pairs.into_iter().map(change).collect();
    changes.sort_by_key(|change| Reverse(change.growth()));
    changes
}
