//! Reads a recording while it is being written, as one stream of events in the order of time. It only reads the files.

mod chunks;
mod process;

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::mem::swap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use OpenCL::os::{clock, sys};

use self::process::{Followed, Thread};
use super::store::Store;
use super::thread_reader::ThreadReader;
use super::{Cause, Event, EventKind, Extent, RecordedProcess, Recording, Selection, Selector, State, source};

/// The clock is read after this many records.
const RECORDS_PER_CHECK: u32 = 4096;
/// A process's idea of the time of day is replaced if it is this far off, as it is after a suspend.
const MAX_CLOCK_ERROR_NS: u64 = 100_000_000;
const QUIET_NS: u64 = 1_000_000_000;

/// Times are nanoseconds since the Unix epoch.
pub struct Follower {
    /// Its processes are in the order in which they were found.
    pub recording: Recording,
    followed: Vec<Followed>,
    /// The folder in which further processes may appear, and the files that have been seen there.
    folder: Option<PathBuf>,
    files: HashSet<PathBuf>,
    /// When the files were last looked at. Whatever a record from before then depends on was found by that look.
    horizon: u64,
    /// The time of the latest record that was read.
    position: u64,
    is_behind: bool,
    /// The bytes that were found, and those that were read.
    found: u64,
    read: Cell<u64>,
    /// When a look last found records, and when a process could last add some.
    last_news: u64,
    last_live: u64,
}

/// The time, as the processes of this host count it.
pub fn now() -> u64 {
    sys::monotonic_ns().wrapping_add(clock::offset())
}

impl Follower {
    /// Follows the chosen run. If none is chosen, it follows the latest, and every process that runs now or later.
    pub fn open(path: &Path, selection: Selection) -> Result<Self, String> {
        let mut recording = Recording::open(path, selection)?;
        // A file that has no header yet is looked at again.
        recording.gaps.retain(|gap| gap.cause != Cause::NotKept || !path.is_dir());
        let mut follower = Self::of(recording, path.is_dir().then(|| path.into()));
        follower.files = follower.recording.processes.iter().map(|it| follower.path_of(it).into()).collect();
        follower.find_processes(|process| process.state == State::Running);
        Ok(follower)
    }

    /// Whether this is a folder that has no process yet.
    pub fn is_too_early(path: &Path) -> bool {
        super::files_in(path).is_ok_and(|files| files.iter().all(|file| source::lacks_header(file)))
    }

    /// For a folder that has no process yet, or that does not exist yet.
    pub fn of_new(folder: &Path, selection: Selection) -> Self {
        let (processes, gaps, store) = Default::default();
        let recording =
            Recording { processes, start: now(), gaps, choice_of_run: None, watch_progress: None, selection, store };
        Self::of(recording, Some(folder.into()))
    }

    fn of(recording: Recording, folder: Option<PathBuf>) -> Self {
        let (followed, files, horizon, position, is_behind, found, read, last_news, last_live) = Default::default();
        Self { recording, followed, folder, files, horizon, position, is_behind, found, read, last_news, last_live }
    }

    fn path_of(&self, process: &RecordedProcess) -> &Path {
        self.recording.store.path(process.file)
    }

    /// Finds the processes and the records that have been added.
    pub fn refresh(&mut self) {
        self.horizon = now();
        self.find_processes(|_| true);
        for index in self.followed.len()..self.recording.processes.len() {
            let process = &self.recording.processes[index];
            let (extent, is_live) = (self.recording.extent(process), self.recording.may_grow(process));
            let process = &mut self.recording.processes[index];
            let error = (process.description.clock_offset.wrapping_sub(clock::offset()) as i64).unsigned_abs();
            if is_live && process.state == State::Running && error > MAX_CLOCK_ERROR_NS {
                process.description.clock_offset = clock::offset();
            }
            self.found += process.pieces.iter().filter(|_| !is_live).map(|it| u64::from(it.len)).sum::<u64>();
            self.followed.push(Followed::new(process, extent, is_live));
        }
        let Recording { processes, store, .. } = &mut self.recording;
        for (followed, process) in self.followed.iter_mut().zip(processes) {
            if followed.chunks.is_some() {
                let added = followed.refresh(process, store.path(process.file), self.horizon);
                (self.found, self.last_live) = (self.found + added, self.horizon);
                self.last_news = if added > 0 { self.horizon } else { self.last_news };
            }
        }
    }

