//! One process's file, handed out in spaces for threads to fill.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, OnceLock};

use crate::api::{FUNCTIONS, notices};
use crate::config;
use crate::os::lock::{self, PerProcess};
use crate::os::mapping::{self, GRANULE, MappedFile, Mapping};
use crate::os::{clock, sys};
use crate::trace::NumberMap;
use crate::trace::record::{self, Description, Stop, chunk, counter, header};

/// A thread's spaces double up to this size: a short program leaves a small file, and a busy one maps seldom.
const MAX_SPACE: usize = 2 << 20;
/// How much of the command line is kept.
const MAX_COMMAND: usize = 4096;

/// Part of a mapping, used by one thread at a time.
#[derive(Clone)]
pub struct Space {
    pub map: Arc<Mapping>,
    /// Where the ring's slot starts that this is part of.
    slot: usize,
    pub start: usize,
    pub end: usize,
}

impl Space {
    /// Brings the checksum of the chunk that starts here up to its last whole record.
    ///
    /// # Safety
    /// No other thread may do so at the same time, or begin a new chunk here.
    unsafe fn update_checksum(&self) {
        let used = u64::from_le(self.map.u64_at(self.start + chunk::USED).load(Acquire)) / counter::ONE;
        let stored = self.map.u64_at(self.start + chunk::CHECKSUM);
        let checksum = chunk::Checksum::decode(u64::from_le(stored.load(Relaxed)));
        // Both numbers come from a file, which another program may have written to.
        let from = (self.start + chunk::RECORDS).saturating_add(checksum.len as usize);
        if let Some(len) = self.start.saturating_add(used as usize).min(self.end).checked_sub(from) {
            // SAFETY: the bytes lie in the space, and its thread writes only behind them.
            let records = unsafe { self.map.written(from, len) };
            stored.store(checksum.extended(records).encode().to_le(), Release);
        }
    }
}

pub struct Options {
    pub folder: PathBuf,
    /// A forked child keeps this, and makes a file of its own.
    pub run: String,
    pub ring: Option<u64>,
    pub timing: Option<u32>,
    pub stacks: bool,
    pub advice: bool,
}

pub struct RecordingFile {
    pub path: PathBuf,
    file: MappedFile,
    header: Mapping,
    ring: Option<u64>,
    /// Whether a thread has mapped the ring.
    laid_out: OnceLock<()>,
    end: AtomicU64,
    pub forks: u32,
}

#[derive(Default)]
struct Spaces {
    /// Those that threads are filling, by their chunk's sequence number.
    open: NumberMap<u64, Space>,
    /// What threads that have ended left of their spaces.
    leftovers: Vec<Space>,
    /// A ring's slots, the one that was filled longest ago first.
    slots: VecDeque<Space>,
}

static SPACES: PerProcess<Spaces> = PerProcess::new();

/// Small enough for many threads to have one each, and large enough for any record.
pub fn slot_size(ring: u64) -> usize {
    (ring / 1024).clamp(16 << 10, 1 << 20) as usize / chunk::ALIGNMENT * chunk::ALIGNMENT
}

impl RecordingFile {
    pub fn create(options: &Options, launches_before: Option<u64>) -> io::Result<Self> {
        let description = Description { launches_before, ..describe(options) };
        mapping::create_folder(&options.folder)?;
        let (path, file) = create_unique(options, &description)?;
        let bytes = description.header(GRANULE);
        let header =
            file.map(0, bytes.len().next_multiple_of(GRANULE)).inspect_err(|_| _ = std::fs::remove_file(&path))?;
        // SAFETY: the mapping is new, and at least this long.
        unsafe { header.bytes(header::VERSION, bytes.len() - header::VERSION) }
            .copy_from_slice(&bytes[header::VERSION..]);
        // This comes last, so that a process that is killed here leaves no file that looks damaged.
        header.u64_at(0).store(u64::from_ne_bytes(record::MAGIC), Release);
        file.set_read_only(true);
        let (end, forks) = (AtomicU64::new(bytes.len().next_multiple_of(GRANULE) as u64), lock::fork_count());
        Ok(Self { path, file, header, ring: options.ring, laid_out: OnceLock::new(), end, forks })
    }

    /// Room for a chunk of `needed` bytes or more, for a thread whose last space had `previous`.
    pub fn take(&self, needed: usize, previous: usize) -> Option<Space> {
        if let Some(ring) = self.ring {
            self.laid_out.get_or_init(|| self.lay_out(ring));
        }
        if self.is_stopped() {
            return None;
        }
        let fits = |space: &Space| space.end - space.start >= needed;
        let unused = SPACES.with(|spaces| match spaces.leftovers.iter().position(fits) {
            Some(index) => Some(spaces.leftovers.swap_remove(index)),
            None => spaces.slots.pop_front_if(|slot| fits(slot)),
        });
        match (unused, self.ring) {
            (Some(space), _) => Some(space),
            (None, None) => self.extend((previous * 2).min(MAX_SPACE).max(needed).next_multiple_of(GRANULE)),
            (None, Some(ring)) => {
                self.lose_record(ring);
                None
            }
        }
    }

    /// Maps the whole ring, so that a disk too small for it is found out at once.
    fn lay_out(&self, ring: u64) {
        let size = slot_size(ring);
        let Some(whole) = self.extend(usize::try_from(ring).unwrap_or(usize::MAX) / size * size) else { return };
        let slot = |start| Space { map: whole.map.clone(), slot: start, start, end: start + size };
        SPACES.with(|spaces| spaces.slots.extend((0..whole.end).step_by(size).map(slot)));
    }

