//! Puts the library that the command carries where programs can load it.

#[cfg_attr(unix, path = "unix.rs")]
mod system;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use tempfile::NamedTempFile;
use twox_hash::XxHash64;

pub use system::LIBRARY_NAME;

use crate::Failure;

static LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/carried-library"));

/// The folder that holds the library under its usual names. Each build has its own, so an upgrade never changes the
/// library under a running program.
pub fn folder() -> Result<PathBuf, Failure> {
    if LIBRARY.is_empty() {
        return Err(format!("this build of the command carries no library for {}", env::consts::OS).into());
    }
    let build = format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), XxHash64::oneshot(0, LIBRARY));
    let mut messages = vec!["found no folder to unpack the library into; name one with XDG_CACHE_HOME".to_owned()];
    for cache in system::caches() {
        match system::make_folder(&cache, &build).and_then(|folder| fill(&folder).map(|()| folder)) {
            Ok(folder) => return Ok(folder),
            Err(error) => messages.push(format!("  {}: {error}", cache.display())),
        }
    }
    Err(messages.into())
}

/// Mends a damaged copy too. Commands that start at once each rename a whole file into place.
fn fill(folder: &Path) -> io::Result<()> {
    let path = folder.join(LIBRARY_NAME);
    if !fs::read(&path).is_ok_and(|found| found == LIBRARY) {
        let mut partial = NamedTempFile::new_in(folder)?;
        partial.write_all(LIBRARY)?;
        system::make_loadable(partial.as_file())?;
        partial.persist(path)?;
    }
    system::add_other_names(folder)
}
