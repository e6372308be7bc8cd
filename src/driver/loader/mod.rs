//! The built-in ICD loader. It loads the drivers at the first call that needs a platform. It never unloads them, so
//! calls still work while the process exits.

pub mod discover;
mod dispatch;
mod extensions;
mod extent;
pub mod icd;
mod layers;
mod once;
mod platforms;
mod route;

pub use dispatch::only_follows_table;

use std::fmt;

use once_cell::race::OnceBox;
pub use platforms::default_index;

use super::Table;
use crate::api::{BY_SLOT, FunctionId};
use crate::config::Settings;
use crate::os::library::Library;

static LISTENER: OnceBox<fn(FunctionId, usize)> = OnceBox::new();

/// Registers a function that gets the fastest entry point for each OpenCL function once the drivers are loaded.
pub fn on_fast_paths(listener: fn(FunctionId, usize)) {
    LISTENER.get_or_init(|| Box::new(listener));
}

fn announce_fast_paths() {
    if let Some(listener) = LISTENER.get() {
        BY_SLOT.into_iter().for_each(|id| listener(id, dispatch::driver_entry(id)));
    }
}

/// The loader's functions. There is one loader in a process, and the first settings count.
pub fn table(settings: &Settings) -> Table {
    platforms::skip_drivers(&settings.skip_drivers);
    let table = Table::empty();
    for id in BY_SLOT {
        table.set(id, entry(id));
    }
    table
}

/// Where the program's calls of a function come in.
fn entry(id: FunctionId) -> usize {
    if layers::are_wanted() { dispatch::LAYERED.address(id) } else { dispatch::driver_entry(id) }
}

/// Whether the process has one of the machine's drivers already.
pub fn any_driver_is_loaded() -> bool {
    let libraries = discover::drivers().into_iter().filter_map(|entry| entry.library.ok());
    libraries.filter_map(|name| Library::loaded(&name)).map(Library::close).next().is_some()
}

/// Logs what the loader does. It is shown with `CLSHIM_DEBUG`, or with the debug variable of another loader.
fn report(message: fmt::Arguments) {
    let is_traced = is_switched_on("OCL_ICD_ENABLE_TRACE")
        || std::env::var("OCL_ICD_DEBUG").is_ok_and(|bits| bits.trim().parse().is_ok_and(|bits: u32| bits != 0));
    log::log!(if is_traced { log::Level::Warn } else { log::Level::Info }, "{message}");
}

/// Reads a boolean variable as the Khronos loader does.
fn is_switched_on(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| ["True", "true", "T", "1"].contains(&value.as_str()))
}
