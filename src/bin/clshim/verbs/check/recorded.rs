//! Runs the checks on a recording.

use OpenCL::analysis::check::{Checker, Facts, Place, Report, Site, Work};
use OpenCL::model::Backlog;
use OpenCL::os::clock;

use super::reporter::Reporter;
use super::unfinished::{self, AbruptEnd, Pending};
use crate::live::hang::{self, Moment};
use crate::recording::{EventKind, Extent, RecordedProcess, Recording, State};
use crate::verbs::record;

struct Process {
    checker: Checker,
    backlog: Backlog,
    /// When its last call began, on its own clock.
    latest: u64,
    pid: u32,
    state: State,
    /// It is running, and its calls from here on began after the recording was opened.
    is_past_opening: bool,
    is_inside_a_call: bool,
    lists_places: bool,
    /// What a window holds at its end is no leak, since the program ran on.
    is_a_window: bool,
}

/// `opened` is a time just before the recording was opened, in nanoseconds since the Unix epoch.
pub fn check(mut recording: Recording, opened: u64, reporter: &mut Reporter) {
    // Only reading finds all damage, and a missing call would look like a mistake of the program.
    recording.for_each(|_| ());
    recording.all_gaps().for_each(|gap| reporter.mark_incomplete(gap.into()));
    let mut processes: Vec<_> = recording.processes.iter().map(|it| Process::new(&recording, it, reporter)).collect();

    let start = recording.start;
    let locate = |site: Site| Place {
        call: site.function.name.into(),
        time: Some(site.time.saturating_sub(start)),
        ..Place::default()
    };
    recording.for_each(|event| {
        let process = &mut processes[event.process];
        process.take(event.what, opened);
        for finding in process.checker.findings.drain(..) {
            let id = finding.id();
            if !reporter.knows(id) {
                reporter.add(Report::new(finding, process.pid, locate));
            }
            reporter.count(id, process.pid).into_iter().for_each(|count| *count += 1);
        }
    });
    processes.iter().for_each(|process| reporter.checked += process.checker.activity.counts);

    // A file that is cut short ends where the process did not.
    let has_died: Vec<_> = (processes.iter().enumerate())
        .map(|(index, it)| {
            matches!(it.state, State::Died | State::Unknown) && recording.gaps_of(index).next().is_none()
        })
        .collect();
    let pending = |work: &Work| Pending { kernel: work.kernel_name().map(str::to_owned), place: locate(work.site) };
    let dead = processes.iter().zip(&recording.processes).zip(&has_died).filter(|(_, has_died)| **has_died);
    let ends = dead.map(|((process, recorded), _)| AbruptEnd {
        title: recorded.title(),
        may_be_running: process.state == State::Unknown,
        is_inside_a_call: process.is_inside_a_call,
        // They are shown below, with their arguments and the calls before them.
        calls: Vec::new(),
        launches: process.pending_launches(recorded).map(pending).collect(),
    });
    unfinished::report(ends.collect(), reporter);
    let waits =
        processes.iter().zip(&recording.processes).filter_map(|(it, recorded)| it.waits(&recording, recorded, opened));
    let waits: Vec<_> = waits.collect();
    let mut has_died = has_died.into_iter();
    recording.processes.retain(|_| has_died.next() == Some(true));
    record::tell_last_calls(recording, None);
    unfinished::report_waits(&waits, reporter);
}

impl Process {
    fn new(recording: &Recording, recorded: &RecordedProcess, reporter: &mut Reporter) -> Self {
        let (title, is_whole, state) = (recorded.title(), recording.is_whole(recorded), recorded.state);
        if !is_whole {
            reporter.mark_incomplete(format!("calls of {title} are missing, so only those that failed are checked"));
        }
        match state {
            State::Running => {
                reporter.mark_incomplete(format!("{title} is still running, so only its calls up to now are checked"))
            }
            State::Unknown => {
                reporter.mark_incomplete(format!("{title} may still be running, and later calls are not checked"))
            }
            State::Exited | State::Died => {}
        }
        let mut backlog = Backlog::default();
        backlog.allow_for_gaps(recording.extent(recorded).whole_since());
        Self {
            backlog,
            latest: 0,
            checker: if is_whole { Checker::default() } else { Checker::with_missing_calls() },
            pid: recorded.description.pid,
            state,
            is_past_opening: false,
            is_inside_a_call: false,
            lists_places: reporter.denies_notes,
            is_a_window: recorded.description.launches_before.is_some(),
        }
    }

    /// The earliest first. Unlike the checks, the backlog knows of ends that only timing has seen.
    fn pending_launches(&self, recorded: &RecordedProcess) -> impl Iterator<Item = &Work> {
        let offset = recorded.description.clock_offset;
        self.checker.pending_launches().rev().filter(move |work| self.backlog.has(work.site.time.wrapping_sub(offset)))
    }

    /// The lines that explain what it waits for, or was waiting for when it died.
    fn waits(&self, recording: &Recording, recorded: &RecordedProcess, opened: u64) -> Option<Vec<String>> {
        if self.state == State::Exited || recording.extent(recorded) == Extent::Broken {
            return None;
        }
        let is_running = self.state == State::Running && recording.may_grow(recorded);
        let now = if is_running { opened.wrapping_sub(clock::offset()) } else { self.latest };
        let moment = Moment { process: recorded, now, is_past: !is_running };
        let explanation = moment.explain(&self.backlog.explain(now, u64::MAX))?;
        let (title, when) = (recorded.title(), if is_running { "at this moment" } else { "at its last recorded call" });
        let lines = explanation.text.iter().map(|line| format!("  {line}"));
        Some([format!("in {title}, {when}:")].into_iter().chain(lines).collect())
    }

    fn take(&mut self, what: EventKind<'_>, opened: u64) {
        if let EventKind::Entered(call) = what {
            // Threads are read one after another, so one's later calls may depend on calls of another that were missed.
            self.is_past_opening |= self.state == State::Running && call.unix_start() > opened;
            self.latest = self.latest.max(call.start);
        }
        if self.is_past_opening {
            return;
        } else if self.state != State::Exited {
            hang::follow(&mut self.backlog, &what);
        }
        match what {
            EventKind::Entered(call) => _ = self.checker.entered(call, None),
            EventKind::Returned(call) => self.checker.returned(call, &Facts::default()),
            EventKind::Unfinished(call) if self.state != State::Running => {
                self.is_inside_a_call = true;
                self.checker.unfinished(call, self.state != State::Unknown);
            }
            EventKind::End if self.state == State::Exited && !self.is_a_window => {
                self.checker.exited(self.lists_places)
            }
            _ => {}
        }
    }
}
