//! One file of a recording, and the places in it where records lie.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use OpenCL::os::mapping::GRANULE;
use OpenCL::trace::record;
use OpenCL::trace::record::chunk::Checksum;

use super::layout::Format;
use super::{Cause, Gap, gap};

/// How much of a thread's records is in memory at a time, unless one record is longer.
pub const WINDOW: usize = 64 << 10;

/// Consecutive records of one thread: a chunk, or in a pack a part of one.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub thread: u32,
    /// Its chunk's.
    pub sequence: u64,
    /// What the first record's time counts from.
    pub time: u64,
    pub offset: u64,
    pub len: u32,
    /// To be checked before its first record is read. A pack's pieces are checked when it is opened.
    pub checksum: Option<Checksum>,
}

/// A file whose layout is being read.
pub struct Source<'a> {
    pub path: &'a Path,
    pub len: u64,
    pub format: Format,
    /// In the store.
    pub index: usize,
    pub file: File,
}

impl Source<'_> {
    pub fn read(&self, offset: u64, len: usize) -> Result<Vec<u8>, String> {
        let mut bytes = vec![0; len];
        read_at(&self.file, offset, &mut bytes)
            .map_err(|error| format!("cannot read {} at byte {offset}: {error}", self.path.display()))?;
        Ok(bytes)
    }

    /// Whether the file goes on for `len` bytes from `offset`.
    pub fn has(&self, offset: u64, len: usize) -> bool {
        self.len.saturating_sub(offset) >= len as u64
    }

    pub fn damaged_header(&self) -> String {
        format!("{} is damaged or cut short in its header, so none of it can be read", self.path.display())
    }

    pub fn cut_short(&self) -> Gap {
        let (path, len) = (self.path.display(), self.len);
        Cause::CutShort.gap(format!("{path} is cut short at byte {len}; the calls after that are missing"))
    }

    pub fn damaged(&self, from: u64, to: u64) -> Gap {
        gap::damaged(self.path, from, to)
    }
}

/// Whether the file's process has not written its header yet, or was killed before it could.
pub fn lacks_header(path: &Path) -> bool {
    let is_blank = |bytes: Vec<u8>| bytes.iter().take(record::MAGIC.len()).all(|&byte| byte == 0);
    path.metadata().is_ok_and(|file| file.is_file() && file.len() <= GRANULE as u64)
        && std::fs::read(path).is_ok_and(is_blank)
}

pub fn read_at(mut file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(bytes)
}
