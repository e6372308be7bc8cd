//! The fast path for the most frequent calls, used when they are only recorded, only checked, or outside a
//! capture's window.
//!
//! It is specialized for each function at compile time, and writes the same bytes as the pipeline. It falls back to the
//! pipeline for anything unusual: an uncached handle or page, a nearly full chunk, a failure, or a new event. It does
//! not change `errno`. Nothing that records may panic, because catching panics would add a sixth to its cost.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use super::observe::{Frame, ONLY_RECORDED, Observer, PAUSED};
use super::pipeline::{self, Callee};
use super::recorder::DescribedKernels;
use super::routes::{self, Backend};
use super::start::{self, Runtime};
use super::thread::Thread;
use crate::api::{Args, Effect, FUNCTIONS, Function, FunctionId, Kind, Returns, Role, Type, id};
use crate::driver::{self, pad};
use crate::encode::{self, POINTER, objects};
use crate::intervene::capture::Capture;
use crate::os::memory::Memory;
use crate::trace::{Call, Exit, InPlaceWriter, Process, Values, record};

type Enter = unsafe fn(FunctionId, usize, &mut Args) -> u64;

pub const fn serves(function: FunctionId) -> bool {
    matches!(
        function,
        id::clSetKernelArg
            | id::clSetKernelArgSVMPointer
            | id::clSetKernelArgMemPointerINTEL
            | id::clEnqueueNDRangeKernel
            | id::clEnqueueReadBuffer
            | id::clEnqueueWriteBuffer
            | id::clEnqueueCopyBuffer
            | id::clEnqueueSVMMemcpy
            | id::clEnqueueMemcpyINTEL
            | id::clWaitForEvents
            | id::clFlush
            | id::clFinish
    )
}

/// The address to forward to directly, if the call is already being recorded and has come back through the layer.
#[inline(always)]
pub fn passing_through(function: FunctionId, route: usize) -> Option<usize> {
    Thread::existing().filter(|thread| thread.is_inside()).and_then(|_| routes::follow(function, route).0)
}

/// A call that the pipeline must handle goes to `fall_back`.
///
/// # Safety
/// `args` must be what the program passed to the function.
#[inline(always)]
pub unsafe fn enter<const ID: FunctionId, const N: usize>(route: usize, args: [u64; N], fall_back: Enter) -> u64 {
    let function = const {
        let function = &FUNCTIONS[ID as usize];
        assert!(!serves(ID) || matches!(function.returns, Returns::Status));
        assert!(!serves(ID) || !matches!(function.effect, Effect::Retain | Effect::Release));
        function
    };
    if ONLY_RECORDED[usize::from(ID)].load(Acquire)
        && let (Some(target), backend) = routes::follow(ID, route)
        && let Some(thread) = Thread::existing().filter(|thread| !thread.is_inside())
    {
        let _inside = thread.set_inside(true);
        if let Some((start, len)) = record_entry::<ID, N>(thread, &args) {
            // SAFETY: the program's arguments, for the function that the route leads to.
            let result = unsafe {
                match start::started().filter(|runtime| runtime.intervenes(function)) {
                    None => driver::invoke(ID, target, &pad(&args)),
                    Some(runtime) => intervene(runtime, thread, function, (target, backend), &args, (start, len)),
                }
            };
            let is_plain = result as i32 == 0 && has_no_outputs(function, &args);
            if !is_plain || record_exit::<ID>(thread).is_none() {
                // SAFETY: the driver has just answered.
                unsafe { finish_slowly(thread, function, &args, result, backend, start) };
            }
            return result;
        }
    }
    // SAFETY: the caller guarantees this.
    unsafe { unrecorded::<ID>(route, &mut pad(&args), fall_back) }
}

/// Runs the body for each parameter. Unlike a loop, this is sure to leave only what the function at hand needs.
macro_rules! for_each_param {
    ($index:ident, $role:ident in $function:expr => $body:expr) => {
        for_each_param!($index, $role, $function, $body, 0 1 2 3 4 5 6 7 8)
    };
    ($index:ident, $role:ident, $function:expr, $body:expr, $($each:literal)*) => {$(
        if let Some(param) = $function.params.get($each) {
            let ($index, $role) = ($each, &param.role);
            $body;
        }
    )*};
}

