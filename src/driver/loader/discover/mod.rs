//! Which drivers and layers the machine and the environment name. Nothing is loaded here.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::config::secure_var;

/// One mention of a driver or a layer.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The file, registry key or variable that it is in.
    pub source: PathBuf,
    /// The library that it names, or why it names none.
    pub library: Result<OsString, String>,
}

impl Entry {
    /// Whether one of `parts` is in the last part of the source's name or the library's, in any case.
    pub fn is_named_by(&self, parts: &[String]) -> bool {
        let paths = [Some(self.source.as_path()), self.library.as_ref().ok().map(Path::new)];
        let mut names = paths.into_iter().filter_map(|path| Some(path?.file_name()?.to_string_lossy().to_lowercase()));
        names.any(|name| parts.iter().any(|part| name.contains(&part.to_lowercase())))
    }
}

/// In the order of loading.
pub fn drivers() -> Vec<Entry> {
    libraries_in("OCL_ICD_FILENAMES").chain(system::drivers()).collect()
}

/// In the order of loading: the last is nearest the program.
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
