//! One process's file, handed out in spaces for threads to fill.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::{Arc, OnceLock};

use super::Recorder;
use crate::api::{FUNCTIONS, notices};
use crate::config;
use crate::os::lock::{self, Lock};
use crate::os::mapping::{self, GRANULE, MappedFile, Mapping};
use crate::os::{clock, sys};
use crate::trace::record::{self, Description, Stop, chunk, header};

/// A thread's spaces double up to this size: a short program leaves a small file, and a busy one maps seldom.
const MAX_SPACE: usize = 2 << 20;
/// How much of the command line is kept.
const MAX_COMMAND: usize = 4096;

/// Part of a mapping, used by one thread at a time.
pub struct Space {
    pub map: Arc<Mapping>,
    /// Where the ring's slot starts that this is part of.
    slot: usize,
    pub start: usize,
    pub end: usize,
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
struct Unused {
    /// What threads that have ended left of their spaces.
    leftovers: Vec<Space>,
    /// A ring's slots, the one that was filled longest ago first.
    slots: VecDeque<Space>,
}

/// With the fork count of the process whose they are.
static UNUSED: Lock<Option<(u32, Unused)>> = Lock::new(None);

/// Small enough for many threads to have one each, and large enough for any record.
pub fn slot_size(ring: u64) -> usize {
    (ring / 1024).clamp(16 << 10, 1 << 20) as usize / chunk::ALIGNMENT * chunk::ALIGNMENT
}

impl RecordingFile {
    pub fn create(recorder: &Recorder) -> io::Result<Self> {
        let description = describe(recorder);
        mapping::create_folder(&recorder.folder)?;
        let (path, file) = create_unique(recorder, &description)?;
        let bytes = description.header(GRANULE);
        let header =
            file.map(0, bytes.len().next_multiple_of(GRANULE)).inspect_err(|_| _ = std::fs::remove_file(&path))?;
        // SAFETY: the mapping is new, and at least this long.
        unsafe { header.bytes(0, bytes.len()) }.copy_from_slice(&bytes);
        let (end, forks) = (AtomicU64::new(bytes.len().next_multiple_of(GRANULE) as u64), lock::fork_count());
        Ok(Self { path, file, header, ring: recorder.ring, laid_out: OnceLock::new(), end, forks })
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
        let unused = self.unused(|unused| match unused.leftovers.iter().position(fits) {
            Some(index) => Some(unused.leftovers.swap_remove(index)),
            None => unused.slots.pop_front_if(|slot| fits(slot)),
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
        self.unused(|unused| unused.slots.extend((0..whole.end).step_by(size).map(slot)));
    }

    /// Takes back a space that is full.
    pub fn retire(&self, space: Space) {
        if self.ring.is_some() {
            self.unused(|unused| unused.slots.push_back(Space { start: space.slot, ..space }));
        }
    }

    /// Takes back the unused end of a space, for another thread.
    pub fn leave(&self, space: Space) {
        self.unused(|unused| unused.leftovers.push(space));
    }

    /// For a chunk whose header names its thread already, so that a reader finds each one that is counted.
    pub fn next_sequence(&self) -> u64 {
        self.header.u64_at(header::CHUNKS).fetch_add(1, Release)
    }

    pub fn is_stopped(&self) -> bool {
        self.header.u32_at(header::STOP).load(Relaxed) != 0
    }

    /// Returns whether this is the first reason.
    pub fn mark(&self, stop: Stop) -> bool {
        self.header.u32_at(header::STOP).compare_exchange(0, (stop as u32).to_le(), Relaxed, Relaxed).is_ok()
    }

    pub fn mark_partial(&self) {
        self.header.u32_at(header::PARTIAL).store(1u32.to_le(), Relaxed);
    }

    pub fn mark_exited(&self) {
        self.header.u32_at(header::EXITED).store(1u32.to_le(), Relaxed);
    }

    fn extend(&self, len: usize) -> Option<Space> {
        let offset = self.end.fetch_add(len as u64, Relaxed);
        match self.file.map(offset, len) {
            Ok(map) => {
                self.header.u64_at(header::LENGTH).fetch_max(offset + len as u64, Relaxed);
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
        if self.header.u64_at(header::LOST).fetch_add(1, Relaxed) == 0 {
            let threads = ring / slot_size(ring) as u64;
            log::warn!("a ring of this size serves {threads} threads at a time; the calls of others are only counted");
        }
    }

    fn unused<R>(&self, work: impl FnOnce(&mut Unused) -> R) -> R {
        UNUSED.with(|unused| {
            unused.take_if(|(forks, _)| *forks != self.forks);
            work(&mut unused.get_or_insert_with(|| (self.forks, Unused::default())).1)
        })
    }
}

fn describe(recorder: &Recorder) -> Description {
    let mut room = MAX_COMMAND;
    let words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let mut command: Vec<_> =
        words.take_while(|word| room.checked_sub(word.len() + 1).map(|rest| room = rest).is_some()).collect();
    command.extend((command.len() < std::env::args_os().len()).then(|| "...".into()));
    Description {
        run: recorder.run.clone(),
        host: mapping::host_name(),
        pid: std::process::id(),
        rank: config::mpi_rank(),
        command,
        start: sys::monotonic_ns(),
        clock_offset: clock::offset(),
        ring: recorder.ring.unwrap_or(0),
        timing: recorder.timing.map_or(0, u64::from),
        partial: false,
        exited: false,
        writer: env!("CARGO_PKG_VERSION").into(),
        functions: FUNCTIONS
            .iter()
            .chain(notices::ALL)
            .map(|function| (function.id.into(), function.name.into()))
            .collect(),
    }
}

/// A process id comes again after `exec`, in a container, or in a later run of the same name.
fn create_unique(recorder: &Recorder, description: &Description) -> io::Result<(PathBuf, MappedFile)> {
    let tame = |text: &str| -> String {
        text.chars().take(60).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
    };
    let stem = format!("{}.{}.{}", tame(&description.run), tame(&description.host), description.pid);
    let mut copy = 1;
    loop {
        let suffix = if copy == 1 { String::new() } else { format!("-{copy}") };
        let path = recorder.folder.join(format!("{stem}{suffix}.{}", record::EXTENSION));
        match MappedFile::create(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => copy += 1,
            file => return Ok((path, file?)),
        }
    }
}
