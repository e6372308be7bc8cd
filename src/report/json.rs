//! A summary as JSON. `docs/summary.md` promises these keys.

use std::collections::BTreeSet;

use OpenCL::analysis::summary::{self, Times};
use serde::Serialize;

use super::Summarized;
use super::advice::{self, Advice};
use super::lines::Line;

#[derive(Serialize)]
pub struct Summary<'a> {
    #[serde(flatten)]
    overall: Overall<'a>,
    functions: Vec<Function>,
    kernels: Vec<Kernel<'a>>,
    transfers: Vec<Transfer>,
    builds: Builds<'a>,
    pub queues: Vec<Queue<'a>>,
    ranges: Vec<Range<'a>>,
    pub lines: Vec<Line<'a>>,
    pub line_notes: Vec<String>,
    pub advice: Vec<Advice<'a>>,
    memory_access: Option<&'a super::memory_access::MemoryAccess>,
}

#[derive(Serialize)]
pub struct Overall<'a> {
    run: Option<&'a str>,
    processes: &'a [super::Process],
    device_names: BTreeSet<&'a str>,
    gaps: &'a [String],
    partial: bool,
    timing: &'static str,
    timing_notes: Vec<String>,
    untimed: u64,
    duration_ns: u64,
    calls: u64,
    failed: u64,
    unfinished: u64,
    host_ns: u64,
    build_ns: u64,
    advice_overhead_ns: Option<u64>,
    kernel_ns: Option<u64>,
    kernel_ns_is_lower_bound: bool,
    peak_memory_bytes: u64,
    peak_memory_is_lower_bound: bool,
}

#[derive(Clone, Copy, Serialize)]
pub struct Spread {
    pub count: u64,
    pub total_ns: u64,
    pub median_ns: u64,
    pub p99_ns: u64,
    pub max_ns: u64,
    pub measured: u64,
    pub estimate: bool,
    pub incomplete: bool,
}

#[derive(Serialize)]
struct Function {
    name: Option<&'static str>,
    host: Option<Spread>,
    failed: u64,
    unfinished: u64,
}

#[derive(Serialize)]
struct Kernel<'a> {
    name: Option<&'a str>,
    #[serde(flatten)]
    times: Clocks,
    sizes: Vec<KernelSize>,
}

#[derive(Serialize)]
struct KernelSize {
    #[serde(flatten)]
    size: WorkSize,
    #[serde(flatten)]
    times: Clocks,
}

#[derive(Default, Serialize)]
pub struct WorkSize {
    pub global: Option<Vec<u64>>,
    pub local: Option<Vec<u64>>,
}

#[derive(Serialize)]
struct Clocks {
    host: Option<Spread>,
    device: Option<Spread>,
    untimed: u64,
}

#[derive(Serialize)]
struct Transfer {
    name: &'static str,
    direction: &'static str,
    bytes: u64,
    of_unknown_size: u64,
    #[serde(flatten)]
    times: Clocks,
    bytes_per_second: Option<u64>,
    bandwidth_is_lower_bound: bool,
}

#[derive(Serialize)]
struct Builds<'a> {
    host: Option<Spread>,
    failed: u64,
    slowest: Vec<Build<'a>>,
}

#[derive(Serialize)]
struct Build<'a> {
    pid: u32,
    program: Option<String>,
    function: &'static str,
    options: &'a str,
    duration_ns: u64,
}

#[derive(Serialize)]
pub struct Queue<'a> {
    pub pid: Option<u32>,
    pub name: Option<String>,
    pub device: Option<String>,
    pub device_name: Option<&'a str>,
    pub commands: u64,
    pub measured: u64,
    pub busy_ns: Option<u64>,
    span_ns: Option<u64>,
    pub busy_share: Option<f64>,
    pub estimate: bool,
    pub incomplete: bool,
    pub untimed: u64,
}

#[derive(Serialize)]
struct Range<'a> {
    name: Option<&'a str>,
    #[serde(flatten)]
    times: Clocks,
    commands: u64,
    unfinished: u64,
}

