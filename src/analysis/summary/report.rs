//! A finished summary. All times are nanoseconds, and tables have their costliest rows first.

use super::{Advice, KernelRow, QueueRow, RangeRow, StackRow, Times, Traffic, sum};
use crate::analysis::transfer::Direction;
use crate::api::{Class, Function};
use crate::trace::{Call, NumberMap, Object};

#[derive(Debug, Default)]
pub struct Report {
    /// From the start of the first call to the end of the last call or timed command.
    pub duration: u64,
    /// Whether any command has device times.
    pub is_timed: bool,
    /// Whether those are a sample.
    pub is_sampled: bool,
    /// Whether some calls are missing.
    pub has_gaps: bool,
    pub functions: Vec<FunctionRow>,
    pub kernels: Vec<KernelRow>,
    pub transfers: Vec<TransferRow>,
    pub builds: Builds,
    pub peak_memory: u64,
    /// Whether there were too many allocations to follow them all, or some may be missing.
    pub peak_is_lower_bound: bool,
    pub queues: Vec<QueueRow>,
    pub ranges: Vec<RangeRow>,
    /// In no order. There are none unless stacks were recorded.
    pub stacks: Vec<StackRow>,
    pub advice: Vec<Advice>,
    /// Of the kernels that advice may name, by process.
    pub kernel_names: NumberMap<(usize, Object), String>,
    /// The time that clshim took between calls, for the sake of the advice.
    pub observing: u64,
    /// An estimate of the time that timing has added to commands.
    pub timing_cost: u64,
}

/// A sum over rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Total {
    pub value: u64,
    pub is_estimate: bool,
    /// Whether it lacks some commands or calls, and so is a lower bound.
    pub is_incomplete: bool,
}

#[derive(Clone, Debug, Default)]
pub struct FunctionRow {
    /// `None` for all those that the table had no room for, which only a later clshim knows.
    pub function: Option<&'static Function>,
    /// Of the calls that returned.
    pub times: Times,
    pub failed: u64,
    pub unfinished: u64,
}

#[derive(Clone, Debug)]
pub struct TransferRow {
    pub function: &'static str,
    pub direction: Direction,
    pub traffic: Traffic,
}

/// Builds, compilations and links.
#[derive(Clone, Debug, Default)]
pub struct Builds {
    pub times: Times,
    pub failed: u64,
    pub slowest: Vec<Build>,
}

#[derive(Clone, Debug)]
pub struct Build {
    pub process: usize,
    pub program: Option<Object>,
    pub function: &'static str,
    pub options: String,
    pub duration: u64,
}

impl Builds {
    const LISTED: usize = 10;

    pub(super) fn add(&mut self, build: Build, failed: bool) {
        self.times.add(build.duration, 1);
        self.failed += u64::from(failed);
        self.slowest.insert(self.slowest.partition_point(|other| other.duration >= build.duration), build);
        self.slowest.truncate(Self::LISTED);
    }
}

impl FunctionRow {
    pub fn name(&self) -> Option<&'static str> {
        self.function.map(|function| function.name)
    }
}

impl Report {
    pub(super) fn name_kernel(&mut self, process: usize, launch: &Call<'_>) -> Option<()> {
        let kernel = launch.launched().filter(|_| self.kernel_names.len() < 4096)?;
        let name = &launch.describe(kernel)?.name;
        self.kernel_names.entry((process, kernel)).or_insert_with(|| name.chars().take(64).collect());
        Some(())
    }

    /// The sum of something over the program's own calls. Callbacks are the driver's.
    pub fn over_calls(&self, value: impl Fn(&FunctionRow) -> u64) -> u64 {
        let is_callback = |row: &FunctionRow| row.function.is_some_and(|f| f.classes.contains(&Class::Callback));
        sum(self.functions.iter().filter(|row| !is_callback(row)).map(value))
    }

    /// The device time of all kernels.
    pub fn kernel_time(&self) -> Total {
        self.on_device(self.kernels.iter().map(|kernel| &kernel.all.device))
    }

    pub fn transfer_time(&self) -> Total {
        self.on_device(self.transfers.iter().map(|row| &row.traffic.device))
    }

    /// How many commands lack device times, in a run that has some.
    pub fn untimed(&self) -> u64 {
        let kernels = self.kernels.iter().map(|kernel| kernel.all.device.missing);
        let transfers = self.transfers.iter().map(|row| row.traffic.device.missing);
        sum(kernels.chain(transfers)).max(sum(self.queues.iter().map(|row| row.untimed)))
    }

    fn on_device<'a>(&self, rows: impl Iterator<Item = &'a Times>) -> Total {
        rows.fold(Total::default(), |total, times| Total {
            value: total.value.saturating_add(times.total),
            is_estimate: total.is_estimate || times.is_estimate(),
            is_incomplete: total.is_incomplete || times.missing > 0 || self.is_timed && self.has_gaps,
        })
    }
}
