//! One followed process: the records of its threads that have not been read, and whether more may come.

use std::collections::BTreeMap;
use std::path::Path;

use OpenCL::os::sys;

use super::chunks::{Chunk, Chunks, Look};
use crate::recording::extent::{self, Extent};
use crate::recording::source::Piece;
use crate::recording::thread_reader::ThreadReader;
use crate::recording::{Cause, RecordedProcess, State, gap};

/// How often the system is asked whether a silent process still has its file. The question takes a lock of the process.
const STATE_INTERVAL_NS: u64 = 1_000_000_000;

pub struct Followed {
    /// `None` once the process can add nothing.
    pub chunks: Option<Chunks>,
    pub threads: BTreeMap<u32, Thread>,
    pub extent: Extent,
    /// Whether its ring has dropped calls since it was first looked at, before they were read.
    pub was_overtaken: bool,
    /// Whether its last event has been given.
    pub has_ended: bool,
    has_looked: bool,
    /// When it last showed that it runs.
    pub seen_running: u64,
}

#[derive(Default)]
pub struct Thread {
    /// From the one that is being read.
    pub pieces: Vec<Piece>,
    /// Whether the last piece may grow.
    pub is_open: bool,
    pub reader: Option<Box<ThreadReader>>,
    /// The time of the record that the reader has come to and not yet emitted.
    pub due: Option<u64>,
}

impl Followed {
    /// Takes over the pieces of a process that has just been opened. Those of a `live` one are found again.
    pub fn new(process: &mut RecordedProcess, extent: Extent, is_live: bool) -> Self {
        let mut threads = BTreeMap::<u32, Thread>::new();
        for piece in std::mem::take(&mut process.pieces).into_iter().filter(|_| !is_live) {
            threads.entry(piece.thread).or_default().pieces.push(piece);
        }
        let chunks = is_live.then(|| Chunks::new(process.description.ring != 0));
        Self { chunks, threads, extent, was_overtaken: false, has_ended: false, has_looked: false, seen_running: 0 }
    }

    /// Finds the records that the process has added. Gives how many bytes they have.
    pub fn refresh(&mut self, process: &mut RecordedProcess, path: &Path, now: u64) -> u64 {
        let Some(chunks) = &mut self.chunks else { return 0 };
        // This comes first, so that the look has all the records of a process that is gone.
        let is_due = now.saturating_sub(self.seen_running) > STATE_INTERVAL_NS;
        if process.state == State::Running && (is_due || !sys::is_running(process.description.pid)) {
            process.state = State::of_file(&process.description, path);
            self.seen_running = if process.state == State::Running { now } else { self.seen_running };
        }
        let look = match chunks.look(path) {
            Ok(look) => look,
            Err(problem) => {
                process.add_gap(Cause::NotKept.gap(problem));
                (self.extent, self.chunks) = (Extent::Broken, None);
                return 0;
            }
        };
        if look.is_whole_ring {
            self.drop_overwritten(process, &look);
        }
        let added = look.chunks.iter().map(|chunk| self.add(chunk)).sum();
        if added > 0 && process.state == State::Running {
            self.seen_running = now;
        }
        self.take_header(process, &look, path);
        self.has_looked = true;
        added
    }

    fn add(&mut self, &Chunk { piece, is_new, is_open, .. }: &Chunk) -> u64 {
        if is_new {
            let thread = self.threads.entry(piece.thread).or_default();
            thread.pieces.push(piece);
            thread.is_open = is_open;
            return piece.len.into();
        }
        let Some(thread) = self.threads.get_mut(&piece.thread) else { return 0 };
        let Some(last) = thread.pieces.last_mut().filter(|last| last.sequence == piece.sequence) else { return 0 };
        thread.is_open = is_open;
        piece.len.saturating_sub(std::mem::replace(last, piece).len).into()
    }

    fn drop_overwritten(&mut self, process: &mut RecordedProcess, look: &Look) {
        let kept: Vec<_> = look.chunks.iter().map(|chunk| chunk.piece).collect();
        let is_kept = |piece: &Piece| {
            kept.binary_search_by_key(&(piece.thread, piece.sequence), |it| (it.thread, it.sequence)).is_ok()
        };
        let mut has_lost = look.has_missed;
        for thread in self.threads.values_mut() {
            let lost = thread.pieces.iter().take_while(|piece| !is_kept(piece)).count();
            let is_read = lost == 1 && thread.pieces.len() == 1 && thread.due.is_none() && !thread.is_open;
            if lost > 0 {
                has_lost |= !is_read;
                thread.pieces.drain(..lost);
                (thread.due, thread.is_open) = (None, thread.is_open && !thread.pieces.is_empty());
                thread.reader.iter_mut().for_each(|reader| reader.cursor.restart(!is_read || look.has_missed));
            }
        }
        if has_lost {
            self.lose_calls_before(extent::whole_since(&kept));
            self.was_overtaken = self.has_looked;
            if !self.has_looked {
                process.add_gap(gap::dropped(&process.title()));
            }
        }
    }

    pub fn lose_calls_before(&mut self, time: u64) {
        if time > self.extent.whole_since() {
            self.extent = Extent::Since(time);
        }
    }

    fn take_header(&mut self, process: &mut RecordedProcess, Look { header, damage, .. }: &Look, path: &Path) {
        (process.description.partial, process.description.exited) = (header.partial, header.exited);
        if header.exited {
            process.state = State::Exited;
        }
        if (header.partial || header.lost > 0) && self.extent != Extent::Broken {
            self.extent = Extent::Partial;
        }
        let has_ended = matches!(process.state, State::Exited | State::Died);
        let damaged = damage.as_ref().filter(|_| has_ended).map(|span| gap::damaged(path, span.start, span.end));
        for gap in gap::stopped(&process.title(), header.stop).into_iter().chain(damaged) {
            process.add_gap(gap);
            self.extent = Extent::Broken;
        }
        if has_ended || header.stop != 0 {
            self.chunks = None;
            gap::crowded(&process.title(), header.lost).into_iter().for_each(|gap| process.add_gap(gap));
        }
    }
}
