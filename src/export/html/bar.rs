//! What the page draws: one slice, or several neighbours as one.

use OpenCL::api::Class;
use OpenCL::trace::Call;

use crate::export::timeline::{Slice, Subject};

/// The page has a colour for each of these names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    Kernel,
    Transfer,
    Wait,
    Build,
    #[default]
    Other,
    Callback,
    Range,
    Marker,
    Failed,
    Unfinished,
    Memory,
}

impl Family {
    pub fn of(slice: &Slice<'_>) -> Self {
        match slice.subject {
            Subject::Call(call) if call.exit.is_none() => Self::Unfinished,
            Subject::Call(call) if call.failed() => Self::Failed,
            Subject::Call(call) => Self::of_function(call),
            Subject::Command { command, .. } => Self::of_function(&command.call),
            Subject::Marker(_) => Self::Marker,
            Subject::Range { .. } => Self::Range,
            Subject::Memory(_) => Self::Memory,
        }
    }

    fn of_function(call: &Call<'_>) -> Self {
        let is = |class| call.function.classes.contains(&class);
        match () {
            () if is(Class::Callback) => Self::Callback,
            () if is(Class::Transfer) => Self::Transfer,
            () if is(Class::Kernel) && is(Class::Enqueue) => Self::Kernel,
            () if is(Class::Sync) => Self::Wait,
            () if is(Class::Program) && !is(Class::Query) && !is(Class::Reference) => Self::Build,
            () => Self::Other,
        }
    }
}

/// A track's index, and a depth in it.
pub type Row = (usize, usize);

#[derive(Default)]
pub struct Bar {
    pub row: Row,
    pub start: u64,
    pub end: u64,
    /// How many slices it stands for. With several, it has the family and name of the longest, and no line.
    pub count: u64,
    pub family: Family,
    pub name: String,
    pub line: String,
    /// The most device memory during it.
    pub bytes: u64,
    /// The track and start of a command's enqueue.
    pub origin: Option<(usize, u64)>,
    longest: u64,
}

impl Bar {
    /// Resets the bar to stand for this slice alone.
    pub fn set(&mut self, slice: &Slice<'_>) {
        (self.row, self.start, self.end) = (row(slice), slice.start, slice.end);
        (self.count, self.bytes) = (1, bytes(slice));
        self.origin = match slice.subject {
            Subject::Command { origin, .. } => origin.map(|(track, time)| (track.index, time)),
            _ => None,
        };
        let len = slice.line(&mut self.line).len();
        self.line.truncate(len);
        self.take_name(slice);
    }

    pub fn absorb(&mut self, slice: &Slice<'_>) {
        (self.start, self.end) = (self.start.min(slice.start), self.end.max(slice.end));
        (self.count, self.bytes, self.origin) = (self.count + 1, self.bytes.max(bytes(slice)), None);
        self.line.clear();
        if slice.end - slice.start > self.longest {
            self.take_name(slice);
        }
    }

    fn take_name(&mut self, slice: &Slice<'_>) {
        (self.family, self.longest) = (Family::of(slice), slice.end - slice.start);
        slice.name().as_ref().clone_into(&mut self.name);
    }
}

pub fn row(slice: &Slice<'_>) -> Row {
    (slice.track.index, slice.depth)
}

fn bytes(slice: &Slice<'_>) -> u64 {
    if let Subject::Memory(bytes) = slice.subject { bytes } else { 0 }
}
