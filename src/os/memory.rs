//! Reads the program's memory. A program may pass any pointer and expect an error code, so none is trusted.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ops::Range;

use super::sys;

/// No system has smaller pages.
const PAGE: usize = 4096;
/// The most that one read may span.
pub const MAX_READ: usize = 64 << 20;

/// Checks and reads addresses for one thread. A check costs a system call, so results are cached until
/// [`Self::forget`].
pub struct Memory {
    stack: Range<usize>,
    readable: [Cell<usize>; 32],
}

impl Memory {
    /// Slow: on the main thread, the C library reads the list of all the process's mappings.
    pub fn of_this_thread() -> Self {
        Self { stack: sys::stack(), readable: [const { Cell::new(usize::MAX) }; _] }
    }

    pub fn forget(&self) {
        self.readable.iter().for_each(|page| page.set(usize::MAX));
    }

    #[inline(always)]
    pub fn bytes(&self, address: u64, len: usize) -> Option<&[u8]> {
        self.bytes_if(address, len, |start, end| self.probe(start, end))
    }

    /// As [`Self::bytes`], but `None` too if the system would have to be asked.
    #[inline(always)]
    pub fn known_bytes(&self, address: u64, len: usize) -> Option<&[u8]> {
        self.bytes_if(address, len, |_, _| false)
    }

    #[inline(always)]
    fn bytes_if(&self, address: u64, len: usize, probe: impl FnOnce(usize, usize) -> bool) -> Option<&[u8]> {
        let start = usize::try_from(address).ok().filter(|&start| start != 0)?;
        let end = start.checked_add(len)?;
        let in_one_known_page = || start % PAGE + len <= PAGE && self.slot(start / PAGE).get() == start / PAGE;
        if !(self.is_in_live_frames(start, end) || in_one_known_page() || probe(start, end)) {
            return None;
        }
        // SAFETY: the range is mapped, and the API forbids the program to change it during the call.
        Some(unsafe { std::slice::from_raw_parts(start as *const u8, len) })
    }

    /// An unsigned number of one, two, four or eight bytes.
    #[inline(always)]
    pub fn number(&self, address: u64, bytes: usize) -> Option<u64> {
        self.bytes(address, bytes).map(unsigned)
    }

    /// A terminated string, without its terminator.
    pub fn string(&self, address: u64) -> Option<&[u8]> {
        let mut len = 0;
        while len < MAX_READ {
            let at = address.checked_add(len as u64)?;
            let rest_of_page = self.bytes(at, PAGE - at as usize % PAGE)?;
            match rest_of_page.iter().position(|&byte| byte == 0) {
                // SAFETY: each page of the string has just been checked.
                Some(end) => return Some(unsafe { std::slice::from_raw_parts(address as *const u8, len + end) }),
                None => len += rest_of_page.len(),
            }
        }
        None
    }

    #[inline(always)]
    fn is_in_live_frames(&self, start: usize, end: usize) -> bool {
        let marker = std::mem::MaybeUninit::<u8>::uninit();
        let here = marker.as_ptr().addr();
        // A coroutine runs on a stack of its own, outside these bounds.
        self.stack.start <= here && here <= start && end <= self.stack.end
    }

    #[inline(always)]
    fn slot(&self, page: usize) -> &Cell<usize> {
        &self.readable[page % self.readable.len()]
    }

    #[cold]
    fn probe(&self, start: usize, end: usize) -> bool {
        let is_readable = |page: usize| {
            let readable = self.slot(page).get() == page || sys::is_readable(start.max(page * PAGE));
            readable.then(|| self.slot(page).set(page)).is_some()
        };
        start == end || end - start <= MAX_READ && (start / PAGE..=(end - 1) / PAGE).all(is_readable)
    }
}

/// The unsigned number in one, two, four or eight bytes.
#[inline(always)]
pub fn unsigned(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d, e, f, g, h] => u64::from_ne_bytes([a, b, c, d, e, f, g, h]),
        [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
        [a, b] => u16::from_ne_bytes([a, b]).into(),
        [a] => a.into(),
        _ => 0,
    }
}
