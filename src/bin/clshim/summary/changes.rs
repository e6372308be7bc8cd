//! The comparison of two recordings, in each format.

use OpenCL::analysis::summary::{Change, Subject, Times, compare};
use serde_json::{Value, json};

use super::json::{joined, overall, times, work_size};
use super::table::Table;
use super::text::{OTHERS, heading};
use super::{Summarized, csv};
use crate::units::{self, about, count, time};

#[rustfmt::skip]
const COLUMNS: &[&str] = &[
    "table", "name", "global", "local", "direction", "clock", "change_ns", "notable", "estimate",
    "before_count", "before_total_ns", "before_median_ns", "before_p99_ns", "before_max_ns",
    "after_count", "after_total_ns", "after_median_ns", "after_p99_ns", "after_max_ns",
];

pub fn text(before: &Summarized, after: &Summarized, rows: usize) -> String {
    let title = |side: &Summarized| match Vec::from_iter(side.device_names()).join(" and ") {
        names if names.is_empty() => heading(side),
        names => format!("{}, on {}", heading(side), crate::printable::shortened(&names, 64)),
    };
    let mut out = format!("Before: {}\nAfter:  {}\n", title(before), title(after));
    let reports = [&before.report, &after.report];
    let mut totals = Table::new(&["Overall", "before", "after", "change"], usize::MAX);
    let mut total = |name, [before, after]: [u64; 2], unit: fn(u64) -> String, is_estimate| {
        if before > 0 || after > 0 {
            totals.row(name, [unit(before), unit(after), percent(before, after)].map(|cell| about(is_estimate, cell)));
        }
    };
    let is_sampled = reports.iter().any(|report| report.is_sampled);
    total("Run", reports.map(|report| report.duration), time, false);
    total("Host in OpenCL calls", reports.map(|report| report.over_calls(|row| row.times.total)), time, false);
    total("  building programs", reports.map(|report| report.builds.times.total), time, false);
    let are_timed = reports.iter().all(|report| report.is_timed);
    if are_timed {
        total("Device in kernels", reports.map(|report| report.kernel_time()), time, is_sampled);
    }
    total("Peak device memory", reports.map(|report| report.peak_memory), units::bytes, false);
    totals.write(&mut out);

    let changes = compare(&before.report, &after.report);
    let shown = changes.iter().filter(|change| change.is_notable && !repeats_another(change, &changes));
    let (slower, mut faster): (Vec<_>, Vec<_>) = shown.partition(|change| change.growth() > 0);
    faster.reverse();
    if slower.is_empty() {
        out.push_str("\nNothing got slower by a tenth of its time and a thousandth of the run.\n");
    }
    table("Slower", &slower, rows).write(&mut out);
    table("Faster", &faster, rows).write(&mut out);
    if !are_timed {
        out.push_str("\nAll times are the host's. Device times are compared when both were recorded with --timing.\n");
    } else if is_sampled {
        out.push_str("\nDevice times were sampled, so figures marked ~ are estimates.\n");
    }
    out
}

/// Whether it is a kernel's only size, or the host's time in a transfer: the kernel and the function tell as much.
fn repeats_another(change: &Change<'_>, all: &[Change<'_>]) -> bool {
    match change.subject {
        Subject::KernelSize(name, _) => {
            all.iter().filter(|other| matches!(other.subject, Subject::KernelSize(its, _) if its == name)).count() == 1
        }
        Subject::Transfer(..) => !change.on_device,
        _ => false,
    }
}

fn table(title: &str, changes: &[&Change<'_>], rows: usize) -> Table {
    let mut table = Table::new(&[title, "on", "by", "change", "before", "after", "count", "median"], rows);
    for change in table.shown(changes) {
        let name = match change.subject {
            Subject::Kernel(name) => format!("kernel {}", name.unwrap_or(OTHERS)),
            Subject::KernelSize(name, size) => {
                format!("kernel {} at {}", name.unwrap_or(OTHERS), size.map_or(OTHERS.into(), |size| size.to_string()))
            }
            Subject::Transfer(function, direction) => format!("{function}, {}", direction.name().replace('_', " ")),
            Subject::Range(name) => format!("range {}", name.unwrap_or(OTHERS)),
            Subject::Function(name) => name.unwrap_or(OTHERS).into(),
        };
        let both = |figure: fn(&Times) -> u64| [change.before, change.after].map(|times| times.map_or(0, figure));
        let pair = |figures: [u64; 2], unit: fn(u64) -> String| match figures.map(unit) {
            [before, after] if before == after || change.before.is_none() => after,
            [before, _] if change.after.is_none() => before,
            [before, after] => format!("{before} -> {after}"),
        };
        let [before, after] = both(|times| times.total);
        let figures = [
            time(change.growth().unsigned_abs()),
            percent(before, after),
            time(before),
            time(after),
            pair(both(Times::count), count),
            pair(both(Times::median), time),
        ];
        table.row(
            &name,
            [clock(change).into()].into_iter().chain(figures.map(|cell| about(change.is_estimate(), cell))),
        );
    }
    table
}

fn percent(before: u64, after: u64) -> String {
    match (before, after) {
        (0, _) => "new".into(),
        (_, 0) => "gone".into(),
        _ if after / before >= 10 => format!("x{}", count(after / before)),
        _ => format!("{}{}", if after < before { '-' } else { '+' }, units::share(before.abs_diff(after), before)),
    }
}

fn clock(change: &Change<'_>) -> &'static str {
    if change.on_device { "device" } else { "host" }
}

pub fn json(before: &Summarized, after: &Summarized) -> Value {
    json!({ "before": overall(before), "after": overall(after), "changes": rows(before, after) })
}

pub fn csv(before: &Summarized, after: &Summarized) -> String {
    let mut rows = rows(before, after);
    for row in &mut rows {
        for side in ["before", "after"] {
            let Value::Object(times) = row[side].take() else { continue };
            times.into_iter().for_each(|(key, figure)| row[format!("{side}_{key}")] = figure);
        }
    }
    csv::write(COLUMNS, &rows)
}

fn rows(before: &Summarized, after: &Summarized) -> Vec<Value> {
    let row = |change: &Change<'_>| {
        let subject = match change.subject {
            Subject::Kernel(name) => json!({ "table": "kernel", "name": name }),
            Subject::KernelSize(name, size) => joined(json!({ "table": "kernel_size", "name": name }), work_size(size)),
            Subject::Transfer(name, way) => json!({ "table": "transfer", "name": name, "direction": way.name() }),
            Subject::Range(name) => json!({ "table": "range", "name": name }),
            Subject::Function(name) => json!({ "table": "function", "name": name }),
        };
        let figures = json!({
            "clock": clock(change),
            "change_ns": change.growth(),
            "notable": change.is_notable,
            "estimate": change.is_estimate(),
            "before": change.before.map(times),
            "after": change.after.map(times),
        });
        joined(subject, figures)
    };
    compare(&before.report, &after.report).iter().map(row).collect()
}
