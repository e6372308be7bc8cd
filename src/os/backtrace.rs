//! Stack traces, and the file that each address belongs to.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::path::PathBuf;

#[derive(Clone, Copy)]
pub struct Return {
    pub address: usize,
    /// Where the return address is stored on the stack. This is right only where calls push it, as on x86.
    pub slot: usize,
}

/// At most `limit` return addresses of this thread, the innermost first. They include clshim's own.
#[cfg(all(unix, not(target_arch = "arm")))]
pub fn walk(limit: usize) -> Vec<Return> {
    use std::ffi::c_int;

    unsafe extern "C" {
        fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int, to: *mut c_void) -> c_int;
        fn _Unwind_GetIP(context: *mut c_void) -> usize;
        fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    }
    extern "C" fn visit(context: *mut c_void, found: *mut c_void) -> c_int {
        const END_OF_STACK: c_int = 5;
        // SAFETY: the unwinder gave this context, and passes the list on.
        let (address, frame, (found, limit)) =
            unsafe { (_Unwind_GetIP(context), _Unwind_GetCFA(context), &mut *found.cast::<(Vec<Return>, usize)>()) };
        if address == 0 || found.len() == *limit {
            return END_OF_STACK;
        }
        found.push(Return { address, slot: frame.wrapping_sub(size_of::<usize>()) });
        0
    }
    let mut found = (Vec::<Return>::with_capacity(limit.min(64)), limit);
    // SAFETY: the unwinder only passes the list on to `visit`.
    unsafe { _Unwind_Backtrace(visit, (&raw mut found).cast()) };
    found.0
}

/// Windows, and 32-bit ARM, whose unwinder has another interface.
#[cfg(not(all(unix, not(target_arch = "arm"))))]
pub fn walk(limit: usize) -> Vec<Return> {
    let mut addresses = vec![std::ptr::null_mut::<c_void>(); limit];
    let (list, room) = (addresses.as_mut_ptr(), limit as _);
    // SAFETY: the list has that room.
    let count = unsafe {
        #[cfg(windows)]
        let count = windows_sys::Win32::System::Diagnostics::Debug::RtlCaptureStackBackTrace(0, room, list, 0 as _);
        #[cfg(unix)]
        let count = libc::backtrace(list, room);
        count as usize
    };
    // Wine counts the null that ends the stack.
    let returns = addresses[..count].iter().take_while(|address| !address.is_null());
    returns.map(|address| Return { address: address.addr(), slot: usize::MAX }).collect()
}

/// The file that holds the code at `address`, and the address within that file (outside Linux, relative to its base).
pub fn locate(address: usize) -> Option<(PathBuf, usize)> {
    #[cfg(target_os = "linux")]
    let (path, base) =
        super::elf::find_map(|it| it.code_around(address).map(|_| (it.path().to_owned(), it.load_bias())))?;
    #[cfg(not(target_os = "linux"))]
    let (path, base) = (super::library::path_of(address)?, super::library::module_of(address)?);
    // The program itself has an empty path, and a relative path would be useless to another process.
    let path = if path.as_os_str().is_empty() { std::env::current_exe() } else { std::path::absolute(path) };
    Some((path.ok()?, address.wrapping_sub(base)))
}

/// The executable segment that contains `address`. `None` if there is none, and on every system but Linux.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn code_around(address: usize) -> Option<std::ops::Range<usize>> {
    #[cfg(target_os = "linux")]
    return super::elf::find_map(|object| object.code_around(address));
    #[cfg(not(target_os = "linux"))]
    None
}

/// A program or a library: the addresses that it spans on Linux, and its base elsewhere.
pub struct Module(#[cfg(target_os = "linux")] std::ops::Range<usize>, #[cfg(not(target_os = "linux"))] usize);

#[cfg(target_os = "linux")]
impl Module {
    pub fn around(code: usize) -> Option<Self> {
        super::elf::find_map(|object| object.code_around(code).and_then(|_| object.extent())).map(Self)
    }

    pub fn contains(&self, address: usize) -> bool {
        self.0.contains(&address)
    }
}

#[cfg(not(target_os = "linux"))]
impl Module {
    pub fn around(code: usize) -> Option<Self> {
        super::library::module_of(code).map(Self)
    }

    pub fn contains(&self, address: usize) -> bool {
        super::library::module_of(address) == Some(self.0)
    }
}

/// Stops in the debugger. Without one, the process ends.
pub fn trap() {
    // SAFETY: zeros are the default action, and the other one is what the system gave.
    unsafe {
        // A driver's compiler may have a handler, which would swallow the signal.
        #[cfg(unix)]
        {
            let (default, mut before) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigaction(libc::SIGTRAP, &raw const default, &raw mut before);
            libc::raise(libc::SIGTRAP);
            libc::sigaction(libc::SIGTRAP, &raw const before, std::ptr::null_mut());
        }
        #[cfg(windows)]
        windows_sys::Win32::System::Diagnostics::Debug::DebugBreak();
    }
}
