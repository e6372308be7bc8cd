//! Works out from the system's error message why a driver does not load.
#![allow(unsafe_code)]

use std::fs;
use std::path::{Path, PathBuf};

use OpenCL::api;
use OpenCL::driver::Word;
use OpenCL::driver::loader::icd::Failure;
use OpenCL::os::library::Library;
use object::{ImportLibraryFlags, Object};

use super::findings::{Fault, Kind};

/// Windows translates its messages, so its errors are recognized by number.
const NO_MODULE: &str = "(os error 126)";
const NO_FUNCTION: &str = "(os error 127)";
const BAD_FORMAT: &str = "(os error 193)";

pub fn status_name(status: i32) -> String {
    api::groups::cl_status
        .find(status.to_word())
        .map_or_else(|| format!("status {status}"), |constant| constant.name.to_owned())
}

pub fn explain(library: &Path, failure: &Failure) -> Fault {
    match failure {
        Failure::Unloadable(reason) => unloadable(on_path(library).as_deref().unwrap_or(library), reason),
        Failure::NoPlatform(status) => {
            Fault::new(Kind::NoPlatform, format!("loads, but reports no platform ({})", status_name(*status)))
        }
        Failure::Duplicate => Fault::new(Kind::Twin, failure.to_string()),
        Failure::Clshim | Failure::NotADriver | Failure::BadPlatform(_) => {
            Fault::new(Kind::NotADriver, failure.to_string())
        }
    }
}

/// Looks for a DLL on `PATH`. Windows gives the same error whether a DLL or one of its dependencies is missing.
fn on_path(library: &Path) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH").filter(|_| cfg!(windows) && library.is_relative())?;
    std::env::split_paths(&folders).map(|folder| folder.join(library)).find(|file| file.is_absolute() && file.is_file())
}

fn unloadable(library: &Path, reason: &str) -> Fault {
    let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| reason.contains(phrase));
    let not_found = reason.split_once(": cannot open shared object file: No such").map(|(name, _)| Path::new(name));
    let of_other_width = reason.split_once(": wrong ELF class").map(|(name, _)| Path::new(name));
    if let Some(dependency) = of_other_width.filter(|name| name.file_name() != library.file_name()) {
        let message = format!("needs {}, which is found only for another architecture", dependency.display());
        return Fault::new(Kind::MissingDependency, message);
    }
    // The dynamic linker reports a library for another processor as not found.
    if is_for_another_machine(library) || has_any(&["wrong ELF class", "incompatible architecture"]) {
        let this = std::env::consts::ARCH;
        Fault::new(Kind::WrongArchitecture, format!("is not built for this architecture ({this})"))
    } else if not_found == Some(library)
        || (has_any(&[NO_MODULE]) && library.is_relative())
        || (library.is_absolute() && !library.exists())
    {
        let is_bare = library.file_name() == Some(library.as_os_str());
        Fault::new(Kind::MissingFile, if is_bare { "is not on the library search path" } else { "does not exist" })
    } else if let Some(dependency) = not_found {
        Fault::new(Kind::MissingDependency, format!("needs {}, which is not found", dependency.display()))
    } else if let Some(dependency) = has_any(&[NO_MODULE, BAD_FORMAT]).then(|| missing_import(library)).flatten() {
        let place = if has_any(&[BAD_FORMAT]) { "found only for another architecture" } else { "not found" };
        Fault::new(Kind::MissingDependency, format!("needs {dependency}, which is {place}"))
    } else if has_any(&[NO_MODULE, NO_FUNCTION]) {
        Fault::new(Kind::MissingDependency, "needs a DLL that is missing or too old")
    } else if has_any(&["' not found (required by", "undefined symbol", "Library not loaded"]) {
        Fault::new(
            Kind::MissingDependency,
            format!("needs a library, version or symbol that is not installed: {reason}"),
        )
    } else {
        Fault::new(Kind::Unloadable, format!("cannot be loaded: {reason}"))
    }
}

fn is_for_another_machine(library: &Path) -> bool {
    let architecture = |file: &Path| Some(object::File::parse(&*fs::read(file).ok()?).ok()?.architecture());
    let own = std::env::current_exe().ok().and_then(|command| architecture(&command));
    architecture(library).zip(own).is_some_and(|(theirs, own)| theirs != own)
}

/// Windows does not say which DLL is missing. This finds the first import that loads neither from the library's folder
/// nor by name.
fn missing_import(library: &Path) -> Option<String> {
    let bytes = fs::read(library).ok()?;
    let file = object::File::parse(&*bytes).ok()?;
    let imports = file.import_libraries().ok()?.flatten();
    let at_start = imports.filter(|import| !matches!(import.flags(), ImportLibraryFlags::Pe { delay: true }));
    // SAFETY: this is a probe, and the driver would load the same libraries.
    let loads = |name: &Path| unsafe { Library::open(name.as_os_str()) }.is_ok();
    at_start.map(|import| String::from_utf8_lossy(import.name()).into_owned()).find_map(|name| {
        let beside = library.with_file_name(&name);
        if loads(&beside) || loads(name.as_ref()) {
            return None;
        }
        let is_fit = beside.is_file() && !is_for_another_machine(&beside);
        Some(if is_fit { format!("{name} or one of its own dependencies") } else { name })
    })
}
