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
use crate::driver::Word;
use crate::os::sys;

/// Whether an experiment uses `model`, which needs encoded calls even if nothing is logged or recorded.
pub fn need_a_model(settings: &Experiments) -> bool {
    settings.memory_limit.is_some()
        || settings.dump_programs.is_some()
        || settings.replace_programs.is_some()
        || settings.fill_buffers.is_some()
        || settings.in_order
        || settings.sync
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
        boxed(build_options.map(|options| build_options::BuildOptions { options, by: by("--build-options") })),
        boxed(dump_programs.zip(journal).map(|(folder, journal)| dump::Dump::new(folder, journal))),
        boxed(replace_programs.map(|folder| replace::Replace { folder, by: by("--replace-programs") })),
        boxed(fill_buffers.zip(journal).map(|(byte, journal)| fill::Fill::new(byte, journal, by("--fill-buffers")))),
        boxed(journal.filter(|_| in_order).map(|journal| in_order::InOrder::new(journal, by("--in-order")))),
        boxed(journal.filter(|_| sync).map(|journal| sync::Wait::new(journal, by("--sync")))),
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
    /// Labels a call that ends with `result`, and returns `result`.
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

/// A signal does not shorten this sleep, and it is not a cancellation point.
fn sleep(time: Duration) {
    let start = Instant::now();
    while let Some(rest) = time.checked_sub(start.elapsed()) {
        sys::nap(rest.min(Duration::from_millis(500)));
    }
}
