//! What a timeline is made of.

use std::borrow::Cow;

use OpenCL::analysis::{LineOptions, Printer};
use OpenCL::api::{Class, param};
use OpenCL::trace::{Call, Command};

pub enum Item<'a> {
    /// Comes before its slices and its children.
    Track {
        track: Track,
        parent: Option<Track>,
        kind: TrackKind,
        name: &'a str,
    },
    Slice(&'a Slice<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Track {
    /// Counts the run's tracks from 0.
    pub index: usize,
    /// The system's ids, where there are such and they are distinct. Otherwise made up. Both fit an `i32`.
    pub pid: u32,
    pub tid: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TrackKind {
    Process,
    Thread,
    /// A thread's ranges. They need not nest with its calls: one may begin in a callback and end after it.
    Ranges,
    /// A queue gets more than one track if its commands overlap in time.
    Queue,
    Memory,
}

/// Slices of one track nest or are apart. Each comes after those inside it.
pub struct Slice<'a> {
    pub track: Track,
    /// How many slices are around it.
    pub depth: usize,
    /// Nanoseconds since the run began.
    pub start: u64,
    pub end: u64,
    pub subject: Subject<'a>,
}

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// Or a callback. One with no exit lasts until its process's last event.
    Call(&'a Call<'a>),
    /// An instant: a marker, or one end of a range that cannot be drawn as such.
    Marker(&'a Call<'a>),
    Range {
        name: &'a str,
        ended: bool,
    },
    Command {
        command: &'a Command<'a>,
        /// The track and start of its enqueue's slice, unless the recording lacks that.
        origin: Option<(Track, u64)>,
        /// Of a transfer, if they are known.
        bytes: Option<u64>,
    },
    /// How many bytes of device memory the process had for that time.
    Memory(u64),
}

impl Slice<'_> {
    pub fn name(&self) -> Cow<'_, str> {
        match self.subject {
            Subject::Call(call) if call.exit.is_none() => format!("{} (did not return)", call.function.name).into(),
            Subject::Call(call) => call.function.name.into(),
            Subject::Marker(call) => label(call),
            Subject::Range { name, ended: true } => name.into(),
            Subject::Range { name, ended: false } => format!("{name} (did not end)").into(),
            Subject::Command { command: Command { call, .. }, .. } => match call.kernel() {
                Some(kernel) if !kernel.name.is_empty() => kernel.name.as_str().into(),
                _ => call.function.name.trim_start_matches("clEnqueue").into(),
            },
            Subject::Memory(_) => MEMORY.into(),
        }
    }

    pub fn category(&self) -> &'static str {
        match self.subject {
            Subject::Call(call) if call.exit.is_none() => "unfinished",
            Subject::Call(call) if call.function.classes.contains(&Class::Callback) => "callback",
            Subject::Call(call) if call.failed() => "failed",
            Subject::Call(_) => "call",
            Subject::Marker(_) => "marker",
            Subject::Range { .. } => "range",
            Subject::Command { .. } => "command",
            Subject::Memory(_) => "memory",
        }
    }

    /// Numbers to sort and query by, with their names.
    pub fn figures(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let numbers = match self.subject {
            Subject::Command { command: Command { times, weight, .. }, bytes, .. } => {
                [Some(times.start - times.queued), Some(*weight), bytes]
            }
            _ => [None; 3],
        };
        ["waited_ns", "weight", "bytes"].into_iter().zip(numbers).filter_map(|(name, number)| Some((name, number?)))
    }

    /// What `clshim show` prints for it, or nothing. The text is kept in `buffer`.
    pub fn line<'b>(&self, buffer: &'b mut String) -> &'b str {
        let printer = Printer(LineOptions::default());
        buffer.clear();
        match self.subject {
            Subject::Marker(call) => printer.entered(buffer, call),
            Subject::Call(call) if call.exit.is_none() => printer.unfinished(buffer, call),
            // A callback has its line on entry and any other call on return, so just one of these prints.
            Subject::Call(call) => {
                printer.entered(buffer, call);
                printer.returned(buffer, call);
            }
            Subject::Command { command, .. } => printer.command(buffer, command),
            Subject::Range { .. } | Subject::Memory(_) => {}
        }
        buffer.trim_end()
    }
}

pub const MEMORY: &str = "device memory";

/// The text of a marker or the name of a range. Where the program gave none, the function's name.
pub fn label<'a>(call: &Call<'a>) -> Cow<'a, str> {
    let text = call.input(param::text).text().or(call.input(param::name).text()).filter(|text| !text.is_empty());
    text.map_or(call.function.name.into(), String::from_utf8_lossy)
}
