//! Finds the chunks in one process's file.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use OpenCL::api::notices;
use OpenCL::os::mapping;
use OpenCL::trace::Values;
use OpenCL::trace::record::chunk::{self, Checksum};
use OpenCL::trace::record::{Description, header};

use super::layout::{ChunkHead, Format, Header};
use super::source::{self, Piece, Source, WINDOW};
use super::{Cause, RecordedProcess, State, gap};

/// Far more than the longest command line and table of functions that a writer keeps.
pub const MAX_DESCRIPTION: usize = 1 << 20;

pub fn scan(source: &Source<'_>) -> Result<RecordedProcess, String> {
    /// A chunk that is begun during a scan can look like damage, but not each time.
    const SCANS_OF_A_LIVE_FILE: usize = 4;
    let mut process = scan_once(source)?;
    for _ in 1..SCANS_OF_A_LIVE_FILE {
        if process.state != State::Exited && process.gaps.iter().any(|gap| gap.cause == Cause::Damaged) {
            process = scan_once(source)?;
        }
    }
    Ok(process)
}

fn scan_once(source: &Source<'_>) -> Result<RecordedProcess, String> {
    let (header, mut process) = read_header(source)?;
    let (found, has_unused) = find_chunks(source, header.first_chunk, &mut process)?;

    let (title, is_ring) = (process.title(), process.description.ring != 0);
    // A file that is still being written may have grown since it was measured.
    if header.length > source.path.metadata().map_or(source.len, |now| now.len()) {
        process.gaps.push(source.cut_short());
    }
    // A ring reuses no slot before it has used them all.
    let must_have_all = if is_ring { header.exited && has_unused } else { true };
    if must_have_all && header.length <= source.len && process.gaps.is_empty() && found < header.chunks {
        let path = source.path.display();
        process
            .gaps
            .push(Cause::Damaged.gap(format!("{path} is damaged: some of its calls were overwritten with zeros")));
    }
    let last = process.pieces.iter().map(|piece| piece.sequence).max();
    let dropped = (is_ring && last >= Some(process.pieces.len() as u64)).then(|| gap::dropped(&title));
    process
        .gaps
        .extend([gap::stopped(&title, header.stop), dropped, gap::crowded(&title, header.lost)].into_iter().flatten());
    Ok(process)
}

fn read_header(source: &Source<'_>) -> Result<(Header, RecordedProcess), String> {
    let whole = |offset: usize, len| match source.has(offset as u64, len) && len <= MAX_DESCRIPTION {
        true => source.read(offset as u64, len),
        false => Err(source.damaged_header()),
    };
    let fixed = whole(0, source.format.header_len())?;
    let header = Header::parse(source.format, &fixed).ok_or_else(|| source.damaged_header())?;
    let described = whole(fixed.len(), header.description_len)?;
    let is_intact = header.checksum.is_none_or(|checksum| checksum == header::checksum(&fixed, &described));
    let mut process = describe(source, &described).filter(|_| is_intact).ok_or_else(|| source.damaged_header())?;
    (process.description.partial, process.description.exited) = (header.partial, header.exited);
    process.state = State::of_file(&process.description, source.path);
    if process.state == State::Died {
        // It may have exited since its header was read.
        let again = Header::parse(source.format, &whole(0, fixed.len())?);
        if again.is_some_and(|again| again.exited) {
            process.state = State::Running;
        }
    }
    Ok((header, process))
}

/// A process with no pieces yet.
pub fn describe(source: &Source<'_>, described: &[u8]) -> Option<RecordedProcess> {
    const MAX_NEWER: usize = 1024;
    let mut description = Description::decode(Values::new(described))?;
    let is_name = |name: &str| name.len() <= 128 && name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_');
    // A run of thousands of processes should not keep as many copies of the table.
    description.functions.retain(|(id, name)| notices::by_id(*id).is_none() && is_name(name));
    description.functions.truncate(MAX_NEWER);
    description.functions.shrink_to_fit();
    let newer =
        description.functions.iter().filter_map(|(id, name)| Some((*id, notices::unknown_function(*id, name)?)));
    let (newer, pieces, gaps, data) = (newer.collect(), Vec::new(), Vec::new(), Default::default());
    Some(RecordedProcess {
        newer,
        state: State::in_pack(&description),
        description,
        file: source.index,
        pieces,
        gaps,
        data,
        notes: None,
        device_names: Default::default(),
        memory_access: Default::default(),
    })
}

