//! Where the system keeps OpenCL libraries. Each system has the same two functions:
//!
//! - `in_process()`: the files of those that the process has loaded;
//! - `on_disk()`: the files that the system would try for the program, in its order.
//!
//! Either may list copies of clshim and files that cannot be loaded.

#[cfg(target_os = "linux")]
mod ld_cache;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::path::PathBuf;

pub use system::{in_process, on_disk};

/// The OpenCL libraries in the process.
#[derive(Default)]
pub struct InProcess {
    /// The libraries that were loaded after clshim. Without clshim, the program's calls would go to the first.
    pub behind: Vec<PathBuf>,
    /// The libraries that were loaded before clshim. One of them may be clshim's caller.
    pub ahead: Vec<PathBuf>,
}
