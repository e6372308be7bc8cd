//! Finds the chunks in one process's file.

use std::fs::File;
use std::io;

use OpenCL::api::notices;
use OpenCL::trace::Values;
use OpenCL::trace::record::{Description, Stop, chunk, header};

use super::Recorded;
use super::store::{self, MAX_CHUNK, Piece, Source, field};

/// Far more than the longest command line and table of functions that a writer keeps.
pub const MAX_DESCRIPTION: usize = 1 << 20;

pub fn scan(source: &Source<'_>) -> Result<Recorded, String> {
    let whole = |offset: usize, len| match source.has(offset as u64, len) && len <= MAX_DESCRIPTION {
        true => source.read(offset as u64, len),
        false => Err(source.damaged_header()),
    };
    let fixed = whole(0, header::DESCRIPTION)?;
    let described = whole(header::DESCRIPTION, field::<4>(&fixed, header::DESCRIPTION_LEN) as usize)?;
    let mut process = describe(source, &described).ok_or_else(|| source.damaged_header())?;
    let found = find_chunks(source, field::<4>(&fixed, header::SIZE), &mut process)?;

    process.description.partial = field::<4>(&fixed, header::PARTIAL) != 0;
    process.description.exited = field::<4>(&fixed, header::EXITED) != 0;
    let title = process.title();
    let stop = match field::<4>(&fixed, header::STOP) {
        0 => None,
        stop if stop == Stop::NoSpace as u64 => Some("the disk was full, or a limit on files was reached"),
        stop if stop == Stop::Bug as u64 => Some("clshim met a bug of its own"),
        _ => Some("the file could not be written"),
    };
    process.gaps.extend(stop.map(|reason| format!("the recording of {title} stopped early: {reason}")));
    let last = process.pieces.iter().map(|piece| piece.sequence).max();
    if process.description.ring != 0 && last >= Some(process.pieces.len() as u64) {
        process.gaps.push(format!("{title} was recorded in a ring, which has dropped its earlier calls"));
    }
    if let lost @ 1.. = field::<8>(&fixed, header::LOST) {
        process.gaps.push(format!("{title} had more threads than its ring serves; {lost} records are missing"));
    }
    // A file that is still being written may have grown since it was measured.
    if field::<8>(&fixed, header::LENGTH) > source.path.metadata().map_or(source.len, |now| now.len()) {
        process.gaps.push(source.cut_short());
    }
    let is_all_in_view = process.description.ring == 0 && field::<8>(&fixed, header::LENGTH) <= source.len;
    if is_all_in_view && process.gaps.is_empty() && found < field::<8>(&fixed, header::CHUNKS) {
        process.gaps.push(format!("{} is damaged: zeros stand where some of its calls were", source.path.display()));
    }
    Ok(process)
}

/// A process with no pieces yet.
pub fn describe(source: &Source<'_>, described: &[u8]) -> Option<Recorded> {
    const MAX_NEWER: usize = 1024;
    let mut description = Description::decode(Values::new(described))?;
    let is_name = |name: &str| name.len() <= 128 && name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_');
    // A run of thousands of processes should not keep as many copies of the table.
    description.functions.retain(|(id, name)| notices::by_id(*id).is_none() && is_name(name));
    description.functions.truncate(MAX_NEWER);
    description.functions.shrink_to_fit();
    let newer = description.functions.iter().filter_map(|(id, name)| Some((*id, notices::stand_in(*id, name)?)));
    let (newer, pieces, gaps, data) = (newer.collect(), Vec::new(), Vec::new(), Default::default());
    Some(Recorded {
        newer,
        description,
        file: source.index,
        pieces,
        gaps,
        data,
        notes: None,
        device_names: Default::default(),
    })
}

/// Gives the number of chunks that a thread has begun.
fn find_chunks(source: &Source<'_>, mut at: u64, process: &mut Recorded) -> Result<u64, String> {
    let (mut damage, mut begun) = (None, 0);
    while source.has(at, chunk::RECORDS) {
        let head = source.read(at, chunk::RECORDS)?;
        let (size, used) = (field::<4>(&head, chunk::SIZE), field::<4>(&head, chunk::USED));
        let is_chunk = head.starts_with(&chunk::MAGIC)
            && size.is_multiple_of(8)
            && size <= MAX_CHUNK as u64
            && (chunk::RECORDS as u64..=size).contains(&used);
        if !is_chunk {
            // Zeros are space that no thread has used, and a process may have died before it wrote the magic number.
            if !head.starts_with(&[0; 4]) || head[chunk::THREAD..].iter().any(|&byte| byte != 0) {
                damage.get_or_insert(at);
            }
            at = (at + 1).next_multiple_of(chunk::ALIGNMENT as u64);
            continue;
        }
        damage.take().into_iter().for_each(|from| process.add_gap(source.damaged(from, at)));
        let offset = at + chunk::RECORDS as u64;
        if let len @ 1.. = (at + used).min(source.len) - offset {
            let (thread, time) = (field::<4>(&head, chunk::THREAD) as u32, field::<8>(&head, chunk::TIME));
            let sequence = field::<8>(&head, chunk::SEQUENCE);
            process.pieces.push(Piece { thread, sequence, time, offset, len: len as u32 });
        }
        begun += u64::from(field::<4>(&head, chunk::THREAD) != 0);
        at += size;
    }
    damage.into_iter().for_each(|from| process.add_gap(source.damaged(from, source.len)));
    Ok(begun)
}

/// Whether a ring has given the piece's place to another chunk since the scan.
pub fn was_reused(file: &File, piece: &Piece) -> io::Result<bool> {
    let mut head = [0; chunk::RECORDS];
    store::read_at(file, piece.offset - chunk::RECORDS as u64, &mut head)?;
    Ok(!head.starts_with(&chunk::MAGIC) || field::<8>(&head, chunk::SEQUENCE) != piece.sequence)
}
