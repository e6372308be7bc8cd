//! How a replay or a comparison ends.

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Ending {
    pub status: u8,
    pub lines: Vec<String>,
}

/// Why a replay that is inspected is, or is not, compared with its capture.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verification {
    Compared,
    OtherDevice,
    Changed,
    Disabled,
}

/// Why a replay ends before its capture does.
pub enum Stop {
    /// The replay differs from the capture, and these lines tell where.
    Differs(Vec<String>),
    Refused(Vec<String>),
    /// The inspector wants to see nothing more.
    Answered(Ending),
}

impl From<String> for Stop {
    fn from(reason: String) -> Self {
        Self::Refused(vec![reason])
    }
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub calls: u64,
    pub launches: u64,
    /// Reads, maps and looks at shared memory that agreed.
    pub reads: u64,
    /// Launches whose outputs agreed.
    pub outputs: u64,
    /// Reads whose bytes the program could not rely on, or never waited for.
    pub unchecked: u64,
    /// Calls that had failed, with arguments that no driver may be given.
    pub left_out: u64,
    /// Launches that an inspector wanted, but whose queue was waiting for a user event.
    pub blocked: u64,
}

impl Ending {
    pub const AGREES: u8 = 0;
    pub const DIFFERS: u8 = 1;
    pub const REFUSED: u8 = 2;

    pub fn with(mut self, line: String) -> Self {
        self.lines.push(line);
        self
    }
}
