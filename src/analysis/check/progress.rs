//! How a checked process tells `clshim check` how far it has got, in a form that survives a crash.
//!
//! Each process maps a file of its own in the folder of the findings. The file begins with the 64-bit words whose
//! offsets stand here. After them comes a line of JSON for each key, which describes the call that it stands for.

use std::ops::Range;

use super::{MAX_LAUNCHES, Place, Work};
use crate::analysis::escape;

pub const EXTENSION: &str = "progress";
/// An empty file in the same folder. A process deletes it when it cannot report everything, which works on a full disk.
pub const COMPLETE: &str = "complete";

pub const PID: usize = 0;
/// Not zero once the process has exited and reported its last finding.
pub const EXITED: usize = 8;
pub const CALLS: usize = 16;
pub const LAUNCHES: usize = 24;
/// Each list holds keys, the latest first, and ends with a zero unless it is full.
pub const OPEN_CALLS: Range<usize> = 32..32 + 8 * 16;
pub const UNFINISHED_LAUNCHES: Range<usize> = OPEN_CALLS.end..OPEN_CALLS.end + 8 * MAX_LAUNCHES;
pub const DESCRIPTIONS: usize = UNFINISHED_LAUNCHES.end;

/// The line for a key. It also begins with a line break, since a crash can leave the line before it unwritten.
pub fn description(work: &Work, place: &Place) -> String {
    let mut line = format!("\n{{\"key\":{},\"place\":", work.key);
    place.write_json(&mut line);
    if let Some(kernel) = &work.kernel {
        line.push_str(",\"kernel\":");
        escape::json(&mut line, kernel.name.as_bytes());
    }
    line + "}\n"
}
