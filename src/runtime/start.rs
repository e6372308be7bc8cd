//! Start-up, at the program's first call.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::observe::Observer;
use super::routes::{self, Backend};
use super::tracer::LiveTracer;
use super::{exports, extensions, fast_path, first_copy};
use crate::api::{COUNT, FUNCTIONS, Function, FunctionId, Role, id};
use crate::config::{self, Experiments, Settings};
use crate::intervene::experiments::expectations;
use crate::intervene::{self, Chain, client};
use crate::os::library::Library;
use crate::os::once::Once;
use crate::os::sys::{self, LastError};
use crate::{diagnostics, driver, os};

/// What the settings switched on.
pub struct Runtime {
    pub settings: Settings,
    pub observer: Option<Observer>,
    pub interventions: Chain,
    intervened: [bool; COUNT],
    watched: [bool; COUNT],
}

static RUNTIME: Once<Runtime> = Once::new();
static LIBRARY: Once<()> = Once::new();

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

/// Opens the real library on first use. As a layer, clshim never does, because it forwards to its loader.
#[cold]
pub fn open_library(runtime: &Runtime) {
    if LIBRARY.get().is_none() {
        starting(|| LIBRARY.get_or_make(|| runtime.connect_exports()));
    }
}

/// Whether the program has called clshim's exports, and does not reach it only as a layer.
pub fn has_library() -> bool {
    LIBRARY.get().is_some()
}

#[cold]
fn starting<T>(work: impl FnOnce() -> T) -> Option<T> {
    LastError::of_this_thread().kept(|| {
        if STARTING.replace(true) {
            return None;
        }
        let done = sys::uncancelled(|| os::stack::with_room(|| catch_unwind(AssertUnwindSafe(work))));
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

        let observer = Observer::new(&settings);
        let tracer = observer.as_ref().map(|_| &LiveTracer as _);
        let hooks = observer.as_ref().and_then(|observer| observer.check.as_ref()).map(|_| &LiveTracer as _);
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
                || wraps_extensions && extensions::is_lookup(function.id)
        });
        if let Some(observer) = &observer {
            fast_path::enable_for(|function| observer.only_records(function));
        }
        if watched.contains(&true) {
            extern "C" fn exiting() {
                client::stop_own_calls();
                // A forked child has seen only some of the calls, so it cannot tell what matched nothing.
                if let Some(runtime) = RUNTIME.get().filter(|_| os::lock::fork_count() == 0) {
                    _ = catch_unwind(AssertUnwindSafe(|| expectations::warn_of_unmet(&runtime.settings.experiments)));
                }
            }
            sys::at_exit(exiting);
            os::lock::watch_forks();
        }
        Self { settings, observer, interventions, intervened, watched }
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

    fn connect_exports(&self) {
        driver::loader::on_fast_paths(|id, address| {
            Backend::LIBRARY.table().set(id, address);
            RUNTIME.get().inspect(|runtime| runtime.connect(id, address));
        });
        let library = first_copy::get().map_or_else(|| driver::open(&self.settings), exports_of);
        let found = || FUNCTIONS.iter().filter_map(|function| Some((function.id, library.get(function.id)?)));
        // The table is filled before any route is connected, because another thread's call may already query through
        // it.
        found().for_each(|(id, address)| Backend::LIBRARY.table().set(id, address));
        found().for_each(|(id, address)| self.connect(id, address));
    }

    fn connect(&self, id: FunctionId, address: usize) {
        let is_probed = id == id::clGetExtensionFunctionAddress;
        let address = if is_probed { extensions::lookup_for_programs as *const () as usize } else { address };
        routes::bind_export(id, address);
        if !self.watches(id) {
            exports::bypass(id, address);
        }
    }
}

fn exports_of(library: &Library) -> driver::Table {
    let table = driver::Table::empty();
    FUNCTIONS.iter().for_each(|function| table.set(function.id, library.symbol(function.name).unwrap_or(0)));
    table
}

#[cfg(test)]
mod tests {
    use super::super::thread::Thread;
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
