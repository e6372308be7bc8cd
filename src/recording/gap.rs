//! Why calls are missing from a recording.

use std::path::Path;

use OpenCL::trace::record::Stop;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    pub cause: Cause,
    /// A whole sentence that names the file or the process.
    pub message: String,
}

/// Packs store these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The file is as it was written, but the calls were not kept: a ring dropped them, or recording stopped.
    NotKept = 0,
    /// The file has lost its end.
    CutShort = 1,
    /// Bytes of the file have changed, or cannot be read.
    Damaged = 2,
}

impl Cause {
    pub fn gap(self, message: String) -> Gap {
        Gap { cause: self, message }
    }

    pub fn from_number(number: u8) -> Self {
        [Self::NotKept, Self::CutShort].into_iter().find(|&cause| cause as u8 == number).unwrap_or(Self::Damaged)
    }
}

/// Packs store only a gap's cause and its message, so these parts of a message tell what was not kept.
pub const DROPPED: &str = "was recorded in a ring, which has dropped its earlier calls";
pub const STOPPED: &str = "stopped early: ";

/// `title` names the process, here and below.
pub fn dropped(title: &str) -> Gap {
    Cause::NotKept.gap(format!("{title} {DROPPED}"))
}

/// Takes the header's reason to stop.
pub fn stopped(title: &str, stop: u64) -> Option<Gap> {
    let reason = match stop {
        0 => return None,
        _ if stop == Stop::NoSpace as u64 => "the disk was full, or a limit on files was reached",
        _ if stop == Stop::Bug as u64 => "clshim hit an internal error",
        _ => "the file could not be written",
    };
    Some(Cause::NotKept.gap(format!("the recording of {title} {STOPPED}{reason}")))
}

/// Takes the header's count of lost records.
pub fn crowded(title: &str, lost: u64) -> Option<Gap> {
    let message = || format!("{title} had more threads than its ring has room for, so {lost} records are missing");
    (lost > 0).then(|| Cause::NotKept.gap(message()))
}

pub fn damaged(path: &Path, from: u64, to: u64) -> Gap {
    let path = path.display();
    Cause::Damaged.gap(format!("{path} is damaged from byte {from} to {to}; the calls in that part are missing"))
}
