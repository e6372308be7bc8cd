//! The platforms of all drivers, in the order that the program sees them.

use std::cmp::Reverse;

use once_cell::race::OnceBox;

use super::discover::{self, Entry};
use super::icd::{self, Failure, Platform};
use super::once::Once;
use super::{announce_fast_paths, dispatch, layers, report};
use crate::api::cl;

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

pub(super) fn if_started() -> Option<&'static Platforms> {
    PLATFORMS.get()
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
    dispatch::choose_fast_paths(&all);
    if !layers::are_wanted() {
        announce_fast_paths();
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
