//! One process's file of data, which holds equal blocks once.

use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::analysis::recent::Recent;
use crate::driver::storage::Region;
use crate::os::lock::Lock;
use crate::os::mapping::MappedFile;
use crate::os::memory::Memory;
use crate::os::sys;
use crate::trace::note::{self, BLOCK, Block, Content};

/// Twice this many blocks are remembered at most, so that a long run needs no more memory than a short one.
const GENERATION: usize = 200_000;

pub struct Store {
    file: OnceLock<MappedFile>,
    end: AtomicU64,
    failed: AtomicBool,
    /// The offset of each hash.
    known: &'static Lock<Recent<u128, u64, GENERATION>>,
}

impl Store {
    pub fn new() -> Self {
        let known = Box::leak(Box::new(Lock::new(Default::default())));
        Self { file: OnceLock::new(), end: AtomicU64::new(note::DATA_MAGIC.len() as u64), failed: false.into(), known }
    }

    /// Makes the file beside the recording, if there is one. Gives a message if that fails.
    pub fn open(&self, recording: Option<&Path>) -> Option<String> {
        let problem = recording.and_then(|recording| {
            let file = MappedFile::create(&recording.with_extension(note::DATA_EXTENSION));
            let made = file.and_then(|file| file.write_at(0, &note::DATA_MAGIC).map(|()| _ = self.file.set(file)));
            made.err().map(|error| format!("cannot create the data file beside {}: {error}", recording.display()))
        });
        self.failed.store(self.file.get().is_none(), Relaxed);
        problem
    }

    pub fn has_failed(&self) -> bool {
        self.failed.load(Relaxed)
    }

    pub fn bytes(&self, bytes: &[u8]) -> Content {
        let blocks = bytes.chunks(BLOCK).map(|block| self.keep(note::hash(block), block)).collect();
        Content { len: bytes.len() as u64, blocks }
    }

    /// Hashes the program's memory, and stores the blocks that `wanted` takes by their index and hash.
    /// `None` if some of it cannot be read.
    pub fn region(&self, region: Region, memory: &Memory, wanted: impl Fn(usize, u128) -> bool) -> Option<Content> {
        // A copy cannot change between being hashed and being written.
        let mut copy = Vec::with_capacity(region.size().min(BLOCK));
        let block = |(index, at): (usize, usize)| {
            copy.clear();
            for run in region.runs(at..at + BLOCK) {
                copy.extend_from_slice(memory.bytes(run.start, (run.end - run.start) as usize)?);
            }
            let hash = note::hash(&copy);
            Some(if wanted(index, hash) { self.keep(hash, &copy) } else { Block { hash, offset: 0 } })
        };
        let blocks = (0..region.size()).step_by(BLOCK).enumerate().map(block).collect::<Option<_>>()?;
        Some(Content { len: region.size() as u64, blocks })
    }

    fn keep(&self, hash: u128, bytes: &[u8]) -> Block {
        let found = self.known.with(|known| known.get(&hash).copied());
        let Some(offset) = found.or_else(|| self.append(bytes)) else { return Block { hash, offset: 0 } };
        self.known.with(|known| known.insert(hash, offset));
        Block { hash, offset }
    }

    fn append(&self, bytes: &[u8]) -> Option<u64> {
        let file = self.file.get().filter(|_| !self.has_failed())?;
        let offset = self.end.fetch_add(bytes.len() as u64, Relaxed);
        let written = sys::uncancelled(|| file.write_at(offset, bytes));
        if let Err(error) = &written
            && !self.failed.swap(true, Relaxed)
        {
            log::error!("the capture is incomplete, because its data cannot be written: {error}; the program runs on");
        }
        written.ok().map(|()| offset)
    }
}
