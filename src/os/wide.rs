//! Text as Windows's functions take and give it.

use std::ffi::{OsStr, OsString};
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

/// In UTF-16 units, with the terminator.
const LONGEST_PATH: usize = 1 << 15;

pub fn terminated(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// The text before the first terminator.
pub fn text(units: &[u16]) -> OsString {
    OsString::from_wide(units.split(|&unit| unit == 0).next().unwrap_or_default())
}

/// The path that `fill` writes, given a buffer and its length. An empty one stands for a failure.
pub fn path<R>(fill: impl FnOnce(*mut u16, u32) -> R) -> Option<PathBuf> {
    let mut buffer = vec![0; LONGEST_PATH];
    fill(buffer.as_mut_ptr(), LONGEST_PATH as u32);
    Some(text(&buffer)).filter(|path| !path.is_empty()).map(Into::into)
}
