//! A recording's summary, or what changed between two, as text, CSV or JSON.

mod advice;
pub mod changes;
pub mod csv;
pub mod json;
mod lines;
pub mod memory_access;
pub mod text;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use OpenCL::analysis::summary::{QueueRow, Recorded, Report, Summary};
use OpenCL::config::Filter;
use OpenCL::trace::record::Description;
use OpenCL::trace::{DeviceClock, Frame, Object};
pub use lines::PathCost;

use crate::display::{printable, units};
use crate::recording::{Event, EventKind, Recording, State};

/// The name of the row for all that a table had no room for.
pub const OTHERS: &str = "(others)";

/// A finished summary, with the facts about its recording.
pub struct Summarized {
    report: Report,
    run: Option<String>,
    /// When the run began, in nanoseconds since the Unix epoch.
    start: u64,
    /// The frames of each stack, as the user is to see them.
    stacks: HashMap<u64, Vec<Frame>>,
    recorded: Recorded,
    /// By the indices that the report uses.
    processes: Vec<Process>,
    device_names: Vec<BTreeMap<Object, (String, DeviceClock)>>,
    gaps: Vec<String>,
    /// Whether any process was to record device times.
    wanted_times: bool,
    /// Whether a process crashed, was killed or is still running, and so may not have done all its work.
    is_cut_off: bool,
    /// Whether a pause, or the filter of the recording or of its reader, has left calls out.
    is_filtered: bool,
    pub memory_access: Option<memory_access::MemoryAccess>,
}

#[derive(serde::Serialize)]
struct Process {
    pid: u32,
    rank: Option<u64>,
    host: String,
    command: Vec<String>,
}

impl Summarized {
    pub fn read(recording: &mut Recording) -> Self {
        let any = |has: fn(&Description) -> bool| recording.processes.iter().any(|process| has(&process.description));
        let recorded = Recorded {
            stacks: any(|it| it.stacks),
            digests: any(|it| it.advice),
            is_sampled: any(|it| it.timing > 1),
            is_partial: any(|it| it.partial),
        };
        let has_exited: Vec<_> = recording.processes.iter().map(|process| process.state == State::Exited).collect();
        let mut stacks = lines::RecordedStacks::default();
        let mut fill = |mut summary: Summary| {
            recording.for_each(|Event { process, selected, what }| match what {
                EventKind::Entered(call) => summary.entered(process, call, selected),
                EventKind::Returned(call) => summary.returned(process, call, selected),
                EventKind::Unfinished(call) => summary.unfinished(call, selected),
                EventKind::Command(command) => summary.command(process, command, selected),
                EventKind::Stack(values) => stacks.add(values),
                EventKind::Observed(observation) => summary.observed(process, observation),
                EventKind::Status(_) => {}
                EventKind::End => {
                    has_exited[process].then(|| summary.exited(process));
                    summary.end(process);
                }
            });
            summary
        };
        let mut summary = fill(Summary::new(recorded));
        if let Some(again) = summary.for_costliest() {
            drop(summary);
            summary = fill(again);
        }
        if recording.all_gaps().next().is_some() {
            summary.allow_for_gaps();
        }
        let processes = recording.processes.iter().map(|process| {
            let Description { pid, rank, host, command, .. } = &process.description;
            Process { pid: *pid, rank: *rank, host: host.clone(), command: command.clone() }
        });
        let is_filtered = recorded.is_partial || recording.selection.filter != Filter::default();
        let device_names = recording.processes.iter().map(|process| process.device_names.clone()).collect();
        let mut report = summary.finish(is_filtered);
        let memory_access = memory_access::MemoryAccess::of(recording, &report.kernels);
        // It would blame the program for the time that the twins took.
        report.advice.retain(|_| memory_access.is_none());
        Self {
            report,
            memory_access,
            run: recording.processes.first().map(|process| process.description.run.clone()),
            start: recording.start,
            stacks: stacks.explain(),
            recorded,
            processes: processes.collect(),
            device_names,
            gaps: recording.caveats(),
            wanted_times: recording.processes.iter().any(|process| process.description.timing > 0),
            is_cut_off: has_exited.contains(&false),
            is_filtered,
        }
    }

    /// What the driver calls a queue's device.
    fn device_name(&self, queue: &QueueRow) -> Option<&str> {
        self.device_names[queue.name?.0].get(&queue.device?).map(|(name, _)| name.as_str())
    }

    /// Those of all the devices whose names are known, each once.
    fn device_names(&self) -> BTreeSet<&str> {
        self.device_names.iter().flat_map(BTreeMap::values).map(|(name, _)| name.as_str()).collect()
    }

    /// Says which device times are missing or were converted, and why.
    pub fn timing_notes(&self) -> Vec<String> {
        let devices = || self.device_names.iter().flat_map(BTreeMap::values);
        let remarks: BTreeSet<_> =
            devices().filter_map(|(name, clock)| clock.remark(&printable::plain(name))).collect();
        let mut notes = Vec::from_iter(remarks);
        let has_no_clock = devices().next().is_some() && devices().all(|(_, clock)| clock.tick().is_none());
        let untimed = self.report.untimed();
        if untimed > 0 {
            let count = units::about(self.report.is_sampled, units::counted(untimed, "command"));
            notes.push(format!("Device times are missing for {count}, so the totals that lack them are lower bounds."));
        } else if self.wanted_times && !self.report.is_timed && !self.report.queues.is_empty() && !has_no_clock {
            notes.push("No command has device times.".into());
        } else {
            return notes;
        }
        notes.push(
            "A command has no time if it fails or if clshim does not see it finish. Call clFinish before the program ends or \
             releases the queue."
                .into(),
        );
        notes
    }

    /// An object's name, with its process where there are several.
    fn name(&self, process: usize, object: impl ToString) -> String {
        let name = object.to_string();
        match &self.processes[process] {
            _ if self.processes.len() == 1 => name,
            Process { rank: Some(rank), .. } => format!("{name} of rank {rank}"),
            Process { pid, .. } => format!("{name} of process {pid}"),
        }
    }
}

fn name_or(object: Option<Object>, unknown: &str) -> String {
    object.map_or_else(|| unknown.to_owned(), |object| object.to_string())
}
