//! Prints each finding once, counts the rest, and gives the verdict.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::process::ExitCode;

use OpenCL::analysis::LineOptions;
use OpenCL::analysis::check::{Counts, Frame, Problem, Report, counted, file_name};

use super::suppressions::Suppressions;
use crate::{Failure, outputs, say};

/// Further reasons why the check is incomplete are not listed.
const MAX_GAPS: usize = 20;

pub struct Tally {
    pub checked: Counts,
    /// Why the check is incomplete.
    gaps: Vec<String>,
    out: Box<dyn Write + Send>,
    is_on_stderr: bool,
    /// How the writing has gone so far.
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

impl Tally {
    pub fn new(
        out: Box<dyn Write + Send>,
        is_on_stderr: bool,
        options: LineOptions,
        ignored: Vec<Problem>,
        suppressions: Suppressions,
    ) -> Self {
        let (checked, gaps, shown, places) = Default::default();
        Self {
            checked,
            gaps,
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
        let (is_ignored, is_suppressed) = (self.ignored.contains(&report.problem), self.suppressions.cover(&report));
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

    /// Notes a reason why the program may have a bug that is not among the findings.
    pub fn add_gap(&mut self, reason: String) {
        self.gaps.extend((self.gaps.len() < MAX_GAPS).then_some(reason));
    }

    /// Prints the counts and the verdict, and gives the exit status.
    pub fn finish(mut self) -> ExitCode {
        let mut text = String::new();
        for (report, counts) in &self.shown {
            if let count @ 2.. = counts.values().sum() {
                report.write_repeats(&mut text, self.options.json, count);
            }
        }
        if self.checked.calls == 0 && self.gaps.is_empty() {
            self.add_gap("nothing was checked, because no OpenCL call was seen".into());
        }
        for &problem in Problem::ALL {
            if let Some(gap) = problem.gap().filter(|_| self.shown.iter().any(|(it, _)| it.problem == problem)) {
                self.add_gap(format!("{gap}; to accept that, use --ignore {}", problem.name()));
            }
        }
        self.put(&text);
        if let Err(failure) = outputs::printed(std::mem::replace(&mut self.written, Ok(()))) {
            self.gaps.extend(failure.messages);
        }
        // A reader of JSON on standard error should not meet a line of text.
        if self.options.json && self.is_on_stderr {
            self.put(&format!("{}\n", self.summary_record()));
        } else {
            self.tell_summary();
        }
        match self.errors() {
            _ if !self.gaps.is_empty() => Failure::REFUSED.into(),
            0 => ExitCode::SUCCESS,
            _ => ExitCode::FAILURE,
        }
    }

    fn errors(&self) -> u64 {
        self.shown.iter().filter(|(report, _)| !report.is_note).count() as u64
    }

    fn notes(&self) -> u64 {
        self.shown.len() as u64 - self.errors()
    }

    fn summary_record(&self) -> String {
        let (findings, notes, suppressed) = (self.errors(), self.notes(), self.suppressed);
        let (Counts { calls, launches }, gaps) = (self.checked, serde_json::json!(self.gaps));
        format!(
            "{{\"type\":\"summary\",\"findings\":{findings},\"notes\":{notes},\"suppressed\":{suppressed},\
             \"calls\":{calls},\"launches\":{launches},\"incomplete\":{gaps}}}"
        )
    }

    fn tell_summary(&self) {
        let mut frames = self.shown.iter().flat_map(|(it, _)| &it.places).flat_map(|it| &it.frames).peekable();
        if frames.peek().is_some() && frames.all(|frame| frame.line.is_none() || is_the_c_library(frame)) {
            say("for files and lines, build the program with -g. A script's own lines are not known");
        }
        self.gaps.iter().for_each(|gap| say(gap));
        let (calls, launches) = (counted(self.checked.calls, "call"), counted(self.checked.launches, "kernel launch"));
        let mut parts = vec![format!("{} in {calls} and {launches}", counted(self.errors(), "finding"))];
        parts.extend((self.notes() > 0).then(|| counted(self.notes(), "note")));
        parts.extend((self.suppressed > 0).then(|| format!("{} suppressed", self.suppressed)));
        parts.extend((!self.gaps.is_empty()).then(|| "the check is incomplete".into()));
        say(&parts.join("; "));
    }
}

/// Systems often have its debug information, and no other.
fn is_the_c_library(frame: &Frame) -> bool {
    file_name(&frame.module).starts_with("libc.")
}
