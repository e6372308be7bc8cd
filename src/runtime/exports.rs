//! The exported functions, and the thunks that bring a call into the pipeline.

use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::routes::{EXPORT, ROUTES};
use super::{pipeline, quick};
use crate::api::{self, COUNT, FunctionId};
use crate::driver::{Word, invoke, pad};

struct Thunk(*const ());

// SAFETY: the address of a function.
unsafe impl Sync for Thunk {}

/// The address that brings calls of a function into the pipeline by one of its routes.
pub fn thunk(id: FunctionId, route: usize) -> usize {
    THUNKS[usize::from(id)][route].0 as usize
}

/// Has an export jump straight to `address` from now on.
pub fn bypass(id: FunctionId, address: usize) {
    JUMPS[usize::from(id)].store(address as *mut (), Release);
}

macro_rules! export {
    (hidden $($rest:tt)*) => {};
    (exported $id:literal $name:ident ($($arg:ident: $type:ty),*) -> $result:ty) => {
        #[unsafe(no_mangle)]
        unsafe extern "system-unwind" fn $name($($arg: $type),*) -> $result {
            type Signature = unsafe extern "system-unwind" fn($($type),*) -> $result;
            // SAFETY: the slot holds this function's thunk, or the real library's function of this name.
            unsafe { std::mem::transmute::<*mut (), Signature>(JUMPS[$id].load(Acquire))($($arg),*) }
        }
    };
}

macro_rules! entry_points {
    ($([$id:literal $name:ident $visibility:ident ($($arg:ident: $type:ty),* $(,)?) -> $result:ty])*) => {
        mod thunks {
            use super::*;
            $(
                pub unsafe extern "system-unwind" fn $name<const ROUTE: usize>($($arg: $type),*) -> $result {
                    /// All the routes but the export's share one copy of the short way.
                    #[inline(never)]
                    #[allow(clippy::too_many_arguments)]
                    unsafe fn shared($($arg: $type,)* route: usize) -> u64 {
                        // SAFETY: as below.
                        unsafe { quick::enter::<$id, _>(route, [$($arg.to_word()),*]) }
                    }
                    // SAFETY: these are the program's arguments for this function.
                    Word::from_word(unsafe {
                        if const { !quick::serves($id) } {
                            pipeline::enter($id, ROUTE, &mut pad(&[$($arg.to_word()),*]))
                        } else if const { ROUTE == EXPORT } {
                            quick::enter::<$id, _>(EXPORT, [$($arg.to_word()),*])
                        } else if let Some(target) = quick::passing_through($id, ROUTE) {
                            invoke($id, target, &pad(&[$($arg.to_word()),*]))
                        } else {
                            shared($($arg,)* ROUTE)
                        }
                    })
                }
            )*
        }

        static THUNKS: [[Thunk; ROUTES]; COUNT] = [$([
            Thunk(thunks::$name::<0> as _), Thunk(thunks::$name::<1> as _), Thunk(thunks::$name::<2> as _),
            Thunk(thunks::$name::<3> as _), Thunk(thunks::$name::<4> as _), Thunk(thunks::$name::<5> as _),
            Thunk(thunks::$name::<6> as _), Thunk(thunks::$name::<7> as _),
        ]),*];

        /// Where each export jumps. The first call goes through a thunk, so the library needs no constructor.
        static JUMPS: [AtomicPtr<()>; COUNT] = [$(AtomicPtr::new(thunks::$name::<EXPORT> as _)),*];

        $(export!($visibility $id $name ($($arg: $type),*) -> $result);)*
    };
}

api::with_functions!(entry_points);
