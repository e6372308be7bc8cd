//! Capture: adds to a recording all the data that crosses the API, so that the calls can be made again.

mod call;
pub mod includes;
mod inputs;
mod memory;
mod pending;
mod process;
mod shared;
mod store;
mod transfers;
mod unwritten;

use self::process::{Options, Process};
use self::store::Store;
use super::{Intervention, Invocation, Next, Tracer};
use crate::api::Function;
use crate::config::Settings;
use crate::os::lock::{self, Lock};
use crate::os::memory::Memory;

/// This process's capture, with the fork count at which it began. `None` inside if its file could not be made.
static CURRENT: Lock<Option<(u32, Option<&'static Process>)>> = Lock::new(None);

pub struct Capture {
    options: Options,
    tracer: &'static dyn Tracer,
}

impl Capture {
    pub fn new(settings: &Settings, tracer: &'static dyn Tracer) -> Self {
        let fill_byte = settings.experiments.fill_buffers.unwrap_or(0);
        let options = Options { results: settings.results, keeps_unwritten: settings.keep_unwritten, fill_byte };
        Self { options, tracer }
    }

    fn process(&self) -> Option<&'static Process> {
        let forks = lock::fork_count();
        if let Some((_, process)) = CURRENT.with(|current| current.filter(|(then, _)| *then == forks)) {
            return process;
        }
        let (recording, mut problem) = (self.tracer.recording()?, None);
        let process = CURRENT.with(|current| {
            current.take_if(|(then, _)| *then != forks);
            let start = || {
                let store = Store::create(&recording).map_err(|error| problem = Some(error)).ok();
                (forks, store.map(|store| &*Box::leak(Box::new(Process::new(self.options, self.tracer, store)))))
            };
            current.get_or_insert_with(start).1
        });
        problem.inspect(|error| log::error!("cannot create the data file beside {}: {error}", recording.display()));
        process
    }
}

impl Intervention for Capture {
    fn name(&self) -> &'static str {
        "the capture"
    }

    fn wants(&self, _: &Function) -> bool {
        true
    }

    fn around(&self, raw: &Invocation<'_>, next: Next<'_>) -> u64 {
        let Some(process) = self.process().filter(|process| !process.store.has_failed()) else {
            // SAFETY: the program's own arguments.
            return unsafe { next.run(raw.args) };
        };
        // SAFETY: the program is making this call now.
        unsafe { call::capture(process, raw, next) }
    }

    fn before_callback(&self, notice: &'static Function, args: &[u64], memory: &Memory) {
        self.process().inspect(|process| process.tracker.before_callback(notice, args, memory));
    }
}
