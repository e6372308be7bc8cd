//! Reads a recording, in a folder or packed, as one stream of events in the order of time.

mod data;
mod extent;
mod follow;
mod gap;
mod launches;
mod layout;
mod memory_access;
mod merge;
mod pack;
mod packer;
mod plain;
mod source;
mod state;
mod store;
mod thread_reader;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use OpenCL::api::{COUNT, FUNCTIONS, Function};
use OpenCL::config::Filter;
use OpenCL::intervene::capture::WindowStatus;
use OpenCL::trace::note::Note;
use OpenCL::trace::record::{self, Description};
use OpenCL::trace::{Call, Command, CommandStatus, DeviceClock, Object, Observation, Values};

pub use data::Data;
pub use extent::Extent;
pub use follow::{Follower, now};
use gap::{Cause, Gap};
pub use launches::LaunchNumbers;
pub use pack::MAGIC as PACK_MAGIC;
use source::Piece;
pub use state::State;
use store::Store;

use crate::display::printable;

/// Where `clshim capture` records unless it is told otherwise.
pub const DEFAULT_CAPTURE_FOLDER: &str = "clshim-capture";

/// Is told of each further piece that has been read, in bytes.
pub type Progress = Box<dyn Fn(u64)>;

/// One run.
pub struct Recording {
    /// In the order in which they began.
    pub processes: Vec<RecordedProcess>,
    /// When the run's first process began, in nanoseconds since the Unix epoch.
    pub start: u64,
    /// The gaps that belong to no single process.
    gaps: Vec<Gap>,
    /// Names the earlier runs, if the latest of several was taken because none was named.
    pub choice_of_run: Option<String>,
    /// Is called as each read begins, with the bytes that it will take.
    pub watch_progress: Option<fn(u64) -> Progress>,
    pub selection: Selection,
    store: Store,
}

/// One process.
pub struct RecordedProcess {
    pub description: Description,
    /// Of the devices whose commands were to be timed, each with its clock. Reading adds to it.
    pub device_names: BTreeMap<Object, (String, DeviceClock)>,
    /// Reading adds to these too.
    pub memory_access: memory_access::AccessEntries,
    /// When its file was opened.
    pub state: State,
    /// Its file's index in the store.
    file: usize,
    /// By thread, and then in order.
    pieces: Vec<Piece>,
    /// Reading adds to them.
    gaps: Vec<Gap>,
    /// Functions that came after this version of clshim.
    newer: HashMap<u64, &'static Function>,
    /// A capture's data, if that is in a pack.
    data: data::Pieces,
    /// Gets a capture's notes, each with its thread, before the event that follows it. A damaged one is `None`.
    notes: Option<Sender<(u32, Option<Note>)>>,
}

/// The part of a recording that the user asked for.
#[derive(Clone, Default)]
pub struct Selection {
    /// The latest, if none is named.
    pub run: Option<String>,
    /// All, if none is named.
    pub processes: Vec<ProcessChoice>,
    /// When a call must begin, in nanoseconds after the run did.
    pub window: Option<Range<u64>>,
    /// Opening the recording makes a window of this, which begins so many nanoseconds before the last call does.
    pub last: Option<u64>,
    pub filter: Filter,
}

/// Tells which events a recording's selection includes.
struct Selector {
    admitted: [bool; COUNT],
    selection: Selection,
    start: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessChoice {
    Id(u32),
    Rank(u64),
}

pub struct Event<'a> {
    /// An index of [`Recording::processes`].
    pub process: usize,
    /// Whether its call passes the filter and begins in the time window. Others still tell which objects there are.
    pub selected: bool,
    pub what: EventKind<'a>,
}

