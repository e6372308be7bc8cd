//! Runs a call through the interventions, and keeps one that fails from harming the program.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::Invocation;
use crate::api::{Args, COUNT, FUNCTIONS, Function, FunctionId, cl};
use crate::driver::{self, Word};
use crate::os::memory::Memory;

pub trait Intervention: Send + Sync {
    /// For the message, should it fail.
    fn name(&self) -> &'static str {
        std::any::type_name::<Self>()
    }

    /// Functions that nobody wants keep their single jump to the driver.
    fn wants(&self, function: &Function) -> bool;

    /// Whether it acts only on the checks' advice, so that calls without any need not come its way.
    fn waits_for_advice(&self) -> bool {
        false
    }

    /// Returns the call's result: that of `next`, with these arguments or others, or one of its own.
    fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64;

    /// The driver is about to call the program back, with these arguments.
    fn before_callback(&self, _notice: &'static Function, _args: &[u64], _memory: &Memory) {}
}

pub struct Chain(Vec<Link>);

struct Link {
    intervention: Box<dyn Intervention>,
    wanted: [bool; COUNT],
    waits_for_advice: bool,
    failed: AtomicBool,
}

/// The later interventions and the driver. Running it consumes it, so the driver is never called twice.
pub struct Next<'a> {
    links: &'a [Link],
    pub(super) call: &'a Invocation<'a>,
    driver_call: &'a dyn Fn(&Args) -> u64,
    result: &'a Cell<Option<u64>>,
    /// Whether the checks have advice about this call. They never have about one that clshim makes.
    is_advised: bool,
}

/// Lets an intervention make calls of its own that pass through the later interventions, so that a build gets
/// `--build-options` and timing sees a wait. These calls are not logged.
#[derive(Clone, Copy)]
pub struct RestOfChain<'a> {
    links: &'a [Link],
    call: &'a Invocation<'a>,
}

impl Chain {
    pub fn new(interventions: Vec<Box<dyn Intervention>>) -> Self {
        let link = |intervention: Box<dyn Intervention>| {
            let wanted = FUNCTIONS.each_ref().map(|function| intervention.wants(function));
            Link { wanted, waits_for_advice: intervention.waits_for_advice(), intervention, failed: false.into() }
        };
        Self(interventions.into_iter().map(link).collect())
    }

    pub fn wants(&self, function: &Function) -> bool {
        self.0.iter().any(|link| link.wants(function, false))
    }

    /// Whether any but the first wants the function.
    pub fn later_ones_want(&self, function: &Function) -> bool {
        self.0.iter().skip(1).any(|link| link.wants(function, false))
    }

    pub fn before_callback(&self, notice: &'static Function, args: &[u64], memory: &Memory) {
        let working = self.0.iter().filter(|link| !link.failed.load(Relaxed));
        working.for_each(|link| _ = link.guarded(|| link.intervention.before_callback(notice, args, memory)));
    }

    /// # Safety
    /// `call` must be a call that the program is making now, on this thread. The interventions rely on that.
    pub unsafe fn run(&self, call: &Invocation<'_>, driver_call: &dyn Fn(&Args) -> u64, is_advised: bool) -> u64 {
        // SAFETY: the program's own arguments.
        unsafe { Next { links: &self.0, call, driver_call, result: &Cell::new(None), is_advised }.run(call.args) }
    }
}

impl Link {
    fn wants(&self, function: &Function, is_advised: bool) -> bool {
        self.wanted[usize::from(function.id)] && (is_advised || !self.waits_for_advice)
    }

    fn guarded<R>(&self, work: impl FnOnce() -> R) -> Option<R> {
        let outcome = catch_unwind(AssertUnwindSafe(work)).ok();
        if outcome.is_none() && !self.failed.swap(true, Relaxed) {
            log::error!("{} has stopped because of a bug in clshim; the program continues", self.intervention.name());
        }
        outcome
    }
}

