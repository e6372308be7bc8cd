//! The path of a call from a thunk to the driver and back. Whatever fails in clshim, the driver is called exactly once.

use super::extensions;
use super::observe::Frame;
use super::routes::{self, Backend, Thunks};
use super::start::Runtime;
use super::substitutes::{OutputSlots, Substitutes};
use super::thread::Thread;
use crate::api::{Args, FUNCTIONS, Function, FunctionId, Returns, cl};
use crate::driver;
use crate::intervene::capture::{Admission, Capture};
use crate::intervene::{Entry, Invocation};

/// A function, and where its route leads.
#[derive(Clone, Copy)]
pub struct Callee {
    pub function: &'static Function,
    /// Its address, unless the backend lacks it.
    pub target: Option<usize>,
    pub backend: Backend,
}

/// # Safety
/// `args` must be what the program passed to the function.
#[inline(always)]
pub unsafe fn enter(runtime: Option<&Runtime>, id: FunctionId, route: usize, args: &mut Args, thunks: Thunks) -> u64 {
    let (target, backend) = routes::follow(id, route);
    let callee = Callee { function: &FUNCTIONS[usize::from(id)], target, backend };
    // A nested call is either the same call arriving through the layer too, or one that the driver makes itself.
    let watcher = runtime.filter(|runtime| runtime.watches(id)).map(|runtime| (runtime, Thread::current()));
    // SAFETY: the program's arguments, for the function that the route leads to.
    unsafe {
        match watcher.filter(|(_, thread)| !thread.is_inside()) {
            Some((runtime, thread)) => watch(runtime, thread, callee, args, thunks),
            None => driver::invoke_or_refuse(callee.function, callee.target, args),
        }
    }
}

#[inline(always)]
unsafe fn watch(runtime: &Runtime, thread: &Thread, callee: Callee, args: &mut Args, thunks: Thunks) -> u64 {
    let Callee { function, backend, .. } = callee;
    let _inside = thread.set_inside(true);
    // SAFETY: the program is making this call now.
    let admission = runtime.window().map(|window| unsafe { admit(window, thread, callee, args) });
    let is_hidden = admission.as_ref().is_some_and(|admission| !admission.is_recorded);
    let frame = runtime.observer.and_then(|observer| observer.begin(thread, function, args, is_hidden));
    let mut slots = OutputSlots::default();
    let substitutes = Substitutes::put(function, backend, args, &mut slots);

    // SAFETY: the arguments are the program's, but for substitutes of the same types that outlive the call.
    let mut result = unsafe { forward(runtime, thread, callee, args, frame.as_ref()) };

    if function.returns == Returns::Status && result as i32 != cl::CL_SUCCESS {
        // SAFETY: the call was refused.
        unsafe { substitutes.discard(function, args) };
    }
    if function.is_extension_lookup() {
        // SAFETY: the driver has just answered these arguments.
        let wrap = || unsafe { extensions::wrap(runtime, &thread.memory, backend, function, args, result, thunks) };
        result = thread.guarded(wrap).unwrap_or(result);
    }
    if let (Some(observer), Some(frame)) = (runtime.observer, frame) {
        // SAFETY: as above.
        unsafe { observer.finish(thread, function, (args, substitutes.0), result, backend.table(), frame) };
    }
    result
}

/// # Safety
/// As [`intervene`], before the call is recorded.
#[inline(never)]
unsafe fn admit(
    window: &Capture,
    thread: &Thread,
    Callee { function, target, backend }: Callee,
    args: &Args,
) -> Admission {
    let (driver, memory) = (backend.table(), &thread.memory);
    let call = Invocation { function, args, program_args: args, driver, target, memory, entry: None, tracer: None };
    // SAFETY: the caller guarantees this.
    thread.guarded(|| unsafe { window.admit(&call) }).unwrap_or_else(Admission::after_a_bug)
}

/// # Safety
/// As [`intervene`].
#[inline(always)]
pub unsafe fn forward(runtime: &Runtime, thread: &Thread, callee: Callee, args: &Args, frame: Option<&Frame>) -> u64 {
    // SAFETY: the caller guarantees this.
    unsafe {
        if runtime.intervenes(callee.function) || frame.is_some_and(|frame| frame.is_advised) {
            intervene(runtime, thread, callee, args, frame)
        } else {
            driver::invoke_or_refuse(callee.function, callee.target, args)
        }
    }
}

/// # Safety
/// As [`enter`], on a thread that is marked as inside.
#[inline(never)]
pub unsafe fn intervene(runtime: &Runtime, thread: &Thread, callee: Callee, args: &Args, frame: Option<&Frame>) -> u64 {
    let Callee { function, target, backend } = callee;
    if frame.is_none() {
        thread.memory.forget();
    }
    let entry = || {
        let (mut state, frame) = (thread.state.try_borrow_mut().ok()?, frame?);
        Some(Entry { thread: state.thread_id(), start: frame.start, inputs: frame.inputs(&state).into() })
    };
    let entry = frame.filter(|frame| frame.shown).map(|_| &entry as _);
    let (driver, memory, tracer) = (backend.table(), &thread.memory, runtime.observer.map(|it| it as _));
    let call = Invocation { function, args, program_args: args, driver, target, memory, entry, tracer };
    // The program gets the `errno` that the driver leaves, and the driver the one that the program left.
    let error = std::cell::Cell::new(thread.last_error.get());
    let driver_call = |args: &Args| {
        thread.last_error.set(error.get());
        // SAFETY: an intervention must pass on valid arguments.
        let result = unsafe { driver::invoke_or_refuse(function, target, args) };
        error.set(thread.last_error.get());
        result
    };
    // SAFETY: the program is making this call now.
    let result = unsafe { runtime.interventions.run(&call, &driver_call, frame.is_some_and(|it| it.is_advised)) };
    thread.last_error.set(error.get());
    result
}
