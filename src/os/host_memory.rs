//! Tells whether a whole range of the program's memory exists, without touching it.

#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::OnceLock;

use super::sys;

const PAGE: usize = 4096;
/// Memory that is reserved but forbidden is looked for at this many places of a range, since each costs a system call.
const SAMPLES: usize = 8;

/// The first page of the range that cannot be read, or the start of the range if that is in it.
pub fn first_inaccessible(range: Range<usize>) -> Option<usize> {
    let (first, last) = (range.start / PAGE, range.end.checked_sub(1).filter(|_| !range.is_empty())? / PAGE);
    let is_good_through = |last: usize| {
        let mut samples = (first..=last).rev().step_by((last - first) / SAMPLES + 1);
        is_mapped(first * PAGE..last * PAGE + 1) && samples.all(|page| sys::is_readable(page * PAGE))
    };
    if is_good_through(last) {
        return None;
    }
    let (mut low, mut bad) = (first, last);
    while low < bad {
        let middle = low.midpoint(bad);
        if is_good_through(middle) { low = middle + 1 } else { bad = middle }
    }
    Some(range.start.max(bad * PAGE))
}

#[cfg(target_os = "linux")]
fn is_mapped(range: Range<usize>) -> bool {
    // SAFETY: with this flag the call changes nothing. On larger pages it can fail with another error.
    let result = unsafe { libc::syscall(libc::SYS_msync, range.start, range.len(), libc::MS_ASYNC) };
    result == 0 || std::io::Error::last_os_error().raw_os_error() != Some(libc::ENOMEM)
}

#[cfg(not(target_os = "linux"))]
fn is_mapped(_: Range<usize>) -> bool {
    true
}

/// The run-time library of a program that was built with AddressSanitizer, which knows each allocation's exact bounds.
#[derive(Clone, Copy)]
pub struct Sanitizer {
    region_is_poisoned: unsafe extern "C" fn(usize, usize) -> usize,
    locate_address: unsafe extern "C" fn(usize, *mut u8, usize, *mut usize, *mut usize) -> *const u8,
}

static SANITIZER: OnceLock<Option<Sanitizer>> = OnceLock::new();

impl Sanitizer {
    /// Looks for it. That takes the dynamic linker's lock, so no other lock may be held.
    pub fn start() {
        _ = SANITIZER.set(Self::find());
    }

    pub fn get() -> Option<Self> {
        *SANITIZER.get()?
    }

    #[cfg(unix)]
    fn find() -> Option<Self> {
        // SAFETY: these are the functions' types in `sanitizer/asan_interface.h`, and a missing one is `None`.
        unsafe {
            let symbol = |name: &std::ffi::CStr| libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
            let (poisoned, locate) = (symbol(c"__asan_region_is_poisoned"), symbol(c"__asan_locate_address"));
            // The program must not get the error of a lookup that it did not make.
            libc::dlerror();
            Some(Self {
                region_is_poisoned: std::mem::transmute::<*mut libc::c_void, Option<_>>(poisoned)?,
                locate_address: std::mem::transmute::<*mut libc::c_void, Option<_>>(locate)?,
            })
        }
    }

    #[cfg(not(unix))]
    fn find() -> Option<Self> {
        None
    }

    /// The first byte of the range that belongs to no living allocation or variable.
    pub fn first_forbidden(self, range: Range<usize>) -> Option<usize> {
        // SAFETY: the function reads only its own records.
        Some(unsafe { (self.region_is_poisoned)(range.start, range.len()) }).filter(|&address| address != 0)
    }

    /// The allocation or the variable at an address, even one that was freed lately.
    pub fn allocation_at(self, address: usize) -> Option<Range<usize>> {
        let (mut name, mut start, mut size) = ([0; 1], 0, 0);
        // SAFETY: each output has room of the stated size.
        unsafe { (self.locate_address)(address, name.as_mut_ptr(), name.len(), &raw mut start, &raw mut size) };
        Some(start..start + size).filter(|allocation| allocation.contains(&address))
    }
}
