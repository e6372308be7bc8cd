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

use std::time::{Duration, Instant};

pub use build_options::with_build_options;

use super::Intervention;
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
pub fn chosen(settings: &Experiments) -> Vec<Box<dyn Intervention>> {
    fn boxed(experiment: Option<impl Intervention + 'static>) -> Option<Box<dyn Intervention>> {
        experiment.map(|experiment| Box::new(experiment) as _)
    }
    let settings = settings.clone();
    let changes_code = settings.build_options.is_some() || settings.replace_programs.is_some();
    let chosen = [
        // Those that refuse calls come first, so that the others never see such a call.
        boxed((!settings.injections.is_empty()).then(|| inject::Inject::new(settings.injections))),
        boxed(settings.memory_limit.map(memory_limit::MemoryLimit::new)),
        boxed((!settings.overrides.is_empty()).then_some(overrides::Overrides(settings.overrides))),
        boxed(changes_code.then_some(cached_binaries::CachedBinaries)),
        // A dump holds the options that the compiler gets, and the source that the program gives.
        boxed(settings.build_options.map(build_options::BuildOptions)),
        boxed(settings.dump_programs.map(dump::Dump::new)),
        boxed(settings.replace_programs.map(replace::Replace)),
        boxed(settings.fill_buffers.map(fill::Fill::new)),
        boxed(settings.in_order.then(in_order::InOrder::new)),
        boxed(settings.sync.then(sync::Wait::new)),
    ];
    chosen.into_iter().flatten().collect()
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
