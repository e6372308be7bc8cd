//! Feeds each call to the checks as it happens, and writes each finding at once, so that it survives a crash.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::checkers::{self, Outcome, ShardState};
use super::stacks::{self, StackCache};
use crate::analysis::check::{Advice, Facts, Finding, Place, Problem, Report, Site, progress};
use crate::config::{self, Destination, Format, Settings};
use crate::os::host_memory::Sanitizer;
use crate::os::lock::PerProcess;
use crate::os::memory::Memory;
use crate::os::output::{self, Output};
use crate::os::{backtrace, sys};
use crate::trace::{Call, NumberMap};

/// The limit for notes, and for errors. Further findings are dropped, with one message.
const MAX_FINDINGS: usize = 1000;

pub struct LiveCheck {
    destination: Destination,
    output: Output,
    json: bool,
    color: bool,
    /// The folder of `clshim check`, if that started the program. It needs counts of repeats before any crash.
    folder: Option<PathBuf>,
    ignored: Vec<Problem>,
    traps: bool,
    denies_notes: bool,
    /// For notes, and for errors.
    is_full: [AtomicBool; 2],
    has_failed: AtomicBool,
}

/// What the checks keep for one thread.
#[derive(Default)]
pub struct CheckThread {
    /// For the call that has just begun.
    pub advice: Advice,
    /// About the call that is about to return.
    pub facts: Option<Box<Facts>>,
    /// Of the latest call.
    pub stack: u64,
    stacks: StackCache,
    state: ShardState,
}

/// The findings of this process so far.
#[derive(Default)]
struct Reported {
    /// By id, each with how often it has occurred.
    seen: NumberMap<u64, (Finding, u64)>,
    notes_and_errors: [usize; 2],
}

static REPORTED: PerProcess<Reported> = PerProcess::new();

fn mark_incomplete(folder: &Path) {
    // It fails if another process came first.
    _ = sys::uncancelled(|| std::fs::remove_file(folder.join(progress::COMPLETE)));
}

impl LiveCheck {
    pub fn open(settings: &Settings) -> Option<Self> {
        let (chosen, commands) = (settings.check.clone()?, config::findings_file());
        let folder = commands.as_deref().and_then(Path::parent).map(Path::to_owned);
        let destination = commands.map_or(chosen, Destination::File);
        let report = |error: &_| {
            log::error!("cannot write findings to {}: {error}", destination.as_ref().display());
            folder.as_deref().map(mark_incomplete);
        };
        let output = Output::open(&destination).inspect_err(report).ok()?;
        checkers::start();
        Sanitizer::start();
        Some(Self {
            json: folder.is_some() || settings.format == Format::Jsonl,
            color: settings.color.is_on(output.is_terminal()),
            folder,
            ignored: settings.ignore.clone(),
            traps: settings.traps,
            denies_notes: settings.denies_notes,
            is_full: Default::default(),
            has_failed: false.into(),
            destination,
            output,
        })
    }

    /// Takes a call as it enters, and again when it has returned.
    #[inline(always)]
    pub fn take(&self, thread: &mut CheckThread, memory: &Memory, call: &Call<'_>, is_fast_path: bool) {
        static NO_FACTS: Facts =
            Facts { numbers: Vec::new(), kernel_names: None, platform_version: None, launch: None };
        let (state, mut outcome) = (&mut thread.state, None);
        if call.exit.is_none() {
            thread.stack = thread.stacks.current((call.function.id, is_fast_path), memory);
            thread.advice = checkers::entered(state, call, thread.stack, self.folder.as_deref(), &mut outcome);
        } else {
            thread.advice = Advice::Proceed;
            checkers::returned(state, call, thread.facts.take().as_deref().unwrap_or(&NO_FACTS), &mut outcome);
        }
        if let Some(outcome) = outcome {
            self.finish(*outcome);
        }
    }

    #[cold]
    fn finish(&self, Outcome { findings, undescribed, error }: Outcome) {
        undescribed.into_iter().for_each(|undescribed| undescribed.write());
        error.inspect(|error| self.fail_to_write(error));
        if !findings.is_empty() {
            self.report(findings, self.traps);
        }
    }

