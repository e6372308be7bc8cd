//! Start-up, at the program's first call.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::first_copy;
use super::observe::Observer;
use super::thread::Thread;
use crate::api::{COUNT, FUNCTIONS, Function, FunctionId, Role};
use crate::config::{self, Experiments, Settings};
use crate::driver::client;
use crate::intervene::capture::Capture;
use crate::intervene::experiments::expectations;
use crate::intervene::{self, Chain};
use crate::os::once::Once;
use crate::os::sys;
use crate::{diagnostics, os};

/// What the settings switched on.
pub struct Runtime {
    pub settings: Settings,
    pub observer: Option<&'static Observer>,
    pub interventions: Chain,
    /// It shares its state with the first of the interventions.
    pub capture: Option<Capture>,
    intervened: [bool; COUNT],
    /// For each function, whether a capture's window is all that needs its calls.
    only_windowed: [bool; COUNT],
    watched: [bool; COUNT],
}

static RUNTIME: Once<Runtime> = Once::new();

thread_local! {
    static STARTING: Cell<bool> = const { Cell::new(false) };
}

/// Reads the settings on first use. Returns `None` to a call that the initialization itself has triggered.
#[inline(always)]
pub fn runtime() -> Option<&'static Runtime> {
    RUNTIME.get().or_else(|| starting(|| RUNTIME.get_or_make(Runtime::new)))
}

#[inline(always)]
pub fn started() -> Option<&'static Runtime> {
    RUNTIME.get()
}

pub fn observer() -> Option<&'static Observer> {
    runtime()?.observer
}

/// Runs a part of the start-up, unless this thread is in one already.
#[cold]
pub fn starting<T>(work: impl FnOnce() -> T) -> Option<T> {
    sys::unnoticed(|| {
        if STARTING.replace(true) {
            return None;
        }
        let done = os::stack::with_room(|| catch_unwind(AssertUnwindSafe(work)));
        STARTING.set(false);
        done.ok()
    })
}

impl Runtime {
    fn new() -> Self {
        os::library::stay_loaded();
        let is_first = first_copy::get().is_none();
        let (settings, problems) = if is_first { Settings::from_environment() } else { Default::default() };
        diagnostics::start(settings.debug);
        problems.iter().for_each(|problem| log::warn!("{problem}"));
        config::announce_first_call();

        let observer = Observer::new(&settings).map(|observer| &*Box::leak(Box::new(observer)));
        let (tracer, hooks) = (observer.map(|it| it as _), observer.filter(|it| it.check.is_some()).map(|it| it as _));
        let interventions = Chain::new(intervene::chosen(&settings, tracer, hooks));
        let wraps_extensions = FUNCTIONS.iter().any(|function| interventions.wants(function));
        // Experiments must recognize calls that are made inside callbacks. An observer wraps the callbacks anyway.
        let wraps_callbacks = observer.is_none() && settings.experiments != Experiments::default();
        let intervened = FUNCTIONS.each_ref().map(|function| {
            interventions.wants(function)
                || wraps_callbacks && function.params.iter().any(|param| matches!(param.role, Role::Callback { .. }))
        });
        let watched = FUNCTIONS.each_ref().map(|function| {
            observer.is_some()
                || intervened[usize::from(function.id)]
                || wraps_extensions && function.is_extension_lookup()
        });
        if observer.is_some_and(|observer| observer.recorder.is_some() || observer.check.is_some()) {
            os::library::at_unload(|| sys::after_all_destructors(ending));
        }
        if watched.contains(&true) {
            sys::at_exit(exiting);
            os::lock::watch_forks();
        }
        let capture = tracer.filter(|_| settings.capture).map(|tracer| Capture::new(&settings, tracer));
        let is_only_windowed = capture.as_ref().is_some_and(Capture::has_window) && hooks.is_none();
        let only_windowed = FUNCTIONS.each_ref().map(|it| is_only_windowed && !interventions.later_ones_want(it));
        Self { settings, observer, interventions, capture, intervened, only_windowed, watched }
    }

    /// The capture, if it has a window.
    #[inline(always)]
    pub fn window(&self) -> Option<&Capture> {
        self.capture.as_ref().filter(|capture| capture.has_window())
    }

    /// The same, if nothing else needs the function's calls, so that those outside it may take the fast path.
    #[inline(always)]
    pub fn only_window(&self, id: FunctionId) -> Option<&Capture> {
        self.capture.as_ref().filter(|_| self.only_windowed[usize::from(id)])
    }

    /// Whether the function's calls go through the pipeline.
    #[inline(always)]
    pub fn watches(&self, id: FunctionId) -> bool {
        self.watched[usize::from(id)]
    }

    #[inline(always)]
    pub fn intervenes(&self, function: &Function) -> bool {
        self.intervened[usize::from(function.id)]
    }
}

extern "C" fn exiting() {
    client::stop_own_calls();
    _ = catch_unwind(AssertUnwindSafe(|| started().and_then(Runtime::window).map(Capture::conclude)));
    // A forked child has seen only some of the calls, so it cannot tell what matched nothing.
    if let Some(runtime) = started().filter(|_| os::lock::fork_count() == 0) {
        _ = catch_unwind(AssertUnwindSafe(|| expectations::warn_of_unmet(&runtime.settings.experiments)));
    }
}

extern "C" fn ending() {
    let Some(observer) = observer() else { return };
    observer.guarded(Thread::current(), |_| {
        observer.recorder.iter().for_each(|recorder| recorder.mark_exited());
        observer.check.iter().for_each(|check| check.end());
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Destination;

    #[test]
    fn a_panic_ends_the_work_and_reaches_no_caller() {
        assert_eq!(starting(|| panic!("a bug in start-up")), None::<()>);
        assert_eq!(starting(|| 1), Some(1));

        let observer = Observer::new(&Settings { log: Some(Destination::Stderr), ..Settings::default() }).unwrap();
        assert_eq!(observer.guarded(Thread::current(), |_| 1), Some(1));
        assert_eq!(observer.guarded(Thread::current(), |_| panic!("a bug in a call")), None::<()>);
        assert_eq!(observer.guarded(Thread::current(), |_| 1), None);
    }
}
