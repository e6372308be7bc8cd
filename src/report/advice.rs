//! Advice, in words.

use OpenCL::analysis::summary::{Advice, Basis, Fault, TINY};

use super::{Summarized, name_or};
use crate::display::{printable, units};

pub struct Worded {
    /// As JSON and CSV spell them.
    pub kind: &'static str,
    pub basis: &'static str,
    pub count: u64,
    pub finding: String,
    pub remedy: &'static str,
}

pub fn worded(summary: &Summarized, advice: &Advice) -> Worded {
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
                "{} transfers of up to {} KiB followed another with no launch between, and moved {} in all.",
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
                "{} launches were each waited for, and no result was read before the next{}.",
                units::count(count),
                kernel
                    .as_ref()
                    .map_or(String::new(), |name| format!(", above all of {}", printable::shortened(name, 48)))
            ),
            "Queue the launches and wait once: an in-order queue keeps their order.",
        ),
        Fault::BuffersInLoop { count, bytes } => (
            "buffers_in_loop",
            count,
            format!(
                "{} allocations, {} in all, each replaced a freed one of the same size.",
                units::count(count),
                units::bytes(bytes)
            ),
            "Make the buffers before the loop and use them again.",
        ),
        Fault::IdleDevice { process, device, span, devices } => (
            "idle_device",
            devices,
            format!(
                "Nothing was queued on {} for {} of the time between its first launch and its last command{}.",
                summary.name(process, name_or(device, "the device")),
                units::share(advice.at_stake, span),
                if devices > 1 { format!("; {} more like it", devices - 1) } else { String::new() }
            ),
            "The host holds it up: queue the next work before the host turns to its own.",
        ),
    };
    let basis = match advice.basis {
        Basis::Measured => "measured",
        Basis::Estimate => "estimate",
        Basis::UpperBound => "upper_bound",
    };
    Worded { kind, basis, count, finding, remedy }
}
