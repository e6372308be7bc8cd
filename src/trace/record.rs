//! The layout of a recording's file. `docs/format.md` describes it.

use super::{Values, Writer, put_number};
use crate::api::FunctionId;

pub const EXTENSION: &str = "clrec";
pub const MAGIC: [u8; 8] = *b"\x89CLSHIM\n";
/// Changes only when an older reader would misread the file.
pub const VERSION: u32 = 2;

/// Numbers that change while the process runs, and so can be under no checksum. Each is stored in eight bytes, multiplied
/// by a prime: one store or addition still changes it, and damage shows as a remainder.
pub mod counter {
    pub const ONE: u64 = 65_521;

    #[inline(always)]
    pub const fn encode(number: u64) -> u64 {
        number.wrapping_mul(ONE)
    }

    /// `None` if it is damaged.
    pub fn decode(stored: u64) -> Option<u64> {
        stored.is_multiple_of(ONE).then_some(stored / ONE)
    }
}

/// Offsets in the file's header. All fixed-width numbers are little-endian.
pub mod header {
    /// Four bytes.
    pub const VERSION: usize = 8;
    /// Four bytes: the offset of the first chunk.
    pub const SIZE: usize = 12;
    /// Four bytes: the length of the description.
    pub const DESCRIPTION_LEN: usize = 16;
    /// Four bytes: the [`checksum`].
    pub const CHECKSUM: usize = 20;
    /// A [counter](super::counter), like the next five: how many records found no place in a ring.
    pub const LOST: usize = 24;
    /// How long the file has grown, which tells a copy that was cut short.
    pub const LENGTH: usize = 32;
    /// How many chunks were begun, which tells a copy whose end has become zeros.
    pub const CHUNKS: usize = 40;
    /// A [`Stop`](super::Stop), or 0.
    pub const STOP: usize = 48;
    /// 1 once a filter or a pause has left a call out.
    pub const PARTIAL: usize = 56;
    /// 1 once the process has run its destructors.
    pub const EXITED: usize = 64;
    /// Encoded values: the text of a key, then its value, and so on.
    pub const DESCRIPTION: usize = 72;

    /// Of all that never changes. `start` is the start of the file.
    pub fn checksum(start: &[u8], description: &[u8]) -> u32 {
        crc32fast::hash(&[&start[..CHECKSUM], description].concat())
    }
}

/// Offsets in a chunk, which holds records of one thread and decodes alone.
pub mod chunk {
    pub const MAGIC: [u8; 4] = *b"\x8aCHK";
    /// Four bytes.
    pub const THREAD: usize = 4;
    /// A [counter](super::counter): where the last whole record ends, from the start of the chunk.
    pub const USED: usize = 8;
    /// Eight bytes: counts the process's chunks from 0. A ring's earliest are gone.
    pub const SEQUENCE: usize = 16;
    /// Eight bytes: the base time, to which the first record's time is relative.
    pub const TIME: usize = 24;
    /// A counter: the distance to the next chunk, a multiple of eight.
    pub const SIZE: usize = 32;
    /// Eight bytes: a [`Checksum`].
    pub const CHECKSUM: usize = 40;
    pub const RECORDS: usize = 48;
    /// After zeros or damage, the next chunk starts at a multiple of this in the file.
    pub const ALIGNMENT: usize = 4096;

    /// Covers a chunk's thread, sequence and time from the start, and its records once it is finished.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Checksum {
        /// How many bytes of records it covers.
        pub len: u32,
        crc: u32,
    }

    impl Checksum {
        /// Of a chunk that has no records yet.
        pub fn new(thread: u32, sequence: u64, time: u64) -> Self {
            let fields = [thread.into(), sequence, time].map(u64::to_le_bytes);
            Self { len: 0, crc: crc32fast::hash(fields.as_flattened()) }
        }

        /// `records` follow those that it covers.
        #[must_use]
        pub fn extended(self, records: &[u8]) -> Self {
            let mut hasher = crc32fast::Hasher::new_with_initial(self.crc);
            hasher.update(records);
            Self { len: self.len + records.len() as u32, crc: hasher.finalize() }
        }

        /// One word, so that a crash cannot part the two halves.
        pub fn encode(self) -> u64 {
            u64::from(self.crc) << 32 | u64::from(self.len)
        }

        pub fn decode(stored: u64) -> Self {
            Self { len: stored as u32, crc: (stored >> 32) as u32 }
        }
    }
}

/// Why a recording ends before its process did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// A full disk, a quota, or a limit on the size of files.
    NoSpace = 1,
    /// Any other failure to write.
    Unwritable = 2,
    Bug = 3,
}

/// Completes its thread's latest entry that has no exit yet.
pub const EXIT: u64 = 0;
/// Describes a [`Kernel`](super::Kernel), before the first record of its chunk that names it.
pub const KERNEL: u64 = 1;
/// The device's times for one command, or its [status](super::CommandStatus).
pub const COMMAND: u64 = 2;
/// One of a capture's [notes](super::note::Note).
pub const NOTE: u64 = 3;
/// A device, its name and its [clock](super::DeviceClock), in each call that makes a queue for timing.
pub const DEVICE: u64 = 4;
/// Describes a [`Stack`](super::Stack), before its thread's first call that has it. A ring has it in each chunk.
pub const STACK: u64 = 5;
/// An [`Observation`](super::Observation) about one of its thread's calls.
pub const OBSERVATION: u64 = 6;
/// How a kernel uses memory, or why that is not known.
pub const MEMORY_ACCESS: u64 = 7;
/// Types below this that a reader does not know are skipped.
pub const FIRST_ENTRY: u64 = 8;

/// The type of the record that a call of this function begins with.
#[inline(always)]
pub const fn entry(function: FunctionId) -> u64 {
    FIRST_ENTRY + function as u64
}

