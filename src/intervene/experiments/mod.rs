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
use super::{Intervention, Invocation, Tracer};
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
pub fn chosen(settings: &Experiments, tracer: Option<&'static dyn Tracer>) -> Vec<Box<dyn Intervention>> {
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
    let by = |flag| Labeller { flag, tracer };
    let changes_code = build_options.is_some() || replace_programs.is_some();
    let chosen = [
        // Those that refuse calls come first, so that the others never see such a call.
        boxed((!injections.is_empty()).then(|| inject::Inject::new(injections, by("--inject")))),
        boxed(memory_limit.zip(tracer).map(|(limit, tracer)| MemoryLimit::new(limit, tracer, by("--memory-limit")))),
        boxed((!overrides.is_empty()).then(|| overrides::Overrides::new(overrides, by("--override")))),
        boxed(changes_code.then(cached_binaries::CachedBinaries::default)),
        // A dump holds the options that the compiler gets, and the source that the program gives.
        boxed(build_options.map(|options| build_options::BuildOptions { options, by: by("--build-options") })),
        boxed(dump_programs.zip(tracer).map(|(folder, tracer)| dump::Dump::new(folder, tracer))),
        boxed(replace_programs.map(|folder| replace::Replace { folder, by: by("--replace-programs") })),
        boxed(fill_buffers.zip(tracer).map(|(byte, tracer)| fill::Fill::new(byte, tracer, by("--fill-buffers")))),
        boxed(tracer.filter(|_| in_order).map(|tracer| in_order::InOrder::new(tracer, by("--in-order")))),
        boxed(tracer.filter(|_| sync).map(|tracer| sync::Wait::new(tracer, by("--sync")))),
    ];
    chosen.into_iter().flatten().collect()
}

/// Tells the log and the recording what one experiment changed.
#[derive(Clone, Copy)]
struct Labeller {
    flag: &'static str,
    tracer: Option<&'static dyn Tracer>,
}

impl Labeller {
    /// Labels a call that ends with `result`, and returns `result`.
    fn label(self, call: &Invocation<'_>, result: u64, change: impl Display) -> u64 {
        self.write(call, call.has_failed(result), change);
        result
    }

    fn write(self, call: &Invocation<'_>, failed: bool, change: impl Display) {
        if let Some(tracer) = self.tracer.filter(|_| call.entry.is_some()) {
            tracer.label(call.function, self.flag, &change.to_string(), failed);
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
        sys::sleep(rest.min(Duration::from_millis(500)));
    }
}
