//! Interventions: the features that change a running program's calls, or make calls of their own.

#![allow(unsafe_code)]

mod argument_info;
pub mod capture;
mod chain;
pub mod experiments;
mod facts;
mod guard;
mod invocation;
mod live_model;
mod pending;
mod quarantine;
pub mod selection;
mod timing;

use std::path::PathBuf;
use std::sync::Arc;

pub use chain::{Chain, Next, RestOfChain};
use invocation::place_of_queue_flags;
pub use invocation::{Callback, callback_kind, in_program_callback};
pub use live_model::{EncodedCall, LiveModel};

pub use crate::driver::client;

use crate::analysis::check::{Advice, Facts};
use crate::api::{Args, Function, Kind};
use crate::config::Settings;
use crate::driver::Table;
use crate::os::memory::Memory;
use crate::trace::note::Note;
use crate::trace::{DeviceClock, DeviceTimes, Enqueue, Inputs, Kernel, Object};

/// One call by the program, on its way to the driver.
#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    pub function: &'static Function,
    /// Nothing in them is checked yet. Follow a pointer through `memory`.
    pub args: &'a Args,
    /// As the program gave them, before any intervention changed them.
    pub program_args: &'a Args,
    /// The library below clshim. Calls through it are not logged, and skip the interventions; see also [`RestOfChain`].
    pub driver: &'static Table,
    /// The function that the program is calling. An extension's is not in `driver`.
    pub target: Option<usize>,
    pub memory: &'a Memory,
    /// Gives the call as it was recorded. `None` if it is filtered out or paused, or nothing is being written.
    pub entry: Option<&'a dyn Fn() -> Option<Entry>>,
}

/// A call's first record.
pub struct Entry {
    pub thread: u32,
    pub start: u64,
    pub inputs: Inputs,
}

/// What an intervention may learn from the log and the recording, and add to them.
pub trait Tracer: Sync {
    /// The time on the clock of the records.
    fn now(&self) -> u64;
    fn object(&self, handle: u64) -> Option<Object>;
    /// Names an object that the driver has given clshim, and perhaps not yet the program.
    fn find_or_name(&self, handle: u64, kind: Kind) -> Object;
    fn encode_entry(&self, call: &Invocation<'_>) -> EncodedCall;
    /// Names the objects that the call has made. An event that only clshim asked for is left out.
    ///
    /// # Safety
    /// The driver must have just returned `result` for this call.
    unsafe fn encode_exit(&self, call: &Invocation<'_>, result: u64, encoded: &mut EncodedCall);
    /// The file that this process records in.
    fn recording(&self) -> Option<PathBuf>;
    fn note(&self, note: &Note);
    fn describe_device(&self, handle: u64, name: &[u8], clock: DeviceClock);
    fn kernel(&self, handle: u64) -> Option<Arc<Kernel>>;
    fn command(&self, enqueue: &Enqueue, times: DeviceTimes, weight: u64);
    /// Says what the experiment with this `flag` changed in the call of `function` that is under way on this thread.
    fn label(&self, function: &Function, flag: &str, change: &str, failed: bool);
    /// Whether this thread is in the middle of an OpenCL call.
    fn is_inside(&self) -> bool;
    /// Runs `work` as clshim's own, in a callback that an intervention gave the driver.
    fn in_callback(&self, work: &dyn Fn(&Memory));
}

/// How the interventions that serve the checks reach them.
pub trait CheckHooks: Sync {
    /// What should happen to this thread's call.
    fn advice(&self) -> Advice;
    /// Passes on the driver's answers to clshim's queries about this thread's call.
    fn give_facts(&self, facts: Facts);
    /// The SVM or USM at this address is about to be freed at last.
    fn leave_quarantine(&self, address: u64);
}

pub trait Intervention: Send + Sync {
    /// For the message, should it fail.
    fn name(&self) -> &'static str;

    /// Functions that nobody wants keep their single jump to the driver.
    fn wants(&self, function: &Function) -> bool;

    /// Whether it acts only on the checks' advice, so that calls without any need not come its way.
    fn waits_for_advice(&self) -> bool {
        false
    }

    /// Returns the call's result: that of `next`, with these arguments or others, or one of its own.
    ///
    /// # Safety
    /// `call` must be a call that the program is making now, on this thread.
    unsafe fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64;

    /// The driver is about to call the program back, with these arguments.
    fn before_callback(&self, _notice: &'static Function, _args: &[u64], _memory: &Memory) {}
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
    if let Some((tracer, hooks)) = tracer.zip(hooks) {
        chosen.push(Box::new(guard::Guard(hooks)));
        chosen.push(Box::new(facts::FactQueries { tracer, hooks }));
    }
    chosen.extend(experiments::chosen(&settings.experiments, tracer));
    match (settings.timing, tracer) {
        (Some(_), _) if settings.record.is_none() && settings.log.is_none() && hooks.is_none() => {
            log::warn!("CLSHIM_TIMING does nothing without CLSHIM_RECORD or CLSHIM_LOG");
        }
        (Some(rate), Some(tracer)) => chosen.push(Box::new(timing::Timing::new(rate, tracer))),
        _ => {}
    }
    chosen.extend(hooks.map(|hooks| Box::new(quarantine::Quarantine(hooks)) as _));
    if let Some(tracer) = tracer.filter(|_| settings.argument_info || hooks.is_some()) {
        chosen.push(Box::new(argument_info::ArgumentInfo::new(tracer)));
    }
    // Last, since it answers some calls itself.
    if let Some(selection) = selection::Selection::new(settings) {
        chosen.push(Box::new(selection));
    }
    chosen
}
