//! A summary as JSON. `docs/summary.md` promises these keys.

use OpenCL::analysis::summary::{Advice, Build, FunctionRow, KernelRow, Launches, QueueRow, RangeRow};
use OpenCL::analysis::summary::{Times, TransferRow, WorkSize};
use OpenCL::trace::Object;
use OpenCL::trace::record::Description;
use serde_json::{Value, json};

use super::{Summarized, advice};

pub fn summary(summary: &Summarized) -> Value {
    let report = &summary.report;
    let tables = json!({
        "functions": list(&report.functions, function),
        "kernels": list(&report.kernels, kernel),
        "transfers": list(&report.transfers, transfer),
        "builds": {
            "host": times(&report.builds.times),
            "failed": report.builds.failed,
            "slowest": list(&report.builds.slowest, |one| build(summary, one)),
        },
        "queues": list(&report.queues, |row| queue(summary, row)),
        "ranges": list(&report.ranges, range),
        "advice": list(&report.advice, |one| advice(summary, one)),
    });
    joined(overall(summary), tables)
}

/// All but the tables.
pub fn overall(summary: &Summarized) -> Value {
    let report = &summary.report;
    let process = |Description { pid, rank, host, command, .. }: &Description| json!({ "pid": pid, "rank": rank, "host": host, "command": command });
    let timing = match (report.is_timed, report.is_sampled, report.untimed()) {
        (false, ..) => "none",
        (true, true, _) => "sampled",
        (true, false, 0) => "full",
        (true, false, _) => "incomplete",
    };
    json!({
        "run": summary.processes.first().map(|process| &process.run),
        "processes": list(&summary.processes, process),
        "device_names": summary.device_names(),
        "gaps": summary.gaps,
        "partial": summary.is_partial,
        "timing": timing,
        "timing_notes": summary.timing_notes(),
        "untimed": report.untimed(),
        "duration_ns": report.duration,
        "calls": report.over_calls(|row| row.times.count()),
        "failed": report.over_calls(|row| row.failed),
        "unfinished": report.over_calls(|row| row.unfinished),
        "host_ns": report.over_calls(|row| row.times.total),
        "build_ns": report.builds.times.total,
        "kernel_ns": report.is_timed.then(|| report.kernel_time().value),
        "kernel_ns_is_lower_bound": report.kernel_time().is_incomplete,
        "peak_memory_bytes": report.peak_memory,
        "peak_memory_is_lower_bound": report.peak_is_lower_bound,
    })
}

/// `null` if there are none.
pub fn times(times: &Times) -> Value {
    if times.is_empty() {
        return Value::Null;
    }
    json!({
        "count": times.count(),
        "total_ns": times.total,
        "median_ns": times.median(),
        "p99_ns": times.p99(),
        "max_ns": times.max,
        "measured": times.measured(),
        "estimate": times.is_estimate(),
        "incomplete": times.missing > 0,
    })
}

pub fn work_size(size: Option<WorkSize>) -> Value {
    json!({ "global": size.as_ref().map(WorkSize::global), "local": size.as_ref().and_then(WorkSize::local) })
}

/// The keys of two objects in one.
pub fn joined(mut first: Value, second: Value) -> Value {
    if let (Value::Object(first), Value::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}

fn list<T>(rows: &[T], each: impl Fn(&T) -> Value) -> Value {
    rows.iter().map(each).collect()
}

fn name(object: Option<Object>) -> Option<String> {
    object.map(|object| object.to_string())
}

fn function(row: &FunctionRow) -> Value {
    json!({ "name": row.name(), "host": times(&row.times), "failed": row.failed, "unfinished": row.unfinished })
}

fn kernel(row: &KernelRow) -> Value {
    let launches = |Launches { host, device, .. }: &Launches| json!({ "host": times(host), "device": times(device), "untimed": device.missing });
    let sizes = list(&row.sizes, |(size, its)| joined(work_size(*size), launches(its)));
    joined(joined(json!({ "name": row.name }), launches(&row.all)), json!({ "sizes": sizes }))
}

fn transfer(TransferRow { function, direction, traffic }: &TransferRow) -> Value {
    json!({
        "name": function,
        "direction": direction.name(),
        "bytes": traffic.bytes,
        "of_unknown_size": traffic.unmeasured,
        "host": times(&traffic.host),
        "device": times(&traffic.device),
        "untimed": traffic.device.missing,
        "bytes_per_second": traffic.bandwidth().map(|found| found.bytes_per_second as u64),
        "bandwidth_is_lower_bound": traffic.bandwidth().is_some_and(|found| found.is_lower_bound),
    })
}

fn build(summary: &Summarized, build: &Build) -> Value {
    json!({
        "pid": summary.processes[build.process].pid,
        "program": name(build.program),
        "function": build.function,
        "options": build.options,
        "duration_ns": build.duration,
    })
}

fn queue(summary: &Summarized, row: &QueueRow) -> Value {
    json!({
        "pid": row.name.map(|(process, _)| summary.processes[process].pid),
        "name": name(row.name.map(|(_, queue)| queue)),
        "device": name(row.device),
        "device_name": summary.device_name(row),
        "commands": row.commands,
        "measured": row.timed,
        "busy_ns": row.busy().map(|(busy, _)| busy),
        "span_ns": row.busy().map(|(_, span)| span),
        "busy_share": row.busy().map(|(busy, span)| busy as f64 / span.max(1) as f64),
        "estimate": row.is_estimate(),
        "incomplete": row.untimed > 0,
        "untimed": row.untimed,
    })
}

fn range(row: &RangeRow) -> Value {
    json!({ "name": row.name, "host": times(&row.times), "unfinished": row.unfinished })
}

fn advice(summary: &Summarized, one: &Advice) -> Value {
    let advice::Worded { kind, basis, count, finding, remedy } = advice::worded(summary, one);
    json!({ "kind": kind, "count": count, "at_stake_ns": one.at_stake, "basis": basis, "finding": finding, "remedy": remedy })
}
