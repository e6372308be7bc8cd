//! Tells a library's code from its data.

use std::ops::Range;

/// The stretch of machine code that `address` lies in. `None` if it is no code, or the system does not tell.
#[cfg(target_os = "linux")]
pub fn around(address: usize) -> Option<Range<usize>> {
    loaded_at(address).map(|loaded| loaded.stretch)
}

#[cfg(target_os = "linux")]
pub struct Loaded {
    stretch: Range<usize>,
    /// Empty for the program itself.
    pub path: std::path::PathBuf,
    /// What was added to the file's addresses.
    pub bias: usize,
}

/// The file whose code lies at `address`.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn loaded_at(address: usize) -> Option<Loaded> {
    use std::ffi::{CStr, OsStr, c_int, c_void};
    use std::os::unix::ffi::OsStrExt;

    struct Search {
        address: usize,
        found: Option<Loaded>,
    }

    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the dynamic linker describes a loaded object, and passes the `Search` on.
        let (object, search) = unsafe { (&*object, &mut *search.cast::<Search>()) };
        // SAFETY: as above.
        let headers = unsafe { std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
        let code = headers.iter().filter(|header| header.p_type == libc::PT_LOAD && header.p_flags & libc::PF_X != 0);
        let mut stretches = code.map(|header| {
            let start = object.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            start..start + header.p_memsz as usize
        });
        search.found = stretches.find(|stretch| stretch.contains(&search.address)).map(|stretch| {
            // SAFETY: as above.
            let name = if object.dlpi_name.is_null() { c"" } else { unsafe { CStr::from_ptr(object.dlpi_name) } };
            Loaded { stretch, path: OsStr::from_bytes(name.to_bytes()).into(), bias: object.dlpi_addr as usize }
        });
        search.found.is_some().into()
    }

    let mut search = Search { address, found: None };
    // SAFETY: `visit` takes its last argument for the `Search` that is passed here.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.found
}

#[cfg(not(target_os = "linux"))]
pub fn around(_address: usize) -> Option<Range<usize>> {
    None
}
