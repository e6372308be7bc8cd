//! The ELF objects that the process has loaded: the program and its shared libraries.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::slice;

const DT_NULL: usize = 0;
const DT_NEEDED: usize = 1;
const DT_STRTAB: usize = 5;

pub struct Object<'a>(&'a libc::dl_phdr_info);

/// Calls `visit` with each object in load order, until it returns `Some`. It runs under the dynamic linker's lock.
pub fn find_map<T>(mut visit: impl FnMut(Object<'_>) -> Option<T>) -> Option<T> {
    type Visitor<'a> = &'a mut dyn FnMut(Object<'_>) -> bool;
    unsafe extern "C" fn callback(info: *mut libc::dl_phdr_info, _: usize, visitor: *mut c_void) -> c_int {
        // SAFETY: the dynamic linker keeps the object loaded during this call, and passes the visitor on.
        unsafe { (*visitor.cast::<Visitor<'_>>())(Object(&*info)) }.into()
    }
    let mut found = None;
    let mut visitor: Visitor<'_> = &mut |object| {
        found = visit(object);
        found.is_some()
    };
    // SAFETY: `callback` expects a pointer to a `Visitor`, and this one outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(callback), (&raw mut visitor).cast()) };
    found
}

impl Object<'_> {
    /// Empty for the program itself.
    pub fn path(&self) -> &Path {
        // SAFETY: the name is NULL or a terminated string.
        let name = if self.0.dlpi_name.is_null() { c"" } else { unsafe { CStr::from_ptr(self.0.dlpi_name) } };
        Path::new(OsStr::from_bytes(name.to_bytes()))
    }

    /// The difference between an address in memory and the same address in the file.
    pub fn load_bias(&self) -> usize {
        self.0.dlpi_addr as usize
    }

    /// The executable segment that contains `address`.
    pub fn code_around(&self, address: usize) -> Option<Range<usize>> {
        self.segments(libc::PT_LOAD, libc::PF_X).find(|segment| segment.contains(&address))
    }

    /// From the start of the first segment to the end of the last.
    pub fn extent(&self) -> Option<Range<usize>> {
        self.segments(libc::PT_LOAD, 0).reduce(|all, next| all.start.min(next.start)..all.end.max(next.end))
    }

    /// The first of the object's direct dependencies that is among `names`.
    pub fn needs<'n>(&self, names: &[&'n str]) -> Option<&'n str> {
        let dynamic = self.segments(libc::PT_DYNAMIC, 0).next()?;
        let count = dynamic.len() / size_of::<[usize; 2]>();
        // SAFETY: a dynamic segment is an array of tags and values, one word each.
        let entries = unsafe { slice::from_raw_parts(dynamic.start as *const [usize; 2], count) };
        let values = |wanted| {
            let used = entries.iter().take_while(|[tag, _]| *tag != DT_NULL);
            used.filter(move |[tag, _]| *tag == wanted).map(|[_, value]| *value)
        };
        // Some dynamic linkers relocate this entry in place, and others do not.
        let strings = values(DT_STRTAB).next()?;
        let is_mapped = |address: &usize| self.segments(libc::PT_LOAD, 0).any(|segment| segment.contains(address));
        let strings = [strings, strings.wrapping_add(self.load_bias())].into_iter().find(is_mapped)?;
        // SAFETY: the dynamic linker read these same strings to load the dependencies.
        let mut needed = values(DT_NEEDED).map(|offset| unsafe { CStr::from_ptr((strings + offset) as *const c_char) });
        needed.find_map(|needed| names.iter().copied().find(|name| name.as_bytes() == needed.to_bytes()))
    }

    /// The address ranges of the segments of one type that have all of `flags`.
    fn segments(&self, kind: u32, flags: u32) -> impl Iterator<Item = Range<usize>> {
        // SAFETY: the dynamic linker gives the address and the number of the program headers.
        let headers = unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        headers.iter().filter(move |header| header.p_type == kind && header.p_flags & flags == flags).map(|header| {
            let start = self.load_bias().wrapping_add(header.p_vaddr as usize);
            start..start + header.p_memsz as usize
        })
    }
}