/// The room that [`put`] needs beyond the values.
pub const OVERHEAD: usize = 27;

/// Writes a record at the start of `out` and returns its length: three numbers, then the values.
#[inline(always)]
pub fn put(out: &mut [u8], kind: u64, since_last: u64, values: &[u8]) -> usize {
    let mut at = 0;
    for number in [kind, since_last, values.len() as u64] {
        at += put_number(out[at..].first_chunk_mut().expect("the caller made room"), number);
    }
    out[at..][..values.len()].copy_from_slice(values);
    at + values.len()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    pub kind: u64,
    /// Nanoseconds since the record before it, or since the chunk's time.
    pub since_last: u64,
    pub values: Values<'a>,
}

impl<'a> Record<'a> {
    /// Takes the next record from a chunk's bytes. `None` if they end, or are damaged.
    #[inline(always)]
    pub fn take(records: &mut Values<'a>) -> Option<Self> {
        let (kind, since_last, len) = (records.number()?, records.number()?, records.number()?);
        Some(Self { kind, since_last, values: Values::new(records.take(len)?) })
    }
}

/// What a file says of the process that wrote it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Description {
    /// Shared by the processes whose recordings belong together.
    pub run: String,
    pub host: String,
    pub pid: u32,
    /// In an MPI job.
    pub rank: Option<u64>,
    pub command: Vec<String>,
    /// When recording began, on the process's monotonic clock.
    pub start: u64,
    /// As in [`Process`](super::Process).
    pub clock_offset: u64,
    /// The size of the ring, or 0.
    pub ring: u64,
    /// One command in this many was to be timed, or 0 for none.
    pub timing: u64,
    /// Whether each call has the id of its stack, and whether observations were recorded for advice.
    pub stacks: bool,
    pub advice: bool,
    /// For a capture of a window: how many launches the process had made before that.
    pub launches_before: Option<u64>,
    /// Whether a filter or a pause left calls out. A process's own file has this in its header.
    pub partial: bool,
    /// Whether the process has run its destructors. That too is in the header of its own file.
    pub exited: bool,
    /// Whether a process that had not exited was still running when it was packed, if that was known.
    pub running: Option<bool>,
    /// The version of clshim that wrote it.
    pub writer: String,
    /// The name of each function id, so that a reader can name those that are newer than it is.
    pub functions: Vec<(u64, String)>,
}

impl Description {
    /// The file's header, for a first chunk at the next multiple of `alignment`.
    pub fn header(&self, alignment: usize) -> Vec<u8> {
        let described = self.encode();
        let size = (header::DESCRIPTION + described.len()).next_multiple_of(alignment);
        let fixed = [VERSION, size as u32, described.len() as u32].map(u32::to_le_bytes);
        let start = [&MAGIC, fixed.as_flattened()].concat();
        let counters = [0; header::DESCRIPTION - header::LOST];
        [&start[..], &header::checksum(&start, &described).to_le_bytes(), &counters, &described].concat()
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Writer::default();
        for (key, text) in [("run", &self.run), ("host", &self.host), ("writer", &self.writer)] {
            out.text(key.as_bytes());
            out.text(text.as_bytes());
        }
        let numbers =
            [("pid", self.pid.into()), ("start", self.start), ("clock_offset", self.clock_offset), ("ring", self.ring)];
        let optional = [
            self.rank.map(|rank| ("rank", rank)),
            self.stacks.then_some(("stacks", 1)),
            self.advice.then_some(("advice", 1)),
            self.launches_before.map(|count| ("launches_before", count)),
            self.partial.then_some(("partial", 1)),
            self.exited.then_some(("exited", 1)),
            self.running.map(|running| ("running", running.into())),
            (self.timing > 0).then_some(("timing", self.timing)),
        ];
        for (key, number) in numbers.into_iter().chain(optional.into_iter().flatten()) {
            out.text(key.as_bytes());
            out.number(number);
        }
        out.text(b"command");
        out.list(self.command.len());
        self.command.iter().for_each(|word| out.text(word.as_bytes()));
        out.text(b"functions");
        out.list(2 * self.functions.len());
        for (id, name) in &self.functions {
            out.number(*id);
            out.text(name.as_bytes());
        }
        out.since(0).into()
    }

    /// Keys that it does not know are skipped.
    pub fn decode(mut values: Values<'_>) -> Option<Self> {
        let string = |value: super::Value<'_>| Some(String::from_utf8_lossy(value.text()?).into_owned());
        let mut found = Self::default();
        while !values.is_empty() {
            let (key, value) = (values.next()?.text()?, values.next()?);
            match key {
                b"run" => found.run = string(value)?,
                b"host" => found.host = string(value)?,
                b"writer" => found.writer = string(value)?,
                b"pid" => found.pid = value.number()?.try_into().ok()?,
                b"rank" => found.rank = value.number(),
                b"stacks" => found.stacks = value.number()? != 0,
                b"advice" => found.advice = value.number()? != 0,
                b"launches_before" => found.launches_before = Some(value.number()?),
                b"partial" => found.partial = value.number()? != 0,
                b"exited" => found.exited = value.number()? != 0,
                b"running" => found.running = Some(value.number()? != 0),
                b"start" => found.start = value.number()?,
                b"clock_offset" => found.clock_offset = value.number()?,
                b"ring" => found.ring = value.number()?,
                b"timing" => found.timing = value.number()?,
                b"command" => found.command = value.items().map(string).collect::<Option<_>>()?,
                b"functions" => {
                    let mut items = value.items();
                    found.functions = std::iter::from_fn(|| Some((items.number()?, string(items.next()?)?))).collect();
                }
                _ => {}
            }
        }
        Some(found)
    }
}
