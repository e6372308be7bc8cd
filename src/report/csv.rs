//! A summary as one table for a spreadsheet. Most columns are named like the JSON's keys.

use OpenCL::analysis::summary::{Launches, Times};
use serde::{Serialize, Serializer};

use super::Summarized;
use super::json::{self, Spread, WorkSize};
use super::lines::Place;
use crate::display::printable;

/// A cell of text that cannot become a formula, or another cell or row.
#[derive(Clone, Default)]
pub struct Text(String);

#[derive(Clone, Default, Serialize)]
struct Row {
    table: &'static str,
    name: Text,
    pid: Option<u32>,
    global: String,
    local: String,
    direction: &'static str,
    clock: &'static str,
    count: Option<u64>,
    total_ns: Option<u64>,
    median_ns: Option<u64>,
    p99_ns: Option<u64>,
    max_ns: Option<u64>,
    measured: Option<u64>,
    estimate: Option<bool>,
    failed: Option<u64>,
    unfinished: Option<u64>,
    bytes: Option<u64>,
    bytes_per_second: Option<u64>,
    busy_share: Option<f64>,
    device_name: Text,
    note: Text,
    incomplete: Option<bool>,
    untimed: Option<u64>,
    file: Text,
    line: Option<u32>,
    waiting_ns: Option<u64>,
}

pub fn summary(summary: &Summarized) -> String {
    let report = &summary.report;
    let lower_bound = |is_one: bool| Text::new(is_one.then_some("lower_bound"));
    let mut rows = vec![
        Row {
            count: Some(report.over_calls(|row| row.times.count())),
            total_ns: Some(report.duration),
            failed: Some(report.over_calls(|row| row.failed)),
            unfinished: Some(report.over_calls(|row| row.unfinished)),
            note: Text::new(summary.recorded.is_partial.then_some("partial")),
            incomplete: Some(report.has_gaps || report.untimed() > 0),
            untimed: Some(report.untimed()),
            ..Row::new("run", summary.run.as_deref())
        },
        Row {
            bytes: Some(report.peak_memory),
            note: lower_bound(report.peak_is_lower_bound),
            ..Row::new("memory", Some("peak"))
        },
    ];
    rows.extend(summary.timing_notes().into_iter().map(|note| Row { note: Text(note), ..Row::new("timing", None) }));
    for row in &report.functions {
        let (failed, unfinished) = (Some(row.failed), Some(row.unfinished));
        rows.push(Row { failed, unfinished, ..Row::new("function", row.name()) }.timed("host", &row.times));
    }
    for kernel in &report.kernels {
        let name = kernel.name.as_deref();
        rows.extend(Row::new("kernel", name).on_both_clocks(&kernel.all.host, &kernel.all.device));
        for (size, Launches { host, device, .. }) in &kernel.sizes {
            let [global, local] = sizes(&WorkSize::of(*size));
            rows.extend(Row { global, local, ..Row::new("kernel_size", name) }.on_both_clocks(host, device));
        }
    }
    for row in &report.transfers {
        let (traffic, bandwidth) = (&row.traffic, row.traffic.bandwidth());
        let transfer = Row {
            direction: row.direction.name(),
            bytes: Some(traffic.bytes),
            bytes_per_second: bandwidth.as_ref().map(|found| found.bytes_per_second as u64),
            note: lower_bound(bandwidth.is_some_and(|found| found.is_lower_bound)),
            ..Row::new("transfer", Some(row.function))
        };
        rows.extend(transfer.on_both_clocks(&traffic.host, &traffic.device));
    }
    rows.push(
        Row { failed: Some(report.builds.failed), ..Row::new("builds", None) }.timed("host", &report.builds.times),
    );
    let json::Summary { queues, lines, line_notes, advice, .. } = json::Summary::new(summary);
    rows.extend(queues.into_iter().map(|queue| Row {
        pid: queue.pid,
        count: Some(queue.commands),
        total_ns: queue.busy_ns,
        measured: Some(queue.measured),
        estimate: Some(queue.estimate),
        busy_share: queue.busy_share,
        device_name: Text::new(queue.device_name),
        note: Text::new(queue.device.as_deref()),
        incomplete: Some(queue.incomplete),
        untimed: Some(queue.untimed),
        ..Row::new("queue", queue.name.as_deref())
    }));
    for row in &report.ranges {
        let range = Row { unfinished: Some(row.unfinished), ..Row::new("range", row.name.as_deref()) };
        rows.extend(range.on_both_clocks(&row.times, &row.device));
    }
    for line in lines {
        let named = Row {
            note: Text::new(Some(line.mostly)),
            ..Row::new("line", Some(&line.place.name)).at(Some(&line.place))
        };
        let (count, bytes, waiting_ns) = (Some(line.calls), Some(line.bytes), Some(line.waiting_ns));
        rows.push(Row { clock: "host", count, total_ns: Some(line.host_ns), bytes, waiting_ns, ..named.clone() });
        let (estimate, incomplete, untimed) = (Some(line.estimate), Some(line.untimed > 0), Some(line.untimed));
        let total_ns = line.device_ns.filter(|&device| device > 0 || line.untimed > 0);
        rows.extend(total_ns.map(|_| Row { clock: "device", total_ns, estimate, incomplete, untimed, ..named }));
    }
    rows.extend(line_notes.into_iter().map(|note| Row { note: Text(note), ..Row::new("line_note", None) }));
    rows.extend(advice.into_iter().map(|advice| Row {
        count: Some(advice.count),
        total_ns: Some(advice.at_stake_ns),
        estimate: Some(advice.basis != "measured"),
        note: Text(advice.finding),
        ..Row::new("advice", Some(advice.kind)).at(advice.lines.first())
    }));
    let Some(figures) = &summary.memory_access else { return write(rows) };
    let further = super::memory_access::columns::rows(figures, |text| Text(text.into()));
    let further = further.into_iter().map(|(table, name, note, own)| (Row { note, ..Row::new(table, name) }, own));
    write(rows.into_iter().map(|row| (row, Default::default())).chain(further))
}

