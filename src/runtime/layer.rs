//! The entry points through which a loader loads clshim as a layer (`cl_loader_layers`).

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Release;

use super::first_copy::defer;
use super::routes::{self, Backend, LOADERS};
use super::{exports, start};
use crate::api::{BY_SLOT, SLOTS, cl};
use crate::config::Settings;
use crate::driver::answer_query;
use crate::encode::POINTER;
use crate::os::lock::Lock;
use crate::os::memory::{self, Memory};
use crate::os::sys::LastError;

/// The table that a loader gave: where it is, and how many slots it has.
#[derive(Clone, Copy, PartialEq, Eq)]
struct LoaderTable {
    address: usize,
    slots: usize,
}

static LOADER_TABLES: Lock<[Option<LoaderTable>; LOADERS]> = Lock::new([None; _]);
static LAYER_TABLES: [[AtomicUsize; SLOTS]; LOADERS] = [const { [const { AtomicUsize::new(0) }; _] }; _];

#[unsafe(no_mangle)]
unsafe extern "system" fn clGetLayerInfo(query: u32, room: usize, value: *mut u8, size: *mut usize) -> i32 {
    let answer: &[u8] = match query {
        cl::CL_LAYER_API_VERSION => &100u32.to_ne_bytes(),
        cl::CL_LAYER_NAME => b"clshim\0",
        _ => return cl::CL_INVALID_VALUE,
    };
    // SAFETY: the loader passes NULL or enough room for each output.
    unsafe { answer_query(answer, room, value, size) }
}

#[unsafe(no_mangle)]
unsafe extern "system" fn clInitLayer(
    slots: u32,
    next: *const usize,
    count: *mut u32,
    table: *mut *const usize,
) -> i32 {
    defer!(clInitLayer(slots: u32, next: *const usize, count: *mut u32, table: *mut *const usize) -> i32);
    // SAFETY: the loader gives NULL, or a place for each result.
    let (Some(count), Some(table), false) = (unsafe { count.as_mut() }, unsafe { table.as_mut() }, next.is_null())
    else {
        return cl::CL_INVALID_VALUE;
    };
    let given = LoaderTable { address: next as usize, slots: SLOTS.min(slots as usize) };
    // SAFETY: the loader's table has at least the slots that it states.
    let next = unsafe { std::slice::from_raw_parts(next, given.slots) };
    let attached = LastError::of_this_thread().kept(|| std::panic::catch_unwind(|| attach(given, next)));
    // A layer that answers with the loader's own table changes nothing.
    *table = attached.ok().flatten().map_or(next.as_ptr(), |answer| answer.as_ptr().cast());
    *count = given.slots as u32;
    cl::CL_SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "system" fn clInitLayerWithProperties(
    slots: u32,
    next: *const usize,
    count: *mut u32,
    table: *mut *const usize,
    _properties: *const u64,
) -> i32 {
    // SAFETY: the same contract. No property is defined.
    unsafe { clInitLayer(slots, next, count, table) }
}

/// This call does not identify the loader, so its table is recycled only when another loader attaches.
#[unsafe(no_mangle)]
extern "system" fn clDeinitLayer() -> i32 {
    cl::CL_SUCCESS
}

fn attach(given: LoaderTable, next: &[usize]) -> Option<&'static [AtomicUsize; SLOTS]> {
    let runtime = start::runtime()?;
    if !exports::has_library() {
        warn_of_unused_settings(&runtime.settings);
    }
    BY_SLOT.iter().find(|&&id| runtime.watches(id))?;
    let Some(index) = store_table(given) else {
        log::warn!("more than {LOADERS} OpenCL loaders are open at once; calls through the latest one are not traced");
        return None;
    };
    let backend = Backend::loader(index);
    for (slot, &id) in BY_SLOT.iter().enumerate() {
        let target = next.get(slot).copied().unwrap_or(0);
        let answer =
            if target != 0 && runtime.watches(id) { routes::bind(id, target, backend, exports::thunk) } else { target };
        LAYER_TABLES[index][slot].store(answer, Release);
    }
    Some(&LAYER_TABLES[index])
}

/// A loader has started its drivers by the time that it starts a layer.
fn warn_of_unused_settings(settings: &Settings) {
    let given =
        [("CLSHIM_LIBRARY", settings.library.is_some()), ("CLSHIM_SKIP_DRIVERS", !settings.skip_drivers.is_empty())];
    for (variable, _) in given.into_iter().filter(|(_, is_set)| *is_set) {
        log::warn!(
            "{variable} has no effect, because the program opened another loader, in which clshim is only a layer. \
             Choose that loader's drivers with OCL_ICD_VENDORS"
        );
    }
}

/// Copies a loader's table into a free entry. Entries are recycled, since a program may reopen a loader repeatedly.
fn store_table(given: LoaderTable) -> Option<usize> {
    let memory = Memory::of_this_thread();
    let entries = |given: LoaderTable| {
        let bytes = memory.bytes(given.address as u64, given.slots * POINTER).unwrap_or_default();
        bytes.chunks_exact(POINTER).map(|entry| memory::unsigned(entry) as usize)
    };
    let is_gone = |index: usize, old: LoaderTable| {
        let copy = BY_SLOT[..old.slots].iter().map(|&id| Backend::loader(index).table().get(id).unwrap_or(0));
        old.address == given.address || !entries(old).eq(copy)
    };
    let (index, recycled) = LOADER_TABLES.with(|tables| {
        let gone = (0..LOADERS).find(|&index| tables[index].is_some_and(|old| is_gone(index, old)));
        let index = gone.or_else(|| tables.iter().position(Option::is_none))?;
        tables[index] = Some(given);
        let padded = entries(given).chain(std::iter::repeat(0));
        BY_SLOT.iter().zip(padded).for_each(|(&id, entry)| Backend::loader(index).table().set(id, entry));
        Some((index, gone.is_some()))
    })?;
    if recycled {
        routes::unbind(Backend::loader(index));
    }
    Some(index)
}
