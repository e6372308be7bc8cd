//! Encodes each call as it enters and as it returns, and hands the bytes to the log, the recording and the checks.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::encode::Encoder;
use super::live_check::{CheckThread, LiveCheck};
use super::live_log::LiveLog;
use super::recent_lines::RecentLines;
use super::recorder::{Recorder, ThreadWriter};
use super::routes::Backend;
use super::substitutes::{OutputSlots, Substitutes};
use super::thread::Thread;
use super::{explain, fast_path, objects, start};
use crate::analysis::check::Advice;
use crate::api::{self, Args, COUNT, Effect, FUNCTIONS, Function, Kind, Returns, cl, id, notices};
use crate::config::Settings;
use crate::driver::{self, Table};
use crate::intervene::Entry;
use crate::intervene::client::Client;
use crate::intervene::experiments::need_a_model;
use crate::os::clock::Clock;
use crate::os::memory::Memory;
use crate::os::{library, lock, sys};
use crate::trace::{Call, DeviceTimes, Enqueue, Exit, Kernel, Process, Values, Writer, record};

/// The most bytes that a call's arguments, or its results, take before texts and arrays are cut.
const MAX_VALUES: usize = 1 << 20;
/// How long a recording trusts that a page of the program's is still mapped. A log checks at every call.
const TRUST_NS: u64 = 1_000_000;

static PAUSED: AtomicBool = AtomicBool::new(false);

pub fn set_paused(paused: bool) {
    // A capture is of no use without every call.
    PAUSED.store(paused && !start::runtime().is_some_and(|runtime| runtime.settings.capture), Relaxed);
}

#[inline(always)]
pub fn is_paused() -> bool {
    PAUSED.load(Relaxed)
}

pub fn observer() -> Option<&'static Observer> {
    start::runtime()?.observer.as_ref()
}

pub struct Observer {
    log: Option<LiveLog>,
    pub recorder: Option<Recorder>,
    pub check: Option<LiveCheck>,
    admitted: [bool; COUNT],
    admitted_notices: [bool; notices::ALL.len()],
    max_values: usize,
    trust_ns: u64,
    failed: AtomicBool,
}

/// One thread's working space.
#[derive(Default)]
pub struct ThreadState {
    pub clock: Clock,
    /// Until then, a page that was readable counts as readable.
    pub trust_ends: u64,
    /// The inputs of the calls under way; there are several when a callback makes its own.
    values: Writer,
    /// The handle and serial of each kernel among the values last encoded.
    named: Vec<(u64, u64)>,
    /// For the log and the checks: the kernels of the calls under way.
    kernels: Vec<Arc<Kernel>>,
    lines: RecentLines,
    pub writer: ThreadWriter,
    /// The thread's id, and the fork count when it was asked for.
    id: Option<(u32, u32)>,
    pub check: CheckThread,
    /// For each open range, the innermost in the lowest bit: whether it began in a pause.
    paused_ranges: u64,
}

impl ThreadState {
    fn thread_id(&mut self) -> u32 {
        let forks = lock::fork_count();
        self.id.take_if(|(_, then)| *then != forks);
        self.id.get_or_insert_with(|| (sys::thread_id(), forks)).0
    }

    /// Whether a marker is hidden by a pause. A range's end is hidden exactly if its beginning was, so ranges stay
    /// paired.
    fn is_paused_for(&mut self, notice: &Function) -> bool {
        let (ranges, paused) = (self.paused_ranges, is_paused());
        if notice.id == notices::RANGE_END.id {
            self.paused_ranges = ranges >> 1;
            return ranges & 1 != 0;
        } else if notice.id == notices::RANGE_BEGIN.id {
            self.paused_ranges = ranges << 1 | u64::from(paused);
        }
        paused
    }

    pub fn entry(&mut self, frame: &Frame) -> Entry {
        let thread = self.thread_id();
        Entry { thread, start: frame.start, inputs: self.values.since(frame.inputs.start)[..frame.inputs.len()].into() }
    }
}

/// A call under way.
pub struct Frame {
    pub start: u64,
    inputs: Range<usize>,
    first_kernel: usize,
    /// Calls that are filtered out or paused still keep the objects' names right.
    pub shown: bool,
    /// Whether the checks advise something other than forwarding the call unchanged.
    pub is_advised: bool,
    released: bool,
    substitutes: Substitutes,
}

