//! Which folders may hold the library on Windows. Both lie in the user's profile, which is closed to others.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The variable that names the preferred cache folder.
pub const VARIABLE: &str = "LOCALAPPDATA";

/// The cache folders, in order of preference.
pub fn caches() -> Vec<PathBuf> {
    let folders = env::var_os(VARIABLE).map(PathBuf::from).into_iter().chain([env::temp_dir()]);
    folders.filter(|folder| folder.is_absolute()).map(|folder| folder.join("clshim")).collect()
}

/// Makes `cache/name`, if a search path can hold that.
pub fn make_folder(cache: &Path, name: &str) -> io::Result<PathBuf> {
    let folder = std::path::absolute(cache.join(name))?;
    if folder.as_os_str().as_encoded_bytes().contains(&b';') {
        return Err(io::Error::other("a path with a semicolon cannot be searched for libraries"));
    }
    fs::create_dir_all(&folder).map(|()| folder)
}