/// As [`enter`], for a call that is only checked, or outside a window.
#[inline(never)]
unsafe fn unrecorded<const ID: FunctionId>(route: usize, args: &mut Args, fall_back: Enter) -> u64 {
    let function = const { &FUNCTIONS[ID as usize] };
    if let Some(runtime) = start::started()
        && let Some(observer) =
            runtime.observer.filter(|observer| observer.only_checks(ID) || runtime.only_window(ID).is_some())
        && let (Some(target), backend) = routes::follow(ID, route)
        && let Some(thread) = Thread::existing().filter(|thread| !thread.is_inside())
    {
        let _inside = thread.set_inside(true);
        let (window, has_outputs) = (runtime.only_window(ID), !has_no_outputs(function, args));
        // SAFETY: the caller guarantees this.
        let driver_call = || unsafe { driver::invoke(ID, target, args) };
        if window.is_some_and(Capture::has_closed) && !has_outputs {
            return driver_call();
        }
        match (encode_inputs::<ID>(thread, args), window) {
            (Some((start, len)), None) => {
                let callee = Callee { function, target: Some(target), backend };
                // SAFETY: the caller guarantees this.
                return unsafe { run_checked(runtime, observer, thread, &callee, args, (start, len), has_outputs) };
            }
            (Some((_, len)), Some(window)) => {
                if let Some(result) = run_before_window(window, thread, function, (len, has_outputs), &driver_call) {
                    return result;
                }
            }
            (None, _) => {}
        }
    }
    // SAFETY: the caller guarantees this.
    unsafe { fall_back(ID, route, args) }
}

/// As [`record_entry`], but into the thread's values.
#[inline(always)]
fn encode_inputs<const ID: FunctionId>(thread: &Thread, args: &Args) -> Option<(u64, usize)> {
    let mut state = thread.state.try_borrow_mut().ok().filter(|_| FUNCTIONS[usize::from(ID)].params.len() <= 9)?;
    let start = state.now_if_trusting()?;
    let len = state.values.append_in_place(
        #[inline(always)]
        |out| Encoder { out, described: None, memory: &thread.memory }.inputs::<ID>(args),
    )?;
    Some((start, len))
}

#[inline(never)]
unsafe fn run_checked(
    runtime: &Runtime,
    observer: &Observer,
    thread: &Thread,
    callee: &Callee,
    args: &Args,
    (start, len): (u64, usize),
    has_outputs: bool,
) -> u64 {
    let frame = observer.guarded(thread, |state| {
        let frame = Frame::of_latest(state, start, len);
        observer.check_only(state, &thread.memory, callee.function, &frame, None);
        frame.with_advice(state)
    });
    // SAFETY: the caller guarantees this.
    let result = unsafe { pipeline::forward(runtime, thread, *callee, args, frame.as_ref()) };
    match frame {
        Some(frame) if result as i32 == 0 && !has_outputs => {
            _ = observer.guarded(thread, |state| {
                let exit = Exit { end: start, values: Values::new(&[0]) };
                observer.check_only(state, &thread.memory, callee.function, &frame, Some(exit));
                frame.forget(state);
            })
        }
        // SAFETY: the driver has just answered.
        Some(frame) => unsafe {
            observer.finish(thread, callee.function, (args, 0), result, callee.backend.table(), frame)
        },
        None => {}
    }
    result
}

/// The call's inputs are the last `len` bytes of the thread's values. `None` if it needs the pipeline.
#[inline(never)]
fn run_before_window(
    window: &Capture,
    thread: &Thread,
    function: &'static Function,
    (len, has_outputs): (usize, bool),
    driver_call: &dyn Fn() -> u64,
) -> Option<u64> {
    let first = thread.state.try_borrow().ok()?.values.len() - len;
    let with_call = |work: &mut dyn FnMut(&Call<'_>)| {
        thread.guarded(|| {
            let state = thread.state.borrow();
            let (inputs, kernels) = (Values::new(&state.values.since(first)[..len]), &state.kernels);
            work(&Call { function, process: Process::default(), thread: 0, start: 0, inputs, exit: None, kernels });
        })
    };
    let mut admission = None;
    with_call(&mut |call| admission = (!has_outputs).then(|| window.admit_quickly(call)).flatten());
    let result = admission.as_ref().map(|_| driver_call());
    let sets_argument = matches!(function.effect, Effect::SetArgument | Effect::SetPointerArgument);
    if sets_argument && result.is_some_and(|result| result as i32 == 0) {
        with_call(&mut |call| window.argument_set(call));
    }
    _ = thread.state.try_borrow_mut().map(|mut state| state.values.truncate(first));
    result
}

/// Gives the time at which the call began, and the length of its inputs.
#[inline(always)]
fn record_entry<const ID: FunctionId, const N: usize>(thread: &Thread, args: &[u64; N]) -> Option<(u64, usize)> {
    let mut state = thread.state.try_borrow_mut().ok().filter(|_| N <= 9 && !PAUSED.load(Relaxed))?;
    let start = state.now_if_trusting()?;
    let len = state.writer.append_in_place(
        record::entry(ID),
        start,
        #[inline(always)]
        |out, described| Encoder { out, described: Some(described), memory: &thread.memory }.inputs::<ID>(args),
    )?;
    Some((start, len))
}

#[inline(always)]
fn has_no_outputs(function: &Function, args: &[u64]) -> bool {
    let mut wanted = 0;
    for_each_param!(index, role in function => wanted |= if role.is_output() { args[index] } else { 0 });
    wanted == 0
}

