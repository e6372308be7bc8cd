//! The exported functions, and the thunks that bring a call into the pipeline.

use std::hint::select_unpredictable;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use super::routes::{self, Backend, EXPORT, ROUTES};
use super::start::{self, Runtime};
use super::{extensions, fast_path, first_copy, pipeline};
use crate::api::{self, Args, COUNT, FUNCTIONS, FunctionId, id};
use crate::driver::loader::{self, icd};
use crate::driver::{self, Table, Word, invoke, pad};
use crate::os::once::Once;

#[repr(transparent)]
struct Address(*const ());

// SAFETY: the address of a function or of a table of atomics.
unsafe impl Sync for Address {}

/// A mask for each export. It is all ones if the export jumps directly through its first argument's dispatch table.
static DIRECT: [AtomicUsize; COUNT] = [const { AtomicUsize::new(0) }; _];

/// Set once the real library is open. As a layer, clshim never opens it, because it forwards to its loader.
static LIBRARY: Once<()> = Once::new();

/// Whether the program has called clshim's exports, and does not reach it only as a layer.
pub fn has_library() -> bool {
    LIBRARY.get().is_some()
}

/// The address that brings calls of a function into the pipeline by one of its routes.
pub fn thunk(id: FunctionId, route: usize) -> usize {
    THUNKS[usize::from(id)][route].0 as usize
}

/// # Safety
/// `args` must be what the program passed to the function.
#[inline(never)]
unsafe fn enter(id: FunctionId, route: usize, args: &mut Args) -> u64 {
    let runtime = start::runtime();
    if let Some(runtime) =
        runtime.filter(|_| route == EXPORT && routes::follow(id, route).0.is_none() && !has_library())
    {
        start::starting(|| LIBRARY.get_or_make(|| open_library(runtime)));
    }
    // SAFETY: the caller guarantees this.
    unsafe { pipeline::enter(runtime, id, route, args, thunk) }
}

fn open_library(runtime: &Runtime) {
    loader::on_fast_paths(|id, address| {
        Backend::LIBRARY.table().set(id, address);
        start::started().inspect(|runtime| connect(runtime, id, address));
    });
    let library = match first_copy::get() {
        Some(first) => Table::of(|function| first.symbol(function.name)),
        None => driver::open(&runtime.settings),
    };
    let found = || FUNCTIONS.iter().filter_map(|function| Some((function.id, library.get(function.id)?)));
    // The table is filled before any route is connected, because another thread's call may already query through it.
    found().for_each(|(id, address)| Backend::LIBRARY.table().set(id, address));
    found().for_each(|(id, address)| connect(runtime, id, address));
}

/// Leads an export to `address`. Unless its calls are watched, it jumps straight there from now on.
fn connect(runtime: &Runtime, id: FunctionId, address: usize) {
    let is_probed = id == id::clGetExtensionFunctionAddress;
    let address = if is_probed { extensions::lookup_for_programs as *const () as usize } else { address };
    routes::bind_export(id, address);
    if !runtime.watches(id) {
        JUMPS[usize::from(id)].store(address as *mut (), Release);
        DIRECT[usize::from(id)].store(if loader::only_follows_table(id, address) { usize::MAX } else { 0 }, Release);
    }
}

/// The address that an export jumps to. `fake` imitates a driver object whose dispatch table holds the export's entry
/// of [`JUMPS`], so direct and indirect exports run the same instructions. A second jump or a branch costs 20% more.
///
/// # Safety
/// `first` is the program's first argument.
#[inline(always)]
unsafe fn target(id: FunctionId, first: usize, fake: &'static Address) -> *mut () {
    let handle = first & DIRECT[usize::from(id)].load(Acquire);
    let object = select_unpredictable(handle != 0, handle as *const Address, fake);
    // SAFETY: an export is direct only if every driver's objects begin with a table that has this function.
    unsafe { (*(*object).0.cast::<AtomicPtr<()>>().wrapping_add(icd::slot(id))).load(Acquire) }
}

macro_rules! export {
    (hidden $($rest:tt)*) => {};
    (exported $id:literal $name:ident ($($arg:ident: $type:ty),*) -> $result:ty) => {
        #[unsafe(no_mangle)]
        unsafe extern "system-unwind" fn $name($($arg: $type),*) -> $result {
            type Signature = unsafe extern "system-unwind" fn($($type),*) -> $result;
            static FAKE_OBJECT: Address = Address(JUMPS.as_ptr().wrapping_add($id).wrapping_sub(icd::slot($id)).cast());
            let first = [$($arg.to_word(),)* 0][0] as usize;
            // SAFETY: the program must pass valid arguments, and the target has this function's signature.
            unsafe { std::mem::transmute::<*mut (), Signature>(target($id, first, &FAKE_OBJECT))($($arg),*) }
        }
    };
}

macro_rules! entry_points {
    ($([$id:literal $name:ident $visibility:ident ($($arg:ident: $type:ty),* $(,)?) -> $result:ty])*) => {
        mod thunks {
            use super::*;
            $(
                pub unsafe extern "system-unwind" fn $name<const ROUTE: usize>($($arg: $type),*) -> $result {
                    /// All the routes but the export's share one copy of the fast path.
                    #[inline(never)]
                    #[allow(clippy::too_many_arguments)]
                    unsafe fn shared($($arg: $type,)* route: usize) -> u64 {
                        // SAFETY: as below.
                        unsafe { fast_path::enter::<$id, _>(route, [$($arg.to_word()),*], enter) }
                    }
                    // SAFETY: these are the program's arguments for this function.
                    Word::from_word(unsafe {
                        if const { !fast_path::serves($id) } {
                            enter($id, ROUTE, &mut pad(&[$($arg.to_word()),*]))
                        } else if const { ROUTE == EXPORT } {
                            fast_path::enter::<$id, _>(EXPORT, [$($arg.to_word()),*], enter)
                        } else if let Some(target) = fast_path::passing_through($id, ROUTE) {
                            invoke($id, target, &pad(&[$($arg.to_word()),*]))
                        } else {
                            shared($($arg,)* ROUTE)
                        }
                    })
                }
            )*
        }

        static THUNKS: [[Address; ROUTES]; COUNT] = [$([
            Address(thunks::$name::<0> as _), Address(thunks::$name::<1> as _), Address(thunks::$name::<2> as _),
            Address(thunks::$name::<3> as _), Address(thunks::$name::<4> as _), Address(thunks::$name::<5> as _),
            Address(thunks::$name::<6> as _), Address(thunks::$name::<7> as _),
        ]),*];

        /// Where each export jumps. The first call goes through a thunk, so the library needs no constructor.
        static JUMPS: [AtomicPtr<()>; COUNT] = [$(AtomicPtr::new(thunks::$name::<EXPORT> as _)),*];

        $(export!($visibility $id $name ($($arg: $type),*) -> $result);)*
    };
}

api::with_functions!(entry_points);
