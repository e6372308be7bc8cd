//! Tells from the system's words why a driver does not load.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use OpenCL::api;
use OpenCL::driver::Word;
use OpenCL::driver::loader::icd::Failure;

use super::findings::{Fault, Kind};

/// Windows's words are in the user's language, so its errors are known by their numbers.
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
        Failure::Unloadable(reason) => unloadable(library, reason),
        Failure::NoPlatform(status) => {
            Fault::new(Kind::NoPlatform, format!("loads, but reports no platform ({})", status_name(*status)))
        }
        Failure::Twin => Fault::new(Kind::Twin, failure.to_string()),
        Failure::Clshim | Failure::NotADriver | Failure::BadPlatform(_) => {
            Fault::new(Kind::NotADriver, failure.to_string())
        }
    }
}

fn unloadable(library: &Path, reason: &str) -> Fault {
    let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| reason.contains(phrase));
    let not_found = reason.split_once(": cannot open shared object file: No such").map(|(name, _)| Path::new(name));
    // The dynamic linker reports a library for another processor as not found.
    if is_for_another_machine(library) || has_any(&["wrong ELF class", "incompatible architecture", BAD_FORMAT]) {
        let this = std::env::consts::ARCH;
        Fault::new(Kind::WrongArchitecture, format!("is built for another architecture than {this}"))
    } else if not_found == Some(library)
        || (has_any(&[NO_MODULE]) && library.is_relative())
        || (library.is_absolute() && !library.exists())
    {
        let is_bare = library.file_name() == Some(library.as_os_str());
        Fault::new(Kind::MissingFile, if is_bare { "is not on the library search path" } else { "does not exist" })
    } else if let Some(dependency) = not_found {
        Fault::new(Kind::MissingDependency, format!("needs {}, which is not found", dependency.display()))
    } else if has_any(&[NO_MODULE, NO_FUNCTION]) {
        Fault::new(Kind::MissingDependency, "needs a DLL that is not found, or a newer one")
    } else if has_any(&["' not found (required by", "undefined symbol", "Library not loaded"]) {
        Fault::new(Kind::MissingDependency, format!("needs what the installed libraries lack: {reason}"))
    } else {
        Fault::new(Kind::Unloadable, format!("cannot be loaded: {reason}"))
    }
}

fn is_for_another_machine(library: &Path) -> bool {
    let class_and_machine = |file: &Path| {
        let mut header = [0; 20];
        File::open(file).ok()?.read_exact(&mut header).ok()?;
        header.starts_with(b"\x7fELF").then_some([header[4], header[18], header[19]])
    };
    let own = std::env::current_exe().ok().and_then(|command| class_and_machine(&command));
    class_and_machine(library).zip(own).is_some_and(|(theirs, own)| theirs != own)
}
