//! One frame of a program's stack.

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Frame {
    pub module: String,
    /// An address inside the calling instruction: on Linux as the module's file counts, elsewhere from its base.
    pub offset: u64,
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Frame {
    pub fn line(&self) -> String {
        let place = match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{}:{line}", file_name(file)),
            _ => format!("{}+{:#x}", file_name(&self.module), self.offset),
        };
        self.function.as_ref().map_or(place.clone(), |function| format!("{function} ({place})"))
    }
}

/// The last part of a path of any system.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
