//! Where lines of text go, from inside a program that knows nothing of them.

use std::ffi::OsStr;
use std::path::PathBuf;

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use system::*;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// The standard error that the program started with; under the launcher, the launcher's.
    Stderr,
    /// An absolute path.
    File(PathBuf),
}

impl Destination {
    /// As a setting spells it.
    pub fn as_os_str(&self) -> &OsStr {
        match self {
            Self::Stderr => OsStr::new("stderr"),
            Self::File(path) => path.as_os_str(),
        }
    }
}
