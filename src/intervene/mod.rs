//! Interventions: the features that change a running program's calls, or make calls of their own.

#![allow(unsafe_code)]

mod argument_info;
pub mod capture;
mod chain;
mod cold_cache;
pub mod experiments;
mod facts;
mod guard;
mod invocation;
mod kernel_check;
mod live_model;
mod pending;
mod quarantine;
pub mod selection;
mod timing;
mod tracer;

pub use chain::{Chain, Intervention, Next, RestOfChain};
use invocation::place_of_queue_flags;
pub use invocation::{Callback, Entry, Invocation, callback_kind, in_program_callback};
pub use live_model::{EncodedCall, LiveModel};
pub use tracer::Tracer;

use crate::analysis::check::{Advice, Checker, Counts, Facts, Finding};
use crate::config::Settings;
use crate::trace::Frame;

/// How the interventions that serve the checks reach them.
pub trait CheckHooks: Sync {
    /// What should happen to this thread's call.
    fn advice(&self) -> Advice;
    /// Passes on the driver's answers to clshim's queries about this thread's call.
    fn give_facts(&self, facts: Facts);
    /// Identifies the stack of this thread's call.
    fn stack(&self) -> u64;
    fn report(&self, findings: Vec<Finding>);
    fn frames(&self, stack: u64) -> Vec<Frame>;
    /// Adds to the counts [of kernels](Counts::of_kernels).
    fn count_launches(&self, counts: Counts);
    /// Runs `work` under the checks' lock, and reports what they find.
    fn with_checker(&self, work: &mut dyn FnMut(&mut Checker));
}

/// The interventions that the settings ask for. The first is nearest to the program.
/// There is no tracer unless something is being written or an experiment needs a model, and no hooks unless the checks are on.
pub fn chosen(
    settings: &Settings,
    tracer: Option<&'static dyn Tracer>,
    hooks: Option<&'static dyn CheckHooks>,
) -> Vec<Box<dyn Intervention>> {
    let mut chosen: Vec<Box<dyn Intervention>> = Vec::new();
    // First, so that it sees each call as the program made it.
    if let Some(tracer) = tracer.filter(|_| settings.capture) {
        chosen.push(Box::new(capture::Capture::new(settings, tracer)));
    }
    // No other may ask the driver about a dead object.
    if let Some(hooks) = hooks {
        chosen.push(Box::new(guard::Guard(hooks)));
        chosen.push(Box::new(facts::FactQueries(hooks)));
    }
    if settings.needs_source() {
        chosen.extend(cold_cache::ColdCache::for_this_program().map(|it| Box::new(it) as _));
    }
    chosen.extend(experiments::chosen(&settings.experiments));
    match (settings.timing, tracer) {
        (Some(_), _) if settings.record.is_none() && settings.log.is_none() && hooks.is_none() => {
            log::warn!("CLSHIM_TIMING does nothing without CLSHIM_RECORD or CLSHIM_LOG");
        }
        (Some(rate), Some(tracer)) => chosen.push(Box::new(timing::Timing::new(rate, settings, tracer))),
        _ => {}
    }
    chosen.extend(hooks.map(|hooks| Box::new(quarantine::Quarantine(hooks)) as _));
    // After the experiments, so that a twin has the source and the options that the driver gets.
    if let Some(tracer) = tracer.filter(|_| if hooks.is_some() { !settings.no_kernels } else { settings.memory_access })
    {
        chosen.push(Box::new(kernel_check::KernelCheck::new(settings, tracer, hooks)));
    }
    if tracer.is_some() && (settings.argument_info || hooks.is_some()) {
        chosen.push(Box::new(argument_info::ArgumentInfo::new()));
    }
    // Last, since it answers some calls itself.
    if let Some(selection) = selection::Selection::new(settings) {
        chosen.push(Box::new(selection));
    }
    chosen
}
