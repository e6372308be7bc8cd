//! Repeats the dynamic linker's search for the OpenCL library. Asking the linker would only find clshim itself.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, ptr, slice};

use super::{InProcess, ld_cache};
use crate::os::elf;
use crate::os::library::{self, Library};

const NAMES: [&str; 2] = ["libOpenCL.so.1", "libOpenCL.so"];

/// Also true for a private copy, such as the `libOpenCL-1a2b3c4d.so.1` of a Python wheel, and for clshim under
/// its own name.
fn is_opencl_name(file_name: &[u8]) -> bool {
    matches!(file_name.strip_prefix(b"libOpenCL"), Some([b'.' | b'-' | b'_', ..]))
        || file_name.starts_with(b"libclshim")
}

pub fn in_process() -> InProcess {
    let mut found = InProcess { behind: interposed_driver().into_iter().collect(), ahead: Vec::new() };
    let mut is_behind = false;
    elf::find_map(|object| {
        if object.code_around(in_process as *const () as usize).is_some() {
            is_behind = true;
        } else if object.path().file_name().is_some_and(|name| is_opencl_name(name.as_bytes())) {
            if is_behind { &mut found.behind } else { &mut found.ahead }.push(object.path().into());
        }
        None::<()>
    });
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
    // Some libraries define the API only as wrappers that open libOpenCL, which is clshim. Those are not drivers.
    Library::loaded(file.as_os_str())?.symbol("clIcdGetPlatformIDsKHR").map(|_| file)
}

/// The iterator is lazy, so `ld.so.cache` is read only if the earlier folders have no usable library.
pub fn on_disk() -> impl Iterator<Item = PathBuf> {
    // If no object links to the library, the program itself has opened it by name.
    let client = elf::find_map(|object| Some((object.needs(&NAMES)?, object.path().to_owned())));
    let (needed, client) = client.unwrap_or_default();
    let names = if needed == NAMES[1] { [NAMES[1], NAMES[0]] } else { NAMES };
    let folders = search_path(&CString::new(client.as_os_str().as_bytes()).unwrap_or_default());
    let own_folders = folders.len() - count_system_folders(&folders);
    let candidates = names.into_iter().flat_map(move |name| {
        let mut own: Vec<PathBuf> = folders.iter().map(|folder| folder.join(name)).collect();
        let system = own.split_off(own_folders);
        let cached = move || ld_cache::lookup(&fs::read(ld_cache::PATH).unwrap_or_default(), name.as_bytes());
        own.into_iter().chain(std::iter::once_with(cached).flatten()).chain(system)
    });
    candidates.filter(|file| file.exists())
}

/// Counts the dynamic linker's default folders. They come last in the search path, but nothing marks them.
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
        Some(named.map(|folder| OsStr::from_bytes(CStr::from_ptr(folder.name).to_bytes()).into()).collect())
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
