//! Reads a pack: a whole run in one compressed file. `docs/format.md` describes it.

use OpenCL::trace::{Values, record};
use miniz_oxide::inflate;

use super::layout::{Format, MAX_CHUNK, field};
use super::source::{Piece, Source, WINDOW};
use super::{Cause, Gap, RecordedProcess, plain};

pub const MAGIC: [u8; 8] = *b"\x89CLPACK\n";
const FIRST_BLOCK: u64 = 12;

/// A block is this mark, four bytes each of type, length and a check on both, and then its contents. From format 2
/// on, those end with a checksum.
const MARK: [u8; 4] = *b"\x8aBLK";
const BLOCK_HEAD: usize = 16;
pub const CHECKSUM: usize = 4;
/// The types of blocks. A reader skips those that it does not know.
pub const END: u32 = 0;
pub const PROCESS: u32 = 1;
pub const RECORDS: u32 = 2;
pub const GAP: u32 = 3;
pub const DATA: u32 = 4;
/// Before a compressed piece of a capture's data: the process in four bytes, and the piece's offset in eight.
const DATA_HEAD: usize = 12;
/// Before a block's compressed records: the process and the thread in four bytes each, the sequence and time in eight.
const RECORDS_HEAD: usize = 24;

/// A small block can describe a process at great length. This much memory serves 50,000 ordinary ones.
const MAX_DESCRIPTION_BYTES: usize = 64 << 20;

/// Appends the records of a block, as a chunk holds them.
pub fn expand(stored: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let (times_len, rest) = stored.split_first_chunk()?;
    let (times, records) = rest.split_at_checked(u32::from_le_bytes(*times_len) as usize)?;
    let (times, records) = (decompress(times, 8 * WINDOW)?, decompress(records, MAX_CHUNK)?);
    let mut at = out.len();
    // A length takes at most one byte more here than there, and a record has a byte of time at least.
    out.resize(at + records.len() + 2 * times.len() + record::OVERHEAD, 0);
    let (mut times, mut records) = (Values::new(&times), Values::new(&records));
    while !records.is_empty() {
        let (kind, since_last, values) = (records.number()?, times.number()?, records.next()?.bytes()?);
        at += record::put(&mut out[at..], kind, since_last, values);
    }
    out.truncate(at);
    Some(())
}

pub fn decompress(bytes: &[u8], limit: usize) -> Option<Vec<u8>> {
    inflate::decompress_to_vec_zlib_with_limit(bytes, limit).ok()
}

pub fn block_head(kind: u32, len: u32) -> Vec<u8> {
    [MARK, kind.to_le_bytes(), len.to_le_bytes(), (!(kind ^ len)).to_le_bytes()].concat()
}

/// How many of the `len` bytes at `offset` are a block's own contents. `None` if they do not match their checksum.
fn checked_len(source: &Source<'_>, offset: u64, len: usize) -> Result<Option<usize>, String> {
    if source.format == Format::One {
        return Ok(Some(len));
    }
    let bytes = source.read(offset, len)?;
    let intact =
        bytes.split_last_chunk().filter(|(own, checksum)| crc32fast::hash(own) == u32::from_le_bytes(**checksum));
    Ok(intact.map(|(own, _)| own.len()))
}

fn gap(format: Format, contents: &[u8]) -> Option<Gap> {
    let (&cause, text) =
        if format == Format::One { (&(Cause::NotKept as u8), contents) } else { contents.split_first()? };
    Some(Cause::from_number(cause).gap(String::from_utf8_lossy(text).into()))
}

pub fn scan(source: &Source<'_>, gaps: &mut Vec<Gap>) -> Result<Vec<RecordedProcess>, String> {
    const MAX_GAPS: usize = 100;
    // Past the limit there is still room for one of each cause.
    let mut add_gap = |gap: Gap| {
        if gaps.len() < MAX_GAPS || gaps.iter().all(|known| known.cause != gap.cause) {
            gaps.push(gap);
        }
    };
    let mut processes: Vec<(u64, RecordedProcess)> = Vec::new();
    let (mut at, mut memory) = (FIRST_BLOCK, 0);
    loop {
        if memory > MAX_DESCRIPTION_BYTES {
            let path = source.path.display();
            let message = format!("{path} describes more processes than can be read; all from byte {at} on is missing");
            add_gap(Cause::CutShort.gap(message));
            break;
        }
        if !source.has(at, BLOCK_HEAD) {
            add_gap(source.cut_short());
            break;
        }
        let (head, contents) = (source.read(at, BLOCK_HEAD)?, at + BLOCK_HEAD as u64);
        let (kind, len) = (field::<4>(&head, 4) as u32, field::<4>(&head, 8) as usize);
        if head != block_head(kind, len as u32) || len > 2 * MAX_CHUNK {
            let next = next_mark(source, at + 1)?;
            add_gap(source.damaged(std::mem::replace(&mut at, next), next));
            continue;
        }
        let next = contents + len as u64;
        if next > source.len {
            add_gap(source.cut_short());
            break;
        }
        let Some(len) = checked_len(source, contents, len)? else {
            add_gap(source.damaged(std::mem::replace(&mut at, next), next));
            if kind == END {
                break;
            }
            continue;
        };
        let understood = match kind {
            END => break,
            PROCESS => process(source, &source.read(contents, len)?).map(|process| {
                memory += process.1.memory_use();
                processes.push(process);
            }),
            RECORDS if len > RECORDS_HEAD => {
                let head = source.read(contents, RECORDS_HEAD)?;
                let (thread, sequence, time) =
                    (field::<4>(&head, 4) as u32, field::<8>(&head, 8), field::<8>(&head, 16));
                let (offset, len) = (contents + RECORDS_HEAD as u64, (len - RECORDS_HEAD) as u32);
                let owner = processes.last_mut().filter(|(number, _)| *number == field::<4>(&head, 0));
                owner.map(|(_, process)| {
                    process.pieces.push(Piece { thread, sequence, time, offset, len, checksum: None })
                })
            }
            DATA if len > DATA_HEAD => {
                let (head, place) = (source.read(contents, DATA_HEAD)?, (contents + DATA_HEAD as u64, len - DATA_HEAD));
                let owner = processes.last_mut().filter(|(number, _)| *number == field::<4>(&head, 0));
                owner.map(|(_, process)| _ = process.data.insert(field::<8>(&head, 4), place))
            }
            RECORDS | DATA => None,
            GAP => gap(source.format, &source.read(contents, len.min(1024))?).map(&mut add_gap),
            _ => Some(()),
        };
        if understood.is_none() {
            add_gap(source.damaged(at, next));
        }
        at = next;
    }
    if processes.is_empty() {
        return Err(source.damaged_header());
    }
    Ok(processes.into_iter().map(|(_, process)| process).collect())
}

fn process(source: &Source<'_>, contents: &[u8]) -> Option<(u64, RecordedProcess)> {
    let described = decompress(contents.get(4..)?, plain::MAX_DESCRIPTION)?;
    Some((field::<4>(contents, 0), plain::describe(source, &described)?))
}

/// The first place from `at` on where a block may start, or the end of the file.
fn next_mark(source: &Source<'_>, mut at: u64) -> Result<u64, String> {
    const STEP: u64 = 4096;
    while source.has(at, MARK.len()) {
        let bytes = source.read(at, (source.len - at).min(STEP + MARK.len() as u64) as usize)?;
        match bytes.windows(MARK.len()).position(|window| window == MARK) {
            Some(place) => return Ok(at + place as u64),
            None => at += STEP,
        }
    }
    Ok(source.len)
}
