//! Tells the files that a dump wrote from those that the user has edited or made.
//!
//! Each written file has an empty marker, named after the file and its digest. Unlike a list, markers need no lock.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::{NAME_LENGTH, files};
use crate::trace::digest;

const MARKERS: &str = ".written";

/// Comes before the writing, so that another process never finds the file without its marker.
pub fn mark(folder: &Path, file: &str, contents: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder.join(MARKERS))?;
    File::create(marker(folder, file, contents)).map(drop)
}

/// Whether the file exists, and differs from what a dump wrote there.
pub fn is_edited_or_foreign(folder: &Path, file: &str) -> bool {
    let path = folder.join(file);
    let is_marked = |found: fs::Metadata| Ok(found.is_file() && marker(folder, file, &fs::read(&path)?).exists());
    path.symlink_metadata()
        .and_then(is_marked)
        .map_or_else(|error| error.kind() != ErrorKind::NotFound, |is_marked| !is_marked)
}

/// The binaries of builds that the user has changed. That cannot be known in a folder without markers.
pub fn edited_binaries(folder: &Path) -> Vec<PathBuf> {
    let is_edited = |file: &str| {
        file.as_bytes().get(NAME_LENGTH) == Some(&b'-') && file.ends_with(".bin") && is_edited_or_foreign(folder, file)
    };
    let all = files(folder).take_while(|_| folder.join(MARKERS).is_dir());
    all.filter(|path| path.file_name().and_then(|name| name.to_str()).is_some_and(is_edited)).collect()
}

fn marker(folder: &Path, file: &str, contents: &[u8]) -> PathBuf {
    folder.join(MARKERS).join(format!("{file}.{:016x}", digest(contents)))
}