    /// Tells the command, if it is reading, that the findings are incomplete.
    pub fn mark_incomplete(&self) {
        self.folder.as_deref().map(mark_incomplete);
    }

    #[cold]
    fn fail_to_write(&self, error: &std::io::Error) {
        if !self.has_failed.swap(true, Relaxed) {
            let advice = if self.folder.is_some() { "; set TMPDIR to a folder that has room" } else { "" };
            let advice = if error.kind() == std::io::ErrorKind::StorageFull { advice } else { "" };
            log::error!("cannot write findings to {}: {error}{advice}", self.destination.as_ref().display());
            self.mark_incomplete();
        }
    }

    /// Takes findings that did not come from a call.
    pub fn add(&self, findings: Vec<Finding>) {
        self.report(findings, self.traps);
    }

    #[cold]
    fn report(&self, found: Vec<Finding>, traps: bool) {
        let wanted = found.into_iter().filter(|finding| !self.ignored.contains(&finding.problem));
        let news: Vec<_> = REPORTED.with(|all| wanted.map(|finding| (all.count(&finding), finding)).collect());
        let is_new_error = news.iter().any(|(count, finding)| *count == Some(1) && !finding.is_note);
        for (count, finding) in news {
            match count {
                Some(count) if count == 1 || self.folder.is_some() && (count < 1000 || count % 1000 == 0) => {
                    self.write(finding, count);
                }
                None if !self.is_full[usize::from(!finding.is_note)].swap(true, Relaxed) => {
                    let what = if finding.is_note { "notes" } else { "findings" };
                    log::warn!("there are more than {MAX_FINDINGS} different {what}; the rest are left out");
                    if !finding.is_note {
                        self.mark_incomplete();
                    }
                }
                _ => {}
            }
        }
        if traps && is_new_error {
            backtrace::trap();
        }
    }

    fn write(&self, finding: Finding, count: u64) {
        let locate = |site: Site| Place { frames: stacks::frames(site.stack), ..Place::default() };
        let (report, mut text) = (Report::new(finding, std::process::id(), locate), String::new());
        match count {
            1 => report.write(&mut text, self.json, self.color),
            _ => report.write_repeats(&mut text, self.json, count),
        }
        let Err(error) = self.output.write_line(text.as_bytes()) else { return };
        self.fail_to_write(&error);
        // The user of the command expects to see the finding, even if it cannot be counted.
        if count == 1 && self.folder.is_some() {
            text.clear();
            report.write(&mut text, false, false);
            _ = output::write_stderr(text.as_bytes());
        }
    }

    pub fn end(&self) {
        let leaks = checkers::with_all(|checker| {
            checker.exited(self.denies_notes);
            std::mem::take(&mut checker.findings)
        });
        self.report(leaks, false);
        let mut repeated: Vec<_> = REPORTED.with(|all| all.seen.values().filter(|it| it.1 > 1).cloned().collect());
        repeated.sort_by_key(|(finding, _)| finding.places.first().map(|(_, site)| site.time));
        repeated.into_iter().for_each(|(finding, count)| self.write(finding, count));
        checkers::mark_exited();
    }
}

impl Reported {
    /// Counts the finding, and returns how often it has occurred. `None` if there is no room for it.
    fn count(&mut self, finding: &Finding) -> Option<u64> {
        if let Some((_, count)) = self.seen.get_mut(&finding.id()) {
            *count += 1;
            return Some(*count);
        }
        // The command must learn that the check is incomplete, however many notes came before.
        let is_new_limitation = || {
            finding.problem.limitation().is_some()
                && self.seen.values().all(|(seen, _)| seen.problem != finding.problem)
        };
        let different = &mut self.notes_and_errors[usize::from(!finding.is_note)];
        if *different >= MAX_FINDINGS && !is_new_limitation() {
            return None;
        }
        *different += 1;
        self.seen.insert(finding.id(), (finding.clone(), 1));
        Some(1)
    }
}
