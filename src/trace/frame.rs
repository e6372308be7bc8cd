//! One frame of a program's stack.

use borsh::{BorshDeserialize, BorshSerialize};

/// The module of a Python function's frame.
const SCRIPT: &str = "<python>";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct Frame {
    pub module: String,
    /// An address inside the calling instruction: on Linux as the module's file counts, elsewhere from its base.
    pub offset: u64,
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Frame {
    pub fn of_script(function: String, file: String, line: Option<u32>) -> Self {
        Self { module: SCRIPT.into(), offset: 0, function: Some(function), file: Some(file), line }
    }

    pub fn is_script(&self) -> bool {
        self.module == SCRIPT
    }

    pub fn line(&self) -> String {
        let place = match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{}:{line}", file_name(file)),
            (Some(file), None) if self.is_script() => file_name(file).into(),
            _ => format!("{}+{:#x}", file_name(&self.module), self.offset),
        };
        self.function.as_ref().map_or(place.clone(), |function| format!("{function} ({place})"))
    }
}

/// The last part of a path of any system.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
