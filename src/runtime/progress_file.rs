//! Writes the file that [`crate::analysis::check::progress`] describes.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::stacks;
use crate::analysis::check::{Checker, Place, Work, progress};
use crate::os::mapping::{MappedFile, Mapping};
use crate::trace::NumberMap;

/// Calls with further keys are counted, but cannot be named after a crash.
const MAX_DESCRIBED: usize = 1 << 14;

pub struct ProgressFile {
    words: Mapping,
    descriptions: Arc<Descriptions>,
    described: NumberMap<u64, ()>,
    launches_revision: u64,
}

struct Descriptions {
    file: MappedFile,
    end: AtomicU64,
}

/// A description that is still to be written.
pub struct Undescribed(Arc<Descriptions>, Work);

impl ProgressFile {
    pub fn create(folder: &Path) -> io::Result<Self> {
        let (pid, mut copy) = (std::process::id(), 0);
        // A process id comes again after `exec`, or in a container.
        let file = loop {
            match MappedFile::create(&folder.join(format!("{pid}-{copy}.{}", progress::EXTENSION))) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => copy += 1,
                file => break file?,
            }
        };
        let words = file.map(0, progress::DESCRIPTIONS)?;
        words.u64_at(progress::PID).store(pid.into(), Relaxed);
        let descriptions = Descriptions { file, end: AtomicU64::new(progress::DESCRIPTIONS as u64) }.into();
        Ok(Self { words, descriptions, described: NumberMap::default(), launches_revision: 0 })
    }

    pub fn entered(&mut self, checker: &Checker) -> Option<Undescribed> {
        self.words.u64_at(progress::CALLS).store(checker.counts.calls, Relaxed);
        self.words.u64_at(progress::LAUNCHES).store(checker.counts.launches, Relaxed);
        self.update(checker);
        let work = checker.open_calls().next().filter(|_| self.described.len() < MAX_DESCRIBED)?;
        self.described.insert(work.key, ()).is_none().then(|| Undescribed(self.descriptions.clone(), work.clone()))
    }

    pub fn update(&mut self, checker: &Checker) {
        self.store(progress::OPEN_CALLS, checker.open_calls());
        if std::mem::replace(&mut self.launches_revision, checker.launches_revision()) != self.launches_revision {
            self.store(progress::UNFINISHED_LAUNCHES, checker.unfinished_launches());
        }
    }

    pub fn mark_exited(&self) {
        self.words.u64_at(progress::EXITED).store(1, Relaxed);
    }

    fn store<'a>(&self, list: Range<usize>, all: impl Iterator<Item = &'a Work>) {
        for (offset, key) in list.step_by(8).zip(all.map(|work| work.key).chain([0])) {
            self.words.u64_at(offset).store(key, Relaxed);
        }
    }
}

impl Undescribed {
    /// No lock may be held. If it fails, a report of a crash says that the call is not known.
    #[cold]
    pub fn write(self) {
        let Self(descriptions, work) = self;
        let (call, frames) = (work.site.function.name.into(), stacks::frames(work.site.stack));
        let line = progress::description(&work, &Place { call, frames, ..Place::default() });
        let offset = descriptions.end.fetch_add(line.len() as u64, Relaxed);
        _ = crate::os::sys::uncancelled(|| descriptions.file.write_at(offset, line.as_bytes()));
    }
}