impl Frame {
    /// For a call whose entry is in the recording already, with nothing changed in its arguments.
    /// The frame holds the last `len` bytes that the thread recorded, as the call's inputs.
    pub fn after_entry(state: &mut ThreadState, start: u64, len: usize) -> Self {
        let first = state.values.len();
        state.values.raw(state.writer.latest(len));
        let (inputs, first_kernel) = (first..state.values.len(), state.kernels.len());
        Self {
            start,
            inputs,
            first_kernel,
            shown: true,
            is_advised: false,
            released: false,
            substitutes: Substitutes::NONE,
        }
    }

    pub fn forget(&self, state: &mut ThreadState) {
        state.values.truncate(self.inputs.start);
        state.kernels.truncate(self.first_kernel);
    }
}

impl Observer {
    /// `None` if nothing is to be written, and no intervention needs the names of objects.
    pub fn new(settings: &Settings) -> Option<Self> {
        let (log, recorder, check) = (LiveLog::open(settings), Recorder::new(settings), LiveCheck::open(settings));
        if recorder.is_some() || check.is_some() {
            library::at_unload(|| sys::after_all_destructors(ending));
        }
        let is_needed = log.is_some() || recorder.is_some() || check.is_some() || need_a_model(&settings.experiments);
        is_needed.then(|| Self {
            admitted: FUNCTIONS.each_ref().map(|function| settings.filter.admits(function)),
            admitted_notices: notices::ALL.map(|notice| settings.filter.admits(notice)),
            max_values: recorder.as_ref().and_then(Recorder::max_values).unwrap_or(MAX_VALUES),
            trust_ns: if log.is_some() { 0 } else { TRUST_NS },
            failed: AtomicBool::new(false),
            log,
            recorder,
            check,
        })
    }

    pub fn only_records(&self, function: &Function) -> bool {
        self.recorder.is_some() && self.log.is_none() && self.check.is_none() && self.admitted[usize::from(function.id)]
    }

    /// May put substitutes among `args`, some of which point into `slots`.
    #[inline(always)]
    pub fn begin(
        &self,
        thread: &Thread,
        function: &'static Function,
        backend: Backend,
        args: &mut Args,
        slots: &mut OutputSlots,
    ) -> Option<Frame> {
        self.guarded(thread, |state| {
            let admitted = self.admitted[usize::from(function.id)];
            let mut frame = self.enter(state, &thread.memory, function, args, admitted && !is_paused(), |_| ());
            frame.is_advised = state.check.advice != Advice::Proceed;
            frame.released = function.effect == Effect::Release && objects::release(api::subject(args));
            frame.substitutes = Substitutes::put(function, backend, args, slots);
            frame
        })
    }

    /// # Safety
    /// The driver must have just returned `result` for `args`, as `begin` left them.
    #[inline(always)]
    pub unsafe fn finish(
        &self,
        thread: &Thread,
        function: &'static Function,
        args: &Args,
        result: u64,
        driver: &Table,
        frame: Frame,
    ) {
        self.guarded(thread, |state| {
            let is_timed = self.recorder.is_some() || self.log.is_some();
            let (end, memory) = (if is_timed { state.clock.now() } else { frame.start }, &thread.memory);
            let status = status(function, args, result, memory);
            if status != 0 {
                // SAFETY: the driver refused the call.
                unsafe { frame.substitutes.discard(function, args) };
            }
            let gains_reference = if status == 0 { function.effect == Effect::Retain } else { frame.released };
            if gains_reference {
                objects::retain(api::subject(args));
            }

            // A callback that was left by an exception has left its values behind.
            state.values.truncate(frame.inputs.end);
            let mut encoder = self.encoder(state, memory);
            encoder.out.number(i64::from(status) as u64);
            encoder.result(function, result);
            for (index, _) in function.params.iter().enumerate().filter(|(_, param)| param.role.is_output()) {
                if (status == 0 || has_outputs_on_failure(function, status)) && !frame.substitutes.is_ours(index) {
                    encoder.output(function, args, index);
                } else {
                    encoder.out.absent();
                }
            }

            // SAFETY: the driver has just accepted or made the handles that are asked about.
            let client = unsafe { Client::new(driver, memory) };
            if makes_kernels(function) {
                describe_kernels(client, encoder.kernels);
            }
            if let Some(program) =
                explain::failed_program(function, args, result, status).filter(|_| frame.shown || self.check.is_some())
            {
                append_build_logs(client, program, &mut encoder);
            }
            if let Some(image) = explain::filled_image(function, args).filter(|_| status == 0 && frame.shown) {
                explain::colour_type(client, image).into_iter().for_each(|name| encoder.text(name.as_bytes()));
            }
            self.leave(state, memory, function, &frame, end);
        });
    }