impl RestOfChain<'_> {
    /// Do not make objects this way, because they would be numbered like the program's. Use [`Invocation::driver`].
    ///
    /// # Safety
    /// As [`driver::Table::call`].
    pub unsafe fn call(self, id: FunctionId, args: &[u64]) -> u64 {
        let (function, args) = (&FUNCTIONS[usize::from(id)], &driver::pad(args));
        let call = &Invocation { function, args, program_args: args, target: None, entry: None, ..*self.call };
        // SAFETY: as the caller vouches.
        let driver_call = &|args: &Args| unsafe { call.driver.call(id, args) };
        // SAFETY: as above.
        unsafe { Next { links: self.links, call, driver_call, result: &Cell::new(None), is_advised: false }.run(args) }
    }
}

impl<'a> Next<'a> {
    pub fn rest_of_chain(&self) -> RestOfChain<'a> {
        RestOfChain { links: self.links, call: self.call }
    }

    /// Passes the call on unchanged.
    pub fn forward(self) -> u64 {
        let args = self.call.args;
        // SAFETY: whoever made this `Next` has vouched for its call.
        unsafe { self.run(args) }
    }

    /// Notes that the intervention has done the call's work itself, so that a later panic does not repeat it.
    pub fn mark_done(&self, result: u64) {
        self.result.set(Some(result));
    }

    /// Fails the call, which the driver never sees.
    pub fn refuse(self, status: i32) -> u64 {
        // SAFETY: as in `forward`.
        unsafe { driver::refuse(self.call.function, self.call.args, status) }
    }

    /// Answers a `clGet*Info` call, if the driver accepts the query `known` for its handle. Otherwise the error is the
    /// driver's result.
    pub fn answer_if_known(self, known: u32, answer: &[u8]) -> Result<u64, u64> {
        let (call, mut size) = (self.call, 0usize);
        let size_only = [call.subject(), known.into(), 0, 0, driver::address(&raw mut size)];
        // SAFETY: the handle and the outputs are the program's, and the driver gets room for a size alone.
        unsafe {
            let result = self.run(&driver::pad(&size_only));
            if i32::from_word(result) == cl::CL_SUCCESS { Ok(call.query().answer(answer)) } else { Err(result) }
        }
    }

    /// # Safety
    /// `args` must be as fit for the driver as the program's own.
    pub unsafe fn run(self, args: &Args) -> u64 {
        let call = &Invocation { args, ..*self.call };
        let wanting = |link: &Link| link.wants(call.function, self.is_advised) && !link.failed.load(Relaxed);
        let result = match self.links.iter().position(wanting) {
            None => (self.driver_call)(args),
            Some(index) => {
                let (link, links, below) = (&self.links[index], &self.links[index + 1..], Cell::new(None));
                let is_advised = self.is_advised;
                let next = || Next { links, call, driver_call: self.driver_call, result: &below, is_advised };
                let outcome = link.guarded(|| link.intervention.around(call, next()));
                // SAFETY: the caller vouches for the arguments.
                outcome.or(below.get()).unwrap_or_else(|| unsafe { next().run(args) })
            }
        };
        self.result.set(Some(result));
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::id;
    use crate::driver::Table;

    struct Panics {
        after_the_driver: bool,
    }

    impl Intervention for Panics {
        fn name(&self) -> &'static str {
            "the test"
        }

        fn wants(&self, _: &Function) -> bool {
            true
        }

        fn around(&self, _: &Invocation<'_>, next: Next<'_>) -> u64 {
            if self.after_the_driver {
                next.forward();
            }
            panic!("on purpose");
        }
    }

    #[test]
    fn the_driver_is_called_once_wherever_an_intervention_panics() {
        static DRIVER: Table = Table::empty();
        for after_the_driver in [false, true] {
            let chain = Chain::new(vec![Box::new(Panics { after_the_driver })]);
            let (function, memory) = (&FUNCTIONS[usize::from(id::clFinish)], &Memory::of_this_thread());
            let (args, driver, target, entry, tracer) = (&[7; _], &DRIVER, None, None, None);
            let call = Invocation { function, args, program_args: args, driver, target, memory, entry, tracer };
            let calls = Cell::new(0);
            let driver_call = |args: &Args| args[0] + calls.replace(calls.get() + 1);
            // SAFETY: the test's driver follows no pointer.
            let results = unsafe { [(); 2].map(|()| chain.run(&call, &driver_call, false)) };
            assert_eq!(results, [7, 8]);
        }
    }
}
