//! Recognises the lines of one thread's Python frames, so that each is decoded only once.

use std::sync::Arc;

use crate::os::python::{Code, Position, Text};
use crate::trace::{Frame, NumberMap, digest};

/// The cache starts again when it holds about this much.
const MAX_BYTES: usize = 4 << 20;
const BYTES_PER_LINE: usize = 256;

#[derive(Default)]
pub struct ScriptLines {
    known: NumberMap<Position, Known>,
    bytes: usize,
}

pub struct Line {
    /// The same in every process.
    pub id: u64,
    pub frame: Arc<Frame>,
}

/// A line, with a copy of all that it was decoded from. The code's address would not do: a notebook's next cell, or the
/// next `exec`, often gets the address of the last.
struct Known {
    line: Option<Line>,
    file: (Box<[u8]>, usize),
    function: (Box<[u8]>, usize),
    first_line: i32,
    line_table: Box<[u8]>,
}

impl ScriptLines {
    /// Calls `take` with the line, unless the frame is one that the interpreter has added for itself.
    #[inline(always)]
    pub fn look_up(&mut self, position: Position, code: &Code<'_>, take: impl FnOnce(&Line)) {
        let known = match self.known.get(&position) {
            Some(known) if known.is_from(code) => known,
            _ => self.learn(position, code),
        };
        known.line.as_ref().map(take);
    }

    #[cold]
    fn learn(&mut self, position: Position, code: &Code<'_>) -> &Known {
        if self.bytes > MAX_BYTES {
            *self = Self::default();
        }
        let known = Known::new(code, position.instruction);
        self.bytes += BYTES_PER_LINE + known.file.0.len() + known.function.0.len() + known.line_table.len();
        self.known.entry(position).insert_entry(known).into_mut()
    }
}

impl Known {
    fn new(code: &Code<'_>, instruction: usize) -> Self {
        let found = code.find_line(instruction);
        let number = found.line.and_then(|line| u32::try_from(line + i64::from(code.first_line)).ok());
        let line = (code.first_line > 0 || number.is_some()).then(|| {
            // The first instruction of a module is on line 0.
            let frame = Frame::of_script(code.function.decode(), code.file.decode(), number.filter(|&line| line > 0));
            Line { id: digest(format!("{frame:?}").as_bytes()), frame: frame.into() }
        });
        let copy = |text: Text<'_>| (text.bytes.into(), text.width);
        let line_table = code.line_table[..found.used].into();
        Self { line, file: copy(code.file), function: copy(code.function), first_line: code.first_line, line_table }
    }

    #[inline(always)]
    fn is_from(&self, code: &Code<'_>) -> bool {
        let is_same =
            |(bytes, width): &(Box<[u8]>, usize), text: Text<'_>| *width == text.width && **bytes == *text.bytes;
        self.first_line == code.first_line
            && is_same(&self.file, code.file)
            && is_same(&self.function, code.function)
            && code.line_table.starts_with(&self.line_table)
    }
}
