//! The layers that stand between the program and the drivers (`cl_loader_layers`).

use std::ffi::OsStr;
use std::mem::transmute;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};

use super::discover::Entry;
use super::icd::{slot, usable, word};
use super::report::{is_switched_on, report};
use super::{entry_points, platforms};
use crate::api::{BY_SLOT, FunctionId, SLOTS, cl};
use crate::driver::foreign::Foreign;
use crate::os::library::at_unload;
use crate::os::once::Once;

type GetInfo = unsafe extern "system-unwind" fn(u32, usize, *mut u32, *mut usize) -> i32;
type Init = unsafe extern "system-unwind" fn(u32, *const usize, *mut u32, *mut usize) -> i32;
type InitWithProperties = unsafe extern "system-unwind" fn(u32, *const usize, *mut u32, *mut usize, usize) -> i32;
type Deinit = unsafe extern "system-unwind" fn() -> i32;

static CHAIN: Once<Vec<Layer>> = Once::new();
static HAS_ENDED: AtomicBool = AtomicBool::new(false);

struct Layer {
    /// Its dispatch table, with the next layer's functions filling the gaps. The layer above keeps this address.
    table: &'static [usize],
    /// The address of its `clGetLayerInfo`, which identifies it whatever its library is called.
    get_info: usize,
    deinit: Option<Deinit>,
}

/// Where a call goes first. While the layers start and after they have ended, that is to the drivers.
#[inline]
pub(super) fn outermost(id: FunctionId) -> usize {
    match CHAIN.get_or_start(start).and_then(|chain| chain.last()) {
        Some(layer) if !HAS_ENDED.load(Ordering::Relaxed) => layer.table[slot(id)],
        _ => entry_points::fastest(id),
    }
}

fn start() -> Vec<Layer> {
    platforms::get();
    let drivers: &[usize] = BY_SLOT.into_iter().map(entry_points::fastest).collect::<Vec<_>>().leak();
    let mut chain: Vec<Layer> = Vec::new();
    for Entry { source, library } in entry_points::wanted_layers() {
        let below = chain.last().map_or(drivers, |layer| layer.table);
        match library.as_ref().map(|library| (library, load(library, below, &chain))) {
            Ok((library, Ok(layer))) => {
                report(format_args!("{source:?}: {library:?} is layer {}", chain.len() + 1));
                chain.push(layer);
            }
            Ok((library, Err(reason))) => report(format_args!("skipping {source:?}: {library:?} {reason}")),
            Err(reason) => report(format_args!("skipping {source:?}, which {reason}")),
        }
    }
    if chain.is_empty() {
        entry_points::announce_fast_paths();
    }
    if chain.iter().any(|layer| layer.deinit.is_some()) {
        at_unload(end);
    }
    chain
}

fn load(name: &OsStr, below: &'static [usize], chain: &[Layer]) -> Result<Layer, String> {
    // SAFETY: the machine's or the user's settings name this library as a layer.
    let library = unsafe { Foreign::open(name) }.map_err(|reason| format!("cannot be loaded: {reason}"))?;
    let Some(get_info) = library.function("clGetLayerInfo") else {
        let is_clshim = library.leads_to_clshim("clGetLayerInfo");
        library.close();
        return Err(if is_clshim { "is clshim, which is already loaded" } else { "has no clGetLayerInfo" }.into());
    };
    if chain.iter().any(|layer| layer.get_info == get_info) {
        return Err("is a layer that is already loaded".into());
    }
    let (key, mut version) = (cl::CL_LAYER_API_VERSION, 0);
    // SAFETY: this is the signature that the extension gives the function, and the answer has room.
    let status = unsafe { transmute::<usize, GetInfo>(get_info)(key, size_of::<u32>(), &raw mut version, null_mut()) };
    if status != cl::CL_SUCCESS || version != cl::CL_LAYER_API_VERSION_100 {
        return Err("is written for another version of the layer interface".into());
    }

    let is_legacy = is_switched_on("OCL_ICD_FORCE_LEGACY_TERMINATION");
    let new_init = library.function("clInitLayerWithProperties").filter(|_| !is_legacy);
    let (mut length, mut own) = (0, 0);
    let (offered, target) = (SLOTS as u32, below.as_ptr());
    // SAFETY: these are the signatures that the extension gives the functions, and `below` lives permanently.
    let status = unsafe {
        match (new_init, library.function("clInitLayer")) {
            (Some(init), _) => transmute::<usize, InitWithProperties>(init)(offered, target, &mut length, &mut own, 0),
            (None, Some(init)) => transmute::<usize, Init>(init)(offered, target, &mut length, &mut own),
            (None, None) => return Err("has no clInitLayer".into()),
        }
    };
    if status != cl::CL_SUCCESS || own == 0 {
        return Err(format!("returned no dispatch table (status {status})"));
    }
    // SAFETY: the layer's table has `length` slots.
    let function = |slot| if slot < length as usize { usable(unsafe { word(own, slot) }) } else { None };
    let table = below.iter().enumerate().map(|(slot, &next)| function(slot).unwrap_or(next)).collect::<Vec<_>>();
    let deinit = new_init.and_then(|_| library.function("clDeinitLayer"));
    // SAFETY: this is the signature that the extension gives the function.
    let deinit = deinit.map(|address| unsafe { transmute::<usize, Deinit>(address) });
    Ok(Layer { table: table.leak(), get_info, deinit })
}

/// The outermost goes first, since a layer may still call those below it as it ends.
fn end() {
    HAS_ENDED.store(true, Ordering::Relaxed);
    for deinit in CHAIN.get().into_iter().flatten().rev().filter_map(|layer| layer.deinit) {
        // SAFETY: the layer was started, and is ended only here.
        unsafe { deinit() };
    }
}
