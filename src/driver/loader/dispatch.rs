//! The loader's entry points: three typed functions for each slot of a dispatch table.

use std::mem::transmute;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

use super::icd::{slot, table_of, word};
use super::{layers, route};
use crate::api::{self, COUNT, FUNCTIONS, FunctionId, SLOTS};
use crate::driver::{Word, pad};

pub struct Entries([*const (); COUNT]);

// SAFETY: these are the addresses of functions.
unsafe impl Sync for Entries {}

impl Entries {
    pub fn address(&self, id: FunctionId) -> usize {
        self.0[usize::from(id)] as usize
    }
}

/// For each slot, whether every driver's table may be read there and what it holds be called.
static TRUSTED: [AtomicBool; SLOTS] = [const { AtomicBool::new(false) }; SLOTS];

pub fn trust(is_sound: impl Fn(usize) -> bool) {
    for (slot, trusted) in TRUSTED.iter().enumerate() {
        trusted.store(is_sound(slot), Ordering::Relaxed);
    }
}

/// The driver's function for the object that is a call's first argument, or zero if finding it takes more care.
#[inline(always)]
unsafe fn shortcut(slot: usize, args: &[u64]) -> usize {
    let handle = args.first().map_or(0, |&handle| handle as usize);
    if handle == 0 || !TRUSTED[slot].load(Ordering::Relaxed) {
        return 0;
    }
    // SAFETY: the program vouches for its handle, and every driver's table has this slot.
    unsafe {
        match table_of(handle) {
            0 => 0,
            table => word(table, slot),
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
            pub unsafe extern "system-unwind" fn direct($($param: $type),*) -> $result {
                // SAFETY: the program vouches for its arguments, and a table's slot has this signature.
                unsafe {
                    if const { route::follows_first_argument($id) } {
                        let address = shortcut(const { slot($id) }, &[$($param.to_word()),*]);
                        if address != 0 {
                            return transmute::<usize, Signature>(address)($($param),*);
                        }
                    }
                    general($($param),*)
                }
            }

            #[cold]
            #[inline(never)]
            pub unsafe extern "system-unwind" fn general($($param: $type),*) -> $result {
                // SAFETY: the program vouches for its arguments.
                Word::from_word(unsafe { route::call($id, &mut pad(&[$($param.to_word()),*])) })
            }

            pub unsafe extern "system-unwind" fn layered($($param: $type),*) -> $result {
                // SAFETY: the program vouches for its arguments, and a table's slot has this signature.
                unsafe { transmute::<usize, Signature>(layers::outermost($id))($($param),*) }
            }
        })*

        /// To the drivers, by the shortest way.
        pub static DIRECT: Entries = entries!($($id $name::direct),*);
        /// To the drivers, with every check.
        pub static GENERAL: Entries = entries!($($id $name::general),*);
        /// To the layer that is nearest the program.
        pub static LAYERED: Entries = entries!($($id $name::layered),*);
    };
}
api::with_functions!(dispatchers);
