//! A summary for people.

use OpenCL::analysis::summary::{Advice, Basis, FunctionRow, Launches, Report, Times, Total, WorkSize};

use super::{OTHERS, Summarized, advice, name_or};
use crate::display::printable;
use crate::display::table::Table;
use crate::display::units::{self, about, count, counted, share, time};

pub fn summary(summary: &Summarized, rows: usize) -> String {
    let (report, mut out) = (&summary.report, heading(summary) + "\n");
    if report.functions.is_empty() && report.ranges.is_empty() {
        return out + "No recorded call matches the filter and the time window.\n";
    }
    let tables =
        [totals(report), lines(summary, rows), kernels(report, rows), transfers(report, rows), queues(summary, rows)];
    let more = [ranges(report, rows), builds(summary, rows), functions(report, rows)];
    tables.iter().chain(&more).for_each(|table| table.write(&mut out));
    notes(summary, &mut out);
    if let Some(figures) = &summary.memory_access {
        return out + &super::memory_access::text::section(figures, rows);
    }

    out.push_str(match (report.advice.is_empty(), summary.is_filtered) {
        (false, _) => "\nAdvice\n",
        (true, false) => "\nclshim has no advice: none of the patterns that it looks for costs this run much time.\n",
        (true, true) => {
            "\nclshim has no advice. Calls were left out, so it did not look for tiny transfers, needless waits, unread buffers or an idle device.\n"
        }
    });
    report.advice.iter().for_each(|one| write_advice(summary, one, &mut out));
    if !summary.recorded.digests {
        out.push_str(
            "It did not look for repeated uploads or a slow device, which need `profile` or `record --advice`.\n",
        );
    }
    out
}

fn write_advice(summary: &Summarized, one: &Advice, out: &mut String) {
    let prefix = match one.basis {
        Basis::Measured => "",
        Basis::Estimate => "about ",
        Basis::UpperBound => "at most ",
    };
    let advice::Advice { finding, remedy, lines, mut objects, has_more_objects, timeline, .. } =
        advice::worded(summary, one);
    let (at_stake, share) = (time(one.at_stake), share(one.at_stake, summary.report.duration));
    out.push_str(&format!("- {finding}\n  This costs {prefix}{at_stake}, or {share} of the run. {remedy}\n"));
    objects.extend(has_more_objects.then(|| "and more".into()));
    // Whole microseconds, which still hold the case.
    let flags = timeline.map(|span| {
        format!("the worst case is at --from {}us --to {}us", span.from_ns / 1000, span.to_ns.div_ceil(1000))
    });
    let lines = lines.iter().map(|place| printable::shortened(&place.name, 100)).collect();
    for (label, items) in [("Lines", lines), ("Objects", objects), ("Timeline", Vec::from_iter(flags))] {
        out.extend((!items.is_empty()).then(|| format!("    {:10}{}\n", format!("{label}:"), items.join(", "))));
    }
}

/// As in `./app 64: 1,200 calls in 1.50 s`.
pub fn heading(summary: &Summarized) -> String {
    let (report, processes) = (&summary.report, summary.processes.len());
    let command = summary.processes.first().map_or(String::new(), |process| process.command.join(" "));
    let calls = counted(report.over_calls(|row| row.times.count()), "call");
    let mut line = format!("{}: {calls} in {}", printable::shortened(&command, 64), time(report.duration));
    if processes > 1 {
        line += &format!(" from {processes} processes");
    }
    let remarks = [
        (report.over_calls(|row| row.failed), "failed"),
        (report.over_calls(|row| row.unfinished), "more never returned"),
    ];
    for (number, remark) in remarks.into_iter().filter(|(number, _)| *number > 0) {
        line += &format!(", {} {remark}", count(number));
    }
    line
}

fn totals(report: &Report) -> Table {
    let mut table = Table::new(&["Overall", "total", "of the run"], usize::MAX);
    let on_host = |value| Total { value, is_estimate: false, is_incomplete: report.has_gaps && value > 0 };
    let times = [
        ("Host in OpenCL calls", on_host(report.over_calls(|row| row.times.total))),
        ("  building programs", on_host(report.builds.times.total)),
        ("Device in kernels", report.kernel_time()),
        ("Device in transfers", report.transfer_time()),
    ];
    for (name, total) in times.into_iter().filter(|(_, total)| total.value > 0 || total.is_incomplete) {
        table.row(name, [time(total.value), share(total.value, report.duration)].map(|figure| marked(total, figure)));
    }
    table.row("Peak device memory", [at_least(report.peak_is_lower_bound, units::bytes(report.peak_memory))]);
    table
}

