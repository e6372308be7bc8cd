//! The fixed fields of a process's file and of its chunks, in each format.

use OpenCL::trace::record::chunk::{self, Checksum};
use OpenCL::trace::record::{counter, header};

/// No writer makes a chunk, or a description, longer than this.
pub const MAX_CHUNK: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// It has no checksums.
    One,
    Two,
}

impl Format {
    /// Where the description starts.
    pub fn header_len(self) -> usize {
        if self == Self::One { 56 } else { header::DESCRIPTION }
    }

    /// Where a chunk's records start.
    pub fn chunk_head_len(self) -> usize {
        if self == Self::One { 32 } else { chunk::RECORDS }
    }
}

pub struct Header {
    pub first_chunk: u64,
    pub description_len: usize,
    pub checksum: Option<u32>,
    pub lost: u64,
    pub length: u64,
    pub chunks: u64,
    pub stop: u64,
    pub partial: bool,
    pub exited: bool,
}

impl Header {
    /// `None` if a counter is damaged.
    pub fn parse(format: Format, bytes: &[u8]) -> Option<Self> {
        let counter = |offset| counter::decode(field::<8>(bytes, offset));
        Some(match format {
            Format::One => Self {
                first_chunk: field::<4>(bytes, 12),
                description_len: field::<4>(bytes, 20) as usize,
                checksum: None,
                lost: field::<8>(bytes, 24),
                length: field::<8>(bytes, 32),
                chunks: field::<8>(bytes, 48),
                stop: field::<4>(bytes, 16),
                partial: field::<4>(bytes, 40) != 0,
                exited: field::<4>(bytes, 44) != 0,
            },
            Format::Two => Self {
                first_chunk: field::<4>(bytes, header::SIZE),
                description_len: field::<4>(bytes, header::DESCRIPTION_LEN) as usize,
                checksum: Some(field::<4>(bytes, header::CHECKSUM) as u32),
                lost: counter(header::LOST)?,
                length: counter(header::LENGTH)?,
                chunks: counter(header::CHUNKS)?,
                stop: counter(header::STOP)?,
                partial: counter(header::PARTIAL)? != 0,
                exited: counter(header::EXITED)? != 0,
            },
        })
    }
}

pub struct ChunkHead {
    pub size: u64,
    /// The length of its records.
    pub len: u64,
    pub thread: u32,
    pub sequence: u64,
    pub time: u64,
    pub checksum: Option<Checksum>,
}

impl ChunkHead {
    /// `None` if no sound chunk starts with these bytes.
    pub fn parse(format: Format, bytes: &[u8]) -> Option<Self> {
        let counter = |offset| counter::decode(field::<8>(bytes, offset));
        let (size, used, checksum) = match format {
            Format::One => (field::<4>(bytes, 4), field::<4>(bytes, 8), None),
            Format::Two => (
                counter(chunk::SIZE)?,
                counter(chunk::USED)?,
                Some(Checksum::decode(field::<8>(bytes, chunk::CHECKSUM))),
            ),
        };
        let len = used.checked_sub(format.chunk_head_len() as u64)?;
        // An empty chunk in a ring may still have the checksum of the one before it.
        let covers_too_much = len > 0 && checksum.is_some_and(|checksum| u64::from(checksum.len) > len);
        let is_sound = size.is_multiple_of(8) && (used..=MAX_CHUNK as u64).contains(&size) && !covers_too_much;
        let (thread, sequence, time) = Self::identity(format, bytes);
        (bytes.starts_with(&chunk::MAGIC) && is_sound).then_some(Self { size, len, thread, sequence, time, checksum })
    }

    /// Whether no thread has begun a chunk here. A process may die after it has written the lengths and nothing else.
    pub fn is_unused(format: Format, bytes: &[u8]) -> bool {
        bytes.starts_with(&[0; 4]) && Self::identity(format, bytes) == (0, 0, 0)
    }

    fn identity(format: Format, bytes: &[u8]) -> (u32, u64, u64) {
        let thread = field::<4>(bytes, if format == Format::One { 12 } else { chunk::THREAD });
        (thread as u32, field::<8>(bytes, chunk::SEQUENCE), field::<8>(bytes, chunk::TIME))
    }
}

/// The little-endian number of `N` bytes at `offset`.
pub fn field<const N: usize>(bytes: &[u8], offset: usize) -> u64 {
    let mut word = [0; 8];
    word[..N].copy_from_slice(&bytes[offset..][..N]);
    u64::from_le_bytes(word)
}
