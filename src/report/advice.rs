//! Advice, in words.

use OpenCL::analysis::summary::{self, Basis, Fault, TINY};

use super::{Summarized, name_or};
use crate::display::{printable, units};

#[derive(serde::Serialize)]
pub struct Advice {
    pub kind: &'static str,
    pub count: u64,
    pub at_stake_ns: u64,
    pub basis: &'static str,
    pub finding: String,
    pub remedy: &'static str,
}

pub fn worded(summary: &Summarized, advice: &summary::Advice) -> Advice {
    let (kind, count, finding, remedy) = match advice.fault {
        Fault::RepeatedBuilds { count } => (
            "repeated_builds",
            count,
            format!(
                "The same source was built again {}, with the same options and devices.",
                units::counted(count, "time")
            ),
            "Unless a file that it includes has changed, build it once and keep the program.",
        ),
        Fault::TinyTransfers { count, bytes } => (
            "tiny_transfers",
            count,
            format!(
                "{} transfers of up to {} KiB came right after another such transfer, with no kernel launch between them. They moved {} in all.",
                units::count(count),
                TINY / 1024,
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
            "The device is waiting for the host. Queue its next commands before the host does other work.",
        ),
    };
    let basis = match advice.basis {
        Basis::Measured => "measured",
        Basis::Estimate => "estimate",
        Basis::UpperBound => "upper_bound",
    };
    Advice { kind, count, at_stake_ns: advice.at_stake, basis, finding, remedy }
}
