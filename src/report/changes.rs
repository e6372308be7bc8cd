//! The comparison of two recordings, in each format.

use std::cmp::Reverse;

use OpenCL::analysis::summary::{Change, Subject, Times, Total, compare, growth};
use serde::Serialize;

use super::OTHERS;
use super::json::{self, Overall, Spread, WorkSize};
use super::text::{at_least, heading, marked};
use super::{Summarized, csv};
use crate::display::table::Table;
use crate::display::units::{self, about, count, time};

#[derive(Serialize)]
struct Comparison<'a> {
    before: Overall<'a>,
    after: Overall<'a>,
    changes: Vec<JsonChange<'a>>,
}

#[derive(Serialize)]
struct JsonChange<'a> {
    table: &'static str,
    name: Option<&'a str>,
    #[serde(flatten)]
    size: Option<WorkSize>,
    #[serde(skip_serializing_if = "str::is_empty")]
    direction: &'static str,
    clock: &'static str,
    change_ns: Option<i64>,
    notable: bool,
    estimate: bool,
    before_incomplete: bool,
    after_incomplete: bool,
    before: Option<Spread>,
    after: Option<Spread>,
}

const CSV_HEADINGS: &str = "table,name,global,local,direction,clock,change_ns,notable,estimate,\
    before_count,before_total_ns,before_median_ns,before_p99_ns,before_max_ns,\
    after_count,after_total_ns,after_median_ns,after_p99_ns,after_max_ns,before_incomplete,after_incomplete\n";

/// Whether calls may be missing from each that the other has. A filter or a sudden end on both sides is taken to be the same.
fn lacks_calls(before: &Summarized, after: &Summarized) -> [bool; 2] {
    [(before, after), (after, before)].map(|(one, other)| {
        one.report.has_gaps
            || one.recorded.is_partial && !other.recorded.is_partial
            || one.is_cut_off && !other.is_cut_off
    })
}

fn changes<'a>(before: &'a Summarized, after: &'a Summarized) -> Vec<Change<'a>> {
    compare(&before.report, &after.report, lacks_calls(before, after))
}

pub fn text(before: &Summarized, after: &Summarized, rows: usize) -> String {
    let title = |side: &Summarized| match Vec::from_iter(side.device_names()).join(" and ") {
        names if names.is_empty() => heading(side),
        names => format!("{}, on {}", heading(side), crate::display::printable::shortened(&names, 64)),
    };
    let mut out = format!("Before: {}\nAfter:  {}\n", title(before), title(after));
    let reports = [&before.report, &after.report];
    let mut totals = Table::new(&["Overall", "before", "after", "change"], usize::MAX);
    let lacks_calls = lacks_calls(before, after);
    let mut total = |name, sides: [Total; 2], unit: fn(u64) -> String| {
        let sides =
            [0, 1].map(|side| Total { is_incomplete: sides[side].is_incomplete || lacks_calls[side], ..sides[side] });
        if sides.iter().any(|side| side.value > 0 || side.is_incomplete) {
            let [before, after] = sides.map(|side| marked(side, unit(side.value)));
            totals.row(name, [before, after, relative_change(sides)]);
        }
    };
    let exact = |value| Total { value, ..Total::default() };
    let is_sampled = reports.iter().any(|report| report.is_sampled);
    // A command without times may have run on after the last call.
    total("Run", reports.map(|report| Total { is_incomplete: report.untimed() > 0, ..exact(report.duration) }), time);
    total("Host in OpenCL calls", reports.map(|report| exact(report.over_calls(|row| row.times.total))), time);
    total("  building programs", reports.map(|report| exact(report.builds.times.total)), time);
    let are_timed = reports.iter().all(|report| report.is_timed);
    if are_timed {
        total("Device in kernels", reports.map(|report| report.kernel_time()), time);
    }
    let peaks = reports.map(|report| Total { is_incomplete: report.peak_is_lower_bound, ..exact(report.peak_memory) });
    total("Peak device memory", peaks, units::bytes);
    totals.write(&mut out);

    let changes = changes(before, after);
    let is_worth_a_row = |change: &&Change<'_>| change.is_notable || change.is_incomplete.contains(&true);
    let shown = changes.iter().filter(is_worth_a_row).filter(|change| !repeats_another(change, &changes));
    let (notable, mut unknown): (Vec<_>, Vec<_>) = shown.partition(|change| change.is_notable);
    let (slower, mut faster): (Vec<_>, Vec<_>) = notable.into_iter().partition(|change| change.growth() > Some(0));
    faster.reverse();
    unknown.sort_by_key(|change| Reverse(sides(change).map(|side| side.value).into_iter().max()));
    if slower.is_empty() && unknown.is_empty() {
        out.push_str(if faster.is_empty() {
            "\nThere is no significant change.\n"
        } else {
            "\nNothing is significantly slower.\n"
        });
    }
    table("Slower", &slower, rows).write(&mut out);
    table("Faster", &faster, rows).write(&mut out);
    table("Incomplete, so not compared", &unknown, rows).write(&mut out);
    for (label, side, lacks_calls) in [("Before", before, lacks_calls[0]), ("After", after, lacks_calls[1])] {
        let on_calls = lacks_calls.then(|| {
            "The recording lacks some calls, or its program did not exit, so its totals are lower bounds.".to_owned()
        });
        let notes = Vec::from_iter(on_calls.into_iter().chain(side.timing_notes()));
        if !notes.is_empty() {
            out.push_str(&format!("\n{label}: {}\n", notes.join("\n")));
        }
    }
    if !are_timed {
        out.push_str(
            "\nAll times are the host's. Device times are compared when both recordings have them, from --timing.\n",
        );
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
        let (sides, about) = (sides(change), |figure| about(change.is_estimate(), figure));
        let [before, after] = sides.map(|side| marked(side, time(side.value)));
        let growth = change.growth().filter(|_| change.is_notable);
        let has_medians = change.before.into_iter().chain(change.after).all(|times| !times.is_empty());
        let cells = [
            clock(change).into(),
            growth
                .map(|growth| at_least(sides[1].is_incomplete, about(time(growth.unsigned_abs()))))
                .unwrap_or_default(),
            growth.map(|_| relative_change(sides)).unwrap_or_default(),
            before,
            after,
            about(pair(both(|times| times.count().saturating_add(times.missing)), count)),
            if has_medians { about(pair(both(Times::median), time)) } else { "-".into() },
        ];
        table.row(&name, cells);
    }
    table
}

