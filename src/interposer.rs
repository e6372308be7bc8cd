//! The library for `DYLD_INSERT_LIBRARIES`, which sends a program's calls of Apple's framework to the `libOpenCL.dylib`
//! beside it. It is a crate of its own, which `build.rs` compiles: a library that exports a name cannot interpose it.
#![allow(non_snake_case)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

/// The same file may also be loaded as a layer or be linked to the program. All these uses share one copy.
const LIBRARY: &CStr = c"@loader_path/libOpenCL.dylib";
const RTLD_LAZY: c_int = 1;
const RTLD_LOCAL: c_int = if cfg!(target_os = "macos") { 4 } else { 0 };

unsafe extern "C" {
    fn dlopen(path: *const c_char, mode: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
}

/// dyld reads these, and binds every other image's use of `original` to `replacement`.
#[repr(C)]
struct Pair {
    replacement: *const c_void,
    original: *const c_void,
}

// SAFETY: the addresses of functions.
unsafe impl Sync for Pair {}

/// clshim's function of this name. Without the library, the program's calls go to the framework.
fn target(known: &AtomicPtr<c_void>, name: &str, original: *const c_void) -> *const c_void {
    if known.load(Acquire).is_null() {
        // SAFETY: both names are terminated, and the library has no initialisers.
        let found = unsafe {
            let library = dlopen(LIBRARY.as_ptr(), RTLD_LAZY | RTLD_LOCAL);
            if library.is_null() { ptr::null_mut() } else { dlsym(library, name.as_ptr().cast()) }
        };
        known.store(if found.is_null() { original.cast_mut() } else { found }, Release);
    }
    known.load(Acquire)
}

/// The framework's function that `address` replaces, or `address`. Only this image's own imports still lead there.
#[unsafe(no_mangle)]
extern "C" fn clshim_interposed_original(address: *const c_void) -> *const c_void {
    // `black_box` makes the compiler read the table as dyld has filled it in, instead of folding it to constants.
    let pairs: &[Pair] = std::hint::black_box(&PAIRS);
    pairs.iter().find(|pair| pair.replacement == address).map_or(address, |pair| pair.original)
}

macro_rules! interpose {
    ($([$id:literal $name:ident $visibility:ident ($($arg:ident: $type:ty),*) -> $result:ty])*) => {
        mod framework {
            #[cfg_attr(target_os = "macos", link(name = "OpenCL", kind = "framework"))]
            unsafe extern "C-unwind" {
                $(pub fn $name($($arg: $type),*) -> $result;)*
            }
        }

        $(unsafe extern "C-unwind" fn $name($($arg: $type),*) -> $result {
            type Signature = unsafe extern "C-unwind" fn($($type),*) -> $result;
            static KNOWN: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
            let target = target(&KNOWN, concat!(stringify!($name), "\0"), framework::$name as _);
            // SAFETY: the target is clshim's or the framework's function of this name.
            unsafe { std::mem::transmute::<*const c_void, Signature>(target)($($arg),*) }
        })*

        #[used]
        #[unsafe(link_section = "__DATA,__interpose")]
        static PAIRS: [Pair; [$($id),*].len()] =
            [$(Pair { replacement: $name as _, original: framework::$name as _ }),*];
    };
}

include!(concat!(env!("OUT_DIR"), "/interposed.rs"));
