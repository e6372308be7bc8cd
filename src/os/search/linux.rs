//! Repeats the dynamic linker's search. It cannot be asked to, since clshim answers to the library's name.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_char, c_int, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, ptr, slice};

use super::{InProcess, elf, ld_cache};
use crate::os::library::{self, Library};

const NAMES: [&str; 2] = ["libOpenCL.so.1", "libOpenCL.so"];

/// Also true for a private copy, such as the `libOpenCL-1a2b3c4d.so.1` of a Python wheel, and for clshim under
/// its own name.
fn is_opencl_name(file_name: &[u8]) -> bool {
    matches!(file_name.strip_prefix(b"libOpenCL"), Some([b'.' | b'-' | b'_', ..]))
        || file_name.starts_with(b"libclshim")
}

fn path(text: &CStr) -> &Path {
    Path::new(OsStr::from_bytes(text.to_bytes()))
}

pub fn in_process() -> InProcess {
    let mut found = InProcess { behind: interposed_driver().into_iter().collect(), ahead: Vec::new() };
    let mut list = &mut found.ahead;
    for object in elf::loaded_objects(|_| false) {
        let file = path(&object.path);
        if object.is_self {
            list = &mut found.behind;
        } else if file.file_name().is_some_and(|name| is_opencl_name(name.as_bytes())) {
            list.push(file.into());
        }
    }
    found
}

/// A driver that serves as the OpenCL library under a name of its own, linked or preloaded as Oclgrind is.
fn interposed_driver() -> Option<PathBuf> {
    // SAFETY: the name is terminated; dlerror only clears the message that a miss leaves for the program to find.
    let next = unsafe {
        let next = libc::dlsym(libc::RTLD_NEXT, c"clGetPlatformIDs".as_ptr());
        libc::dlerror();
        next
    };
    let file = library::path_of(next as usize)?;
    // Some libraries define the API as wrappers that open libOpenCL, which is clshim. Those are no drivers.
    Library::loaded(file.as_os_str())?.symbol("clIcdGetPlatformIDsKHR").map(|_| file)
}

/// The cache is read only when the folders before it have nothing that the caller accepts.
pub fn on_disk() -> impl Iterator<Item = PathBuf> {
    let objects = elf::loaded_objects(|name| NAMES.iter().any(|known| known.as_bytes() == name));
    let client = objects.into_iter().find(|object| object.needs.is_some());
    let mut names = NAMES;
    if client.as_ref().and_then(|client| client.needs.as_deref()).is_some_and(|name| path(name) == NAMES[1]) {
        names.reverse();
    }
    // With no object linked to the library, the program has opened it by name.
    let folders = search_path(client.as_ref().map_or(c"", |client| &client.path));
    let own_folders = folders.len() - count_system_folders(&folders);
    let candidates = names.into_iter().flat_map(move |name| {
        let mut own: Vec<PathBuf> = folders.iter().map(|folder| folder.join(name)).collect();
        let system = own.split_off(own_folders);
        let cached = move || ld_cache::lookup(&fs::read(ld_cache::PATH).unwrap_or_default(), name.as_bytes());
        own.into_iter().chain(std::iter::once_with(cached).flatten()).chain(system)
    });
    candidates.filter(|file| file.exists())
}

/// The search path ends with the folders that are built into the dynamic linker, and does not mark them.
fn count_system_folders(folders: &[PathBuf]) -> usize {
    let is_system = |folder: &Path| {
        let folder = folder.to_string_lossy();
        match folder.strip_prefix("/usr").unwrap_or(&folder).split('/').collect::<Vec<_>>()[..] {
            ["", lib] => lib.starts_with("lib"),
            ["", "lib", triple] => triple.contains("-linux-"),
            _ => false,
        }
    };
    let last_of_its_name = |index: usize| !folders[index + 1..].contains(&folders[index]);
    (0..folders.len()).rev().take_while(|&index| is_system(&folders[index]) && last_of_its_name(index)).count()
}

const RTLD_DI_SERINFO: c_int = 4;
const RTLD_DI_SERINFOSIZE: c_int = 5;

#[repr(C)]
struct SearchInfo {
    bytes: usize,
    count: c_uint,
    folders: [SearchFolder; 0],
}

#[repr(C)]
struct SearchFolder {
    name: *const c_char,
    flags: c_uint,
}

/// The folders searched for an object's dependencies: RPATH, LD_LIBRARY_PATH, RUNPATH, then the system's.
fn search_path(object: &CStr) -> Vec<PathBuf> {
    let name = if object.is_empty() { ptr::null() } else { object.as_ptr() };
    // SAFETY: with RTLD_NOLOAD nothing is loaded; the handle is used only until it is closed.
    unsafe {
        let handle = libc::dlopen(name, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if handle.is_null() {
            return Vec::new();
        }
        let folders = search_path_of(handle);
        libc::dlclose(handle);
        folders.unwrap_or_default()
    }
}

unsafe fn search_path_of(handle: *mut c_void) -> Option<Vec<PathBuf>> {
    let mut sizes = SearchInfo { bytes: 0, count: 0, folders: [] };
    // SAFETY: the handle is open, and this request writes the two sizes alone.
    if unsafe { libc::dlinfo(handle, RTLD_DI_SERINFOSIZE, (&raw mut sizes).cast()) } != 0 {
        return None;
    }
    let mut buffer = vec![0usize; sizes.bytes.max(size_of::<SearchInfo>()).div_ceil(size_of::<usize>())];
    let info = buffer.as_mut_ptr().cast::<SearchInfo>();
    // SAFETY: the buffer is aligned and as large as was asked; dlinfo fills it with folders and their names.
    unsafe {
        info.write(sizes);
        if libc::dlinfo(handle, RTLD_DI_SERINFO, info.cast()) != 0 {
            return None;
        }
        let folders = slice::from_raw_parts((&raw const (*info).folders).cast::<SearchFolder>(), (*info).count as _);
        let named = folders.iter().filter(|folder| !folder.name.is_null());
        Some(named.map(|folder| path(CStr::from_ptr(folder.name)).into()).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_goes_after_the_programs_folders_and_before_the_systems() {
        let count = |list: &str| count_system_folders(&list.split(':').map(PathBuf::from).collect::<Vec<_>>());
        assert_eq!(count("/opt/lib:/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:/lib:/usr/lib"), 4);
        assert_eq!(count("/usr/lib/cuda:/lib64:/usr/lib64"), 2);
        assert_eq!(count("/usr/lib64:/lib64:/usr/lib64"), 2);
    }
}
