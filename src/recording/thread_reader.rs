//! One thread's records, and the calls that they make up.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use OpenCL::api::{Function, Kind, notices};
use OpenCL::trace::note::Note;
use OpenCL::trace::record::{self, Record};
use OpenCL::trace::{Call, Command, CommandStatus, Exit, Kernel, NumberMap, Observation, Process, Values};

use super::layout::MAX_CHUNK;
use super::store::Store;
use super::{Cause, EventKind, RecordedProcess};

/// Calls nest through callbacks. Beyond this many, the outermost were left by an exception or a jump.
const MAX_NESTING: usize = 4096;
/// No writer describes a kernel in more bytes, or puts more kernels' worth of memory into one chunk.
const MAX_KERNEL: usize = 2 << 20;
const MAX_KERNEL_BYTES: usize = 64 << 20;

/// Steps through the records of some of a process's pieces.
#[derive(Default)]
pub struct Cursor {
    /// The pieces that are still to be read.
    pieces: Range<usize>,
    /// The piece being read, and how many of its stored bytes are loaded.
    piece: Option<(usize, u32)>,
    loaded: Vec<u8>,
    /// The current record.
    kind: u64,
    since_last: u64,
    values: Range<usize>,
    time: u64,
    /// Whether records were skipped, among which the returns of open calls may have been.
    has_skipped: bool,
}

impl Cursor {
    pub fn new(pieces: Range<usize>) -> Self {
        Self { pieces, ..Self::default() }
    }

    /// Goes on with the process's pieces, of which there are now `count`. The one being read may have grown.
    pub fn resume(&mut self, count: usize) {
        self.pieces.end = count;
    }

    /// Gives how many of the process's first pieces it no longer needs. The caller must remove them.
    pub fn forget_read_pieces(&mut self) -> usize {
        let read = self.piece.as_mut().map_or(self.pieces.start, |(index, _)| std::mem::take(index));
        self.pieces = self.pieces.start - read..self.pieces.end - read;
        read
    }

    /// Drops its piece, so that it resumes with the process's first.
    pub fn restart(&mut self, has_skipped: bool) {
        *self = Self { has_skipped, ..Self::default() };
    }

    pub fn has_skipped(&self) -> bool {
        self.has_skipped
    }

    /// Moves to the next whole record, and gives its time.
    #[inline(always)]
    pub fn advance(&mut self, process: &mut RecordedProcess, store: &mut Store, progress: &dyn Fn(u64)) -> Option<u64> {
        loop {
            let mut rest = Values::new(&self.loaded[self.values.end..]);
            if let Some(Record { kind, since_last, values }) = Record::take(&mut rest) {
                let end = self.loaded.len() - rest.as_bytes().len();
                (self.kind, self.since_last, self.values) = (kind, since_last, end - values.as_bytes().len()..end);
                self.time = self.time.wrapping_add(since_last);
                return Some(self.time);
            }
            self.load(process, store, progress)?;
        }
    }

