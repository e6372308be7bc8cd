//! Writes a pack.

use std::io::{self, Write};

use OpenCL::analysis::recent::Recent;
use OpenCL::trace::note::Note;
use OpenCL::trace::record::{self, Record};
use OpenCL::trace::{Stack, Values, Writer};
use miniz_oxide::deflate;

use super::pack::{CHECKSUM, DATA, END, GAP, MAGIC, PROCESS, RECORDS, block_head};
use super::source::{Piece, WINDOW};
use super::thread_reader::Cursor;
use super::{Data, RecordedProcess, Recording};
use crate::symbols::Symbols;

/// Higher levels take several times as long over the times, which hardly repeat.
const LEVEL: u8 = 2;
/// Data is plentiful, and often does not compress at all.
const DATA_LEVEL: u8 = 1;

impl Recording {
    /// Writes all that can be read of the chosen processes, and what is known to be missing.
    pub fn pack(&mut self, out: &mut impl Write) -> io::Result<()> {
        let progress = self.progress(self.size() + self.data_size());
        out.write_all(&[&MAGIC[..], &record::VERSION.to_le_bytes()].concat())?;
        let mut symbols = Symbols::default();
        for index in 0..self.processes.len() {
            let (number, data) = ((index as u32).to_le_bytes(), self.data(index).map_err(io::Error::other)?);
            let process = &mut self.processes[index];
            process.description.running = process.state.is_running();
            write_block(out, PROCESS, &[&number, &compress(&process.description.encode())])?;
            if let Some(data) = &data {
                data.copy(|start, piece| {
                    progress(piece.len() as u64);
                    let stored = deflate::compress_to_vec_zlib(piece, DATA_LEVEL);
                    write_block(out, DATA, &[&number, &start.to_le_bytes(), &stored])
                })?;
            }
            let mut checked = Recent::default();
            for place in 0..process.pieces.len() {
                let (piece, mut cursor) = (process.pieces[place], Cursor::new(place..place + 1));
                let mut columns = Columns { start: piece.time, ..Columns::default() };
                while let Some(time) = cursor.advance(process, &mut self.store, &progress) {
                    let record = cursor.record();
                    if let Some(data) = data.as_ref().filter(|_| record.kind == record::NOTE) {
                        Note::decode(record.values).inspect(|note| verify(note, data, &mut checked, process));
                    }
                    // A pack is read where the program's files are not.
                    let stack = (record.kind == record::STACK).then(|| Stack::decode(record.values)).flatten();
                    let stack = stack.map(|stack| symbols.complete(stack).encode());
                    columns.push(
                        stack.as_ref().map_or(record, |it| Record { values: Values::new(it.since(0)), ..record }),
                    );
                    if columns.records.len() >= WINDOW {
                        columns.write(out, number, &piece)?;
                        columns = Columns { start: time, ..Columns::default() };
                    }
                }
                columns.write(out, number, &piece)?;
            }
        }
        self.each_gap().try_for_each(|gap| write_block(out, GAP, &[&[gap.cause as u8], gap.message.as_bytes()]))?;
        write_block(out, END, &[])
    }
}

/// Records with their times set apart, so that what repeats stands together.
#[derive(Default)]
struct Columns {
    start: u64,
    times: Writer,
    records: Writer,
}

impl Columns {
    fn push(&mut self, record: Record<'_>) {
        self.times.number(record.since_last);
        self.records.number(record.kind);
        self.records.bytes(record.values.as_bytes());
    }

    fn write(&self, out: &mut impl Write, process: [u8; 4], piece: &Piece) -> io::Result<()> {
        if self.records.is_empty() {
            return Ok(());
        }
        let (times, records) = (compress(self.times.since(0)), compress(self.records.since(0)));
        let (thread, sequence, time) =
            (piece.thread.to_le_bytes(), piece.sequence.to_le_bytes(), self.start.to_le_bytes());
        let times_len = (times.len() as u32).to_le_bytes();
        write_block(out, RECORDS, &[&process, &thread, &sequence, &time, &times_len, &times, &records])
    }
}

fn compress(bytes: &[u8]) -> Vec<u8> {
    deflate::compress_to_vec_zlib(bytes, LEVEL)
}

fn write_block(out: &mut impl Write, kind: u32, parts: &[&[u8]]) -> io::Result<()> {
    let mut hasher = crc32fast::Hasher::new();
    parts.iter().for_each(|part| hasher.update(part));
    out.write_all(&block_head(kind, (parts.iter().map(|part| part.len()).sum::<usize>() + CHECKSUM) as u32))?;
    parts.iter().try_for_each(|part| out.write_all(part))?;
    out.write_all(&hasher.finalize().to_le_bytes())
}

/// Checks the data that a note refers to against its hashes, so that a pack does not hide damage. `checked` has the
/// offsets of the blocks that were checked before, since many notes may refer to one.
fn verify(note: &Note, data: &Data, checked: &mut Recent<u64, bool, 200_000>, process: &mut RecordedProcess) {
    note.for_each_content(&mut |content| {
        for (_, len, block) in content.pieces() {
            if block.offset != 0 && !std::mem::replace(checked.refresh(block.offset), true) {
                data.checked_block(block, len).err().into_iter().for_each(|gap| process.add_gap(gap));
            }
        }
    });
}
