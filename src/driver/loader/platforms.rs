//! The platforms of all drivers, in the order that the program sees them.

use std::cmp::Reverse;

use once_cell::race::OnceBox;

use super::discover::{self, Entry};
use super::entry_points;
use super::icd::{self, Failure, Platform, slot, table_of, usable, word};
use super::report::report;
use crate::api::{BY_SLOT, FUNCTIONS, FunctionId, Kind, cl};
use crate::os::once::Once;

static SKIPPED: OnceBox<Vec<String>> = OnceBox::new();
static PLATFORMS: Once<Platforms> = Once::new();

#[derive(Default)]
pub(super) struct Platforms {
    pub all: Vec<Platform>,
    /// The one that a NULL platform stands for.
    pub default: Option<usize>,
}

pub(super) fn skip_drivers(names: &[String]) {
    SKIPPED.get_or_init(|| Box::new(names.to_vec()));
}

/// Starts the drivers if need be. A driver that calls back while it starts gets `None`.
pub(super) fn get() -> Option<&'static Platforms> {
    PLATFORMS.get_or_start(start)
}

/// Starts the drivers if need be, and lists their platforms.
pub(super) fn all() -> &'static [Platform] {
    get().map_or(&[], |platforms| &platforms.all)
}

/// Empty until the drivers have started.
pub(super) fn started() -> &'static [Platform] {
    PLATFORMS.get().map_or(&[], |platforms| &platforms.all)
}

fn start() -> Platforms {
    let mut all = Vec::new();
    let skipped = SKIPPED.get().map_or(&[][..], Vec::as_slice);
    let entries = discover::drivers();
    for name in skipped.chunks(1).filter(|name| !entries.iter().any(|entry| entry.is_named_by(name))).flatten() {
        log::warn!("CLSHIM_SKIP_DRIVERS: no driver has {name:?} in its name; `clshim doctor` lists them");
    }
    for entry in &entries {
        let Entry { source, library } = entry;
        match library {
            _ if entry.is_skipped(skipped, &entries) => {
                report(format_args!("{source:?} is skipped because of CLSHIM_SKIP_DRIVERS"))
            }
            Err(reason) => report(format_args!("skipping {source:?}, which {reason}")),
            Ok(library) => match icd::start(library, &mut all) {
                Ok(count) => report(format_args!("{source:?}: {library:?} provides {count} platform(s)")),
                Err(reason @ Failure::Clshim) => log::warn!("skipping {source:?}: {library:?} {reason}"),
                Err(reason) => report(format_args!("skipping {source:?}: {library:?} {reason}")),
            },
        }
    }
    // Windows already lists the preferred adapter's driver first. Sorting would put its Direct3D mapping layer first,
    // because that lists every adapter again.
    if !cfg!(windows) {
        sort(&mut all);
    }
    for (slot, id) in BY_SLOT.into_iter().enumerate() {
        // A NULL platform means the default one, so those calls cannot simply go to their first argument's driver.
        let follows_subject = FUNCTIONS[usize::from(id)].subject_kind().is_some_and(|kind| kind != Kind::Platform);
        if follows_subject && all.iter().all(|platform| platform.callable[slot]) {
            entry_points::enable_fast_path(id, all.iter().any(|platform| platform.is_tagged));
        }
    }
    if entry_points::wanted_layers().is_empty() {
        entry_points::announce_fast_paths();
    }
    let default = default_index().and_then(|index| Some(all.get(index)?.handle));
    if default.is_none() && !all.is_empty() {
        report(format_args!("OCL_ICD_DEFAULT_PLATFORM is not a valid index, so there is no default platform"));
    }
    Platforms { default, all }
}

/// Most GPUs first, then most CPUs, then most devices. Equals stay in the order of loading.
fn sort(platforms: &mut [Platform]) {
    // Asking for devices makes some drivers do most of their start-up.
    if platforms.len() < 2 || std::env::var_os("OCL_ICD_PLATFORM_SORT").is_some_and(|order| order == "none") {
        return;
    }
    platforms.sort_by_cached_key(|platform| {
        let count = |kind| platform.client().devices_of_type(platform.handle as u64, kind).unwrap_or_default().len();
        Reverse([cl::CL_DEVICE_TYPE_GPU, cl::CL_DEVICE_TYPE_CPU, cl::CL_DEVICE_TYPE_ALL].map(count))
    });
}

/// The position of the default platform. A malformed one leaves the program without a default, as under ocl-icd.
pub fn default_index() -> Option<usize> {
    std::env::var_os("OCL_ICD_DEFAULT_PLATFORM").map_or(Some(0), |index| index.to_str()?.trim().parse().ok())
}

pub fn not_null(handle: usize, kind: Kind) -> Result<usize, i32> {
    if handle == 0 { Err(kind.invalid_status()) } else { Ok(handle) }
}

pub fn or_default(platform: u64) -> Result<usize, i32> {
    let default = get().and_then(|platforms| platforms.default);
    not_null(if platform == 0 { default.unwrap_or(0) } else { platform as usize }, Kind::Platform)
}

/// # Safety
/// `handle` is a driver's object.
pub unsafe fn function_of(handle: usize, id: FunctionId) -> Result<usize, i32> {
    // SAFETY: the caller guarantees this.
    let table = unsafe { if word(handle, 0) == 0 { 0 } else { table_of(handle) } };
    let mut owners = started().iter().filter(|platform| platform.table == table).peekable();
    let found = if table == 0 || owners.peek().is_some() {
        owners.find_map(|platform| platform.functions.get(id))
    } else {
        // SAFETY: the version of a table that belongs to no platform is unknown. Like other loaders, this one trusts
        // it.
        usable(unsafe { word(table, slot(id)) })
    };
    found.ok_or(cl::CL_INVALID_OPERATION)
}