/// Gives the number of chunks that a thread has begun, and whether there is unused space among them.
fn find_chunks(source: &Source<'_>, mut at: u64, process: &mut RecordedProcess) -> Result<(u64, bool), String> {
    let (mut damage, mut begun, mut has_unused, head_len) = (None, 0, false, source.format.chunk_head_len());
    while source.has(at, head_len) {
        let bytes = source.read(at, head_len)?;
        let Some(ChunkHead { size, len, thread, sequence, time, checksum }) = ChunkHead::parse(source.format, &bytes)
        else {
            if ChunkHead::is_unused(source.format, &bytes) {
                has_unused = true;
            } else {
                damage.get_or_insert(at);
            }
            at = (at + 1).next_multiple_of(chunk::ALIGNMENT as u64);
            continue;
        };
        damage.take().into_iter().for_each(|from| process.add_gap(source.damaged(from, at)));
        let offset = at + head_len as u64;
        if let len @ 1.. = len.min(source.len - offset) as u32 {
            // What is left of a chunk that is cut short cannot be checked.
            let checksum = checksum.filter(|checksum| checksum.len <= len);
            process.pieces.push(Piece { thread, sequence, time, offset, len, checksum });
        }
        begun += u64::from(thread != 0);
        at += size;
    }
    damage.into_iter().for_each(|from| process.add_gap(source.damaged(from, source.len)));
    Ok((begun, has_unused))
}

/// Whether the piece is as it was written, as far as its checksum covers it.
pub fn is_intact(file: &File, piece: &Piece) -> io::Result<bool> {
    let Some(stored) = piece.checksum else { return Ok(true) };
    Ok(extend(file, piece, Checksum::new(piece.thread, piece.sequence, piece.time), stored.len)? == stored)
}

/// The checksum that covers the first `len` bytes of the piece.
fn extend(file: &File, piece: &Piece, mut checksum: Checksum, len: u32) -> io::Result<Checksum> {
    let mut window = vec![0; WINDOW.min(len as usize)];
    while checksum.len < len {
        let part = &mut window[..WINDOW.min((len - checksum.len) as usize)];
        source::read_at(file, piece.offset + u64::from(checksum.len), part)?;
        checksum = checksum.extended(part);
    }
    Ok(checksum)
}

/// Does for a process that is gone what it would have done at its exit: the checksums, and the right to write.
pub fn finish(path: &Path, pieces: &[Piece]) -> io::Result<()> {
    mapping::set_read_only(&File::open(path)?, false)?;
    let mut file = File::options().read(true).write(true).open(path)?;
    for piece in pieces {
        if let Some(checksum) = piece.checksum.filter(|checksum| checksum.len < piece.len) {
            let whole = extend(&file, piece, checksum, piece.len)?;
            file.seek(SeekFrom::Start(piece.offset - (chunk::RECORDS - chunk::CHECKSUM) as u64))?;
            file.write_all(&whole.encode().to_le_bytes())?;
        }
    }
    Ok(())
}

/// Whether a ring has given the piece's place to another chunk since the scan.
pub fn was_reused(file: &File, format: Format, piece: &Piece) -> io::Result<bool> {
    let mut bytes = vec![0; format.chunk_head_len()];
    source::read_at(file, piece.offset - bytes.len() as u64, &mut bytes)?;
    Ok(ChunkHead::parse(format, &bytes).is_none_or(|head| head.sequence != piece.sequence || head.len == 0))
}
