//! What a Python frame says of its place in the source.

use std::slice;

use super::layout::{self, Layout};
use super::line_table::{self, Found};

/// Longer names are cut.
const MAX_CHARACTERS: usize = 4096;

/// The parts of a code object that name a line. None of them changes while the object lives.
pub struct Code<'a> {
    pub file: Text<'a>,
    pub function: Text<'a>,
    pub first_line: i32,
    pub line_table: &'a [u8],
    layout: &'static Layout,
}

/// The content of a `str`.
#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub bytes: &'a [u8],
    /// Of one character, in bytes.
    pub width: usize,
}

impl Code<'_> {
    /// # Safety
    /// `address` must be a code object of that layout, which outlives the result.
    #[inline(always)]
    pub(super) unsafe fn at(address: usize, layout: &'static Layout) -> Self {
        // SAFETY: a code object owns these two strings and these bytes.
        unsafe {
            let table: usize = read(address + layout.code.line_table);
            Self {
                file: Text::at(read(address + layout.code.file), layout),
                function: Text::at(read(address + layout.code.name), layout),
                first_line: read(address + layout.code.first_line),
                line_table: slice::from_raw_parts((table + layout::BYTES_DATA) as _, read(table + layout::LENGTH)),
                layout,
            }
        }
    }

    pub fn find_line(&self, instruction: usize) -> Found {
        let find = if self.layout.is_3_10() { line_table::find_in_pairs } else { line_table::find_in_locations };
        find(self.line_table, instruction)
    }
}

impl Text<'_> {
    /// # Safety
    /// `address` must be a `str` of that layout, which outlives the result.
    #[inline(always)]
    unsafe fn at(address: usize, layout: &Layout) -> Self {
        const COMPACT: u8 = 0x20;
        const ASCII: u8 = 0x40;
        let (ascii_header, header) = layout.string_headers;
        // SAFETY: a compact string's characters follow its header, and any other has a pointer to them there.
        unsafe {
            let state: u8 = read(address + layout::STRING_STATE);
            let data = match (state & COMPACT != 0, state & ASCII != 0) {
                (true, true) => address + ascii_header,
                (true, false) => address + header,
                (false, _) => read(address + header),
            };
            let (width, characters) = (usize::from(state >> 2 & 7), read::<usize>(address + layout::LENGTH));
            // Before 3.12, a string that an old interface has made may have neither data nor a width.
            let len = characters.min(MAX_CHARACTERS) * width;
            Self { bytes: if len == 0 { &[] } else { slice::from_raw_parts(data as _, len) }, width }
        }
    }

    pub fn decode(self) -> String {
        let numbers = self.bytes.chunks_exact(self.width.max(1)).map(crate::os::memory::unsigned);
        numbers.map(|number| char::from_u32(number as u32).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    }
}

/// # Safety
/// There must be a `T` at `address`.
#[inline(always)]
unsafe fn read<T>(address: usize) -> T {
    // SAFETY: the caller guarantees this.
    unsafe { (address as *const T).read() }
}
