//! Advice, in words.

use OpenCL::analysis::summary::{self, Basis, Fault};
use OpenCL::trace::{SlowDevice, TINY_TRANSFER};

use super::lines::Place;
use super::{Summarized, name_or};
use crate::display::{printable, units};

const MAX_LINES: usize = 3;

#[derive(serde::Serialize)]
pub struct Advice<'a> {
    pub kind: &'static str,
    pub count: u64,
    pub at_stake_ns: u64,
    pub basis: &'static str,
    pub finding: String,
    pub remedy: &'static str,
    /// The costliest come first.
    pub lines: Vec<Place<'a>>,
    pub objects: Vec<String>,
    pub has_more_objects: bool,
    pub timeline: Option<Span>,
}

/// Where the costliest case is on the timeline.
#[derive(serde::Serialize)]
pub struct Span {
    pid: u32,
    pub from_ns: u64,
    pub to_ns: u64,
}

pub fn worded<'a>(summary: &'a Summarized, advice: &summary::Advice) -> Advice<'a> {
    let evidence = &advice.evidence;
    let (kind, count, finding, remedy) = words(summary, advice);
    let basis = match advice.basis {
        Basis::Measured => "measured",
        Basis::Estimate => "estimate",
        Basis::UpperBound => "upper_bound",
    };
    let mut lines = Vec::new();
    for place in evidence.stacks().filter_map(|stack| summary.place(stack)) {
        lines.extend((lines.len() < MAX_LINES && !lines.contains(&place)).then_some(place));
    }
    let timeline = evidence.costliest.map(|case| {
        let from_ns = case.start.saturating_sub(summary.start);
        Span { pid: summary.processes[case.process].pid, from_ns, to_ns: from_ns.saturating_add(case.time.max(1)) }
    });
    let title = |&(process, object)| match summary.report.kernel_names.get(&(process, object)) {
        Some(name) => summary.name(process, format!("{object} \"{}\"", printable::plain(name))),
        None => summary.name(process, object),
    };
    let objects = evidence.objects.iter().map(title).collect();
    let (at_stake_ns, has_more_objects) = (advice.at_stake, evidence.has_more_objects);
    Advice { kind, count, at_stake_ns, basis, finding, remedy, lines, objects, has_more_objects, timeline }
}

/// The kind, the count, the finding and the remedy.
fn words(summary: &Summarized, advice: &summary::Advice) -> (&'static str, u64, String, &'static str) {
    let in_all = |count, noun, bytes| format!("{} ({} in all)", units::counted(count, noun), units::bytes(bytes));
    match advice.fault {
        Fault::RepeatedBuilds { count } => (
            "repeated_builds",
            count,
            format!(
                "The same program was built again {}, with the same options and devices.",
                units::counted(count, "time")
            ),
            "Unless a file that it includes has changed, build it once and keep the program. If the builds are in different contexts, use one context.",
        ),
        Fault::TinyTransfers { count, bytes } => (
            "tiny_transfers",
            count,
            format!(
                "{} transfers of up to {} KiB came right after another such transfer, with no kernel launch between them. They moved {} in all.",
                units::count(count),
                TINY_TRANSFER / 1024,
                units::bytes(bytes)
            ),
            "Gather the data and move it in one call.",
        ),
        Fault::WaitAfterLaunch { count, ref kernel } => (
            "wait_after_launch",
            count,
            format!(
                "The program waited for each of {} kernel launches, but read no result before the next launch{}.",
                units::count(count),
                kernel.as_ref().map_or(String::new(), |name| format!(
                    ". Most of the time was lost at {}",
                    printable::shortened(name, 48)
                ))
            ),
            "Queue the launches and wait once: an in-order queue keeps their order.",
        ),
        Fault::BuffersInLoop { count, bytes } => (
            "buffers_in_loop",
            count,
            format!(
                "{} allocations ({} in all) came after the program had freed memory of the same size.",
                units::count(count),
                units::bytes(bytes)
            ),
            "Create the buffers before the loop, and reuse them.",
        ),
        Fault::IdleDevice { process, device, span, devices } => (
            "idle_device",
            devices,
            format!(
                "Nothing was queued on {} for {} of the time between its first launch and its last command{}.",
                summary.name(process, name_or(device, "the device")),
                units::share(advice.at_stake, span),
                if devices > 1 { format!(", and {} more devices were idle too", devices - 1) } else { String::new() }
            ),
            "The device waits while the host works, just before these lines. Queue its commands before that work, or shorten the work.",
        ),
        Fault::RepeatedUploads { count, bytes } => (
            "repeated_uploads",
            count,
            format!("{} sent the device the same bytes as an earlier one.", in_all(count, "upload", bytes)),
            "Upload the data once, into a buffer that keeps it. Where it is needed in another place, or has been overwritten, copy or fill it on the device.",
        ),
        Fault::RoundTrips { count, bytes } => (
            "round_trips",
            count,
            format!(
                "{} sent the device bytes that the program had read from it, unchanged.",
                in_all(count, "upload", bytes)
            ),
            "Leave the data on the device, and read it only when the host needs it.",
        ),
        Fault::UnreadBuffers { count, bytes } => (
            "unread_buffers",
            count,
            format!("The program filled {}, which no kernel or transfer ever read.", in_all(count, "buffer", bytes)),
            "Remove the calls that create and fill such buffers.",
        ),
        Fault::HiddenCompilation { count } => {
            let slowest = advice.evidence.costliest.map_or("", |case| case.function);
            let finding = format!(
                "The driver was probably compiling in {} besides the builds, mostly in {slowest}.",
                units::counted(count, "call")
            );
            let remedy = if slowest == "clGetProgramInfo" {
                "Some drivers compile every kernel when they are asked for a program's binary, as a kernel cache does. Profile again: \
                 if the cost is still there, keep the cache and the source the same between runs, or turn the cache off."
            } else {
                "Create each program and kernel once and only if it is used, and keep the driver's cache between runs."
            };
            ("hidden_compilation", count, finding, remedy)
        }
        Fault::CompilationAtLaunch { count } => (
            "compilation_at_launch",
            count,
            format!(
                "The driver was probably compiling before {}. It does that when a kernel first runs with a work size.",
                units::counted(count, "launch")
            ),
            "Keep the driver's cache and the kernel's source the same between runs, and give each kernel one local size.",
        ),
        Fault::SlowDevice { launches, device: SlowDevice { ref name, is_simulator, ref better, .. } } => {
            let [name, better] = [name, better].map(|name| printable::plain(name));
            let kind = if is_simulator { "a simulator" } else { "a CPU" };
            let (other, remedy) = if better.is_empty() {
                (String::new(), "Run the program on a real device. A simulator's times say nothing about one.")
            } else {
                let remedy = "Choose the device by its type or name, and not by its place in the list. To try another \
                              without changing the program, add --devices with a part of its name.";
                (format!(", although the machine has \"{better}\""), remedy)
            };
            ("slow_device", launches, format!("The kernels ran on \"{name}\", which is {kind}{other}."), remedy)
        }
    }
}
