//! Repeats Windows's search for `OpenCL.dll`. Asking Windows would only find clshim itself.
#![allow(unsafe_code)]

use std::path::{Path, PathBuf};
use std::{env, fs, ptr};

use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::System::ProcessStatus::K32EnumProcessModules;
use windows_sys::Win32::System::SystemInformation::GetSystemDirectoryW;
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::InProcess;
use crate::os::{self, library, wide};

const NAME: &str = "OpenCL.dll";
const MOST_MODULES: usize = 4096;

pub fn in_process() -> InProcess {
    let (mut modules, mut needed) = (vec![ptr::null_mut(); MOST_MODULES], 0);
    let room = size_of_val::<[HMODULE]>(&modules) as u32;
    // SAFETY: the list has that room.
    unsafe { K32EnumProcessModules(GetCurrentProcess(), modules.as_mut_ptr(), room, &raw mut needed) };
    modules.truncate(needed as usize / size_of::<HMODULE>());
    let own = library::module_of(in_process as *const () as usize);
    let mut sides = modules.split(|&module| Some(module as usize) == own).map(|side| {
        let paths = side.iter().filter_map(|&module| library::path_of(module as usize));
        paths.filter(|path| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(NAME))).collect()
    });
    InProcess { ahead: sides.next().unwrap_or_default(), behind: sides.next().unwrap_or_default() }
}

/// The program's folder, the system's, then PATH. The working folder is left out: anybody may have written there.
pub fn on_disk() -> impl Iterator<Item = PathBuf> {
    // SAFETY: the buffer has that length.
    let system = wide::path(|buffer, len| unsafe { GetSystemDirectoryW(buffer, len) });
    // If clshim is installed as the system's OpenCL.dll, it uses its built-in loader and does not search.
    let is_searching = !system.as_ref().is_some_and(|system| is_clshim(&system.join(NAME)));
    let beside = env::current_exe().ok().and_then(|program| program.parent().map(Path::to_owned));
    let path = env::var_os("PATH").filter(|_| !os::is_privileged()).unwrap_or_default();
    let listed: Vec<_> = env::split_paths(&path).filter(|folder| folder.is_absolute()).collect();
    let files = beside.into_iter().chain(system).chain(listed).map(|folder| folder.join(NAME));
    files.filter(move |file| is_searching && file.is_file())
}

/// A 32-bit process knows the system's folder by two names.
fn is_clshim(file: &Path) -> bool {
    let own = library::path_of(is_clshim as *const () as usize).and_then(|own| fs::canonicalize(own).ok());
    own.is_some() && own == fs::canonicalize(file).ok()
}
