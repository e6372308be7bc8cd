//! Prints each finding once, and counts the rest.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use OpenCL::analysis::LineOptions;
use OpenCL::analysis::check::{Frame, Problem, Report, counted, file_name};

use super::suppressions::Suppressions;
use crate::{Failure, outputs, say};

pub struct Tally {
    out: Box<dyn Write + Send>,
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
        options: LineOptions,
        ignored: Vec<Problem>,
        suppressions: Suppressions,
    ) -> Self {
        let (shown, places) = Default::default();
        Self { out, written: Ok(()), options, ignored, suppressions, shown, places, suppressed: 0 }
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

    /// Prints the counts, and gives whether any finding was an error.
    pub fn finish(mut self) -> Result<bool, Failure> {
        let mut text = String::new();
        for (report, counts) in &self.shown {
            if let count @ 2.. = counts.values().sum() {
                report.write_repeats(&mut text, self.options.json, count);
            }
        }
        self.put(&text);

        let errors = self.shown.iter().filter(|(report, _)| !report.is_note).count() as u64;
        let mut parts = vec![counted(errors, "finding")];
        parts.extend(
            Some(self.shown.len() as u64 - errors).filter(|&notes| notes > 0).map(|notes| counted(notes, "note")),
        );
        parts.extend((self.suppressed > 0).then(|| format!("{} suppressed", self.suppressed)));
        if !self.options.json {
            say(&parts.join(", "));
            let mut frames = self.shown.iter().flat_map(|(it, _)| &it.places).flat_map(|it| &it.frames).peekable();
            if frames.peek().is_some() && frames.all(|frame| frame.line.is_none() || is_the_c_library(frame)) {
                say("for files and lines, build the program with -g. A script's own lines are not known");
            }
        }
        outputs::printed(self.written).map(|()| errors > 0)
    }
}

/// Systems often have its debug information, and no other.
fn is_the_c_library(frame: &Frame) -> bool {
    file_name(&frame.module).starts_with("libc.")
}
