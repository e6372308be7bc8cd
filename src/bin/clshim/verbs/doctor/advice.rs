//! The advice for each problem, adapted to the operating system.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use OpenCL::driver::BUILTIN;
use OpenCL::driver::loader::discover::{self, Entry};

use super::findings::{Fault, Kind};

/// The driver's `.icd` file. If a variable or registry key names the driver, its library, since those can name several.
pub fn name(entry: &Entry) -> &Path {
    entry.library.as_ref().ok().map(Path::new).filter(|_| !entry.source.is_file()).unwrap_or(&entry.source)
}

/// A name for the driver that `CLSHIM_SKIP_DRIVERS` accepts.
pub fn short_name(entry: &Entry) -> String {
    name(entry).file_name().unwrap_or_default().display().to_string()
}

pub fn how_to_skip(entry: &Entry) -> String {
    format!("run programs through clshim with CLSHIM_SKIP_DRIVERS={}", short_name(entry))
}

/// Advice for a driver that fails even when it is loaded alone.
pub fn for_fault(fault: &Fault, entry: &Entry) -> String {
    let source = entry.source.display();
    // Windows registers a display driver's library itself, so the user cannot edit that entry.
    let is_editable =
        !cfg!(windows) || ["HKLM", "OCL_ICD_FILENAMES"].iter().any(|start| entry.source.starts_with(start));
    match fault.kind {
        Kind::BadEntry | Kind::Unloadable if fault.message.contains("Permission denied") => {
            "Make the file and its parent folders readable for this user.".into()
        }
        Kind::BadEntry if !is_editable => "Restart Windows.".into(),
        Kind::BadEntry if cfg!(windows) => "To use the driver, set the registry value to a DWORD of 0.".into(),
        Kind::BadEntry => format!("Write the driver's library name on the first line of {source}, or delete the file."),
        Kind::MissingFile | Kind::Unloadable | Kind::NotADriver if !is_editable => "Reinstall the driver.".into(),
        Kind::MissingFile if entry.source.to_string_lossy().starts_with("OCL_ICD_") => {
            format!("Correct or unset {source}.")
        }
        Kind::MissingFile => format!("Reinstall the driver, or correct or remove {source}."),
        Kind::MissingDependency => {
            "Install or update that library, or add its folder to the library search path.".into()
        }
        Kind::WrongArchitecture => "Install the driver's build for this architecture.".into(),
        Kind::Unloadable | Kind::NotADriver => format!("Make {source} name the driver's ICD library, or remove it."),
        Kind::Twin => "Remove one of the two entries, or some loaders will list the platform twice.".into(),
        Kind::NoPlatform | Kind::NoDevice if cfg!(target_os = "linux") => "If the machine has such hardware, check \
            that its kernel driver is loaded, that you may open its device files, and that no variable hides it. \
            Mesa's Rusticl needs RUSTICL_ENABLE."
            .into(),
        Kind::NoPlatform | Kind::NoDevice => {
            "If the machine has such hardware, check that it is enabled, and that no variable hides it.".into()
        }
        Kind::KernelFailed => "Update the driver, or hide the device with CLSHIM_DEVICES.".into(),
        _ => format!("Update or remove the driver. Until then, {}.", how_to_skip(entry)),
    }
}

pub fn for_no_driver() -> String {
    if cfg!(windows) {
        "Install the graphics driver from your GPU's vendor, or Microsoft's OpenCL compatibility pack. Any other driver \
        needs a DWORD of 0, named after its DLL's path, under HKLM\\SOFTWARE\\Khronos\\OpenCL\\Vendors."
            .into()
    } else {
        mention_hidden_drivers(&format!(
            "Install your hardware's OpenCL driver, or PoCL to compute on the CPU. A driver needs an .icd file in {}.",
            discover::VENDORS
        ))
    }
}

/// Prefixes `advice` with a hint if a variable hides installed drivers from the loader.
pub fn mention_hidden_drivers(advice: &str) -> String {
    match discover::hidden_by_variable() {
        Some((variable, entries)) => {
            let files: Vec<_> = entries.iter().map(|entry| entry.source.display().to_string()).collect();
            format!(
                "Unset {variable}, which stops loaders from reading {}. If that does not help: {advice}",
                files.join(", ")
            )
        }
        None => advice.into(),
    }
}

/// Advice for a working driver whose `.icd` file is in an environment. The file says `named`, which resolves to
/// `library`.
pub fn for_unread_file(file: &Path, named: &OsStr, library: &OsStr) -> String {
    let vendors = if named == library { file.parent().unwrap_or(file) } else { Path::new(library) };
    format!(
        "Only the environment's own loader finds this driver. For other programs, write {} into a new .icd file \
         in {}. Or run them with OCL_ICD_VENDORS={}, which hides the other drivers.",
        library.display(),
        discover::VENDORS,
        vendors.display()
    )
}

/// Advice for an environment's loader that lists fewer platforms than the `usual` one.
pub fn for_own_loader(prefix: &Path, usual: &str) -> String {
    format!(
        "Copy the drivers' .icd files into {}, which conda's loader reads. Or run the programs through clshim with \
         CLSHIM_LIBRARY={usual}.",
        prefix.join("etc/OpenCL/vendors").display()
    )
}

/// Advice for a driver that works alone, but that the loader in use does not list.
pub fn for_not_seen(entry: &Entry, loader: &str) -> String {
    let is_plain = |content: Vec<u8>| {
        let name = content.strip_suffix(b"\n").unwrap_or(&content);
        entry.library.as_ref().is_ok_and(|library| library.as_encoded_bytes() == name)
    };
    let cause = if loader.contains("OpenCL.framework") {
        "Apple's framework loads no other driver"
    } else if entry.source == Path::new("OCL_ICD_FILENAMES") && cfg!(windows) {
        "Some loaders ignore OCL_ICD_FILENAMES; name the library in the registry"
    } else if entry.source == Path::new("OCL_ICD_FILENAMES") {
        "Some loaders ignore OCL_ICD_FILENAMES; name the library in an .icd file"
    } else if cfg!(unix) && fs::read(&entry.source).is_ok_and(|content| !is_plain(content)) {
        "Most loaders need an .icd file with the library's name alone on one line: no CR, BOM, spaces or comment"
    } else if cfg!(unix) && std::env::var_os("OCL_ICD_VENDORS").is_some_and(|value| !Path::new(&value).is_dir()) {
        "Set OCL_ICD_VENDORS to a single folder, since loaders differ in how they read other values"
    } else {
        "Update the loader, which may be too old for the driver or look for it elsewhere"
    };
    format!("{cause}. Or run programs through clshim with CLSHIM_LIBRARY={BUILTIN}.")
}
