//! The files of a recording: which form each has, and loading their records.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use OpenCL::trace::{note, record};

use super::layout::Format;
use super::source::{Piece, Source, WINDOW, read_at};
use super::{Cause, Gap, RecordedProcess, pack, plain};

/// A run may have more files than a process can have open.
const MAX_OPEN: usize = 64;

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
    pub fn add(&mut self, path: &Path, gaps: &mut Vec<Gap>) -> Result<Vec<RecordedProcess>, String> {
        let advice = match path.to_str() {
            Some(OpenCL::config::DEFAULT_FOLDER) => "; name a recording, or make one with `clshim record`",
            Some(super::DEFAULT_CAPTURE_FOLDER) => "; name a capture, or make one with `clshim capture`",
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
                return Err(format!(
                    "{path} has format {version}, and this clshim reads up to {known}; upgrade clshim to read it"
                ));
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
                Err((Cause::NotKept, "the program is still running, and has overwritten them".into()))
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