impl<'a> Summary<'a> {
    pub fn new(summary: &'a Summarized) -> Self {
        let report = &summary.report;
        let function = |row: &summary::FunctionRow| Function {
            name: row.name(),
            host: Spread::of(&row.times),
            failed: row.failed,
            unfinished: row.unfinished,
        };
        let size = |(size, its): &(_, summary::Launches)| KernelSize {
            size: WorkSize::of(*size),
            times: Clocks::of(&its.host, &its.device),
        };
        let kernel = |summary::KernelRow { name, all, sizes }: &'a _| Kernel {
            name: name.as_deref(),
            times: Clocks::of(&all.host, &all.device),
            sizes: list(sizes, size),
        };
        let transfer = |summary::TransferRow { function, direction, traffic }: &_| Transfer {
            name: function,
            direction: direction.name(),
            bytes: traffic.bytes,
            of_unknown_size: traffic.unmeasured,
            times: Clocks::of(&traffic.host, &traffic.device),
            bytes_per_second: traffic.bandwidth().map(|found| found.bytes_per_second as u64),
            bandwidth_is_lower_bound: traffic.bandwidth().is_some_and(|found| found.is_lower_bound),
        };
        let build = |build: &'a summary::Build| Build {
            pid: summary.processes[build.process].pid,
            program: build.program.map(|program| program.to_string()),
            function: build.function,
            options: &build.options,
            duration_ns: build.duration,
        };
        let queue = |row: &summary::QueueRow| Queue {
            pid: row.name.map(|(process, _)| summary.processes[process].pid),
            name: row.name.map(|(_, queue)| queue.to_string()),
            device: row.device.map(|device| device.to_string()),
            device_name: summary.device_name(row),
            commands: row.commands,
            measured: row.timed,
            busy_ns: row.busy().map(|(busy, _)| busy),
            span_ns: row.busy().map(|(_, span)| span),
            busy_share: row.busy().map(|(busy, span)| busy as f64 / span.max(1) as f64),
            estimate: row.is_estimate(),
            incomplete: row.untimed > 0,
            untimed: row.untimed,
        };
        let range = |row: &'a summary::RangeRow| Range {
            name: row.name.as_deref(),
            times: Clocks::of(&row.times, &row.device),
            commands: row.commands,
            unfinished: row.unfinished,
        };
        let summary::Builds { times, failed, slowest } = &report.builds;
        Self {
            overall: Overall::of(summary),
            functions: list(&report.functions, function),
            kernels: list(&report.kernels, kernel),
            transfers: list(&report.transfers, transfer),
            builds: Builds { host: Spread::of(times), failed: *failed, slowest: list(slowest, build) },
            queues: list(&report.queues, queue),
            ranges: list(&report.ranges, range),
            lines: summary.lines(),
            line_notes: summary.line_notes(),
            advice: list(&report.advice, |one| advice::worded(summary, one)),
            memory_access: summary.memory_access.as_ref(),
        }
    }
}

impl<'a> Overall<'a> {
    pub fn of(summary: &'a Summarized) -> Self {
        let report = &summary.report;
        Self {
            run: summary.run.as_deref(),
            processes: &summary.processes,
            device_names: summary.device_names(),
            gaps: &summary.gaps,
            partial: summary.recorded.is_partial,
            timing: match (report.is_timed, report.is_sampled, report.untimed()) {
                (false, ..) => "none",
                (true, true, _) => "sampled",
                (true, false, 0) => "full",
                (true, false, _) => "incomplete",
            },
            timing_notes: summary.timing_notes(),
            untimed: report.untimed(),
            duration_ns: report.duration,
            calls: report.over_calls(|row| row.times.count()),
            failed: report.over_calls(|row| row.failed),
            unfinished: report.over_calls(|row| row.unfinished),
            host_ns: report.over_calls(|row| row.times.total),
            build_ns: report.builds.times.total,
            advice_overhead_ns: summary.recorded.digests.then_some(report.observing),
            kernel_ns: report.is_timed.then(|| report.kernel_time().value),
            kernel_ns_is_lower_bound: report.kernel_time().is_incomplete,
            peak_memory_bytes: report.peak_memory,
            peak_memory_is_lower_bound: report.peak_is_lower_bound,
        }
    }
}

impl Spread {
    /// `None` if there are no times.
    pub fn of(times: &Times) -> Option<Self> {
        (!times.is_empty()).then(|| Self {
            count: times.count(),
            total_ns: times.total,
            median_ns: times.median(),
            p99_ns: times.p99(),
            max_ns: times.max,
            measured: times.measured(),
            estimate: times.is_estimate(),
            incomplete: times.missing > 0,
        })
    }
}

impl WorkSize {
    pub fn of(size: Option<summary::WorkSize>) -> Self {
        size.map_or_else(Self::default, |size| Self {
            global: Some(size.global().into()),
            local: size.local().map(Vec::from),
        })
    }
}

impl Clocks {
    fn of(host: &Times, device: &Times) -> Self {
        Self { host: Spread::of(host), device: Spread::of(device), untimed: device.missing }
    }
}

pub fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("every key is a string") + "\n"
}

fn list<'a, T, U>(rows: &'a [T], each: impl FnMut(&'a T) -> U) -> Vec<U> {
    rows.iter().map(each).collect()
}
