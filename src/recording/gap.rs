//! Why calls are missing from a recording.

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
