//! Which drivers and layers the machine and the environment name. Nothing is loaded here.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

pub use system::{VENDORS, drivers_in, hidden_by_variable};

use crate::config::secure_var;

/// One registration of a driver or a layer.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The file, registry key or variable that it is in.
    pub source: PathBuf,
    /// The library that it names, or why it names none.
    pub library: Result<OsString, String>,
}

impl Entry {
    /// Whether one of `parts` equals the path of the source or the library, or occurs in its file name. Case is
    /// ignored.
    pub fn is_named_by(&self, parts: &[String]) -> bool {
        let lower = |text: &OsStr| text.to_string_lossy().to_lowercase();
        // The name of a variable such as OCL_ICD_FILENAMES does not identify any one driver.
        let source = Some(self.source.as_path()).filter(|source| !source.to_string_lossy().starts_with("OCL_ICD_"));
        let names = |path: &Path, part: &str| {
            lower(path.as_os_str()) == part || path.file_name().is_some_and(|name| lower(name).contains(part))
        };
        let mut paths = source.into_iter().chain(self.library.as_ref().ok().map(Path::new));
        paths.any(|path| parts.iter().any(|part| names(path, &part.to_lowercase())))
    }

    /// Whether `parts` name this entry, or another of `all` that has the same library.
    pub fn is_skipped(&self, parts: &[String], all: &[Self]) -> bool {
        let file = |entry: &Self| {
            let name = Path::new(entry.library.as_ref().ok()?);
            Some(name.canonicalize().ok().filter(|_| name.is_absolute()).unwrap_or_else(|| name.into()))
        };
        let is_duplicate = |other: &Self| other.library.is_ok() && file(other) == file(self);
        self.is_named_by(parts) || all.iter().any(|other| other.is_named_by(parts) && is_duplicate(other))
    }
}

/// The drivers in load order.
pub fn drivers() -> Vec<Entry> {
    libraries_in("OCL_ICD_FILENAMES").chain(system::drivers()).collect()
}

/// The layers in load order. The last is closest to the program.
pub fn layers() -> Vec<Entry> {
    system::layers().into_iter().chain(libraries_in("OPENCL_LAYERS")).collect()
}

fn libraries_in(variable: &'static str) -> impl Iterator<Item = Entry> {
    list(variable).into_iter().map(move |name| Entry { source: variable.into(), library: Ok(name.into()) })
}

/// The items of a variable that is written like PATH.
fn list(variable: &str) -> Vec<PathBuf> {
    let value = secure_var(variable).unwrap_or_default();
    let trimmed = |item: PathBuf| item.to_str().map(|text| text.trim().into()).unwrap_or(item);
    std::env::split_paths(&value).map(trimmed).filter(|item| !item.as_os_str().is_empty()).collect()
}
