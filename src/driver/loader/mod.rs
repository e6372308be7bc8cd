//! clshim's own ICD loader. It starts the drivers at the first call that needs a platform, and never unloads them:
//! calls that arrive while the process ends still have somewhere to go.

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

/// Has `listener` told of the address that is best for each function once the drivers have started.
pub fn on_shortcuts(listener: fn(FunctionId, usize)) {
    LISTENER.get_or_init(|| Box::new(listener));
}

fn announce_shortcuts() {
    if let Some(listener) = LISTENER.get() {
        BY_SLOT.into_iter().for_each(|id| listener(id, dispatch::to_drivers(id)));
    }
}

/// The loader's functions. There is one loader in a process, and the first settings count.
pub fn table(settings: &Settings) -> Table {
    platforms::leave_out(&settings.skip_drivers);
    let table = Table::empty();
    for id in BY_SLOT {
        table.set(id, entry(id));
    }
    table
}

/// Where the program's calls of a function come in.
fn entry(id: FunctionId) -> usize {
    if layers::are_wanted() { dispatch::LAYERED.address(id) } else { dispatch::to_drivers(id) }
}

/// Whether the process has one of the machine's drivers already.
pub fn any_driver_is_loaded() -> bool {
    let libraries = discover::drivers().into_iter().filter_map(|entry| entry.library.ok());
    libraries.filter_map(|name| Library::loaded(&name)).map(Library::close).next().is_some()
}

/// Tells what the loader does, if clshim's switch for that is on or one of the other loaders'.
fn report(message: fmt::Arguments) {
    let is_traced = is_switched_on("OCL_ICD_ENABLE_TRACE")
        || std::env::var("OCL_ICD_DEBUG").is_ok_and(|bits| bits.trim().parse().is_ok_and(|bits: u32| bits != 0));
    log::log!(if is_traced { log::Level::Warn } else { log::Level::Info }, "{message}");
}

/// The Khronos loader's idea of true.
fn is_switched_on(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| ["True", "true", "T", "1"].contains(&value.as_str()))
}
