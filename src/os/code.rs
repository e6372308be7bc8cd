//! Tells a library's code from its data.

use std::ops::Range;

/// The executable segment that contains `address`. `None` if there is none, and on every system but Linux.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn around(address: usize) -> Option<Range<usize>> {
    #[cfg(target_os = "linux")]
    return super::elf::find_map(|object| object.code_around(address));
    #[cfg(not(target_os = "linux"))]
    None
}