pub enum EventKind<'a> {
    Entered(&'a Call<'a>),
    Returned(&'a Call<'a>),
    /// It was entered, and no return is recorded. These come just before `End`.
    Unfinished(&'a Call<'a>),
    /// It comes when the program waited, which may be long after it ran and after other queues' later commands.
    Command(&'a Command<'a>),
    /// Whether a command that the program waits for has ended. It comes at once.
    Status(&'a CommandStatus),
    /// The values of a [`Stack`](OpenCL::trace::Stack), which comes before the calls that have it, and may come again.
    Stack(Values<'a>),
    Observed(&'a Observation),
    /// The process has no more events.
    End,
}

impl<'a> EventKind<'a> {
    /// The call that it is about, or that queued its command.
    #[inline]
    pub fn call(&self) -> Option<&'a Call<'a>> {
        match *self {
            Self::Entered(call) | Self::Returned(call) | Self::Unfinished(call) => Some(call),
            Self::Command(command) => Some(&command.call),
            _ => None,
        }
    }
}

impl Selection {
    fn admits(&self, process: &RecordedProcess) -> bool {
        self.run.as_ref().is_none_or(|run| *run == process.description.run)
            && (self.processes.is_empty() || self.processes.iter().any(|choice| choice.fits(process)))
    }
}

impl ProcessChoice {
    fn fits(self, process: &RecordedProcess) -> bool {
        match self {
            Self::Id(id) => process.description.pid == id,
            Self::Rank(rank) => process.description.rank == Some(rank),
        }
    }
}

impl Selector {
    fn of(Recording { selection, start, .. }: &Recording) -> Self {
        let admitted = FUNCTIONS.each_ref().map(|function| selection.filter.admits(function));
        Self { admitted, selection: selection.clone(), start: *start }
    }

    #[inline(always)]
    fn selects(&self, what: &EventKind<'_>) -> bool {
        let (Some(call), Selection { filter, window, .. }) = (what.call(), &self.selection) else { return true };
        self.admitted.get(usize::from(call.function.id)).copied().unwrap_or_else(|| filter.admits(call.filtered_as()))
            && window.as_ref().is_none_or(|window| window.contains(&call.unix_start().saturating_sub(self.start)))
    }
}

impl Recording {
    /// `path` is a folder, one process's file, or a pack.
    pub fn open(path: &Path, selection: Selection) -> Result<Self, String> {
        let (mut store, mut gaps) = (Store::default(), Vec::new());
        let mut processes = find(path, &mut store, &mut gaps)?;
        processes.sort_by_key(RecordedProcess::start);
        let (run, choice_of_run) = choose_run(path, &processes, selection.run.as_deref())?;
        processes.retain(|process| process.description.run == run);
        let start = processes.first().map_or(0, RecordedProcess::start);
        choose_processes(&mut processes, &selection.processes)?;
        for process in &mut processes {
            process.pieces.sort_by_key(|piece| (piece.thread, piece.sequence));
        }
        let mut recording = Self { processes, start, gaps, choice_of_run, watch_progress: None, selection, store };
        if let Some(last) = recording.selection.last {
            recording.selection.window =
                Some(recording.last_call().saturating_sub(start).saturating_sub(last)..u64::MAX);
        }
        Ok(recording)
    }

    /// When the last call began, in nanoseconds since the Unix epoch.
    fn last_call(&mut self) -> u64 {
        let all: Vec<_> = self.processes.iter().map(|process| process.pieces.clone()).collect();
        let mut last = 0;
        self.keep_ends();
        self.for_each(|event| last = last.max(event.what.call().map_or(0, Call::unix_start)));
        self.processes.iter_mut().zip(all).for_each(|(process, pieces)| process.pieces = pieces);
        last
    }

    /// Gives `visit` every event, until it breaks off. Memory use does not grow with the number of calls.
    pub fn read<B>(&mut self, mut visit: impl FnMut(Event<'_>) -> ControlFlow<B>) -> ControlFlow<B> {
        let (selector, progress) = (Selector::of(self), self.progress(self.size()));
        merge::read(&mut self.processes, &mut self.store, &progress, &mut |process, what| {
            visit(Event { process, selected: selector.selects(&what), what })
        })
    }

    /// As [`Self::read`], to the end.
    pub fn for_each(&mut self, mut visit: impl FnMut(Event<'_>)) {
        _ = self.read(|event| {
            visit(event);
            ControlFlow::<()>::Continue(())
        });
    }

    /// As [`Self::read`], for all of one process, with its notes.
    pub fn read_alone<B>(
        &mut self,
        process: usize,
        notes: Sender<(u32, Option<Note>)>,
        mut visit: impl FnMut(EventKind<'_>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        self.processes[process].notes = Some(notes);
        let alone = &mut self.processes[process..=process];
        let stopped = merge::read(alone, &mut self.store, &|_| (), &mut |_, what| visit(what));
        self.processes[process].notes = None;
        stopped
    }

    fn progress(&self, bytes: u64) -> Progress {
        self.watch_progress.map_or_else(|| Box::new(|_| ()) as _, |watch| watch(bytes))
    }

    /// Why calls of this process may be missing.
    pub fn gaps_of(&self, process: usize) -> impl Iterator<Item = &str> {
        self.gaps.iter().chain(&self.processes[process].gaps).map(|gap| &*gap.message)
    }

    /// Forgets all but the end of each thread's calls.
    pub fn keep_ends(&mut self) {
        for process in &mut self.processes {
            let threads = process.pieces.chunk_by(|a, b| a.thread == b.thread);
            process.pieces = threads.flat_map(|pieces| &pieces[pieces.len().saturating_sub(2)..]).copied().collect();
        }
    }

    /// The bytes that its records take where they are stored.
    pub fn size(&self) -> u64 {
        self.processes.iter().flat_map(|process| &process.pieces).map(|piece| u64::from(piece.len)).sum()
    }

    /// Every reason why calls are missing, as far as reading has come.
    pub fn all_gaps(&self) -> impl Iterator<Item = &str> {
        self.each_gap().map(|gap| &*gap.message)
    }

    fn each_gap(&self) -> impl Iterator<Item = &Gap> {
        self.gaps.iter().chain(self.processes.iter().flat_map(|process| &process.gaps))
    }

    /// What a result that is kept must say of itself: the gaps, and that processes are still running.
    pub fn caveats(&self) -> Vec<String> {
        self.all_gaps().map(str::to_owned).chain(self.still_running()).collect()
    }

    /// Whether no call of the process is missing, as far as reading has come.
    pub fn is_whole(&self, process: &RecordedProcess) -> bool {
        self.gaps.is_empty() && process.gaps.is_empty() && !process.description.partial
    }

    /// Whether no file is cut short or damaged, as far as reading has come.
    pub fn is_intact(&self) -> bool {
        self.each_gap().all(|gap| gap.cause == Cause::NotKept)
    }

    /// Cuts each command line down to the program's name, since its arguments may hold secrets.
    pub fn drop_arguments(&mut self) {
        for process in &mut self.processes {
            let command = &mut process.description.command;
            *command = Vec::from_iter(command.first().map(|word| program_name(word).to_owned()));
        }
    }

    /// Completes the files of processes that died. Where that fails, their last chunks are only left unchecked.
    pub fn finish_files(&self) {
        let died = self.processes.iter().filter(|process| process.state == State::Died);
        died.for_each(|process| _ = plain::finish(self.store.path(process.file), &process.pieces));
    }
}

impl RecordedProcess {
    /// A process has no more messages than this, however damaged its file is.
    const MAX_GAPS: usize = 10;
    const MAX_NAMED_DEVICES: usize = 64;
    const MAX_DEVICE_NAME: usize = 256;

    /// In nanoseconds since the Unix epoch.
    pub fn start(&self) -> u64 {
        self.description.start.wrapping_add(self.description.clock_offset)
    }

    /// As in `process 4211` or `rank 3 (process 4211)`.
    pub fn title(&self) -> String {
        let Description { pid, rank, .. } = self.description;
        rank.map_or_else(|| format!("process {pid}"), |rank| format!("rank {rank} (process {pid})"))
    }

    /// The first word of its command line, without any arguments.
    pub fn program(&self) -> &str {
        self.description.command.first().map_or("", |word| program_name(word))
    }

    /// The bytes of memory that its description takes, roughly.
    fn memory_use(&self) -> usize {
        let Description { run, host, writer, command, functions, .. } = &self.description;
        let texts = [run, host, writer].into_iter().chain(command).chain(functions.iter().map(|(_, name)| name));
        let texts: usize = texts.map(|text| 2 * size_of::<String>() + text.len()).sum();
        size_of::<Self>() + texts + functions.len() * size_of::<Function>()
    }

    #[cold]
    fn name_device(&mut self, values: Values<'_>) -> Option<()> {
        let (device, name) = (values.at(0).object()?, values.at(1).text()?);
        if self.device_names.len() < Self::MAX_NAMED_DEVICES {
            let name = String::from_utf8_lossy(&name[..name.len().min(Self::MAX_DEVICE_NAME)]);
            self.device_names.insert(device, (name.trim().into(), DeviceClock::decode(values)));
        }
        Some(())
    }

    fn add_gap(&mut self, gap: Gap) {
        match self.gaps.len() {
            // A second read meets the same damage.
            _ if self.gaps.contains(&gap) => {}
            ..Self::MAX_GAPS => self.gaps.push(gap),
            Self::MAX_GAPS => self.gaps.push(gap.cause.gap(format!("{} has more gaps than are listed", self.title()))),
            _ if self.gaps.iter().all(|known| known.cause != gap.cause) => self.gaps.push(gap),
            _ => {}
        }
    }
}

/// A program that sets its title, or that is started by `exec -a`, may have its arguments in its first word.
fn program_name(word: &str) -> &str {
    let is_argument = |part: &str| part.starts_with('-') && part != "-" || part.contains('=') || part.contains("://");
    let mut spaces = word.match_indices(' ').map(|(at, _)| at);
    &word[..spaces.find(|at| word[at + 1..].split(' ').next().is_some_and(is_argument)).unwrap_or(word.len())]
}

/// The processes' files in a folder, by name.
fn files_in(path: &Path) -> Result<Vec<PathBuf>, String> {
    let entries = fs::read_dir(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let is_recording = |file: &PathBuf| {
        // macOS leaves `._NAME` beside each file that it copies to another system's disk.
        file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(record::EXTENSION))
            && !file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"))
    };
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).filter(is_recording).collect();
    files.sort();
    Ok(files)
}

fn find(path: &Path, store: &mut Store, gaps: &mut Vec<Gap>) -> Result<Vec<RecordedProcess>, String> {
    if !path.is_dir() {
        return store.add(path, gaps);
    }
    let mut processes = Vec::new();
    for file in files_in(path)? {
        if source::lacks_header(&file) {
            gaps.push(Cause::NotKept.gap(format!("{} is empty, so its process is missing", file.display())));
            continue;
        }
        match store.add(&file, gaps) {
            Ok(found) => processes.extend(found),
            Err(problem) => gaps.push(Cause::Damaged.gap(problem)),
        }
    }
    match gaps.first() {
        _ if !processes.is_empty() => Ok(processes),
        Some(gap) => Err(gap.message.clone()),
        None if waits_for_window(path) => Err(format!(
            "{} holds no calls so far, because the capture's window has not opened yet; `clshim trigger --list` shows how \
             far the program is",
            path.display()
        )),
        None => Err(format!("{} holds no recording: it has no .{} file", path.display(), record::EXTENSION)),
    }
}

fn waits_for_window(folder: &Path) -> bool {
    let mut windows = WindowStatus::files_in(folder).into_iter().flatten().flat_map(|file| WindowStatus::open(&file));
    windows.any(|window| window.is_running() && !window.has_opened())
}

/// `processes` are in the order in which they began.
fn choose_run(
    path: &Path,
    processes: &[RecordedProcess],
    wanted: Option<&str>,
) -> Result<(String, Option<String>), String> {
    const LISTED: usize = 10;
    let mut seen = std::collections::HashSet::new();
    let mut runs: Vec<_> = processes.iter().map(|process| &process.description.run).collect();
    runs.retain(|&run| seen.insert(run));
    let list = |runs: &[&String]| {
        let title = |run: &&String| {
            let first = processes.iter().find(|process| process.description.run == **run);
            let command = first.map(|process| process.description.command.join(" ")).unwrap_or_default();
            format!("{run} ({})", printable::shortened(&command, 40))
        };
        let names: Vec<_> = runs.iter().rev().take(LISTED).map(title).collect();
        names.join(", ") + if runs.len() > LISTED { ", …" } else { "" }
    };
    match (wanted, &runs[..]) {
        (Some(wanted), _) if runs.iter().any(|run| *run == wanted) => Ok((wanted.into(), None)),
        (Some(wanted), _) => Err(format!("{} has no run {wanted:?}; it has {}", path.display(), list(&runs))),
        (None, []) => Err(format!("{} holds no process", path.display())),
        (None, [earlier @ .., latest]) => {
            let (path, others) = (path.display(), list(earlier));
            let choice =
                format!("reading {latest}, the latest run in {path}; choose an earlier one with --run: {others}");
            Ok(((*latest).clone(), (!earlier.is_empty()).then_some(choice)))
        }
    }
}

fn choose_processes(processes: &mut Vec<RecordedProcess>, choices: &[ProcessChoice]) -> Result<(), String> {
    if let Some(missing) = choices.iter().find(|choice| !processes.iter().any(|process| choice.fits(process))) {
        let wanted = match missing {
            ProcessChoice::Id(id) => format!("process {id}"),
            ProcessChoice::Rank(rank) => format!("rank {rank}"),
        };
        let titles: Vec<_> = processes.iter().take(20).map(RecordedProcess::title).collect();
        return Err(format!("the run has no {wanted}; it has {}", titles.join(", ")));
    }
    processes.retain(|process| choices.is_empty() || choices.iter().any(|choice| choice.fits(process)));
    Ok(())
}
