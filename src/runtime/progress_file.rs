//! Writes the file that [`crate::analysis::check::progress`] describes.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::stacks;
use crate::analysis::check::{Checker, Counts, Place, Work, progress};
use crate::os::mapping::{MappedFile, Mapping};
use crate::trace::NumberMap;

/// Calls with further keys are counted, but cannot be named after a crash.
const MAX_DESCRIBED: usize = 1 << 14;

struct ProgressFile {
    file: MappedFile,
    words: Mapping,
    /// Where the next description goes.
    end: AtomicU64,
}

/// The part of the file that one checker writes.
pub struct Section {
    file: Arc<ProgressFile>,
    start: usize,
    described: NumberMap<u64, ()>,
    launches_revision: u64,
}

/// A description that is still to be written.
pub struct Undescribed(Arc<ProgressFile>, Work);

impl Section {
    /// Creates the file, and returns the section of the main checker.
    pub fn create(folder: &Path) -> io::Result<Self> {
        let pid = std::process::id();
        let (_, file) = MappedFile::create_unique(|copy| folder.join(format!("{pid}-{copy}.{}", progress::EXTENSION)))?;
        let words = file.map(0, progress::DESCRIPTIONS)?;
        words.u64_at(progress::PID).store(pid.into(), Relaxed);
        Ok(Self::new(ProgressFile { file, words, end: AtomicU64::new(progress::DESCRIPTIONS as u64) }.into(), 0))
    }

    pub fn for_shard(&self, shard: usize) -> Self {
        Self::new(self.file.clone(), shard + 1)
    }

    fn new(file: Arc<ProgressFile>, index: usize) -> Self {
        Self { file, start: progress::section(index), described: NumberMap::default(), launches_revision: 0 }
    }

    /// The call that has just begun, unless the file describes it already.
    pub fn undescribed_call(&mut self, checker: &Checker) -> Option<Undescribed> {
        let work = checker.activity.open_calls().next().filter(|_| self.described.len() < MAX_DESCRIBED)?;
        self.described.insert(work.key(), ()).is_none().then(|| Undescribed(self.file.clone(), work.clone()))
    }

    pub fn update(&mut self, checker: &Checker) {
        self.store(progress::CALLS, checker.activity.counts.calls);
        self.store(progress::LAUNCHES, checker.activity.counts.launches);
        self.store_keys(progress::OPEN_CALLS, checker.activity.open_calls());
        if std::mem::replace(&mut self.launches_revision, checker.launches_revision()) != self.launches_revision {
            self.store_keys(progress::PENDING_LAUNCHES, checker.pending_launches());
        }
    }

    pub fn count_launches(&self, mut counts: Counts) {
        for (offset, count) in (progress::OF_KERNELS..).step_by(8).zip(counts.of_kernels()).filter(|it| *it.1 > 0) {
            self.file.words.u64_at(offset).fetch_add(*count, Relaxed);
        }
    }

    pub fn mark_exited(&self) {
        self.file.words.u64_at(progress::EXITED).store(1, Relaxed);
    }

    fn store(&self, offset: usize, word: u64) {
        self.file.words.u64_at(self.start + offset).store(word, Relaxed);
    }

    fn store_keys<'a>(&self, list: Range<usize>, all: impl Iterator<Item = &'a Work>) {
        list.step_by(8).zip(all.map(Work::key).chain([0])).for_each(|(offset, key)| self.store(offset, key));
    }
}

impl Undescribed {
    /// No lock may be held. If the write fails, a crash report says that the call is not known.
    #[cold]
    pub fn write(self) {
        let Self(progress, work) = self;
        let (call, frames) = (work.site.function.name.into(), stacks::frames(work.site.stack));
        let line = progress::description(&work, &Place { call, frames, ..Place::default() });
        let offset = progress.end.fetch_add(line.len() as u64, Relaxed);
        _ = crate::os::sys::uncancelled(|| progress.file.write_at(offset, line.as_bytes()));
    }
}
