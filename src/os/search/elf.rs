//! The ELF objects that the process has loaded.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::slice;

const DT_NULL: usize = 0;
const DT_NEEDED: usize = 1;
const DT_STRTAB: usize = 5;

pub struct Object {
    /// Empty for the program itself.
    pub path: CString,
    /// The first of its dependencies that the caller asked about.
    pub needs: Option<CString>,
    /// Whether this very code is part of it.
    pub is_self: bool,
}

struct Walk {
    is_wanted: fn(&[u8]) -> bool,
    objects: Vec<Object>,
}

/// All objects, in the order of loading.
pub fn loaded_objects(is_wanted: fn(&[u8]) -> bool) -> Vec<Object> {
    let mut walk = Walk { is_wanted, objects: Vec::new() };
    // SAFETY: `visit` takes its last argument for the `Walk` that is passed here.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut walk).cast()) };
    walk.objects
}

unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, walk: *mut c_void) -> c_int {
    // SAFETY: the dynamic linker describes a loaded object, and keeps it loaded during this call.
    let (info, walk) = unsafe { (&*info, &mut *walk.cast::<Walk>()) };
    // SAFETY: as above.
    let headers = unsafe { slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
    let base = info.dlpi_addr as usize;
    let segments = |kind| {
        let of_kind = headers.iter().filter(move |header| header.p_type == kind);
        of_kind.map(|header| (base.wrapping_add(header.p_vaddr as usize), header.p_memsz as usize))
    };
    let holds = |address: usize| segments(libc::PT_LOAD).any(|(start, size)| address.wrapping_sub(start) < size);

    let needs = segments(libc::PT_DYNAMIC).next().and_then(|(start, size)| {
        // SAFETY: a dynamic segment is an array of tags and values, one word each.
        let entries = unsafe { slice::from_raw_parts(start as *const [usize; 2], size / size_of::<[usize; 2]>()) };
        let values = |wanted| {
            let used = entries.iter().take_while(|[tag, _]| *tag != DT_NULL);
            used.filter(move |[tag, _]| *tag == wanted).map(|[_, value]| *value)
        };
        // Some dynamic linkers relocate this entry in place, others do not.
        let strings = values(DT_STRTAB).next()?;
        let strings = [strings, strings.wrapping_add(base)].into_iter().find(|&address| holds(address))?;
        // SAFETY: the dynamic linker read these same strings to load the dependencies.
        let mut names = values(DT_NEEDED).map(|offset| unsafe { CStr::from_ptr((strings + offset) as *const c_char) });
        names.find(|name| (walk.is_wanted)(name.to_bytes())).map(CStr::to_owned)
    });
    // SAFETY: a name that is given is a terminated string.
    let path = if info.dlpi_name.is_null() { c"" } else { unsafe { CStr::from_ptr(info.dlpi_name) } };
    walk.objects.push(Object { path: path.to_owned(), needs, is_self: holds(visit as *const () as usize) });
    0
}
