//! A snapshot in words and tables, for a terminal's screen or for plain text.

use std::cmp::Reverse;

use OpenCL::trace::file_name;

use super::hang::PendingCommand;
use super::snapshot::{DeviceTime, Snapshot};
use crate::display::printable::{plain, shortened};
use crate::display::table::Table;
use crate::display::units::{self, count, counted};
use crate::report::OTHERS;

const NAME_WIDTH: usize = 48;
/// The most rows of a table in plain text.
const PLAIN_ROWS: usize = 20;

/// The order of the kernels, the transfers and the queues.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Time,
    Count,
    Name,
}

/// Its cells are fit for a terminal. The first of a row is its name, and the others are figures.
pub struct Section {
    pub headings: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
    /// How many rows there are beyond those.
    pub more: u64,
}

impl Order {
    pub const NAMES: [&str; 3] = ["time", "count", "name"];
    pub const ALL: [Self; 3] = [Self::Time, Self::Count, Self::Name];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub fn next(self) -> Self {
        Self::ALL[(self as usize + 1) % Self::ALL.len()]
    }
}

impl Section {
    /// Leaves out the columns that are empty.
    fn new(headings: &[&'static str], rows: Vec<Vec<String>>) -> Self {
        let used: Vec<_> = (0..headings.len()).filter(|&at| rows.iter().any(|row| !row[at].is_empty())).collect();
        let rows = rows.iter().map(|row| used.iter().map(|&at| shortened(&row[at], NAME_WIDTH)).collect());
        Self { headings: used.iter().map(|&at| headings[at]).collect(), rows: rows.collect(), more: 0 }
    }

    /// Each row comes with its device time and its count.
    fn sorted(
        headings: &[&'static str],
        rows: impl Iterator<Item = (DeviceTime, u64, Vec<String>)>,
        order: Order,
    ) -> Self {
        let mut rows: Vec<_> = rows.collect();
        match order {
            Order::Time => rows.sort_by_key(|row| Reverse((row.0.device_ns, row.1))),
            Order::Count => rows.sort_by_key(|row| Reverse(row.1)),
            Order::Name => rows.sort_by(|a, b| a.2.cmp(&b.2)),
        }
        Self::new(headings, rows.into_iter().map(|row| row.2).collect())
    }
}

impl Snapshot {
    /// As in `./app (process 7, running): 1,200 calls in the last 10.0 s; 4.00 MiB of device memory`.
    pub fn heading(&self) -> String {
        let running = self.processes.iter().filter(|process| process.state == "running").count();
        let (first, who) = match &self.processes[..] {
            [] => return "clshim top".into(),
            [only] if only.state == "window closed" => (only, format!("process {}, its window has closed", only.pid)),
            [only] => (only, format!("process {}, {}", only.pid, only.state)),
            [first, ..] if self.has_ended => (first, "several processes, ended".into()),
            [first, ..] => (first, format!("{running} running")),
        };
        let bound = if self.memory_is_lower_bound { "at least " } else { "" };
        format!(
            "{} ({who}): {} in {} last {}; {bound}{} of device memory",
            shortened(file_name(&first.program), 24),
            counted(self.calls, "call"),
            if self.has_ended { "its" } else { "the" },
            units::time(self.window_ns),
            units::bytes(self.memory_bytes),
        )
    }

    /// The explanations of all processes' waits.
    pub fn wait_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for wait in &self.waits {
            let is_alone = self.processes.len() == 1;
            lines.extend((!is_alone).then(|| format!("process {}:", wait.pid)));
            lines.extend(wait.text.iter().map(|line| format!("{}{line}", if is_alone { "" } else { "  " })));
        }
        lines
    }

    /// Those that have rows.
    pub fn sections(&self, order: Order) -> Vec<Section> {
        let name = |name: &Option<String>| name.clone().unwrap_or_else(|| OTHERS.into());
        let time = |time: DeviceTime| marked(time, time.device_ns.map(units::time));
        let share = |time: DeviceTime| marked(time, time.device_ns.map(|ns| units::share(ns, self.window_ns)));
        let kernels = self.kernels.iter().map(|it| {
            let longest = it.max_ns.map(units::time).unwrap_or_default();
            (it.time, it.launches, vec![name(&it.name), count(it.launches), time(it.time), share(it.time), longest])
        });
        let transfers = self.transfers.iter().map(|it| {
            let cells = vec![it.direction.replace('_', " "), count(it.count), units::bytes(it.bytes), time(it.time)];
            (it.time, it.count, cells)
        });
        let queues = self.queues.iter().map(|it| {
            let (queue, device) = (self.queue_name(&name(&it.queue), it.pid), it.device.as_deref().unwrap_or_default());
            (
                it.time,
                it.commands,
                vec![queue, count(it.commands), count(it.pending), share(it.time), shortened(device, 28)],
            )
        });
        let failures = self.failures.iter().map(|it| {
            let [status, kernel] = [&it.status, &it.kernel].map(|text| text.clone().unwrap_or_default());
            vec![it.function.unwrap_or(OTHERS).into(), count(it.count), status, kernel]
        });
        let pending = self.pending.iter().map(|it| {
            let name = it.kernel.clone().unwrap_or_else(|| it.function.into());
            vec![name, units::time(it.age_ns), self.queue_name(&it.queue, Some(it.pid)), state(it)]
        });
        let more = self.pending_count - self.pending.len() as u64;
        let sections = [
            Section::sorted(&["Kernels", "launches", "device time", "share", "max"], kernels, order),
            Section::sorted(&["Transfers", "count", "bytes", "device time"], transfers, order),
            Section::sorted(&["Queues", "commands", "pending", "busy", "device"], queues, order),
            Section::new(&["Failing calls", "count", "status", "kernel"], failures.collect()),
            Section { more, ..Section::new(&["Pending commands", "age", "queue", "state"], pending.collect()) },
        ];
        sections.into_iter().filter(|section| !section.rows.is_empty()).collect()
    }

    fn queue_name(&self, queue: &str, pid: Option<u32>) -> String {
        pid.filter(|_| self.processes.len() > 1).map_or(queue.into(), |pid| format!("{queue} of {pid}"))
    }

    pub fn text(&self, order: Order) -> String {
        let mut out = self.heading() + "\n";
        self.notes.iter().for_each(|note| out.extend(["note: ", &plain(note), "\n"]));
        out.extend((!self.waits.is_empty()).then_some("\n"));
        self.wait_lines().iter().for_each(|line| out.extend([line, "\n"]));
        for Section { headings, rows, more } in self.sections(order) {
            let mut table = Table::new(&headings, usize::MAX);
            rows.iter().take(PLAIN_ROWS).for_each(|row| table.row(&row[0], row[1..].iter().cloned()));
            table.write(&mut out);
            if let left_out @ 1.. = more + rows.len().saturating_sub(PLAIN_ROWS) as u64 {
                out += &format!("and {} more\n", count(left_out));
            }
        }
        out
    }
}

fn marked(time: DeviceTime, figure: Option<String>) -> String {
    let figure = figure.map(|figure| units::about(time.is_estimate, figure));
    figure.map(|figure| if time.is_lower_bound { format!(">= {figure}") } else { figure }).unwrap_or_default()
}

fn state(command: &PendingCommand) -> String {
    let state = match (&command.user_event, command.state) {
        (Some(event), _) => return format!("waits for {event}"),
        (_, "awaits_command") => "waits for a command",
        (_, "unfinished") if command.may_await_command => "may wait for a command",
        (_, "unfinished") => "unfinished",
        _ => "not seen to finish",
    };
    if command.is_unflushed { format!("{state}, not flushed") } else { state.into() }
}