fn sides(change: &Change<'_>) -> [Total; 2] {
    [(change.before, change.is_incomplete[0]), (change.after, change.is_incomplete[1])].map(|(times, is_incomplete)| {
        let value = times.map_or(0, |times| times.total);
        Total { value, is_estimate: times.is_some_and(Times::is_estimate), is_incomplete }
    })
}

fn relative_change([before, after]: [Total; 2]) -> String {
    match growth([before.value, after.value], [before.is_incomplete, after.is_incomplete]) {
        Some(_) => {
            let figure = about(before.is_estimate || after.is_estimate, percent(before.value, after.value));
            at_least(after.is_incomplete && before.value > 0, figure)
        }
        None => "unknown".into(),
    }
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

pub fn json(before: &Summarized, after: &Summarized) -> String {
    let changes = changes(before, after).iter().map(JsonChange::of).collect();
    json::pretty(&Comparison { before: Overall::of(before), after: Overall::of(after), changes })
}

pub fn csv(before: &Summarized, after: &Summarized) -> String {
    let row = |it: JsonChange<'_>| {
        let subject = (it.table, csv::Text::new(it.name), csv::sizes(&it.size.unwrap_or_default()), it.direction);
        let change = (it.clock, it.change_ns, it.notable, it.estimate);
        (subject, change, [it.before, it.after].map(csv::figures), [it.before_incomplete, it.after_incomplete])
    };
    CSV_HEADINGS.to_owned() + &csv::write(changes(before, after).iter().map(JsonChange::of).map(row))
}

impl<'a> JsonChange<'a> {
    fn of(change: &Change<'a>) -> Self {
        let (table, name, size, direction) = match change.subject {
            Subject::Kernel(name) => ("kernel", name, None, ""),
            Subject::KernelSize(name, size) => ("kernel_size", name, Some(WorkSize::of(size)), ""),
            Subject::Transfer(name, direction) => ("transfer", Some(name), None, direction.name()),
            Subject::Range(name) => ("range", name, None, ""),
            Subject::Function(name) => ("function", name, None, ""),
        };
        Self {
            table,
            name,
            size,
            direction,
            clock: clock(change),
            change_ns: change.growth(),
            notable: change.is_notable,
            estimate: change.is_estimate(),
            before_incomplete: change.is_incomplete[0],
            after_incomplete: change.is_incomplete[1],
            before: change.before.and_then(Spread::of),
            after: change.after.and_then(Spread::of),
        }
    }
}
