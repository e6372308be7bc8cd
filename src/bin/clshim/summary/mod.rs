//! `clshim summary`: where a recording's time went, or what changed between two.

mod advice;
mod changes;
mod csv;
mod json;
mod table;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;

use OpenCL::analysis::summary::{QueueRow, Report, Summary};
use OpenCL::config::Filter;
use OpenCL::trace::record::Description;
use OpenCL::trace::{DeviceClock, Object};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::recording::{self, Event, Recording, What};
use crate::{Failure, flags, outputs, printable, units};

const AFTER: &str = "AFTER";

const EXAMPLES: &str = "\
Examples:
  clshim summary
  clshim summary run --from 2s --to 3s --all
  clshim summary run.clpack --format json
  clshim summary before after         What got slower
  clshim summary --before-run NAME    The same, for two runs in one folder";

pub fn command() -> Command {
    let after =
        Arg::new(AFTER).help("A later recording, to compare with the first").value_parser(value_parser!(PathBuf));
    recording::verb("summary")
        .about("Show where a recording's time went, with advice; or what got slower between two")
        .after_help(EXAMPLES)
        .args([after, recording::before_run()])
        .args(Style::flags())
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let (selection, style) = (recording::selection(matches, &flags::settings(matches)?)?, Style::of(matches));
    let mut recordings = match recording::open_pair(matches, matches.get_one(AFTER), &selection)? {
        Some(pair) => pair.into(),
        None => vec![Recording::open(recording::path(matches), selection.clone())?],
    };
    let summaries: Vec<_> = recordings.iter_mut().map(|each| Summarized::read(each, &selection.filter)).collect();
    let output = match &summaries[..] {
        [before, after] => style.comparison(before, after),
        _ => style.summary(&summaries[0]),
    };
    outputs::printed(io::stdout().write_all(output.as_bytes()))?;
    Ok(Recording::conclude(&recordings))
}

/// Gives a summary one event of a recording.
#[inline(always)]
fn feed(summary: &mut Summary, event: &Event<'_>) {
    match event.what {
        What::Entered(_) => {}
        What::Returned(call) => summary.returned(event.process, call, event.selected),
        What::Unfinished(call) => summary.unfinished(call, event.selected),
        What::Command(command) => summary.command(event.process, command, event.selected),
        What::End => summary.end(event.process),
    }
}

/// A finished summary, with what it is of.
pub struct Summarized {
    report: Report,
    /// By the indices that the report uses.
    processes: Vec<Description>,
    device_names: Vec<BTreeMap<Object, (String, DeviceClock)>>,
    gaps: Vec<String>,
    /// Whether any process was to record device times.
    wanted_times: bool,
    /// Whether a filter or a pause kept calls from the recording.
    is_partial: bool,
    /// Whether that, or the reader's own filter, has left calls out.
    is_filtered: bool,
}

impl Summarized {
    pub fn read(recording: &mut Recording, filter: &Filter) -> Self {
        let mut fill = |mut summary| {
            _ = recording.read(|event| -> ControlFlow<Infallible> {
                feed(&mut summary, &event);
                ControlFlow::Continue(())
            });
            summary
        };
        let mut summary = fill(Summary::default());
        if let Some(again) = summary.for_costliest() {
            drop(summary);
            summary = fill(again);
        }
        Self::new(summary, recording, filter)
    }

    /// `summary` has been [fed](feed) every event of `recording`, as `filter` selected them.
    fn new(mut summary: Summary, recording: &Recording, filter: &Filter) -> Self {
        if recording.all_gaps().next().is_some() {
            summary.allow_for_gaps();
        }
        if recording.processes.iter().any(|process| process.description.timing > 1) {
            summary.allow_for_sampling();
        }
        let processes = recording.processes.iter().map(|process| {
            let Description { run, host, pid, rank, command, .. } = &process.description;
            Description {
                run: run.clone(),
                host: host.clone(),
                pid: *pid,
                rank: *rank,
                command: command.clone(),
                ..Description::default()
            }
        });
        let gaps = recording.caveats();
        let is_partial = recording.processes.iter().any(|process| process.description.partial);
        let is_filtered = is_partial || *filter != Filter::default();
        let device_names = recording.processes.iter().map(|process| process.device_names.clone()).collect();
        Self {
            report: summary.finish(is_filtered),
            processes: processes.collect(),
            device_names,
            gaps,
            wanted_times: recording.processes.iter().any(|process| process.description.timing > 0),
            is_partial,
            is_filtered,
        }
    }

    /// What `--format json` prints.
    pub fn json(&self) -> serde_json::Value {
        json::summary(self)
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
            "A command gets none if it fails, or is not seen to finish. Call clFinish before the program ends or \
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
            Description { rank: Some(rank), .. } => format!("{name} of rank {rank}"),
            Description { pid, .. } => format!("{name} of process {pid}"),
        }
    }
}

fn name_or(object: Option<Object>, unknown: &str) -> String {
    object.map_or_else(|| unknown.to_owned(), |object| object.to_string())
}

/// How a summary is written.
pub struct Style {
    format: String,
    /// The most rows of a table in text.
    rows: usize,
}

impl Style {
    const ROWS: usize = 10;

    pub fn flags() -> [Arg; 2] {
        let format = Arg::new("format")
            .long("format")
            .value_name("FORMAT")
            .value_parser(["text", "csv", "json"])
            .ignore_case(true);
        let all = Arg::new("all").long("all").action(ArgAction::SetTrue);
        [
            format.default_value("text").help("How the summary is written"),
            all.help("In text, every row and whole names. CSV and JSON always have them"),
        ]
    }

    pub fn of(matches: &ArgMatches) -> Self {
        let format = matches.get_one::<String>("format").expect("it has a default").to_lowercase();
        Self { format, rows: if matches.get_flag("all") { usize::MAX } else { Self::ROWS } }
    }

    pub fn is_json(&self) -> bool {
        self.format == "json"
    }

    pub fn summary(&self, summary: &Summarized) -> String {
        match self.format.as_str() {
            "json" => format!("{:#}\n", summary.json()),
            "csv" => csv::summary(summary),
            _ => text::summary(summary, self.rows),
        }
    }

    fn comparison(&self, before: &Summarized, after: &Summarized) -> String {
        match self.format.as_str() {
            "json" => format!("{:#}\n", changes::json(before, after)),
            "csv" => changes::csv(before, after),
            _ => changes::text(before, after, self.rows),
        }
    }
}