    /// Notes a chunk whose header is written, so that it gets its checksum if the process exits before its thread ends.
    pub fn open_chunk(&self, sequence: u64, space: Space) {
        SPACES.with(|spaces| spaces.open.insert(sequence, space));
    }

    /// Gives a chunk its checksum. Its space may be given back after this.
    pub fn finish_chunk(&self, sequence: u64) {
        if let Some(space) = SPACES.with(|spaces| spaces.open.remove(&sequence)) {
            // SAFETY: the chunk is no longer listed, and its thread is this one.
            unsafe { space.update_checksum() };
        }
    }

    /// Takes back a space that is full.
    pub fn retire(&self, space: Space) {
        if self.ring.is_some() {
            SPACES.with(|spaces| spaces.slots.push_back(Space { start: space.slot, ..space }));
        }
    }

    /// Takes back the unused end of a space, for another thread.
    pub fn leave(&self, space: Space) {
        SPACES.with(|spaces| spaces.leftovers.push(space));
    }

    /// For a chunk whose header names its thread already, so that a reader finds each one that is counted.
    pub fn next_sequence(&self) -> u64 {
        self.header.u64_at(header::CHUNKS).fetch_add(counter::ONE, Release) / counter::ONE
    }

    pub fn is_stopped(&self) -> bool {
        self.header.u64_at(header::STOP).load(Relaxed) != 0
    }

    /// Returns whether this is the first reason.
    pub fn mark(&self, stop: Stop) -> bool {
        let stop = counter::encode(stop as u64).to_le();
        self.header.u64_at(header::STOP).compare_exchange(0, stop, Relaxed, Relaxed).is_ok()
    }

    pub fn mark_partial(&self) {
        self.header.u64_at(header::PARTIAL).store(counter::ONE.to_le(), Relaxed);
    }

    /// For the end of the process. Other threads may still be recording.
    pub fn finish(&self) {
        // SAFETY: a thread takes its chunk off the list, under this lock, before it finishes it.
        SPACES.with(|spaces| spaces.open.values().for_each(|space| unsafe { space.update_checksum() }));
        self.header.u64_at(header::EXITED).store(counter::ONE.to_le(), Release);
        if !self.stop_if_deleted() {
            self.file.set_read_only(false);
        }
    }

    /// Nobody can read a deleted file, and it would go on filling the disk.
    fn stop_if_deleted(&self) -> bool {
        let is_deleted = self.file.is_deleted();
        if is_deleted && self.mark(Stop::Unwritable) {
            log::error!(
                "the recording in {} was deleted while the program ran, so its calls are lost",
                self.path.display()
            );
        }
        is_deleted
    }

    fn extend(&self, len: usize) -> Option<Space> {
        if self.stop_if_deleted() {
            return None;
        }
        let offset = self.end.fetch_add(len as u64, Relaxed);
        match self.file.map(offset, len) {
            Ok(map) => {
                self.header.u64_at(header::LENGTH).fetch_max(counter::encode(offset + len as u64), Relaxed);
                Some(Space { map: Arc::new(map), slot: 0, start: 0, end: len })
            }
            Err(error) => {
                let full =
                    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge);
                if self.mark(if full { Stop::NoSpace } else { Stop::Unwritable }) {
                    log::error!("the recording in {} stops here: {error}; the program runs on", self.path.display());
                }
                None
            }
        }
    }

    fn lose_record(&self, ring: u64) {
        if self.header.u64_at(header::LOST).fetch_add(counter::ONE, Relaxed) == 0 {
            let threads = ring / slot_size(ring) as u64;
            log::warn!(
                "a ring of this size has room for {threads} threads at a time, so the calls of other threads are only counted; use a larger --ring"
            );
        }
    }
}

fn describe(options: &Options) -> Description {
    let mut room = MAX_COMMAND;
    let words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let mut command: Vec<_> =
        words.take_while(|word| room.checked_sub(word.len() + 1).map(|rest| room = rest).is_some()).collect();
    command.extend((command.len() < std::env::args_os().len()).then(|| "...".into()));
    Description {
        run: options.run.clone(),
        host: mapping::host_name(),
        pid: std::process::id(),
        rank: config::mpi_rank(),
        command,
        start: sys::monotonic_ns(),
        clock_offset: clock::offset(),
        ring: options.ring.unwrap_or(0),
        stacks: options.stacks,
        advice: options.advice,
        timing: options.timing.map_or(0, u64::from),
        launches_before: None,
        partial: false,
        exited: false,
        running: None,
        writer: env!("CARGO_PKG_VERSION").into(),
        functions: FUNCTIONS
            .iter()
            .chain(notices::ALL)
            .map(|function| (function.id.into(), function.name.into()))
            .collect(),
    }
}

fn create_unique(options: &Options, description: &Description) -> io::Result<(PathBuf, MappedFile)> {
    let sanitize = |text: &str| -> String {
        text.chars().take(60).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
    };
    let stem = format!("{}.{}.{}", sanitize(&description.run), sanitize(&description.host), description.pid);
    MappedFile::create_unique(|copy| {
        let suffix = if copy == 0 { String::new() } else { format!("-{}", copy + 1) };
        options.folder.join(format!("{stem}{suffix}.{}", record::EXTENSION))
    })
}
