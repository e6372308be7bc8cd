//! Unpacks the library that is embedded in the command into a folder from which programs can load it.

mod content;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::hash::Hasher;
use std::path::{Path, PathBuf};
use std::{env, io};

use twox_hash::XxHash64;

pub use content::Content;
#[cfg(unix)]
pub use system::is_writable_only_by_us;

use crate::Failure;

/// Each file's name and content. The library is the first.
static CARRIED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/carried.rs"));

pub const LIBRARY_NAME: &str = env!("LIBRARY_NAME");

/// The library under its usual names, and the other files that this system needs.
pub fn files() -> Result<Vec<(&'static str, Content)>, Failure> {
    if CARRIED.first().is_none_or(|(_, library)| library.is_empty()) {
        return Err(format!("this build of clshim has no embedded library for {}", env::consts::OS).into());
    }
    let files = CARRIED.iter().map(|&(name, bytes)| (name, Content::Code(bytes.into())));
    // The name that `-lOpenCL` looks for.
    #[cfg(target_os = "linux")]
    let files = files.chain([("libOpenCL.so", Content::Link(LIBRARY_NAME))]);
    Ok(files.collect())
}

/// The folder that holds `files`. Each build has its own, so an upgrade never changes the library under a running
/// program.
pub fn folder() -> Result<PathBuf, Failure> {
    let files = files()?;
    let mut hasher = XxHash64::default();
    CARRIED.iter().for_each(|(_, bytes)| hasher.write(bytes));
    let build = format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), hasher.finish());
    let mut messages =
        vec![format!("cannot unpack the library into any of these folders; set {} to another", system::VARIABLE)];
    for cache in system::caches() {
        match system::make_folder(&cache, &build).and_then(|folder| fill(&folder, &files).map(|()| folder)) {
            Ok(folder) => return Ok(folder),
            Err(error) => messages.push(format!("  {}: {error}", cache.display())),
        }
    }
    Err(messages.into())
}

/// A folder in the user's cache that other users cannot read.
pub fn private_folder(name: &str) -> Option<PathBuf> {
    let folder = system::caches().iter().find_map(|cache| system::make_folder(cache, name).ok())?;
    #[cfg(unix)]
    std::fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700)).ok()?;
    Some(folder)
}

/// Writes the files that are missing or damaged.
fn fill(folder: &Path, files: &[(&str, Content)]) -> io::Result<()> {
    for (name, content) in files {
        let path = folder.join(name);
        let is_intact = content.is_at(&path);
        #[cfg(unix)]
        let is_intact = is_intact && system::is_writable_only_by_us(&path)?;
        if !is_intact {
            content.put(&path)?;
        }
    }
    Ok(())
}
