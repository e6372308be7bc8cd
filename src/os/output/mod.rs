//! Writes lines to a file or to standard error, without disturbing the program that clshim runs in.

use std::ffi::OsStr;
use std::io;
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

/// Writes a line to standard error, which is opened only for that, so that an idle library holds no descriptor.
pub fn write_stderr(line: &[u8]) -> io::Result<()> {
    match Output::open(&Destination::Stderr) {
        #[cfg(unix)]
        Err(error) => write_stderr_without_descriptor(line).unwrap_or(Err(error)),
        output => output?.write_line(line),
    }
}

/// The value that selects this destination in a setting.
impl AsRef<OsStr> for Destination {
    fn as_ref(&self) -> &OsStr {
        match self {
            Self::Stderr => OsStr::new("stderr"),
            Self::File(path) => path.as_os_str(),
        }
    }
}