    fn find_processes(&mut self, is_wanted: impl Fn(&RecordedProcess) -> bool) {
        let Recording { processes, gaps, store, selection, start, .. } = &mut self.recording;
        for file in self.folder.iter().flat_map(|folder| super::files_in(folder)).flatten() {
            if self.files.contains(&file) || source::lacks_header(&file) {
                continue;
            }
            let found = store.add(&file, gaps).unwrap_or_else(|problem| {
                gaps.extend(Some(Cause::Damaged.gap(problem)).filter(|gap| !gaps.contains(gap)));
                Vec::new()
            });
            for mut process in found.into_iter().filter(|process| is_wanted(process) && selection.admits(process)) {
                process.pieces.sort_by_key(|piece| (piece.thread, piece.sequence));
                *start = if processes.is_empty() { process.start() } else { *start };
                processes.push(process);
            }
            self.files.insert(file);
        }
    }

    /// Gives `visit` the events that [`Self::refresh`] has found, until it breaks off or the deadline has passed.
    pub fn read<B>(&mut self, deadline: Instant, mut visit: impl FnMut(Event<'_>) -> ControlFlow<B>) -> ControlFlow<B> {
        let selector = Selector::of(&self.recording);
        self.read_all(deadline, |process, what| visit(Event { process, selected: selector.selects(&what), what }))
    }

    /// As [`Self::read`], for a reader that selects no calls. `visit` gets each event with the index of its process.
    pub fn read_all<B>(
        &mut self,
        deadline: Instant,
        mut visit: impl FnMut(usize, EventKind<'_>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let mut turns = BinaryHeap::new();
        for (index, (followed, process)) in self.followed.iter().zip(&self.recording.processes).enumerate() {
            for (&id, thread) in &followed.threads {
                let time = thread.due.or(thread.pieces.first().map(|piece| piece.time)).unwrap_or(0);
                turns.push(Reverse((time.wrapping_add(process.description.clock_offset), index, id)));
            }
        }
        self.is_behind = false;
        let mut clock = Clock { deadline, records: 0 };
        while let Some(Reverse((_, index, id))) = turns.pop() {
            let until = turns.peek().map_or(u64::MAX, |Reverse((time, ..))| *time);
            let next = self.take_turn((index, id), until, &mut clock, &mut visit)?;
            if self.is_behind {
                return ControlFlow::Continue(());
            }
            turns.extend(next.map(|time| Reverse((time, index, id))));
        }
        self.read.set(self.found);
        self.end_processes(&mut visit)
    }

    /// Reads a thread's records up to a time. Gives the time of its next one, if that can be read now.
    fn take_turn<B>(
        &mut self,
        (index, id): (usize, u32),
        until: u64,
        clock: &mut Clock,
        visit: &mut impl FnMut(usize, EventKind<'_>) -> ControlFlow<B>,
    ) -> ControlFlow<B, Option<u64>> {
        let (followed, process) = (&mut self.followed[index], &mut self.recording.processes[index]);
        let (store, offset) = (&mut self.recording.store, process.description.clock_offset);
        // The clock of another host says nothing about when its records were found.
        let horizon =
            if followed.chunks.is_some() && process.state == State::Running { self.horizon } else { u64::MAX };
        let Some(Thread { pieces, is_open, reader, due }) = followed.threads.get_mut(&id) else {
            return ControlFlow::Continue(None);
        };
        let reader = reader.get_or_insert_with(|| ThreadReader::new(index, id, 0..0).into());
        let (progress, mut skipped) = (|bytes| self.read.set(self.read.get() + bytes), None);
        // The reader takes its pieces from the process.
        swap(&mut process.pieces, pieces);
        reader.cursor.resume(process.pieces.len());
        let (mut next, mut position, mut outcome) = (*due, self.position, ControlFlow::Continue(None));
        loop {
            if next.is_none() {
                next = reader.cursor.advance(process, store, &progress);
                if reader.cursor.has_skipped() {
                    skipped = Some(next.unwrap_or(self.horizon.wrapping_sub(offset)));
                }
            }
            let Some(time) = next.map(|time| time.wrapping_add(offset)) else { break };
            if time > until.min(horizon) || clock.is_late() {
                self.is_behind = time <= until.min(horizon);
                outcome = ControlFlow::Continue(Some(time).filter(|&time| time <= horizon));
                break;
            }
            (next, position) = (None, position.max(time));
            if let ControlFlow::Break(reason) = reader.emit(process, store, visit) {
                outcome = ControlFlow::Break(reason);
                break;
            }
        }
        (*due, self.position) = (next, position);
        swap(&mut process.pieces, pieces);
        if !matches!(outcome, ControlFlow::Continue(Some(_))) || self.is_behind {
            pieces.drain(..reader.cursor.forget_read_pieces());
        }
        if due.is_none() && reader.cursor.has_skipped() {
            reader.emit_unfinished(process, visit)?;
            reader.cursor.restart(false);
            pieces.clear();
        }
        if due.is_none() && outcome.is_continue() && !*is_open && !reader.has_open_calls() {
            followed.threads.remove(&id);
        }
        if let Some(time) = skipped {
            note_skip(followed, process, store, time);
        }
        outcome
    }

    /// Gives the last events of the processes that have no more records.
    fn end_processes<B>(&mut self, visit: &mut impl FnMut(usize, EventKind<'_>) -> ControlFlow<B>) -> ControlFlow<B> {
        for (index, (followed, process)) in self.followed.iter_mut().zip(&self.recording.processes).enumerate() {
            if followed.chunks.is_none() && !std::mem::replace(&mut followed.has_ended, true) {
                for mut reader in std::mem::take(&mut followed.threads).into_values().filter_map(|it| it.reader) {
                    reader.emit_unfinished(process, visit)?;
                }
                visit(index, EventKind::End)?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Whether the last read ran out of time.
    pub fn is_behind(&self) -> bool {
        self.is_behind
    }

    /// Whether the process may add more records.
    pub fn is_live(&self, process: usize) -> bool {
        self.followed[process].chunks.is_some()
    }

    /// When the process was last seen to run, or zero.
    pub fn seen_running(&self, process: usize) -> u64 {
        self.followed[process].seen_running
    }

    /// Whether there are processes, and all their events have been given.
    pub fn has_ended(&self) -> bool {
        !self.followed.is_empty() && self.followed.iter().all(|followed| followed.has_ended)
    }

    /// Whether all processes have ended, and no other has begun for a while, as the next of a script would.
    pub fn is_over(&self) -> bool {
        self.has_ended() && (self.folder.is_none() || self.horizon.saturating_sub(self.last_live) > QUIET_NS)
    }

    /// How long to wait before the next refresh. A busy program may go round a small ring in a tenth of a second.
    pub fn pause(&self) -> Duration {
        let is_quiet = self.horizon.saturating_sub(self.last_news) > QUIET_NS && !self.followed.is_empty();
        Duration::from_millis(if is_quiet { 100 } else { 20 })
    }

    /// The moment that the events up to now describe: the present, unless reading is behind or the run is over.
    pub fn time(&self) -> u64 {
        let is_live = self.followed.iter().any(|followed| followed.chunks.is_some());
        if is_live && !self.is_behind { self.horizon.max(self.position) } else { self.position }
    }

    /// The bytes that have been read, and those that have been found.
    pub fn progress(&self) -> (u64, u64) {
        (self.read.get().min(self.found), self.found)
    }

    pub fn extent(&self, process: usize) -> Extent {
        self.followed[process].extent
    }

    /// Says that the process's ring has overwritten calls before they were read, if it has.
    pub fn overtaking(&self, process: usize) -> Option<String> {
        self.followed[process].was_overtaken.then(|| {
            let title = self.recording.processes[process].title();
            format!("the ring of {title} overwrote calls before they were read; record with a larger --ring")
        })
    }
}

/// A reader has left out records, up to this time.
#[cold]
fn note_skip(followed: &mut Followed, process: &mut RecordedProcess, store: &Store, time: u64) {
    if process.description.ring != 0 && !store.is_packed(process.file) && followed.chunks.is_some() {
        // One message is enough, however often it happens.
        process.gaps.retain(|gap| gap.cause != Cause::NotKept || gap.message.ends_with(super::gap::DROPPED));
        followed.was_overtaken = true;
    }
    followed.lose_calls_before(time);
}

struct Clock {
    deadline: Instant,
    records: u32,
}

impl Clock {
    #[inline(always)]
    fn is_late(&mut self) -> bool {
        self.records = self.records.wrapping_add(1);
        self.records.is_multiple_of(RECORDS_PER_CHECK) && Instant::now() > self.deadline
    }
}