    #[inline(always)]
    pub fn record(&self) -> Record<'_> {
        Record { kind: self.kind, since_last: self.since_last, values: Values::new(&self.loaded[self.values.clone()]) }
    }

    #[cold]
    fn load(&mut self, process: &mut RecordedProcess, store: &mut Store, progress: &dyn Fn(u64)) -> Option<()> {
        self.loaded.drain(..self.values.end);
        self.values = 0..0;
        let (index, done) = match self.piece {
            Some((index, done)) if done < process.pieces[index].len => (index, done),
            _ => {
                if !self.loaded.is_empty() {
                    let is_cut_short = process.gaps.iter().any(|gap| gap.cause == Cause::CutShort);
                    let cause = if is_cut_short { Cause::CutShort } else { Cause::Damaged };
                    self.skip_piece(process, store, cause, "a record there is damaged or cut short");
                }
                self.loaded.shrink_to(2 * super::source::WINDOW);
                let index = self.pieces.next()?;
                self.time = process.pieces[index].time;
                (index, 0)
            }
        };
        self.piece = Some((index, done));
        let kept = self.loaded.len();
        match store.load(process.file, &process.pieces[index], done, &mut self.loaded) {
            Ok(len) => {
                self.piece = Some((index, done + len));
                progress(len.into());
            }
            Err((cause, reason)) => {
                self.loaded.truncate(kept);
                self.skip_piece(process, store, cause, &reason);
            }
        }
        Some(())
    }

    /// Skips the rest of the piece.
    #[cold]
    fn skip_piece(&mut self, process: &mut RecordedProcess, store: &Store, cause: Cause, reason: &str) {
        if let Some((index, done)) = self.piece.take() {
            let (piece, path) = (process.pieces[index], store.path(process.file).display());
            let from = piece.offset + u64::from(done).saturating_sub((self.loaded.len() - self.values.start) as u64);
            let (to, thread) = (piece.offset + u64::from(piece.len), piece.thread);
            let message = format!("{path}: calls of thread {thread} from byte {from} to {to} are missing: {reason}");
            process.add_gap(cause.gap(message));
        }
        self.loaded.clear();
        (self.values, self.has_skipped) = (0..0, true);
    }
}

pub struct ThreadReader {
    pub cursor: Cursor,
    /// Its index in the recording.
    pub process: usize,
    thread: u32,
    /// The calls that have not returned, outermost first, and their inputs.
    open: Vec<Open>,
    inputs: Vec<u8>,
    kernels: NumberMap<u64, Arc<Kernel>>,
    /// Roughly the memory of the kernels that were added since the map was last pruned.
    kernel_bytes: usize,
    /// The chunk that last described a kernel.
    sequence: u64,
}

#[derive(Clone, Copy)]
struct Open {
    function: &'static Function,
    start: u64,
    /// Where its inputs begin.
    inputs: usize,
}

impl ThreadReader {
    pub fn new(process: usize, thread: u32, pieces: Range<usize>) -> Self {
        let (cursor, kernels) = (Cursor::new(pieces), NumberMap::default());
        Self { cursor, process, thread, open: Vec::new(), inputs: Vec::new(), kernels, kernel_bytes: 0, sequence: 0 }
    }

    /// The bytes of memory that it holds, roughly.
    pub fn memory_use(&self) -> usize {
        self.cursor.loaded.capacity()
            + self.inputs.capacity()
            + self.open.capacity() * size_of::<Open>()
            + self.kernel_bytes
    }

    pub fn has_open_calls(&self) -> bool {
        !self.open.is_empty()
    }

