//! Feeds each call to the checks as it happens, and writes each finding at once, so that it survives a crash.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::progress_file::{ProgressFile, Undescribed};
use super::stacks::{self, Familiar};
use crate::analysis::check::{Advice, Checker, Facts, Finding, Live, Place, Problem, Report, progress};
use crate::api::Class;
use crate::config::{self, Destination, Format, Settings};
use crate::os::lock::{self, Lock};
use crate::os::memory::Memory;
use crate::os::output::{self, Output};
use crate::os::{backtrace, sys, threads};
use crate::trace::{Call, NumberMap};

/// Of each severity. Further findings are dropped, with one message.
const MAX_FINDINGS: usize = 1000;
/// Drivers start their threads early: during this many calls, new ones are looked for.
const WATCHED_CALLS: u32 = 200;

pub struct LiveCheck {
    destination: Destination,
    output: Output,
    json: bool,
    color: bool,
    /// If the command is reading: the folder of its files. It wants the counts of repeats even if the process crashes.
    folder: Option<PathBuf>,
    ignored: Vec<Problem>,
    traps: bool,
    /// For notes, and for errors.
    is_full: [AtomicBool; 2],
    has_failed: AtomicBool,
}

/// One thread's part.
#[derive(Default)]
pub struct Memo {
    /// For the call that has just begun.
    pub advice: Advice,
    /// About the call that is about to return.
    pub facts: Option<Box<Facts>>,
    familiar: Familiar,
    /// If the program had no other thread and no callback was running as the call began: how many callbacks had begun.
    /// Unless another does, any new thread is the driver's.
    alone_since: Option<u32>,
}

#[derive(Default)]
struct State {
    checker: Checker,
    forks: u32,
    calls: u32,
    driver_threads: Vec<u32>,
    callbacks_begun: u32,
    callbacks_ended: u32,
    /// Each finding so far, by id, and how often it has happened.
    seen: NumberMap<u64, (Finding, u64)>,
    notes_and_errors: [usize; 2],
    /// The process's first call makes it, if the command is reading.
    progress: Option<ProgressFile>,
    has_tried_progress: bool,
}

static STATE: Lock<Option<State>> = Lock::new(None);

fn with_state<R>(work: impl FnOnce(&mut State) -> R) -> R {
    STATE.with(|state| {
        let state = state.get_or_insert_with(State::default);
        if state.forks != lock::fork_count() {
            (state.forks, state.seen, state.driver_threads) = (lock::fork_count(), NumberMap::default(), Vec::new());
            state.checker.forked();
            // The parent's file may have been left in the middle of a change, by a thread that the child lacks.
            std::mem::forget(state.progress.take());
            state.has_tried_progress = false;
        }
        work(state)
    })
}

fn other_threads(thread: u32) -> Option<Vec<u32>> {
    sys::uncancelled(threads::list).map(|ids| ids.into_iter().filter(|&id| id != thread).collect())
}

fn is_callback(call: &Call<'_>) -> bool {
    call.function.classes.first() == Some(&Class::Callback)
}

fn mark_incomplete(folder: &Path) {
    // It fails if another process came first.
    _ = sys::uncancelled(|| std::fs::remove_file(folder.join(progress::COMPLETE)));
}

pub fn leave_quarantine(address: u64) {
    with_state(|state| state.checker.leave_quarantine(address));
}

impl LiveCheck {
    pub fn open(settings: &Settings) -> Option<Self> {
        let (chosen, commands) = (settings.check.clone()?, config::findings_file());
        let folder = commands.as_deref().and_then(Path::parent).map(Path::to_owned);
        let destination = commands.map_or(chosen, Destination::File);
        let complain = |error: &_| {
            log::error!("cannot write findings to {}: {error}", destination.as_os_str().display());
            folder.as_deref().map(mark_incomplete);
        };
        let output = Output::open(&destination).inspect_err(complain).ok()?;
        Some(Self {
            json: folder.is_some() || settings.format == Format::Jsonl,
            color: settings.color.is_on(output.is_terminal()),
            folder,
            ignored: settings.ignore.clone(),
            traps: settings.traps,
            is_full: Default::default(),
            has_failed: false.into(),
            destination,
            output,
        })
    }

