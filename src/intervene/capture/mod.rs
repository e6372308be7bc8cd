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
mod window;

use std::path::Path;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use self::process::{Options, Process};
pub use self::window::Admission;
use self::window::Window;
use self::window::follow::follow;
pub use self::window::status::Status as WindowStatus;
use super::{Intervention, Invocation, Next, Tracer};
use crate::api::Function;
use crate::config::{Settings, WindowChoice};
use crate::diagnostics::is_first_time;
use crate::os::lock::{self, Lock};
use crate::os::memory::Memory;
use crate::trace::Call;

/// The capture of this process, or of the one that it was forked from.
static CURRENT: AtomicPtr<Process> = AtomicPtr::new(std::ptr::null_mut());
/// The fork count at which a capture was last begun, even if that failed.
static BEGUN: Lock<Option<u32>> = Lock::new(None);

pub struct Capture {
    options: Options,
    tracer: &'static dyn Tracer,
    /// With the capture's folder.
    window: Option<(&'static WindowChoice, &'static Path)>,
}

#[inline]
fn current() -> Option<&'static Process> {
    // SAFETY: a process is never freed.
    unsafe { CURRENT.load(Acquire).as_ref() }.filter(|process| process.forks == lock::fork_count())
}

/// Whether this process has a window, and that is open.
pub fn is_window_open() -> bool {
    current().and_then(|process| process.window.as_ref()).is_some_and(|window| window.status.is_open())
}

impl Capture {
    pub fn new(settings: &Settings, tracer: &'static dyn Tracer) -> Self {
        let experiments = &settings.experiments;
        let options = Options {
            results: settings.results,
            keeps_unwritten: settings.keep_unwritten,
            fill_byte: experiments.fill_buffers.unwrap_or(0),
            changes_programs: experiments.build_options.is_some() || experiments.replace_programs.is_some(),
        };
        let folder = settings.record.clone().filter(|_| settings.window.is_chosen());
        let window = folder.map(|folder| (&*Box::leak(settings.window.clone().into()), &*Box::leak(folder.into())));
        Self { options, tracer, window }
    }

    #[inline]
    fn process(&self) -> Option<&'static Process> {
        current().or_else(|| self.begin())
    }

    #[cold]
    fn begin(&self) -> Option<&'static Process> {
        // A window makes its files when it opens.
        let recording = if self.window.is_some() { None } else { Some(self.tracer.recording()?) };
        let problem = BEGUN.with(|begun| {
            begun.replace(lock::fork_count()).is_none_or(|then| then != lock::fork_count()).then_some(())?;
            let window = match self.window.map(|(choice, folder)| (folder, Window::new(choice, folder))) {
                Some((folder, Err(error))) => return Some(format!("cannot capture in {}: {error}", folder.display())),
                window => window.and_then(|(_, window)| window.ok()),
            };
            let process = Box::leak(Box::new(Process::new(self.options, self.tracer, window)));
            let problem = recording.and_then(|recording| process.store.open(Some(&recording)));
            CURRENT.store(process, Release);
            problem
        });
        problem.inspect(|problem| log::error!("{problem}"));
        current()
    }

    #[inline]
    fn with_window(&self) -> Option<(&'static Process, &'static Window)> {
        self.window?;
        self.process().and_then(|process| Some((process, process.window.as_ref()?)))
    }

    #[inline]
    pub fn has_window(&self) -> bool {
        self.window.is_some()
    }

    /// Decides whether a call lies in the window. If so, this writes down the earlier objects that it uses.
    ///
    /// # Safety
    /// The program must be making the call now, and its entry must not have been recorded.
    pub unsafe fn admit(&self, call: &Invocation<'_>) -> Admission {
        // SAFETY: as the caller vouches.
        self.with_window().map(|(process, window)| unsafe { process.admit(window, call) }).unwrap_or_default()
    }

    #[inline]
    pub fn has_closed(&self) -> bool {
        current().and_then(|process| process.window.as_ref()).is_some_and(|window| window.status.has_closed())
    }

    /// For a call of the fast path that has no outputs. `Some` if it lies outside the window, and can go straight to
    /// the driver. A call that then has set an argument must be given to [`Self::argument_set`].
    #[inline]
    pub fn admit_quickly(&self, call: &Call<'_>) -> Option<Admission> {
        let process = current()?;
        process.admit_quickly(process.window.as_ref()?, call)
    }

    #[inline]
    pub fn argument_set(&self, call: &Call<'_>) {
        current().inspect(|process| process.model.with(|model| _ = model.set_argument(call)));
    }

    /// `clshim_range_begin`.
    pub fn begin_range<'a>(&self, name: impl FnOnce() -> Option<&'a [u8]>) {
        self.with_window().inspect(|(_, window)| window.schedule.begin_named(name()));
    }

    /// `clshim_range_end`.
    pub fn end_range(&self, memory: &Memory) {
        if let Some((process, window)) = self.with_window() {
            window.schedule.end_named();
            process.close_if_due(window, memory);
        }
    }

    /// `clshim_capture_begin` or `clshim_capture_end`.
    pub fn follow_request(&self, begins: bool, memory: &Memory) {
        let heeding = self.with_window().filter(|(_, window)| window.schedule.follow_call(begins));
        heeding.inspect(|(process, window)| process.close_if_due(window, memory));
        if self.window.is_none() && is_first_time!() {
            log::warn!("the whole run is captured; to capture only from clshim_capture_begin on, add --on-request");
        }
    }

    /// The process is exiting.
    pub fn conclude(&self) {
        current().and_then(|process| process.window.as_ref()).inspect(|window| window.conclude());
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
        let Some(process) = self.process().filter(|process| !process.store.has_failed()) else { return next.forward() };
        // SAFETY: the program is making this call now.
        unsafe {
            match &process.window {
                Some(window) if raw.entry.is_none() => follow(process, window, raw, next),
                _ => call::capture(process, raw, next),
            }
        }
    }

    fn before_callback(&self, notice: &'static Function, args: &[u64], memory: &Memory) {
        self.process().inspect(|process| process.tracker.before_callback(notice, args, memory));
    }
}
