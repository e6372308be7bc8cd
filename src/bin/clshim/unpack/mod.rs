//! Puts the library that the command carries where programs can load it.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::hash::Hasher;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use tempfile::NamedTempFile;
use twox_hash::XxHash64;

use crate::Failure;

/// Each file's name and content. The library is the first.
static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/carried.rs"));

pub const LIBRARY_NAME: &str = env!("LIBRARY_NAME");

/// The folder that holds the library under its usual names. Each build has its own, so an upgrade never changes the
/// library under a running program.
pub fn folder() -> Result<PathBuf, Failure> {
    if FILES.first().is_none_or(|(_, library)| library.is_empty()) {
        return Err(format!("this build of the command carries no library for {}", env::consts::OS).into());
    }
    let mut hasher = XxHash64::default();
    FILES.iter().for_each(|(_, content)| hasher.write(content));
    let build = format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), hasher.finish());
    let mut messages = vec![format!("found no folder to unpack the library into; name one with {}", system::VARIABLE)];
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
    for &(name, content) in FILES {
        let path = folder.join(name);
        let is_whole = || fs::read(&path).is_ok_and(|found| found == content);
        if !is_whole() {
            let mut partial = NamedTempFile::new_in(folder)?;
            partial.write_all(content)?;
            #[cfg(unix)]
            system::make_loadable(partial.as_file())?;
            // Windows refuses if another command came first, and its program has loaded the file.
            partial.persist(&path).map(drop).or_else(|error| if is_whole() { Ok(()) } else { Err(error) })?;
        }
    }
    #[cfg(target_os = "linux")]
    system::add_link_name(folder)?;
    Ok(())
}
