//! Prints each finding once, counts its repeats, and decides the exit status.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use OpenCL::analysis::LineOptions;
use OpenCL::analysis::check::{Counts, Problem, Report, counted};
use OpenCL::trace::{Frame, file_name};

use super::baseline;
use super::suppressions::Suppressions;
use crate::symbols::{NO_SCRIPT_LINES, is_interpreter};
use crate::{Failure, outputs, say};

/// Further reasons why the check is incomplete are not listed.
const MAX_REASONS: usize = 20;

pub struct Reporter {
    pub checked: Counts,
    /// Why launches that no note explains were not checked inside, unless the user asked for that.
    pub unchecked: Option<&'static str>,
    /// Whether the user has named kernels to check.
    pub chooses_kernels: bool,
    pub denies_notes: bool,
    pub is_thorough: bool,
    pub is_bounds_only: bool,
    /// Where to write the suppressions that accept this run's findings.
    pub baseline: Option<PathBuf>,
    /// The findings that such suppressions have accepted already.
    accepted: Vec<Report>,
    /// Why the check is incomplete.
    incomplete: Vec<String>,
    out: Box<dyn Write + Send>,
    is_on_stderr: bool,
    /// The first error in writing, if any.
    written: io::Result<()>,
    options: LineOptions,
    ignored: Vec<Problem>,
    suppressions: Suppressions,
    /// In the order in which they came, each with how often it happened in each process.
    shown: Vec<(Report, BTreeMap<u32, u64>)>,
    /// Each id's place in `shown`, if it has one.
    places: HashMap<u64, Option<usize>>,
    suppressed: u64,
}

impl Reporter {
    pub fn new(
        out: Box<dyn Write + Send>,
        is_on_stderr: bool,
        options: LineOptions,
        ignored: Vec<Problem>,
        suppressions: Suppressions,
    ) -> Self {
        let (checked, incomplete, shown, places) = Default::default();
        Self {
            checked,
            chooses_kernels: false,
            denies_notes: false,
            is_thorough: false,
            is_bounds_only: false,
            baseline: None,
            accepted: Vec::new(),
            unchecked: Some("because the process ended before their results had been read"),
            incomplete,
            out,
            is_on_stderr,
            written: Ok(()),
            options,
            ignored,
            suppressions,
            shown,
            places,
            suppressed: 0,
        }
    }

    pub fn knows(&self, id: u64) -> bool {
        self.places.contains_key(&id)
    }

    /// Takes a finding that it does not know yet.
    pub fn add(&mut self, report: Report) {
        let (is_ignored, is_suppressed) = (self.ignored.contains(&report.problem), self.suppressions.matches(&report));
        let is_accepted = !is_ignored && !is_suppressed && self.suppressions.take_signature(&report);
        let is_suppressed = is_suppressed || is_accepted;
        self.accepted.extend(is_accepted.then(|| report.clone()));
        self.suppressed += u64::from(is_suppressed && !is_ignored);
        self.places.insert(report.id, (!is_ignored && !is_suppressed).then_some(self.shown.len()));
        if !is_ignored && !is_suppressed {
            let mut text = String::new();
            report.write(&mut text, self.options.json, self.options.color);
            self.put(&text);
            self.shown.push((report, BTreeMap::new()));
        }
    }

    /// How often a process has had a finding that is shown.
    pub fn count(&mut self, id: u64, process: u32) -> Option<&mut u64> {
        Some(self.shown[(*self.places.get(&id)?)?].1.entry(process).or_default())
    }

    fn put(&mut self, text: &str) {
        if self.written.is_ok() {
            self.written = self.out.write_all(text.as_bytes()).and_then(|()| self.out.flush());
        }
    }

    /// Says something that a reader of JSON on standard error does not need.
    pub fn remark(&self, line: &str) {
        if !(self.options.json && self.is_on_stderr) {
            say(line);
        }
    }

    /// Notes a reason why the program may have a bug that is not among the findings.
    pub fn mark_incomplete(&mut self, reason: String) {
        self.incomplete.extend((self.incomplete.len() < MAX_REASONS).then_some(reason));
    }

    /// Prints the counts and the summary, and returns the exit status.
    pub fn finish(mut self) -> ExitCode {
        let mut text = String::new();
        for (report, counts) in &self.shown {
            if let count @ 2.. = counts.values().sum() {
                report.write_repeats(&mut text, self.options.json, count);
            }
        }
        if self.checked.calls == 0 && self.incomplete.is_empty() {
            self.mark_incomplete("nothing was checked, because no OpenCL call was seen".into());
        }
        let is_explained = self.shown.iter().any(|(it, _)| it.problem == Problem::KernelNotChecked);
        if self.chooses_kernels && self.checked.left_out > 0 && self.checked.checked_inside == 0 && !is_explained {
            self.mark_incomplete("--kernels matched none of the kernels that were launched".into());
        }
        for &problem in Problem::ALL {
            if let Some(reason) =
                problem.limitation().filter(|_| self.shown.iter().any(|(it, _)| it.problem == problem))
            {
                self.mark_incomplete(format!("{reason}; to accept that, use --ignore {}", problem.name()));
            }
        }
        self.put(&text);
        if let Err(failure) = outputs::printed(std::mem::replace(&mut self.written, Ok(()))) {
            self.incomplete.extend(failure.messages);
        }
        let has_accepted = self.write_baseline();
        // JSON on standard error must not be mixed with lines of text.
        if self.options.json && self.is_on_stderr {
            self.put(&format!("{}\n", self.summary_record()));
        } else {
            self.print_summary();
        }
        match self.failing().next() {
            _ if !self.incomplete.is_empty() => Failure::REFUSED.into(),
            Some(_) if !has_accepted => ExitCode::FAILURE,
            _ => ExitCode::SUCCESS,
        }
    }

