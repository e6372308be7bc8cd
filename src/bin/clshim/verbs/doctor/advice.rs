//! What to do about a problem, in the terms of the system that has it.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use OpenCL::driver::BUILTIN;
use OpenCL::driver::loader::discover::{self, Entry};

use super::findings::{Fault, Kind};

/// The driver's file or, since a variable or a key may name several drivers, its library.
pub fn name(entry: &Entry) -> &Path {
    entry.library.as_ref().ok().map(Path::new).filter(|_| !entry.source.is_file()).unwrap_or(&entry.source)
}

/// What `CLSHIM_SKIP_DRIVERS` can know the driver by.
pub fn short_name(entry: &Entry) -> String {
    name(entry).file_name().unwrap_or_default().display().to_string()
}

pub fn leave_out(entry: &Entry) -> String {
    format!("run programs through clshim with CLSHIM_SKIP_DRIVERS={}", short_name(entry))
}

/// For a fault that a driver has on its own.
pub fn for_fault(fault: &Fault, entry: &Entry) -> String {
    let source = entry.source.display();
    // Windows names a display driver's library itself.
    let is_editable =
        !cfg!(windows) || ["HKLM", "OCL_ICD_FILENAMES"].iter().any(|start| entry.source.starts_with(start));
    match fault.kind {
        Kind::BadEntry | Kind::Unloadable if fault.message.contains("Permission denied") => {
            "Make it and the folders above it readable for this user.".into()
        }
        Kind::BadEntry if !is_editable => "Restart Windows.".into(),
        Kind::BadEntry if cfg!(windows) => "To use the driver, make the value a DWORD of 0.".into(),
        Kind::BadEntry => format!("Put the driver's library on the first line of {source}, or remove it."),
        Kind::MissingFile | Kind::Unloadable | Kind::NotADriver if !is_editable => "Install the driver again.".into(),
        Kind::MissingFile if entry.source.to_string_lossy().starts_with("OCL_ICD_") => {
            format!("Correct or unset {source}.")
        }
        Kind::MissingFile => format!("Install the driver again, or correct or remove {source}."),
        Kind::MissingDependency => "Install or update that library, or put its folder on the search path.".into(),
        Kind::WrongArchitecture => "Install the driver's build for this architecture.".into(),
        Kind::Unloadable | Kind::NotADriver => format!("Make {source} name the driver's ICD library, or remove it."),
        Kind::Twin => "Remove one of the two: some loaders list the platform twice.".into(),
        Kind::NoPlatform | Kind::NoDevice if cfg!(target_os = "linux") => "If the machine has such hardware, check \
            that its kernel driver is loaded, that you may open its device files, and that no variable hides it. \
            Mesa's Rusticl needs RUSTICL_ENABLE."
            .into(),
        Kind::NoPlatform | Kind::NoDevice => {
            "If the machine has such hardware, check that it is enabled, and that no variable hides it.".into()
        }
        Kind::KernelFailed => "Update the driver, or hide the device with CLSHIM_DEVICES.".into(),
        _ => format!("Update or remove the driver. Until then, {}.", leave_out(entry)),
    }
}

pub fn for_no_driver() -> String {
    if cfg!(windows) {
        "Install the graphics driver from your GPU's maker, or Microsoft's OpenCL compatibility pack. Any other driver \
        needs a DWORD of 0, named after its DLL's path, under HKLM\\SOFTWARE\\Khronos\\OpenCL\\Vendors."
            .into()
    } else {
        after_passed_over(&format!(
            "Install your hardware's OpenCL driver, or PoCL to compute on the CPU. A driver needs an .icd file in {}.",
            discover::VENDORS
        ))
    }
}

/// A driver that seems to be missing may be installed, and only kept from the loader.
pub fn after_passed_over(advice: &str) -> String {
    match discover::passed_over() {
        Some((variable, entries)) => {
            let files: Vec<_> = entries.iter().map(|entry| entry.source.display().to_string()).collect();
            format!("Unset {variable}, which keeps loaders from reading {}. Or: {advice}", files.join(", "))
        }
        None => advice.into(),
    }
}

/// For a working driver whose `file` is in an environment. The file has it as `named`, and it is at `library`.
pub fn for_unread_file(file: &Path, named: &OsStr, library: &OsStr) -> String {
    let vendors = if named == library { file.parent().unwrap_or(file) } else { Path::new(library) };
    format!(
        "Only a program with the environment's own loader can find it. For others, write {} into a new .icd file in {}. \
         Or run them with OCL_ICD_VENDORS={}, which hides the other drivers.",
        library.display(),
        discover::VENDORS,
        vendors.display()
    )
}

/// For an environment's loader that lists fewer platforms than the `usual` one.
pub fn for_own_loader(prefix: &Path, usual: &str) -> String {
    format!(
        "Copy the drivers' .icd files into {}, which conda's loader reads. Or run the programs through clshim with \
         CLSHIM_LIBRARY={usual}.",
        prefix.join("etc/OpenCL/vendors").display()
    )
}

/// For a driver that works, and that the loader in use does not list.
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
        "Only one folder in OCL_ICD_VENDORS means the same to every loader"
    } else {
        "Update the loader, which may be too old for the driver or look for it elsewhere"
    };
    format!("{cause}. Or run programs through clshim with CLSHIM_LIBRARY={BUILTIN}.")
}
