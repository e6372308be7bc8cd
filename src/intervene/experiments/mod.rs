//! The interventions that change what a program does, on purpose. Each labels the calls that it changes.

mod build_options;
mod cached_binaries;
mod dump;
pub mod expectations;
mod fill;
mod in_order;
mod inject;
mod memory_limit;
mod overrides;
pub mod programs;
mod replace;
mod sync;

use std::fmt::Display;
use std::time::{Duration, Instant};

pub use build_options::with_build_options;

use self::memory_limit::MemoryLimit;
use super::{Intervention, Invocation, Journal};
use crate::api::groups;
use crate::config::Experiments;
use crate::driver::{self, Word};
use crate::os::sys;

/// Whether an experiment keeps a model, for which objects need their names even if nothing is written.
pub fn need_a_model(settings: &Experiments) -> bool {
    settings.memory_limit.is_some()
}

/// The first is nearest to the program.
pub fn chosen(settings: &Experiments, journal: Option<&'static dyn Journal>) -> Vec<Box<dyn Intervention>> {
    fn boxed(experiment: Option<impl Intervention + 'static>) -> Option<Box<dyn Intervention>> {
        experiment.map(|experiment| Box::new(experiment) as _)
    }
    let Experiments {
        injections,
        memory_limit,
        dump_programs,
        replace_programs,
        build_options,
        overrides,
        sync,
        in_order,
        fill_buffers,
    } = settings.clone();
    let by = |flag| Labeller { flag, journal };
    let changes_code = build_options.is_some() || replace_programs.is_some();
    let chosen = [
        // Those that refuse calls come first, so that the others never see such a call.
        boxed((!injections.is_empty()).then(|| inject::Inject::new(injections, by("--inject")))),
        boxed(memory_limit.zip(journal).map(|(limit, journal)| MemoryLimit::new(limit, journal, by("--memory-limit")))),
        boxed((!overrides.is_empty()).then(|| overrides::Overrides::new(overrides, by("--override")))),
        boxed(changes_code.then(cached_binaries::CachedBinaries::default)),
        // A dump holds the options that the compiler gets, and the source that the program gives.
        boxed(build_options.map(|options| build_options::BuildOptions::new(options, by("--build-options")))),
        boxed(dump_programs.map(dump::Dump::new)),
        boxed(replace_programs.map(|folder| replace::Replace { folder, by: by("--replace-programs") })),
        boxed(fill_buffers.map(|byte| fill::Fill { byte, by: by("--fill-buffers") })),
        boxed(in_order.then(|| in_order::InOrder { by: by("--in-order") })),
        boxed(sync.then(|| sync::Wait { by: by("--sync") })),
    ];
    chosen.into_iter().flatten().collect()
}

/// Tells the log and the recording what one experiment changed.
#[derive(Clone, Copy)]
struct Labeller {
    flag: &'static str,
    journal: Option<&'static dyn Journal>,
}

impl Labeller {
    /// Labels a call that ends with `result`, and passes that on.
    fn label(self, call: &Invocation<'_>, result: u64, change: impl Display) -> u64 {
        self.write(call, call.has_failed(result), change);
        result
    }

    fn write(self, call: &Invocation<'_>, failed: bool, change: impl Display) {
        if let Some(journal) = self.journal.filter(|_| call.entry.is_some()) {
            journal.label(call.function, self.flag, &change.to_string(), failed);
        }
    }
}

fn status_name(status: i32) -> String {
    groups::cl_status.find(status.to_word()).map_or_else(|| status.to_string(), |known| known.name.to_owned())
}

/// Signals do not cut it short, and it is no point at which a thread can be cancelled.
fn sleep(time: Duration) {
    let start = Instant::now();
    while let Some(rest) = time.checked_sub(start.elapsed()) {
        sys::nap(rest.min(Duration::from_millis(500)));
    }
}

/// Changes the 64 flags that the driver has written to `address`, unless that is NULL.
///
/// # Safety
/// `address` is zero or writable.
unsafe fn edit_flags(call: &Invocation<'_>, address: u64, edit: impl FnOnce(u64) -> u64) {
    if let Some(flags) = call.memory.number(address, 8) {
        // SAFETY: as the caller vouches.
        unsafe { driver::write_optional(address, edit(flags)) };
    }
}