/// For a call that succeeded and was asked for no output.
#[inline(always)]
fn record_exit<const ID: FunctionId>(thread: &Thread) -> Option<usize> {
    let mut state = thread.state.try_borrow_mut().ok()?;
    let end = state.clock.now();
    state.writer.append_in_place(
        record::EXIT,
        end,
        #[inline(always)]
        |out, _| {
            out.number(0);
            for_each_param!(_index, role in FUNCTIONS[usize::from(ID)] => role.is_output().then(|| out.absent()));
            Some(())
        },
    )
}

#[inline(never)]
unsafe fn intervene(
    runtime: &Runtime,
    thread: &Thread,
    function: &'static Function,
    (target, backend): (usize, Backend),
    args: &[u64],
    (start, len): (u64, usize),
) -> u64 {
    let callee = Callee { function, target: Some(target), backend };
    let frame =
        runtime.observer.and_then(|observer| observer.guarded(thread, |state| Frame::after_entry(state, start, len)));
    // SAFETY: the caller guarantees this.
    let result = unsafe { pipeline::intervene(runtime, thread, callee, &pad(args), frame.as_ref()) };
    if let (Some(frame), Ok(mut state)) = (frame, thread.state.try_borrow_mut()) {
        frame.forget(&mut state);
    }
    result
}

#[inline(never)]
unsafe fn finish_slowly(
    thread: &Thread,
    function: &'static Function,
    args: &[u64],
    result: u64,
    backend: Backend,
    start: u64,
) {
    if let Some(observer) = start::observer()
        && let Some(frame) = observer.guarded(thread, |state| Frame::after_entry(state, start, 0))
    {
        // SAFETY: the caller guarantees this.
        unsafe { observer.finish(thread, function, (&pad(args), 0), result, backend.table(), frame) };
    }
}

/// Each method gives `None` for what only [`encode::Encoder`] can do.
struct Encoder<'a, 'b> {
    out: &'a mut InPlaceWriter<'b>,
    /// `None` if nothing is recorded.
    described: Option<&'a DescribedKernels>,
    memory: &'a Memory,
}

impl Encoder<'_, '_> {
    #[inline(always)]
    fn inputs<const ID: FunctionId>(mut self, args: &[u64]) -> Option<()> {
        for_each_param!(index, role in FUNCTIONS[usize::from(ID)] => self.input(role, args, index)?);
        Some(())
    }

    // Inlined for every parameter, this would be a quarter of an unoptimised build's code.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn input(&mut self, role: &Role, args: &[u64], index: usize) -> Option<()> {
        let value = args[index];
        match role {
            Role::Value(Type::Handle(_)) => self.handle(value)?,
            Role::Value(_) | Role::Count => self.out.number(value),
            Role::Out { .. } => self.out.number((value != 0).into()),
            Role::Array { .. } | Role::Argument { .. } if value == 0 => self.out.number(0),
            Role::Array { of, len } => self.array(of, value, encode::length(*len, args)?)?,
            Role::Argument { size } => self.argument(value, args[usize::from(*size)])?,
            _ => return None,
        }
        Some(())
    }

    #[inline(always)]
    fn handle(&mut self, handle: u64) -> Option<()> {
        let object = objects::find_recent(handle)?.object;
        (object.kind != Kind::Kernel || self.described.is_none_or(|it| it.has(object.serial)))
            .then(|| self.out.object(object))
    }

    /// Of sizes or of handles.
    #[inline(always)]
    fn array(&mut self, of: &Type, address: u64, count: u64) -> Option<()> {
        let count = Some(count as usize).filter(|_| count <= InPlaceWriter::MAX_LEN as u64)?;
        let (items, _) = self.memory.known_bytes(address, count * POINTER)?.as_chunks();
        self.out.list(count);
        for item in items.iter().map(|&item| usize::from_ne_bytes(item) as u64) {
            match of {
                Type::Handle(_) => self.handle(item)?,
                Type::Unsigned(bytes) if usize::from(*bytes) == POINTER => self.out.number(item),
                _ => return None,
            }
        }
        Some(())
    }

    #[inline(always)]
    fn argument(&mut self, address: u64, size: u64) -> Option<()> {
        let bytes = self
            .memory
            .known_bytes(address, Some(size).filter(|&size| size <= InPlaceWriter::MAX_LEN as u64)? as usize)?;
        if let Ok(word) = bytes.try_into().map(|word| usize::from_ne_bytes(word) as u64)
            && objects::may_be_handle(word)
        {
            let known = objects::find_recent(word)?;
            return (encode::fits_a_kernel(known.object.kind) && !known.released)
                .then(|| self.out.object(known.object));
        }
        self.out.bytes(bytes);
        Some(())
    }
}