    fn failing(&self) -> impl Iterator<Item = &Report> {
        self.shown.iter().map(|(report, _)| report).filter(|report| !report.is_note || self.denies_notes)
    }

    /// An incomplete check would replace the file with only some of the findings.
    fn write_baseline(&mut self) -> bool {
        let Some(path) = self.baseline.take() else { return false };
        let written = match self.incomplete.is_empty() {
            true => baseline::write(&path, self.failing().chain(&self.accepted)),
            false => Err(format!("{} was not written, because the check is incomplete", path.display()).into()),
        };
        let accepts = |&count: &usize| {
            format!("{} accepts {}; pass it to --suppressions", path.display(), counted(count as u64, "finding"))
        };
        written
            .inspect(|count| self.remark(&accepts(count)))
            .map_err(|failure| self.incomplete.extend(failure.messages))
            .is_ok()
    }

    fn errors(&self) -> u64 {
        self.shown.iter().filter(|(report, _)| !report.is_note).count() as u64
    }

    fn notes(&self) -> u64 {
        self.shown.len() as u64 - self.errors()
    }

    fn summary_record(&self) -> String {
        let (findings, notes, suppressed) = (self.errors(), self.notes(), self.suppressed);
        let Counts { calls, launches, checked_inside, logged_launches, groups, logged_groups, cut_groups, .. } =
            self.checked;
        let incomplete = serde_json::json!(self.incomplete);
        format!(
            "{{\"type\":\"summary\",\"findings\":{findings},\"notes\":{notes},\"suppressed\":{suppressed},\
             \"calls\":{calls},\"launches\":{launches},\"checked_inside\":{checked_inside},\
             \"logged_launches\":{logged_launches},\"groups\":{groups},\"logged_groups\":{logged_groups},\
             \"cut_groups\":{cut_groups},\"incomplete\":{incomplete}}}"
        )
    }

    /// What the checks that need a log have covered, unless that is all that was checked inside.
    fn coverage(&self) -> Option<String> {
        let Counts { checked_inside, logged_launches, groups, logged_groups, cut_groups, .. } = self.checked;
        let is_sampled = logged_launches < checked_inside || logged_groups < groups;
        let mut line = format!(
            "races, barriers and uninitialized reads were checked in {logged_launches} of {}, and in {logged_groups} of \
             their {}",
            counted(checked_inside, "launch"),
            counted(groups, "work-group")
        );
        line.extend((cut_groups > 0).then(|| format!(", {cut_groups} of them only in part")));
        let has_obstacle = self.shown.iter().any(|(it, _)| it.problem == Problem::KernelNotChecked);
        line.extend((!self.is_thorough && !has_obstacle).then_some("; --thorough checks them all"));
        (!self.is_bounds_only && (is_sampled || cut_groups > 0)).then_some(line)
    }

    fn why_lines_are_missing(&self) -> Option<&'static str> {
        let places = || self.shown.iter().flat_map(|(it, _)| &it.places);
        let frames = || places().flat_map(|it| &it.frames);
        if frames().next().is_none() || frames().any(Frame::is_script) {
            None
        } else if frames().chain(places().flat_map(|it| &it.hidden)).any(is_interpreter) {
            Some(NO_SCRIPT_LINES)
        } else {
            let has_none = frames().all(|frame| frame.line.is_none() || is_the_c_library(frame));
            has_none.then_some("to see files and lines, build the program with -g")
        }
    }

    fn print_summary(&self) {
        self.why_lines_are_missing().inspect(|reason| say(reason));
        self.incomplete.iter().for_each(|reason| say(reason));
        let Counts { calls, launches, checked_inside, left_out, .. } = self.checked;
        if let unread @ 1.. = launches.saturating_sub(checked_inside + left_out) {
            self.unchecked.inspect(|reason| say(&format!("{} not checked inside, {reason}", were(unread))));
        }
        self.coverage().inspect(|line| say(line));
        let mut parts = vec![format!("{} in {}", counted(self.errors(), "finding"), counted(calls, "call"))];
        parts.push(format!("{checked_inside} of {launches} launches checked inside"));
        parts.extend((self.notes() > 0).then(|| counted(self.notes(), "note")));
        parts.extend((self.suppressed > 0).then(|| format!("{} suppressed", self.suppressed)));
        parts.extend((!self.incomplete.is_empty()).then(|| "the check is incomplete".into()));
        say(&parts.join("; "));
    }
}

fn were(launches: u64) -> String {
    format!("{} {}", counted(launches, "launch"), if launches == 1 { "was" } else { "were" })
}

/// Systems often have its debug information, and no other.
fn is_the_c_library(frame: &Frame) -> bool {
    file_name(&frame.module).starts_with("libc.")
}
