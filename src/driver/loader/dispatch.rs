//! The loader's entry points: typed functions for each slot of a dispatch table.

use std::mem::transmute;
use std::ptr;

use super::icd::{Platform, slot, table_of, word};
use super::{layers, route};
use crate::api::{self, BY_SLOT, COUNT, FUNCTIONS, FunctionId};
use crate::driver::{Table, Word, pad};

pub struct Entries([*const (); COUNT]);

// SAFETY: these are the addresses of functions.
unsafe impl Sync for Entries {}

impl Entries {
    pub fn address(&self, id: FunctionId) -> usize {
        self.0[usize::from(id)] as usize
    }
}

/// For each function that every driver has, an entry point that jumps to the driver without checks.
static FAST_PATHS: Table = Table::empty();

/// The fastest entry point to the drivers that is known so far. Addresses returned earlier stay valid.
pub fn driver_entry(id: FunctionId) -> usize {
    FAST_PATHS.get(id).unwrap_or(GENERAL.address(id))
}

/// Whether `address` does nothing but jump through the dispatch table of a non-NULL first argument.
pub fn only_follows_table(id: FunctionId, address: usize) -> bool {
    address != 0 && UNTAGGED.address(id) == address && FAST_PATHS.get(id) == Some(address)
}

/// `platforms` must be the complete and final list.
pub fn choose_fast_paths(platforms: &[Platform]) {
    let entries = if platforms.iter().any(|platform| platform.is_tagged) { &TAGGED } else { &UNTAGGED };
    for (slot, id) in BY_SLOT.into_iter().enumerate() {
        if route::follows_first_argument(id) && platforms.iter().all(|platform| platform.callable[slot]) {
            FAST_PATHS.set(id, entries.address(id));
        }
    }
}

macro_rules! entries {
    ($($id:literal $function:path),*) => {{
        let mut entries = [ptr::null(); COUNT];
        $(if FUNCTIONS[$id].slot.is_some() {
            entries[$id] = $function as *const ();
        })*
        Entries(entries)
    }};
}

macro_rules! dispatchers {
    ($([$id:literal $name:ident $visibility:ident ($($param:ident: $type:ty),* $(,)?) -> $result:ty])*) => {
        $(mod $name {
            use super::*;

            type Signature = unsafe extern "system-unwind" fn($($type),*) -> $result;

            /// Ends in a jump whichever way it goes, so it needs no stack frame.
            pub unsafe extern "system-unwind" fn fast_path<const ANY_TAGGED: bool>($($param: $type),*) -> $result {
                let handle = [$($param.to_word(),)* 0][0] as usize;
                // SAFETY: the program must pass valid arguments, and every driver's table has a function in this slot.
                unsafe {
                    if handle == 0 {
                        return general($($param),*);
                    }
                    let table = if ANY_TAGGED { table_of(handle) } else { word(handle, 0) };
                    transmute::<usize, Signature>(word(table, const { slot($id) }))($($param),*)
                }
            }

            #[cold]
            #[inline(never)]
            pub unsafe extern "system-unwind" fn general($($param: $type),*) -> $result {
                // SAFETY: the program must pass valid arguments.
                Word::from_word(unsafe { route::call($id, &mut pad(&[$($param.to_word()),*])) })
            }

            pub unsafe extern "system-unwind" fn layered($($param: $type),*) -> $result {
                // SAFETY: the program must pass valid arguments, and a table's slot has this signature.
                unsafe { transmute::<usize, Signature>(layers::outermost($id))($($param),*) }
            }
        })*

        /// Straight to drivers that all have `cl_khr_icd` 1.
        static UNTAGGED: Entries = entries!($($id $name::fast_path::<false>),*);
        /// Straight to drivers of either version.
        static TAGGED: Entries = entries!($($id $name::fast_path::<true>),*);
        /// To the drivers, with every check.
        pub static GENERAL: Entries = entries!($($id $name::general),*);
        /// To the layer that is nearest the program.
        pub static LAYERED: Entries = entries!($($id $name::layered),*);
    };
}
api::with_functions!(dispatchers);