    /// Logs and records a callback or a marker, which lasts while `work` runs.
    pub fn notice(&self, thread: &Thread, notice: &'static Function, args: &[u64], work: impl FnOnce()) {
        self.explained_notice(thread, notice, args, |_| (), work);
    }

    /// As [`Self::notice`], with what `explain` writes after the arguments.
    pub fn explained_notice(
        &self,
        thread: &Thread,
        notice: &'static Function,
        args: &[u64],
        explain: impl FnOnce(&mut Encoder<'_>),
        work: impl FnOnce(),
    ) {
        let admitted = notices::ALL.iter().zip(self.admitted_notices).any(|(each, on)| on && each.id == notice.id);
        let frame = self.guarded(thread, |state| {
            let shown = !state.is_paused_for(notice) && admitted;
            self.enter(state, &thread.memory, notice, &driver::pad(args), shown, explain)
        });
        work();
        self.guarded(thread, |state| {
            let (end, frame) = (state.clock.now(), frame?);
            self.encoder(state, &thread.memory).out.number(0);
            self.leave(state, &thread.memory, notice, &frame, end);
            Some(())
        });
    }

    /// Logs and records a command's device times.
    pub fn command(&self, thread: &Thread, enqueue: &Enqueue, times: DeviceTimes, weight: u64) {
        self.guarded(thread, |state| {
            let (first, now) = (state.values.len(), state.clock.now().max(times.end));
            enqueue.encode(&mut state.values, now, times, weight);
            let values = state.values.since(first);
            if let Some(recorder) = &self.recorder {
                state.writer.append_command(recorder, now, values, enqueue.kernel.as_ref());
            }
            if let Some(log) = &self.log {
                log.write_command(&mut state.lines, now, values, &Vec::from_iter(enqueue.kernel.clone()));
            }
            state.values.truncate(first);
        });
    }

    /// Runs `work` and catches a panic. Returns `None` in a signal handler that interrupted clshim, and after any
    /// panic.
    #[inline(always)]
    pub fn guarded<R>(&self, thread: &Thread, work: impl FnOnce(&mut ThreadState) -> R) -> Option<R> {
        let mut state = thread.state.try_borrow_mut().ok().filter(|_| !self.failed.load(Relaxed))?;
        let done = thread.guarded(|| work(&mut state));
        if done.is_none() {
            thread.guarded(|| self.fail());
        }
        done
    }

    #[cold]
    fn fail(&self) {
        if !self.failed.swap(true, Relaxed) {
            fast_path::enable_for(|_| false);
            log::error!("tracing has stopped because of a bug in clshim; the program continues");
            self.recorder.iter().for_each(Recorder::mark_failed);
            self.check.iter().for_each(LiveCheck::mark_incomplete);
        }
    }

    #[inline(always)]
    fn encoder<'a>(&self, state: &'a mut ThreadState, memory: &'a Memory) -> Encoder<'a> {
        state.named.clear();
        Encoder {
            limit: state.values.len() + self.max_values,
            out: &mut state.values,
            kernels: &mut state.named,
            memory,
            is_early: false,
        }
    }

    #[inline(always)]
    fn enter(
        &self,
        state: &mut ThreadState,
        memory: &Memory,
        function: &'static Function,
        args: &Args,
        shown: bool,
        explain: impl FnOnce(&mut Encoder<'_>),
    ) -> Frame {
        let start = state.clock.now();
        if start >= state.trust_ends {
            state.trust_ends = start + self.trust_ns;
            memory.forget();
        }
        let first = state.values.len();
        if shown || self.check.is_some() {
            let mut encoder = self.encoder(state, memory);
            (0..function.params.len()).for_each(|index| encoder.input(function, args, index));
            explain(&mut encoder);
        }
        let inputs = first..state.values.len();
        let frame = Frame {
            start,
            inputs,
            first_kernel: state.kernels.len(),
            shown,
            is_advised: false,
            released: false,
            substitutes: Substitutes::NONE,
        };
        if shown && let Some(recorder) = &self.recorder {
            let values = state.values.since(first);
            state.writer.append(recorder, record::entry(function.id), start, values, &state.named);
        } else if let Some(recorder) = &self.recorder {
            recorder.mark_partial();
        }
        if self.log.is_some() || self.check.is_some() {
            self.log_and_check(state, memory, function, &frame, None);
        }
        frame
    }

    /// The exit's values are those written since the last [`Self::encoder`].
    #[inline(always)]
    fn leave(&self, state: &mut ThreadState, memory: &Memory, function: &'static Function, frame: &Frame, end: u64) {
        if frame.shown
            && let Some(recorder) = &self.recorder
        {
            state.writer.append(recorder, record::EXIT, end, state.values.since(frame.inputs.end), &state.named);
            state.writer.make_room(recorder, end);
        }
        if self.log.is_some() || self.check.is_some() {
            self.log_and_check(state, memory, function, frame, Some(end));
        }
        frame.forget(state);
    }

    /// Passes the call to the live log and the checks. The checks see it even if it is filtered out or paused.
    #[inline(never)]
    fn log_and_check(
        &self,
        state: &mut ThreadState,
        memory: &Memory,
        function: &'static Function,
        frame: &Frame,
        end: Option<u64>,
    ) {
        if !frame.shown && self.check.is_none() {
            return;
        }
        // The checks remember each kernel from the call that made it.
        if self.log.is_some() || end.is_some() && makes_kernels(function) {
            state.kernels.extend(state.named.iter().filter_map(|&(handle, _)| objects::kernel(handle)));
        }
        let thread = state.thread_id();
        let (inputs, exit) = state.values.since(frame.inputs.start).split_at(frame.inputs.len());
        if let Some(log) = self.log.as_ref().filter(|_| frame.shown) {
            log.write(&mut state.lines, function, &state.kernels, (frame.start, inputs), end.map(|end| (end, exit)));
        }
        if let Some(check) = &self.check {
            let (inputs, exit) = (Values::new(inputs), end.map(|end| Exit { end, values: Values::new(exit) }));
            let (process, start, kernels) = (Process::default(), frame.start, &state.kernels);
            let call = Call { function, process, thread, start, inputs, exit, kernels };
            match exit {
                None => check.entered(&mut state.check, memory, &call),
                Some(_) => check.returned(&mut state.check, &call),
            }
        }
    }
}

extern "C" fn ending() {
    let Some(observer) = observer() else { return };
    observer.guarded(Thread::current(), |_| {
        observer.recorder.iter().for_each(Recorder::mark_exited);
        observer.check.iter().for_each(LiveCheck::end);
    });
}

/// The error code, wherever the function puts it.
#[inline(always)]
pub fn status(function: &Function, args: &Args, result: u64, memory: &Memory) -> i32 {
    match function.errcode {
        // A call can fail and still give an object: a link does, and so does PoCL's context without a device.
        Some(errcode) => memory.number(args[usize::from(errcode)], 4).unwrap_or(0) as i32,
        None if function.returns == Returns::Status => result as i32,
        None => 0,
    }
}

#[inline(always)]
pub fn makes_kernels(function: &Function) -> bool {
    function.returns == Returns::Object(Kind::Kernel) || function.id == id::clCreateKernelsInProgram
}

/// Whether the outputs are what explains this failure.
#[inline(always)]
fn has_outputs_on_failure(function: &Function, status: i32) -> bool {
    function.id == id::clCreateProgramWithBinary && status == cl::CL_INVALID_BINARY
}

#[cold]
pub fn describe_kernels(client: Client<'_>, kernels: &[(u64, u64)]) {
    for &(handle, _) in kernels.iter().filter(|(handle, _)| objects::kernel(*handle).is_none()) {
        explain::kernel(client, handle).into_iter().for_each(|kernel| objects::describe(handle, kernel));
    }
}

#[cold]
pub fn append_build_logs(client: Client<'_>, program: u64, encoder: &mut Encoder<'_>) {
    let logs = explain::build_logs(client, program);
    encoder.out.list(2 * logs.len());
    for (device, log) in logs {
        encoder.given_handle(device, Kind::Device);
        encoder.text(&log);
    }
}
