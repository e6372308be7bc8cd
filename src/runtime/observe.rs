//! Encodes each call as it enters and as it returns, and hands the bytes to the log, the recording and the checks.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, Release};

use super::live_check::LiveCheck;
use super::live_log::LiveLog;
use super::profile::{Output, Profile};
use super::recorder::Recorder;
use super::thread::{Thread, ThreadState};
use crate::analysis::check::Advice;
use crate::api::{self, Args, COUNT, Effect, FUNCTIONS, Function, FunctionId, notices};
use crate::config::Settings;
use crate::driver::client::Client;
use crate::driver::{self, Table};
use crate::encode::{self, Encoder, details, objects};
use crate::intervene::capture;
use crate::intervene::experiments::need_a_model;
use crate::os::memory::Memory;
use crate::trace::{Call, Exit, Process, Values, record};

/// The most bytes that a call's arguments, or its results, take before texts and arrays are cut.
const MAX_VALUES: usize = 1 << 20;
/// How long a recording trusts that a page of the program's is still mapped. A log checks at every call.
const TRUST_NS: u64 = 1_000_000;

/// Set between `clshim_pause` and `clshim_resume`.
pub static PAUSED: AtomicBool = AtomicBool::new(false);
/// For each function, whether its calls go to a recording and nowhere else, so that they may take the fast path.
pub static ONLY_RECORDED: [AtomicBool; COUNT] = [const { AtomicBool::new(false) }; _];

pub struct Observer {
    pub log: Option<LiveLog>,
    pub recorder: Option<Recorder>,
    pub check: Option<LiveCheck>,
    profile: Option<Profile>,
    admitted: [bool; COUNT],
    admitted_notices: [bool; notices::ALL.len()],
    max_values: usize,
    trust_ns: u64,
    failed: AtomicBool,
}

impl ThreadState {
    /// Whether a marker is hidden by a pause. A range's end is hidden exactly if its beginning was, so ranges stay
    /// paired.
    fn is_paused_for(&mut self, notice: &Function, paused: bool) -> bool {
        let ranges = self.paused_ranges;
        if notice.id == notices::RANGE_END.id {
            self.paused_ranges = ranges >> 1;
            return ranges & 1 != 0;
        } else if notice.id == notices::RANGE_BEGIN.id {
            self.paused_ranges = ranges << 1 | u64::from(paused);
        }
        paused
    }
}

/// A call under way.
#[derive(Default)]
pub struct Frame {
    pub start: u64,
    inputs: Range<usize>,
    first_kernel: usize,
    /// Calls that are filtered out or paused still keep the objects' names right.
    pub shown: bool,
    /// Whether the checks advise something other than forwarding the call unchanged.
    pub is_advised: bool,
    released: bool,
}

impl Frame {
    /// For a call whose entry is in the recording already, with nothing changed in its arguments.
    /// The frame holds the last `len` bytes that the thread recorded, as the call's inputs.
    pub fn after_entry(state: &mut ThreadState, start: u64, len: usize) -> Self {
        state.values.raw(state.writer.latest(len));
        Self::of_latest(state, start, len)
    }

    /// For a call whose inputs are the last `len` bytes of the thread's values.
    #[inline(always)]
    pub fn of_latest(state: &ThreadState, start: u64, len: usize) -> Self {
        let inputs = state.values.len() - len..state.values.len();
        Self { start, inputs, first_kernel: state.kernels.len(), shown: true, ..Self::default() }
    }

    #[inline(always)]
    pub fn with_advice(self, state: &ThreadState) -> Self {
        Self { is_advised: state.check.advice != Advice::Proceed, ..self }
    }

    pub fn inputs<'a>(&self, state: &'a ThreadState) -> &'a [u8] {
        &state.values.since(self.inputs.start)[..self.inputs.len()]
    }

    #[inline]
    pub fn forget(&self, state: &mut ThreadState) {
        state.values.truncate(self.inputs.start);
        state.kernels.truncate(self.first_kernel);
    }
}

impl Observer {
    /// `None` if nothing is to be written, and no intervention needs the names of objects.
    pub fn new(settings: &Settings) -> Option<Self> {
        let (log, recorder, check) = (LiveLog::open(settings), Recorder::new(settings), LiveCheck::open(settings));
        let admitted = FUNCTIONS.each_ref().map(|function| settings.filter.admits(function));
        let profile = Profile::new(settings);
        if recorder.is_some() && log.is_none() && check.is_none() && profile.is_none() && !settings.window.is_chosen() {
            ONLY_RECORDED.iter().zip(admitted).for_each(|(flag, is_admitted)| flag.store(is_admitted, Release));
        }
        let is_needed = log.is_some() || recorder.is_some() || check.is_some() || need_a_model(&settings.experiments);
        is_needed.then(|| Self {
            admitted,
            admitted_notices: notices::ALL.map(|notice| settings.filter.admits(notice)),
            max_values: recorder.as_ref().and_then(Recorder::max_values).unwrap_or(MAX_VALUES),
            trust_ns: if log.is_some() { 0 } else { TRUST_NS },
            failed: AtomicBool::new(false),
            log,
            recorder,
            check,
            profile,
        })
    }

    /// Whether calls of the function go to the checks and nowhere else, so that they may take the fast path.
    #[inline(always)]
    pub fn only_checks(&self, id: FunctionId) -> bool {
        let is_shown = self.admitted[usize::from(id)] && !PAUSED.load(Relaxed);
        self.check.is_some() && self.log.is_none() && self.recorder.is_none() && is_shown
    }

