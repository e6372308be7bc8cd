//! The entry points by which a loader takes clshim as a layer (`cl_loader_layers`).

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Release;

use super::first_copy::defer;
use super::routes::{self, Below, LOADERS};
use super::start;
use crate::api::{BY_SLOT, SLOTS, cl};
use crate::config::Settings;
use crate::os::lock::Lock;
use crate::os::memory::{self, Memory};
use crate::os::sys::LastError;

const POINTER: usize = size_of::<usize>();

/// The table that a loader gave: where it is, and how many slots it has.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Offer {
    address: usize,
    slots: usize,
}

static OFFERS: Lock<[Option<Offer>; LOADERS]> = Lock::new([None; _]);
static ANSWERS: [[AtomicUsize; SLOTS]; LOADERS] = [const { [const { AtomicUsize::new(0) }; _] }; _];

#[unsafe(no_mangle)]
unsafe extern "system" fn clGetLayerInfo(query: u32, room: usize, value: *mut u8, size: *mut usize) -> i32 {
    let answer: &[u8] = match query {
        cl::CL_LAYER_API_VERSION => &100u32.to_ne_bytes(),
        cl::CL_LAYER_NAME => b"clshim\0",
        _ => return cl::CL_INVALID_VALUE,
    };
    if !value.is_null() && room < answer.len() {
        return cl::CL_INVALID_VALUE;
    }
    // SAFETY: the loader gives NULL, or room of the size that it states.
    unsafe {
        if !value.is_null() {
            value.copy_from_nonoverlapping(answer.as_ptr(), answer.len());
        }
        if let Some(size) = size.as_mut() {
            *size = answer.len();
        }
    }
    cl::CL_SUCCESS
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
    let offer = Offer { address: next as usize, slots: SLOTS.min(slots as usize) };
    // SAFETY: the loader's table has at least the slots that it states.
    let next = unsafe { std::slice::from_raw_parts(next, offer.slots) };
    let joined = LastError::of_this_thread().kept(|| std::panic::catch_unwind(|| join(offer, next)));
    // A layer that answers with the loader's own table changes nothing.
    *table = joined.ok().flatten().map_or(next.as_ptr(), |answer| answer.as_ptr().cast());
    *count = offer.slots as u32;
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

/// It does not say which loader is leaving, so tables are recycled when the next one comes.
#[unsafe(no_mangle)]
extern "system" fn clDeinitLayer() -> i32 {
    cl::CL_SUCCESS
}

fn join(offer: Offer, next: &[usize]) -> Option<&'static [AtomicUsize; SLOTS]> {
    let runtime = start::runtime()?;
    if !start::has_library() {
        warn_of_unused_settings(&runtime.settings);
    }
    BY_SLOT.iter().find(|&&id| runtime.watches(id))?;
    let Some(index) = take_place(offer) else {
        log::warn!("more than {LOADERS} OpenCL loaders are open at once; calls to the last work, but are not seen");
        return None;
    };
    let below = Below::loader(index);
    for (slot, &id) in BY_SLOT.iter().enumerate() {
        let target = next.get(slot).copied().unwrap_or(0);
        let answer = if target != 0 && runtime.watches(id) { routes::bind(id, target, below) } else { target };
        ANSWERS[index][slot].store(answer, Release);
    }
    Some(&ANSWERS[index])
}

/// A loader has started its drivers by the time that it starts a layer.
fn warn_of_unused_settings(settings: &Settings) {
    let given =
        [("CLSHIM_LIBRARY", settings.library.is_some()), ("CLSHIM_SKIP_DRIVERS", !settings.skip_drivers.is_empty())];
    for (variable, _) in given.into_iter().filter(|(_, is_set)| *is_set) {
        log::warn!(
            "{variable} has no effect, since the program opened another loader, of which clshim is only a layer. \
             Choose that loader's drivers with OCL_ICD_VENDORS"
        );
    }
}

/// Finds room for a loader's table, and copies it there. A program may close and reopen a loader without end.
fn take_place(offer: Offer) -> Option<usize> {
    let memory = Memory::of_this_thread();
    let entries = |offer: Offer| {
        let bytes = memory.bytes(offer.address as u64, offer.slots * POINTER).unwrap_or_default();
        bytes.chunks_exact(POINTER).map(|entry| memory::unsigned(entry) as usize)
    };
    let is_gone = |index: usize, old: Offer| {
        let copy = BY_SLOT[..old.slots].iter().map(|&id| Below::loader(index).table().get(id).unwrap_or(0));
        old.address == offer.address || !entries(old).eq(copy)
    };
    let (index, recycled) = OFFERS.with(|offers| {
        let gone = (0..LOADERS).find(|&index| offers[index].is_some_and(|old| is_gone(index, old)));
        let index = gone.or_else(|| offers.iter().position(Option::is_none))?;
        offers[index] = Some(offer);
        let padded = entries(offer).chain(std::iter::repeat(0));
        BY_SLOT.iter().zip(padded).for_each(|(&id, entry)| Below::loader(index).table().set(id, entry));
        Some((index, gone.is_some()))
    })?;
    if recycled {
        routes::unbind(Below::loader(index));
    }
    Some(index)
}