fn lines(summary: &Summarized, rows: usize) -> Table {
    let mut table = Table::new(&["Lines", "mostly", "total", "on host", "on device", "bytes", "waiting"], rows);
    let unless_zero = |number: u64, unit: fn(u64) -> String| if number == 0 { String::new() } else { unit(number) };
    for line in table.shown(&summary.lines()) {
        let total = |value| Total { value, is_estimate: line.estimate, is_incomplete: line.untimed > 0 };
        let device = line.device_ns.filter(|&device| device > 0 || line.untimed > 0);
        let cells = [
            printable::shortened(line.mostly, rows.max(28)),
            marked(total(line.total_ns), time(line.total_ns)),
            time(line.host_ns),
            device.map(|device| marked(total(device), time(device))).unwrap_or_default(),
            unless_zero(line.bytes, units::bytes),
            unless_zero(line.waiting_ns, time),
        ];
        table.row(&line.place.name, cells);
    }
    table
}

fn kernels(report: &Report, rows: usize) -> Table {
    let title = if report.is_timed { "Kernels, on the device" } else { "Kernel launches, on the host" };
    let mut table = Table::new(&[title, "global / local", "count", "total", "median", "p99", "max", "timed"], rows);
    let cells = |size: String, Launches { host, device, .. }: &Launches| {
        let timed = Some(device.measured()).filter(|&timed| report.is_timed && timed != host.count());
        let times = spread(if report.is_timed { device } else { host });
        [size, count(host.count())].into_iter().chain(times).chain(timed.map(count))
    };
    let named = |size: &Option<WorkSize>, otherwise: &str| size.map_or(otherwise.into(), |size| size.to_string());
    for kernel in table.shown(&report.kernels) {
        let name = kernel.name.as_deref().unwrap_or(OTHERS);
        if let [(size, _)] = &kernel.sizes[..] {
            table.row(name, cells(named(size, ""), &kernel.all));
            continue;
        }
        table.row(name, cells("all".into(), &kernel.all));
        for (size, launches) in table.shown_beneath(&kernel.sizes) {
            table.row("", cells(named(size, OTHERS), launches));
        }
    }
    table
}

fn transfers(report: &Report, rows: usize) -> Table {
    let mut table =
        Table::new(&["Transfers", "direction", "count", "bytes", "on host", "on device", "bandwidth"], rows);
    for row in table.shown(&report.transfers) {
        let (traffic, is_estimate) = (&row.traffic, row.traffic.device.is_estimate());
        let bandwidth = traffic
            .bandwidth()
            .map(|found| about(is_estimate, at_least(found.is_lower_bound, units::bandwidth(found.bytes_per_second))));
        let cells = [
            row.direction.name().replace('_', " "),
            count(traffic.host.count()),
            at_least(traffic.unmeasured > 0, units::bytes(traffic.bytes)),
            time(traffic.host.total),
            total_if_any(&traffic.device),
            bandwidth.unwrap_or_default(),
        ];
        table.row(row.function, cells);
    }
    table
}

fn queues(summary: &Summarized, rows: usize) -> Table {
    let mut table = Table::new(&["Queues", "device", "commands", "busy", "out of", "share"], rows);
    for queue in table.shown(&summary.report.queues) {
        let about = |figure| about(queue.is_estimate(), figure);
        let at_least = |figure| at_least(queue.untimed > 0, figure);
        let busy = queue
            .busy()
            .map(|(busy, span)| [at_least(about(time(busy))), at_least(time(span)), about(share(busy, span))]);
        let name = queue.name.map_or(OTHERS.into(), |(process, queue)| summary.name(process, queue));
        let mut device = name_or(queue.device, "");
        device.extend(summary.device_name(queue).map(|name| format!(" {}", printable::shortened(name, rows.max(32)))));
        table.row(&name, [device, count(queue.commands)].into_iter().chain(busy.unwrap_or_default()));
    }
    table
}