    pub fn entered(&self, memo: &mut Memo, memory: &Memory, call: &Call<'_>) {
        let stack = memo.familiar.current(call.function.id, memory);
        let mut progressed = Ok(None);
        self.run(self.traps, |state| {
            let State { checker, calls, driver_threads, callbacks_begun, callbacks_ended, .. } = state;
            let is_alone =
                || other_threads(call.thread).is_some_and(|ids| ids.iter().all(|id| driver_threads.contains(id)));
            *calls = calls.saturating_add(1);
            *callbacks_begun = callbacks_begun.wrapping_add(is_callback(call).into());
            memo.alone_since = (*calls <= WATCHED_CALLS && callbacks_begun == callbacks_ended && is_alone())
                .then_some(*callbacks_begun);
            memo.advice = checker.entered(call, Some(&Live { stack, is_alone: &is_alone }));
            if let Some(folder) = &self.folder {
                progressed = state.note_entry(folder);
            }
        });
        match progressed {
            Ok(undescribed) => undescribed.into_iter().for_each(Undescribed::write),
            Err(error) => self.fail_to_write(&error),
        }
    }

    /// Tells the command, if it is reading, that it will not learn of everything.
    pub fn mark_incomplete(&self) {
        self.folder.as_deref().map(mark_incomplete);
    }

    #[cold]
    fn fail_to_write(&self, error: &std::io::Error) {
        if !self.has_failed.swap(true, Relaxed) {
            let advice = if self.folder.is_some() { "; set TMPDIR to a folder that has room" } else { "" };
            let advice = if error.kind() == std::io::ErrorKind::StorageFull { advice } else { "" };
            log::error!("cannot write findings to {}: {error}{advice}", self.destination.as_os_str().display());
            self.mark_incomplete();
        }
    }

    pub fn returned(&self, memo: &mut Memo, call: &Call<'_>) {
        memo.advice = Advice::Proceed;
        self.run(self.traps, |state| {
            state.callbacks_ended = state.callbacks_ended.wrapping_add(is_callback(call).into());
            if memo.alone_since.take() == Some(state.callbacks_begun) {
                state.driver_threads = other_threads(call.thread).unwrap_or_default();
            }
            state.checker.returned(call, memo.facts.take().as_deref().unwrap_or(&Facts::default()));
            state.progress.iter_mut().for_each(|progress| progress.update(&state.checker));
        });
    }

    /// Writes what `work` finds, once the lock is open again.
    #[inline]
    fn run(&self, traps: bool, work: impl FnOnce(&mut State)) {
        let has_found = with_state(|state| {
            work(state);
            (!state.checker.findings.is_empty()).then(|| std::mem::take(&mut state.checker.findings))
        });
        if let Some(found) = has_found {
            self.report(found, traps);
        }
    }

    #[cold]
    fn report(&self, found: Vec<Finding>, traps: bool) {
        let heeded = found.into_iter().filter(|finding| !self.ignored.contains(&finding.problem));
        let news: Vec<_> = with_state(|state| heeded.map(|finding| (state.count(&finding), finding)).collect());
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
        let locate =
            |site: crate::analysis::check::Site| Place { frames: stacks::frames(site.stack), ..Place::default() };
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
            _ = output::tell(text.as_bytes());
        }
    }

    pub fn end(&self) {
        self.run(false, |state| state.checker.ended());
        let mut repeated: Vec<_> = with_state(|state| state.seen.values().filter(|it| it.1 > 1).cloned().collect());
        repeated.sort_by_key(|(finding, _)| finding.places.first().map(|(_, site)| site.time));
        repeated.into_iter().for_each(|(finding, count)| self.write(finding, count));
        with_state(|state| state.progress.iter().for_each(ProgressFile::mark_exited));
    }
}

impl State {
    fn note_entry(&mut self, folder: &Path) -> std::io::Result<Option<Undescribed>> {
        if !std::mem::replace(&mut self.has_tried_progress, true) {
            self.progress = Some(sys::uncancelled(|| ProgressFile::create(folder))?);
        }
        Ok(self.progress.as_mut().and_then(|progress| progress.entered(&self.checker)))
    }

    /// How often the finding has happened, with this time. `None` if there is no room for it.
    fn count(&mut self, finding: &Finding) -> Option<u64> {
        if let Some((_, count)) = self.seen.get_mut(&finding.id()) {
            *count += 1;
            return Some(*count);
        }
        // The command must learn that the check is incomplete, however many notes came before.
        let is_first_gap =
            || finding.problem.gap().is_some() && self.seen.values().all(|(seen, _)| seen.problem != finding.problem);
        let different = &mut self.notes_and_errors[usize::from(!finding.is_note)];
        if *different >= MAX_FINDINGS && !is_first_gap() {
            return None;
        }
        *different += 1;
        self.seen.insert(finding.id(), (finding.clone(), 1));
        Some(1)
    }
}
