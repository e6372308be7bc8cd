//! A captured process's data, in its own file or in a pack.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io;
use std::path::PathBuf;

use OpenCL::trace::note::{self, BLOCK, Block, Content};

use super::{Cause, Gap, Recording, pack, source};

/// How many of a pack's pieces stay expanded. Small blocks that are read in turn share one.
const CACHED: usize = 8;

/// By where each piece starts in the data: its offset and length in the pack.
pub type Pieces = BTreeMap<u64, (u64, usize)>;

pub struct Data {
    path: PathBuf,
    file: File,
    /// Empty unless the file is a pack.
    pieces: Pieces,
    expanded: RefCell<VecDeque<(u64, Vec<u8>)>>,
}

impl Recording {
    /// `None` for a process that was only recorded.
    pub fn data(&self, process: usize) -> Result<Option<Data>, String> {
        let (pieces, own) = (&self.processes[process].data, self.store.path(self.processes[process].file));
        let path = if pieces.is_empty() { own.with_extension(note::DATA_EXTENSION) } else { own.into() };
        if !path.is_file() || pieces.is_empty() && self.store.is_packed(self.processes[process].file) {
            return Ok(None);
        }
        let file = File::open(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        Ok(Some(Data { path, file, pieces: pieces.clone(), expanded: RefCell::default() }))
    }

    /// The bytes that all its processes' data takes where it is stored.
    pub fn data_size(&self) -> u64 {
        let size = |data: Data| match data.pieces.is_empty() {
            true => data.file.metadata().map_or(0, |file| file.len()),
            false => data.pieces.values().map(|&(_, len)| len as u64).sum(),
        };
        (0..self.processes.len()).filter_map(|process| self.data(process).ok()?).map(size).sum()
    }
}

impl Data {
    /// One block of `len` bytes. Nothing is given that does not match its hash.
    pub fn block(&self, block: Block, len: usize) -> Result<Vec<u8>, String> {
        self.checked_block(block, len).map_err(|gap| gap.message)
    }

    pub(super) fn checked_block(&self, block: Block, len: usize) -> Result<Vec<u8>, Gap> {
        let mut bytes = vec![0; len];
        let problem = |state| format!("{} is {state} at byte {} of its data", self.path.display(), block.offset);
        match self.read(block.offset, &mut bytes) {
            _ if block.offset == 0 => {
                Err(Cause::NotKept.gap("the capture lacks this data: there was no room for it".into()))
            }
            Ok(()) if note::hash(&bytes) == block.hash => Ok(bytes),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Err(Cause::CutShort.gap(problem("cut short")))
            }
            Err(error) if error.raw_os_error().is_some() => {
                Err(Cause::Damaged.gap(format!("cannot read {}: {error}", self.path.display())))
            }
            _ => Err(Cause::Damaged.gap(problem("damaged"))),
        }
    }

    /// The bytes of whole blocks, from `offset` on.
    pub fn part(&self, content: &Content, offset: usize, len: usize) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        for (_, len, block) in content.pieces().skip(offset / BLOCK).take(len.div_ceil(BLOCK)) {
            bytes.extend(self.block(block, len)?);
        }
        Ok(bytes)
    }

    pub fn whole(&self, content: &Content) -> Result<Vec<u8>, String> {
        self.part(content, 0, content.len as usize)
    }

    /// Gives all that is stored to `take`, a piece at a time, each with its offset.
    pub(super) fn copy(&self, mut take: impl FnMut(u64, &[u8]) -> io::Result<()>) -> io::Result<()> {
        if !self.pieces.is_empty() {
            return self.pieces.keys().try_for_each(|&start| take(start, &self.expand(start)?));
        }
        let (len, mut bytes) = (self.file.metadata()?.len(), vec![0; BLOCK]);
        (0..len).step_by(BLOCK).try_for_each(|start| {
            let piece = &mut bytes[..(len - start).min(BLOCK as u64) as usize];
            source::read_at(&self.file, start, piece).and_then(|()| take(start, piece))
        })
    }

    fn read(&self, mut offset: u64, mut bytes: &mut [u8]) -> io::Result<()> {
        if self.pieces.is_empty() {
            return source::read_at(&self.file, offset, bytes);
        }
        let mut expanded = self.expanded.borrow_mut();
        while !bytes.is_empty() {
            let (start, within) = (offset - offset % BLOCK as u64, (offset % BLOCK as u64) as usize);
            if !expanded.iter().any(|piece| piece.0 == start) {
                expanded.truncate(CACHED - 1);
                expanded.push_front((start, self.expand(start)?));
            }
            let rest = expanded.iter().find(|piece| piece.0 == start).and_then(|piece| piece.1.get(within..));
            let rest = rest.filter(|rest| !rest.is_empty()).ok_or(io::ErrorKind::UnexpectedEof)?;
            let (now, later) = bytes.split_at_mut(rest.len().min(bytes.len()));
            now.copy_from_slice(&rest[..now.len()]);
            (offset, bytes) = (offset + now.len() as u64, later);
        }
        Ok(())
    }

    fn expand(&self, start: u64) -> io::Result<Vec<u8>> {
        let &(offset, len) = self.pieces.get(&start).ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut stored = vec![0; len];
        source::read_at(&self.file, offset, &mut stored)?;
        pack::decompress(&stored, BLOCK).ok_or_else(|| io::Error::other("the pack's data is damaged"))
    }
}