fn ranges(report: &Report, rows: usize) -> Table {
    let mut table = Table::new(&["Ranges", "count", "total", "median", "p99", "max", "on device", "unfinished"], rows);
    for range in table.shown(&report.ranges) {
        table.row(
            range.name.as_deref().unwrap_or(OTHERS),
            counted_spread(&range.times).chain([total_if_any(&range.device), if_any(range.unfinished)]),
        );
    }
    table
}

fn builds(summary: &Summarized, rows: usize) -> Table {
    let builds = &summary.report.builds;
    let mut table = Table::new(&["Slowest builds", "function", "time", "options"], rows);
    // A lone build is in the totals already.
    for build in builds.slowest.iter().take(rows / 3).filter(|_| builds.times.count() > 1) {
        let cells = [build.function.into(), time(build.duration), printable::shortened(&build.options, rows.max(48))];
        table.row(&summary.name(build.process, name_or(build.program, "a program")), cells);
    }
    table
}

fn functions(report: &Report, rows: usize) -> Table {
    let mut table =
        Table::new(&["Functions, on the host", "count", "total", "median", "p99", "max", "failed", "unfinished"], rows);
    let shown = table.shown(&report.functions);
    for row @ FunctionRow { times, failed, unfinished, .. } in shown {
        table.row(row.name().unwrap_or(OTHERS), counted_spread(times).chain([*failed, *unfinished].map(if_any)));
    }
    table
}

fn notes(summary: &Summarized, out: &mut String) {
    let (report, on_timing) = (&summary.report, summary.timing_notes());
    if !on_timing.is_empty() {
        out.push_str(&format!("\n{}\n", on_timing.join("\n")));
    }
    summary.line_notes().iter().for_each(|note| out.push_str(&format!("\n{note}\n")));
    if report.observing > report.duration / 100 {
        out.push_str(&format!(
            "\nclshim took {} of the run to prepare its advice, which is in no call's time. --advice=no turns that off.\n",
            time(report.observing)
        ));
    }
    if report.timing_cost > report.duration / 10 {
        out.push_str(&format!(
            "\nTiming may have added up to {} to this run. The tables include that, and the advice on tiny transfers and on waits leaves it \
             out. --timing=256 disturbs the program less.\n",
            time(report.timing_cost.min(report.duration))
        ));
    }
    if summary.recorded.is_partial {
        out.push_str(
            "\nA filter or a pause left calls out of this recording, so no figure counts them. Peak memory may be wrong too.\n",
        );
    }
    if report.is_sampled {
        out.push_str("\nDevice times were sampled, so figures marked ~ are estimates.\n");
    } else if !summary.wanted_times && !report.is_timed && !report.queues.is_empty() {
        out.push_str(
            "\nThere are no device times here. `clshim record --timing` or `clshim profile` adds each kernel's time on\n\
             the device, exact bandwidth, how busy each queue was, and how long the device was idle.\n",
        );
    }
}

/// The total, median, p99 and maximum.
fn spread(times: &Times) -> [String; 4] {
    let cell = |figure| if times.is_empty() { "-".into() } else { about(times.is_estimate(), time(figure)) };
    [
        total(times),
        cell(times.median()),
        cell(times.p99()),
        at_least(times.missing > 0 && !times.is_empty(), cell(times.max)),
    ]
}

fn total(times: &Times) -> String {
    let total = Total { value: times.total, is_estimate: times.is_estimate(), is_incomplete: times.missing > 0 };
    if times.is_empty() { "-".into() } else { marked(total, time(total.value)) }
}

fn total_if_any(times: &Times) -> String {
    if times.is_empty() && times.missing == 0 { String::new() } else { total(times) }
}

/// As in `>= ~5 ms`.
pub fn marked(total: Total, figure: String) -> String {
    at_least(total.is_incomplete, about(total.is_estimate, figure))
}

fn counted_spread(times: &Times) -> impl Iterator<Item = String> + use<> {
    [count(times.count())].into_iter().chain(spread(times))
}

fn if_any(number: u64) -> String {
    if number == 0 { String::new() } else { count(number) }
}

pub fn at_least(is_lower_bound: bool, figure: String) -> String {
    if is_lower_bound { format!(">= {figure}") } else { figure }
}
