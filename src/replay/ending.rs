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

impl Ending {
    pub const AGREES: u8 = 0;
    pub const DIFFERS: u8 = 1;
    pub const REFUSED: u8 = 2;

    pub fn with(mut self, line: String) -> Self {
        self.lines.push(line);
        self
    }
}
