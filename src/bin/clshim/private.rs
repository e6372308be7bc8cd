//! Temporary folders that only their owner can enter.

use std::path::{self, Path};
use std::{env, io};

use tempfile::TempDir;

/// The folder's path is absolute.
pub fn folder_in(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(prefix).tempdir_in(path::absolute(parent)?)
}

/// Calls `make` with the system's temporary folder and, if that fails, with `/tmp`.
pub fn in_temp_dir<T>(mut make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<T> {
    make(&env::temp_dir()).or_else(|error| make("/tmp".as_ref()).map_err(|_| error))
}