impl Row {
    fn new(table: &'static str, name: Option<&str>) -> Self {
        Self { table, name: Text::new(name), ..Self::default() }
    }

    fn at(self, place: Option<&Place<'_>>) -> Self {
        Self { file: Text::new(place.and_then(|it| it.file)), line: place.and_then(|it| it.line), ..self }
    }

    fn timed(self, clock: &'static str, times: &Times) -> Self {
        let spread = Spread::of(times);
        let [count, total_ns, median_ns, p99_ns, max_ns] = figures(spread);
        let (measured, estimate, incomplete) =
            (spread.map(|it| it.measured), spread.map(|it| it.estimate), spread.map(|it| it.incomplete));
        Self { clock, count, total_ns, median_ns, p99_ns, max_ns, measured, estimate, incomplete, ..self }
    }

    /// A row for the host's times, and one for the device's if there are any or should have been.
    fn on_both_clocks(self, host: &Times, device: &Times) -> impl Iterator<Item = Self> + use<> {
        let (untimed, incomplete) = (Some(device.missing), Some(device.missing > 0));
        // A sum of the column counts each byte once.
        let second = Self { bytes: None, untimed, incomplete, ..self.clone().timed("device", device) };
        [self.timed("host", host)].into_iter().chain((device.missing > 0 || !device.is_empty()).then_some(second))
    }
}

/// The count, total, median, p99 and maximum.
pub fn figures(spread: Option<Spread>) -> [Option<u64>; 5] {
    spread.map_or([None; 5], |it| [it.count, it.total_ns, it.median_ns, it.p99_ns, it.max_ns].map(Some))
}

/// The global and the local size, as in `64x64`.
pub fn sizes(size: &WorkSize) -> [String; 2] {
    [&size.global, &size.local].map(|sizes| sizes.iter().flatten().map(u64::to_string).collect::<Vec<_>>().join("x"))
}

/// If the rows are structs, the names of their fields come first, as headings.
pub fn write(rows: impl IntoIterator<Item = impl Serialize>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.into_iter().for_each(|row| writer.serialize(row).expect("a row has only plain cells"));
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

impl Text {
    pub fn new(text: Option<&str>) -> Self {
        Self(text.unwrap_or_default().into())
    }
}

impl Serialize for Text {
    /// In much of the world `;` separates cells, whether they are quoted or not.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_formula = |part: &str| {
            part.trim_start_matches(|c: char| c.is_whitespace() || c == '"').starts_with(['=', '+', '-', '@'])
        };
        let text = printable::plain(&self.0);
        let parts = text.split(';').map(|part| if is_formula(part) { format!("'{part}") } else { part.into() });
        serializer.serialize_str(&parts.collect::<Vec<_>>().join(";"))
    }
}
