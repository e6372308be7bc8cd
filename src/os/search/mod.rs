//! Where the system keeps OpenCL libraries. Each system has the same two functions:
//!
//! - `in_process()`: the files of those that the process has loaded;
//! - `on_disk()`: the files that the system would try for the program, in its order.
//!
//! Either may list copies of clshim and files that cannot be loaded.

#[cfg(target_os = "linux")]
mod elf;
#[cfg(target_os = "linux")]
mod ld_cache;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(windows)]
mod windows;

use std::path::PathBuf;

#[cfg(target_os = "linux")]
pub use linux::{in_process, on_disk};
#[cfg(target_os = "macos")]
pub use macos::{in_process, on_disk};
#[cfg(windows)]
pub use windows::{in_process, on_disk};

/// The OpenCL libraries in the process.
#[derive(Default)]
pub struct InProcess {
    /// Those that clshim stands in front of: the program's calls would have gone to the first.
    pub behind: Vec<PathBuf>,
    /// Those that were there before clshim. One of them may be its caller.
    pub ahead: Vec<PathBuf>,
}
