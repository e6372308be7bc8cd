//! Bypasses `src/interposer.rs`. When that is loaded, `dlsym` returns its functions instead of the framework's.

use std::ffi::c_void;

use once_cell::race::OnceBox;

type Original = extern "C" fn(usize) -> usize;

/// The function that `address` replaces, or `address` if it replaces none.
pub fn original(address: usize) -> usize {
    static ASK: OnceBox<Option<Original>> = OnceBox::new();
    // SAFETY: the name is terminated, and the interposer gives the function this signature. dlerror only clears the
    // message that a miss leaves for the program to find.
    let find = || unsafe {
        let found = libc::dlsym(libc::RTLD_DEFAULT, c"clshim_interposed_original".as_ptr());
        libc::dlerror();
        Box::new(std::mem::transmute::<*mut c_void, Option<Original>>(found))
    };
    ASK.get_or_init(find).map_or(address, |ask| ask(address))
}
