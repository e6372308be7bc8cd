//! Chooses which of the loader's entry points serves each function.

use once_cell::race::{OnceBox, OnceRef};

use super::discover::{self, Entry};
use crate::api::{BY_SLOT, COUNT, FunctionId};
use crate::driver::Table;

/// Each array has an address for each function that has a slot.
pub struct EntryPoints {
    /// Straight to drivers that all have `cl_khr_icd` 1.
    pub untagged: [*const (); COUNT],
    /// Straight to drivers of either version.
    pub tagged: [*const (); COUNT],
    /// To the drivers, with every check.
    pub general: [*const (); COUNT],
    /// To the layer that is nearest the program.
    pub layered: [*const (); COUNT],
}

// SAFETY: these are the addresses of functions.
unsafe impl Sync for EntryPoints {}

static REGISTERED: OnceRef<'static, EntryPoints> = OnceRef::new();
/// For each function that every driver has, an entry point that jumps to the driver without checks.
static FAST_PATHS: Table = Table::empty();
static LISTENER: OnceBox<fn(FunctionId, usize)> = OnceBox::new();

/// It must come before any driver starts. The entry points call the rest of the loader, which gives out their addresses.
pub fn register(entry_points: &'static EntryPoints) {
    REGISTERED.get_or_init(|| entry_points);
}

fn address(id: FunctionId, choose: impl FnOnce(&EntryPoints) -> &[*const (); COUNT]) -> usize {
    REGISTERED.get().map_or(0, |all| choose(all)[usize::from(id)] as usize)
}

/// The layers that the machine and the environment name.
pub fn wanted_layers() -> &'static [Entry] {
    static LAYERS: OnceBox<Vec<Entry>> = OnceBox::new();
    LAYERS.get_or_init(|| Box::new(discover::layers()))
}

/// Where the program's calls of a function come in.
pub fn for_program(id: FunctionId) -> usize {
    if wanted_layers().is_empty() { fastest(id) } else { address(id, |all| &all.layered) }
}

/// The fastest entry point to the drivers that is known so far. Addresses returned earlier stay valid.
pub fn fastest(id: FunctionId) -> usize {
    FAST_PATHS.get(id).unwrap_or_else(|| general(id))
}

pub fn general(id: FunctionId) -> usize {
    address(id, |all| &all.general)
}

pub fn enable_fast_path(id: FunctionId, is_any_tagged: bool) {
    FAST_PATHS.set(id, address(id, |all| if is_any_tagged { &all.tagged } else { &all.untagged }));
}

/// Whether `target` does nothing but jump through the dispatch table of a non-NULL first argument.
pub fn only_follows_table(id: FunctionId, target: usize) -> bool {
    FAST_PATHS.get(id) == Some(target) && address(id, |all| &all.untagged) == target
}

/// Registers a function that gets the fastest entry point for each OpenCL function once the drivers are loaded.
pub fn on_fast_paths(listener: fn(FunctionId, usize)) {
    LISTENER.get_or_init(|| Box::new(listener));
}

pub fn announce_fast_paths() {
    if let Some(listener) = LISTENER.get() {
        BY_SLOT.into_iter().for_each(|id| listener(id, fastest(id)));
    }
}