    /// Gives `visit` the event that the cursor's record stands for.
    #[inline(always)]
    pub fn emit<B>(
        &mut self,
        process: &mut RecordedProcess,
        store: &Store,
        visit: &mut impl FnMut(usize, EventKind<'_>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        if self.cursor.has_skipped || self.open.len() > MAX_NESTING || self.inputs.len() > MAX_CHUNK {
            self.cursor.has_skipped = false;
            self.emit_unfinished(process, visit)?;
        }
        let (Record { kind, values, .. }, time) = (self.cursor.record(), self.cursor.time);
        match kind {
            record::EXIT if !values.is_empty() => {
                // A ring may have dropped the entry.
                let Some(open) = self.open.pop() else { return ControlFlow::Continue(()) };
                let call = Call { exit: Some(Exit { end: time, values }), ..self.call(process, open) };
                visit(self.process, EventKind::Returned(&call))?;
                self.inputs.truncate(open.inputs);
                return ControlFlow::Continue(());
            }
            record::FIRST_ENTRY.. => {
                let id = kind - record::FIRST_ENTRY;
                if let Some(function) = notices::by_id(id).or_else(|| process.newer.get(&id).copied()) {
                    let open = Open { function, start: time, inputs: self.inputs.len() };
                    self.open.push(open);
                    self.inputs.extend_from_slice(values.as_bytes());
                    return visit(self.process, EventKind::Entered(&self.call(process, open)));
                }
            }
            record::COMMAND => match Command::decode(values, time, identity(process), &self.kernels) {
                Some(command) => return visit(self.process, EventKind::Command(&command)),
                None if values.at(0).number().is_some_and(|id| process.newer.contains_key(&id)) => {
                    return ControlFlow::Continue(());
                }
                None => {
                    if let Some(status) = CommandStatus::decode(values) {
                        return visit(self.process, EventKind::Status(&status));
                    }
                }
            },
            record::KERNEL => {
                let len = values.as_bytes().len();
                if len <= MAX_KERNEL
                    && let Some(kernel) = Kernel::decode(values)
                {
                    self.add_kernel(process, kernel, len);
                    return ControlFlow::Continue(());
                }
            }
            record::NOTE => {
                process.notes.iter().for_each(|notes| _ = notes.send((self.thread, Note::decode(values))));
                return ControlFlow::Continue(());
            }
            record::STACK => return visit(self.process, EventKind::Stack(values)),
            record::OBSERVATION => {
                if let Some(observation) = Observation::decode(values, self.thread, time) {
                    return visit(self.process, EventKind::Observed(&observation));
                }
            }
            record::DEVICE if process.name_device(values).is_some() => return ControlFlow::Continue(()),
            record::EXIT | record::DEVICE => {}
            record::MEMORY_ACCESS => {
                process.memory_access.add(values);
                return ControlFlow::Continue(());
            }
        }
        self.cursor.skip_piece(process, store, Cause::Damaged, "a record there is damaged");
        self.emit_unfinished(process, visit)
    }

    /// Gives `visit` each call that has not returned, and forgets it.
    #[cold]
    pub fn emit_unfinished<B>(
        &mut self,
        process: &RecordedProcess,
        visit: &mut impl FnMut(usize, EventKind<'_>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        while let Some(open) = self.open.pop() {
            visit(self.process, EventKind::Unfinished(&self.call(process, open)))?;
            self.inputs.truncate(open.inputs);
        }
        ControlFlow::Continue(())
    }

    /// `open` is the innermost call.
    #[inline(always)]
    fn call(&self, process: &RecordedProcess, open: Open) -> Call<'_> {
        let Open { function, start, inputs } = open;
        let (process, inputs) = (identity(process), Values::new(&self.inputs[inputs..]));
        Call { function, process, thread: self.thread, start, inputs, exit: None, kernels: &self.kernels }
    }

    /// Each chunk describes the kernels that it names, so only those of open calls are needed from earlier ones.
    #[cold]
    fn add_kernel(&mut self, process: &RecordedProcess, kernel: Kernel, len: usize) {
        let sequence = self.cursor.piece.map_or(0, |(index, _)| process.pieces[index].sequence);
        let is_new_chunk = std::mem::replace(&mut self.sequence, sequence) != sequence;
        if self.kernel_bytes > MAX_KERNEL_BYTES {
            (self.kernels, self.kernel_bytes) = Default::default();
        } else if is_new_chunk && self.kernel_bytes > self.inputs.len() {
            // Pruning scans all open calls' inputs, so it is put off until the kernels take more bytes than those.
            let named =
                Values::new(&self.inputs).filter_map(|input| input.object().filter(|it| it.kind == Kind::Kernel));
            self.kernels =
                named.filter_map(|kernel| self.kernels.remove_entry(&kernel.serial)).take(MAX_NESTING).collect();
            self.kernel_bytes = 0;
        }
        self.kernel_bytes += 2 * size_of::<Kernel>() + len + size_of_val(&kernel.arguments[..]);
        self.kernels.insert(kernel.serial, Arc::new(kernel));
    }
}

#[inline(always)]
fn identity(process: &RecordedProcess) -> Process {
    Process { id: process.description.pid, clock_offset: process.description.clock_offset }
}