    /// A call that lies outside a capture's window `is_hidden`.
    #[inline(always)]
    pub fn begin(&self, thread: &Thread, function: &'static Function, args: &Args, is_hidden: bool) -> Option<Frame> {
        self.guarded(thread, |state| {
            let admitted = self.admitted[usize::from(function.id)];
            let shown = admitted && !is_hidden && !PAUSED.load(Relaxed);
            let stack = self.profiling(shown).and_then(|(profile, recorder)| {
                let out =
                    Output { recorder, writer: &mut state.writer, clock: &mut state.clock, memory: &thread.memory };
                profile.before(&mut state.profile, out, function, args)
            });
            let add_stack = |encoder: &mut Encoder<'_>| stack.into_iter().for_each(|id| encoder.out.number(id));
            let mut frame = self.enter(state, &thread.memory, function, args, shown, add_stack).with_advice(state);
            frame.released = function.effect == Effect::Release && objects::release(api::subject(args));
            frame
        })
    }

    /// `substituted` has a bit for each argument that is clshim's own, in place of the program's.
    ///
    /// # Safety
    /// The driver must have just returned `result` for `args`.
    #[inline(always)]
    pub unsafe fn finish(
        &self,
        thread: &Thread,
        function: &'static Function,
        (args, substituted): (&Args, u16),
        result: u64,
        driver: &Table,
        frame: Frame,
    ) {
        self.guarded(thread, |state| {
            let is_timed = self.recorder.is_some() || self.log.is_some();
            let (end, memory) = (if is_timed { state.clock.now() } else { frame.start }, &thread.memory);
            let status = encode::status(function, args, result, memory);
            let gains_reference = if status == 0 { function.effect == Effect::Retain } else { frame.released };
            if gains_reference {
                objects::retain(api::subject(args));
            }

            // A callback that was left by an exception has left its values behind.
            state.values.truncate(frame.inputs.end);
            let mut encoder = self.encoder(state, memory);
            encoder.exit(function, args, result, status, |index| substituted & 1 << index == 0);

            // SAFETY: the driver has just accepted or made the handles that are asked about.
            let client = unsafe { Client::new(driver, memory) };
            if details::makes_kernels(function) {
                details::describe_kernels(client, encoder.kernels);
            }
            if let Some(program) =
                details::failed_program(function, args, result, status).filter(|_| frame.shown || self.check.is_some())
            {
                encoder.build_logs(client, program);
            }
            if let Some(image) = details::filled_image(function, args).filter(|_| status == 0 && frame.shown) {
                details::colour_type(client, image).into_iter().for_each(|name| encoder.text(name.as_bytes()));
            }
            self.leave(state, memory, function, &frame, end);
            if let Some((profile, recorder)) = self.profiling(frame.shown && status == 0) {
                let out = Output { recorder, writer: &mut state.writer, clock: &mut state.clock, memory };
                profile.after(&mut state.profile, out, client, (function, args, frame.start));
            }
        });
    }

    #[inline(always)]
    fn profiling(&self, is_wanted: bool) -> Option<(Profile, &Recorder)> {
        self.profile.filter(|_| is_wanted).zip(self.recorder.as_ref())
    }

    /// Logs and records a callback or a marker, which lasts while `work` runs.
    /// `explain` may write further values after the arguments.
    pub fn notice(
        &self,
        thread: &Thread,
        notice: &'static Function,
        args: &[u64],
        explain: impl FnOnce(&mut Encoder<'_>),
        work: impl FnOnce(),
    ) {
        let admitted = notices::ALL.iter().zip(self.admitted_notices).any(|(each, on)| on && each.id == notice.id);
        let is_outside_window = self.recorder.as_ref().is_some_and(|it| it.is_windowed) && !capture::is_window_open();
        let frame = self.guarded(thread, |state| {
            let shown = !state.is_paused_for(notice, is_outside_window || PAUSED.load(Relaxed)) && admitted;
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
            ONLY_RECORDED.iter().for_each(|flag| flag.store(false, Release));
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
            encoder.inputs(function, args);
            explain(&mut encoder);
        }
        let inputs = first..state.values.len();
        let frame = Frame { start, inputs, first_kernel: state.kernels.len(), shown, ..Frame::default() };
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

    /// The fast path's [`Self::log_and_check`].
    #[inline(always)]
    pub fn check_only(
        &self,
        state: &mut ThreadState,
        memory: &Memory,
        function: &'static Function,
        frame: &Frame,
        exit: Option<Exit<'_>>,
    ) {
        let (thread, inputs) = (state.thread_id(), &state.values.since(frame.inputs.start)[..frame.inputs.len()]);
        let (process, start, inputs) = (Process::default(), frame.start, Values::new(inputs));
        let call = Call { function, process, thread, start, inputs, exit, kernels: &state.kernels };
        if let Some(check) = &self.check {
            check.take(&mut state.check, memory, &call, true);
        }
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
        if self.log.is_some() || end.is_some() && details::makes_kernels(function) {
            state.kernels.extend(state.named.iter().filter_map(|&(handle, _)| objects::kernel(handle)));
        }
        let thread = state.thread_id();
        let (inputs, exit) = state.values.since(frame.inputs.start).split_at(frame.inputs.len());
        let (inputs, exit) = (Values::new(inputs), end.map(|end| Exit { end, values: Values::new(exit) }));
        let (process, start, kernels) = (Process::default(), frame.start, &state.kernels);
        let call = Call { function, process, thread, start, inputs, exit, kernels };
        if let Some(log) = self.log.as_ref().filter(|_| frame.shown) {
            log.write(&mut state.lines, &call, kernels.len());
        }
        if let Some(check) = &self.check {
            check.take(&mut state.check, memory, &call, false);
        }
    }
}
