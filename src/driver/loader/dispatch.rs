//! The loader's entry points: typed functions for each slot of a dispatch table.

use std::mem::transmute;
use std::ptr;

use super::entry_points::EntryPoints;
use super::icd::{slot, table_of, word};
use super::{layers, route};
use crate::api::{self, COUNT, FUNCTIONS};
use crate::driver::{Word, pad};

macro_rules! entries {
    ($($id:literal $function:path),*) => {{
        let mut entries = [ptr::null(); COUNT];
        $(if FUNCTIONS[$id].slot.is_some() {
            entries[$id] = $function as *const ();
        })*
        entries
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

        pub static ENTRY_POINTS: EntryPoints = EntryPoints {
            untagged: entries!($($id $name::fast_path::<false>),*),
            tagged: entries!($($id $name::fast_path::<true>),*),
            general: entries!($($id $name::general),*),
            layered: entries!($($id $name::layered),*),
        };
    };
}
api::with_functions!(dispatchers);
