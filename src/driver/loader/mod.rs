//! The built-in ICD loader. It loads the drivers at the first call that needs a platform. It never unloads them, so
//! calls still work while the process exits.

pub mod discover;
mod dispatch;
mod entry_points;
mod extensions;
mod extent;
pub mod icd;
mod layers;
mod platforms;
mod report;
mod route;

use std::ffi::OsStr;

pub use entry_points::{on_fast_paths, only_follows_table};
pub use platforms::default_index;

use super::Table;
use crate::config::Settings;
use crate::os::library::Library;

/// The loader's functions. There is one loader in a process, and the first settings count.
pub fn table(settings: &Settings) -> Table {
    platforms::skip_drivers(&settings.skip_drivers);
    entry_points::register(&dispatch::ENTRY_POINTS);
    Table::of(|function| function.slot.map(|_| entry_points::for_program(function.id)))
}

/// Loads one driver, and adds its platforms to those of other drivers. Returns how many it added.
pub fn start_driver(name: &OsStr, platforms: &mut Vec<icd::Platform>) -> Result<usize, icd::Failure> {
    entry_points::register(&dispatch::ENTRY_POINTS);
    icd::start(name, platforms)
}

/// Whether the process has one of the machine's drivers already.
pub fn any_driver_is_loaded() -> bool {
    let libraries = discover::drivers().into_iter().filter_map(|entry| entry.library.ok());
    libraries.filter_map(|name| Library::loaded(&name)).map(Library::close).next().is_some()
}
