//! The files of a recording, and the way to their bytes.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use OpenCL::os::mapping::GRANULE;
use OpenCL::trace::record::chunk::Checksum;
use OpenCL::trace::{note, record};

use super::layout::Format;
use super::{Cause, Gap, Recorded, pack, plain};

/// How much of a thread's records is in memory at a time, unless one record is longer.
pub const WINDOW: usize = 64 << 10;
/// No writer makes a chunk, or a description, longer than this.
pub const MAX_CHUNK: usize = 64 << 20;
/// A run may have more files than a process can have open.
const MAX_OPEN: usize = 64;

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

#[derive(Default)]
pub struct Store {
    files: Vec<(PathBuf, Form)>,
    /// The one that was opened last is at the end.
    open: Vec<(usize, File)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Plain,
    Ring(Format),
    Packed,
}

impl Store {
    /// The processes in a file of either form. Damage that belongs to none of them goes to `gaps`.
    pub fn add(&mut self, path: &Path, gaps: &mut Vec<Gap>) -> Result<Vec<Recorded>, String> {
        let advice = match path.to_str() {
            Some(OpenCL::config::DEFAULT_FOLDER) => "; name a recording, or `clshim record` makes one",
            Some(super::DEFAULT_CAPTURE_FOLDER) => "; name a capture, or `clshim capture` makes one",
            _ => "",
        };
        let unreadable = |error: io::Error| format!("cannot read {}: {error}{advice}", path.display());
        // Opening a named pipe would wait for a writer.
        if !path.metadata().map_err(unreadable)?.is_file() {
            return Err(format!("cannot read {}: a recording is a folder or a plain file", path.display()));
        }
        let file = File::open(path).map_err(unreadable)?;
        let len = file.metadata().map_err(unreadable)?.len();
        let mut source = Source { path, len, format: Format::Two, file, index: self.files.len() };
        let start = source.read(0, source.len.min(12) as usize)?;
        let (magic, version) = start.split_at(start.len().min(record::MAGIC.len()));
        let packed = magic == pack::MAGIC;
        match version.try_into().map(u32::from_le_bytes) {
            _ if magic.is_empty() => return Err(format!("{} is empty", path.display())),
            _ if magic == note::DATA_MAGIC => {
                return Err(format!("{} is only a capture's data; name the folder that it is in", path.display()));
            }
            _ if !packed && magic != record::MAGIC => {
                return Err(format!("{} is not a clshim recording", path.display()));
            }
            Ok(1) => source.format = Format::One,
            Ok(record::VERSION) => {}
            Ok(version @ 1..) => {
                let (path, known) = (path.display(), record::VERSION);
                return Err(format!("{path} has format {version}, and this clshim reads up to {known}; upgrade it"));
            }
            _ => return Err(source.damaged_header()),
        }
        let processes = if packed { pack::scan(&source, gaps)? } else { vec![plain::scan(&source)?] };
        let is_ring = processes.iter().any(|process| process.description.ring != 0);
        let form = if packed { Form::Packed } else { [Form::Plain, Form::Ring(source.format)][usize::from(is_ring)] };
        self.files.push((path.into(), form));
        Ok(processes)
    }

    /// Appends more of a piece's records to `records`, from `done` stored bytes on. Returns how many it used.
    /// A failure comes with its reason, to follow a colon.
    pub fn load(
        &mut self,
        index: usize,
        piece: &Piece,
        done: u32,
        records: &mut Vec<u8>,
    ) -> Result<u32, (Cause, String)> {
        let (form, unreadable) = (self.files[index].1, |error: io::Error| (Cause::Damaged, error.to_string()));
        let file = self.file(index).map_err(unreadable)?;
        if form == Form::Packed {
            let mut stored = vec![0; piece.len as usize];
            read_at(file, piece.offset, &mut stored).map_err(unreadable)?;
            pack::expand(&stored, records).ok_or_else(|| (Cause::Damaged, "it is damaged".into()))?;
            return Ok(piece.len);
        }
        let is_intact = done > 0 || plain::is_intact(file, piece).map_err(unreadable)?;
        // Doubling keeps a long record from being decoded again for each window.
        let (kept, len) = (records.len(), (piece.len - done).min(WINDOW.max(records.len()) as u32));
        records.resize(kept + len as usize, 0);
        read_at(file, piece.offset + u64::from(done), &mut records[kept..]).map_err(unreadable)?;
        match form {
            Form::Ring(format) if plain::was_reused(file, format, piece).map_err(unreadable)? => {
                Err((Cause::NotKept, "the program, which still runs, has written over it".into()))
            }
            _ if !is_intact => Err((Cause::Damaged, "they are damaged, and no longer match their checksum".into())),
            _ => Ok(len),
        }
    }

    pub fn is_packed(&self, index: usize) -> bool {
        self.files[index].1 == Form::Packed
    }

    pub fn path(&self, index: usize) -> &Path {
        &self.files[index].0
    }

    fn file(&mut self, index: usize) -> io::Result<&File> {
        if let Some(place) = self.open.iter().rposition(|open| open.0 == index) {
            return Ok(&self.open[place].1);
        }
        if self.open.len() == MAX_OPEN {
            self.open.remove(0);
        }
        self.open.push((index, File::open(&self.files[index].0)?));
        Ok(&self.open[self.open.len() - 1].1)
    }
}

/// A file whose layout is being read.
pub struct Source<'a> {
    pub path: &'a Path,
    pub len: u64,
    pub format: Format,
    /// In the store.
    pub index: usize,
    file: File,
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
        let path = self.path.display();
        Cause::Damaged.gap(format!("{path} is damaged from byte {from} to {to}; what stood there is missing"))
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

/// The little-endian number of `N` bytes at `offset`.
pub fn field<const N: usize>(bytes: &[u8], offset: usize) -> u64 {
    let mut word = [0; 8];
    word[..N].copy_from_slice(&bytes[offset..][..N]);
    u64::from_le_bytes(word)
}
