//! If a process has several copies of clshim, the first one loaded does all the work, and the others forward to it. So
//! each call is seen once and each object has one name.

use std::path::PathBuf;

use crate::os::library::{self, Library};
use crate::os::once::Once;
use crate::os::{search, stack, sys};

/// `None` if this copy is the first.
pub fn get() -> Option<&'static Library> {
    static FIRST: Once<Option<Library>> = Once::new();
    let find = || search::in_process().ahead.into_iter().find_map(open_if_clshim);
    FIRST.get().unwrap_or_else(|| sys::unnoticed(|| stack::with_room(|| FIRST.get_or_make(find)))).as_ref()
}

/// A library that only depends on clshim has its symbols too, but from another file.
fn open_if_clshim(file: PathBuf) -> Option<Library> {
    let library = Library::loaded(file.as_os_str())?;
    (library.symbol("clshim_version").and_then(library::path_of)? == file).then_some(library)
}

/// In an exported function: returns what the first copy's function of this name returns, if there is such a copy.
macro_rules! defer {
    ($name:ident($($arg:ident: $type:ty),*) $(-> $result:ty)?) => {
        if let Some(address) = super::first_copy::get().and_then(|first| first.symbol(stringify!($name))) {
            type Signature = unsafe extern "system" fn($($type),*) $(-> $result)?;
            // SAFETY: an export has the same signature in every version, and these are the arguments that it was given.
            return unsafe { std::mem::transmute::<usize, Signature>(address)($($arg),*) };
        }
    };
}

pub(super) use defer;
