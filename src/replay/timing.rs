//! Each kernel's time on the device, beside its time as it was captured if it has been changed.

use std::cmp::{self, Reverse};
use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::ops::ControlFlow;

use OpenCL::api::Class;

use crate::display::printable::plain;
use crate::display::table::Table;
use crate::display::units;
use crate::recording::{EventKind, Recording};

/// Each kernel's best time over repeated replays, and any warnings about those times.
#[derive(Default)]
pub struct Best {
    kernels: BTreeMap<String, Time>,
    pub notes: BTreeSet<String>,
}

#[derive(Clone, Copy, Default)]
struct Time {
    launches: u64,
    /// How many of the launches have a device time, and the sum of those.
    timed: u64,
    nanoseconds: u64,
}

impl Best {
    pub fn improve(&mut self, recording: &mut Recording) {
        let mut times = BTreeMap::<String, Time>::new();
        _ = recording.read(|event| -> ControlFlow<Infallible> {
            let (call, command) = match event.what {
                EventKind::Returned(call) if call.function.is(Class::Enqueue) && !call.failed() => (call, None),
                EventKind::Command(command) => (&command.call, Some(command)),
                _ => return ControlFlow::Continue(()),
            };
            if let Some(kernel) = call.kernel() {
                let time = times.entry(kernel.name.clone()).or_default();
                *time = time.plus(match command {
                    Some(command) => Time { launches: 0, timed: 1, nanoseconds: command.duration() },
                    None => Time { launches: 1, ..Time::default() },
                });
            }
            ControlFlow::Continue(())
        });
        let devices = recording.processes.iter().flat_map(|process| process.device_names.values());
        self.notes.extend(devices.filter_map(|(name, clock)| clock.remark(&plain(name))));
        // Launches may be missing with their times, so such a replay would seem the fastest.
        if recording.all_gaps().next().is_some() {
            self.notes.insert("The times of a replay were lost, because its recording is incomplete.".into());
            return;
        }
        for (kernel, time) in times {
            let best = self.kernels.entry(kernel).or_insert(time);
            *best = cmp::min_by_key(*best, time, |time| (time.untimed(), time.nanoseconds));
        }
    }

    fn total(&self) -> Time {
        self.kernels.values().copied().fold(Time::default(), Time::plus)
    }
}

impl Time {
    fn plus(self, other: Self) -> Self {
        Self {
            launches: self.launches + other.launches,
            timed: self.timed + other.timed,
            nanoseconds: self.nanoseconds.saturating_add(other.nanoseconds),
        }
    }

    fn untimed(self) -> u64 {
        self.launches.saturating_sub(self.timed)
    }

    fn text(self) -> String {
        match (self.timed, self.untimed()) {
            (0, _) => "-".into(),
            (_, 0) => units::time(self.nanoseconds),
            _ => format!(">= {}", units::time(self.nanoseconds)),
        }
    }

    /// `None` unless both have a time for every launch, and the clock was fine enough to measure them.
    fn speed_up(self, before: Self) -> Option<f64> {
        let is_whole = |time: Self| time.untimed() == 0 && time.nanoseconds > 0;
        (is_whole(self) && is_whole(before) && self.launches == before.launches)
            .then(|| before.nanoseconds as f64 / self.nanoseconds as f64)
    }
}

pub fn table(now: &Best, before: Option<&Best>) -> Vec<String> {
    let earlier = |name| before.map(|before| before.kernels.get(name).copied().unwrap_or_default());
    let mut rows: Vec<_> = now.kernels.iter().map(|(name, &time)| (name.as_str(), time, earlier(name))).collect();
    rows.sort_by_key(|(_, time, _)| Reverse(time.nanoseconds));
    rows.push(("all kernels", now.total(), before.map(Best::total)));
    let mut table = Table::new(&["kernel", "launches", "device time", "unchanged", "speed-up"], usize::MAX);
    for (kernel, time, before) in rows {
        let ratio = |before| time.speed_up(before).map_or_else(|| "unknown".into(), |ratio| format!("{ratio:.2}x"));
        let compared = before.into_iter().flat_map(|before| [before.text(), ratio(before)]);
        table.row(kernel, [units::count(time.launches), time.text()].into_iter().chain(compared));
    }
    let mut text = String::new();
    table.write(&mut text);
    text.lines().map(String::from).collect()
}

/// Says why times are missing or were converted.
pub fn notes(sides: [&Best; 2]) -> Vec<String> {
    let mut notes = Vec::from_iter(BTreeSet::from_iter(sides.iter().flat_map(|side| side.notes.iter().cloned())));
    if sides.iter().any(|side| side.total().untimed() > 0) {
        notes.push("Some launches have no device time, so the totals that lack them are not compared.".into());
    }
    notes.first().map(|_| String::new()).into_iter().chain(notes).collect()
}
