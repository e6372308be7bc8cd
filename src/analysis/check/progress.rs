//! The file in which a checked process tells `clshim check` how far it has got, in a form that survives a crash.
//!
//! Each process maps its own file in the folder of the findings. The file begins with 64-bit words: a header, and a
//! section for the main checker and for each shard. After them comes one line of JSON for each [key](Work::key).

use std::ops::Range;

use super::activity::{MAX_LAUNCHES, Work};
use super::report::Place;
use crate::analysis::escape;

pub const EXTENSION: &str = "progress";
/// An empty file in the same folder. A process deletes it when it cannot report everything, which works on a full disk.
pub const COMPLETE: &str = "complete";
pub const SHARDS: usize = 16;

pub const PID: usize = 0;
/// Not zero once the process has exited and reported its last finding.
pub const EXITED: usize = 8;
/// One word for each of [`Counts::of_kernels`](super::Counts::of_kernels).
pub const OF_KERNELS: usize = 16;

/// The offset of a section, where 0 is the main checker's. No two share a cache line.
pub const fn section(index: usize) -> usize {
    128 + index * PENDING_LAUNCHES.end.next_multiple_of(128)
}

/// Offsets within a section.
pub const CALLS: usize = 0;
pub const LAUNCHES: usize = 8;
/// Each list holds keys, the latest first, and ends with a zero unless it is full.
pub const OPEN_CALLS: Range<usize> = 16..16 + 8 * 16;
pub const PENDING_LAUNCHES: Range<usize> = OPEN_CALLS.end..OPEN_CALLS.end + 8 * MAX_LAUNCHES;

pub const DESCRIPTIONS: usize = section(SHARDS + 1);

/// The line for a key. It also begins with a line break, since a crash can leave the line before it unwritten.
pub fn description(work: &Work, place: &Place) -> String {
    let mut line = format!("\n{{\"key\":{},\"place\":", work.key());
    place.write_json(&mut line);
    if let Some(name) = work.kernel_name() {
        line.push_str(",\"kernel\":");
        escape::json(&mut line, name.as_bytes());
    }
    line + "}\n"
}
