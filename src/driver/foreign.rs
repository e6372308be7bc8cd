//! Looks up functions in other libraries. It never returns one of clshim's, since calling that would recurse forever.

use std::ffi::OsStr;

use crate::os::library::{self, Library};

/// Every copy of clshim exports this.
const MARKER: &str = "clshim_version";

/// Whether an address lies in this copy of clshim.
pub fn is_own(address: usize) -> bool {
    static OWN: once_cell::race::OnceNonZeroUsize = once_cell::race::OnceNonZeroUsize::new();
    let own = OWN.get_or_try_init(|| {
        library::module_of(is_own as *const () as usize).and_then(std::num::NonZeroUsize::new).ok_or(())
    });
    own.is_ok_and(|own| library::module_of(address) == Some(own.get()))
}

/// A library that may depend on clshim, or turn out to be a copy of it.
pub struct Foreign {
    library: Library,
    /// The copy of clshim that the library's symbols can resolve to.
    clshim: Option<usize>,
}

impl Foreign {
    /// # Safety
    /// The library's initialisers run. A copy of clshim has none.
    pub unsafe fn open(name: &OsStr) -> Result<Self, String> {
        // SAFETY: the caller accepts the initialisers.
        let library = unsafe { Library::open(name) }?;
        let clshim = library.symbol(MARKER).and_then(library::module_of);
        Ok(Self { library, clshim })
    }

    pub fn function(&self, name: &str) -> Option<usize> {
        self.library.symbol(name).filter(|&address| self.clshim.is_none() || library::module_of(address) != self.clshim)
    }

    /// Whether this name resolves to clshim's function instead of one of the library's own.
    pub fn leads_to_clshim(&self, name: &str) -> bool {
        self.library.symbol(name).is_some() && self.function(name).is_none()
    }

    /// Closes a library in which no function was called.
    pub fn close(self) {
        self.library.close();
    }
}
