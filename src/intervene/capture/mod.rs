//! Capture: adds to a recording all the data that crosses the API, so that the calls can be made again.

mod call;
pub mod includes;
mod inputs;
mod pending;
mod shared;
mod store;
mod transfers;
mod unwritten;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use self::pending::{Backlog, Pending};
use self::shared::HostShared;
use self::store::Store;
use self::transfers::Mapping;
use self::unwritten::Contents;
use super::pending::Tracker;
use super::{EncodedCall, Intervention, Invocation, LiveModel, Next, Tracer};
use crate::api::{self, Function, Kind, ParamName, param};
use crate::config::Settings;
use crate::driver::client::Client;
use crate::driver::storage::{Handle, Storage};
use crate::os::lock::{self, Lock};
use crate::os::memory::Memory;
use crate::trace::Call;
use crate::trace::note::{self, Note};

/// This process's capture, with the fork count at which it began. `None` inside if its file could not be made.
static CURRENT: Lock<Option<(u32, Option<&'static Process>)>> = Lock::new(None);

pub struct Capture {
    options: Options,
    tracer: &'static dyn Tracer,
}

#[derive(Clone, Copy)]
struct Options {
    /// Whether to keep what is read back, and each launch's outputs.
    results: bool,
    keeps_unwritten: bool,
    /// What unwritten memory is set to: zero, unless `--fill-buffers` asks for another byte.
    fill_byte: u8,
}

/// One process's capture. A forked child starts a new one.
struct Process {
    options: Options,
    tracer: &'static dyn Tracer,
    store: Store,
    calls: AtomicU64,
    /// Whether a wait in a callback has timed out. On such a driver every one would.
    callbacks_stall: AtomicBool,
    /// Whether the program can write to memory in ways that the capture cannot follow, so that zeroing must not wait.
    zeroes_at_once: AtomicBool,
    /// Whether a call has gone by that was paused or filtered out.
    has_missed_calls: AtomicBool,
    model: LiveModel<Handle<MemoryState>>,
    tracker: &'static Tracker<Arc<Pending>>,
    state: &'static Lock<State>,
}

#[derive(Default)]
struct State {
    backlog: Backlog,
    /// By the memory object or zero for SVM, the address, and the number of the call.
    mappings: BTreeMap<(u64, u64, u64), Mapping>,
}

type StorageRef = Arc<Storage<MemoryState>>;

#[derive(Default)]
struct MemoryState {
    contents: Mutex<Contents>,
    /// Locked while memory is hashed, and never across a call to the driver.
    shared: Mutex<HostShared>,
}

/// The call that is being captured.
#[derive(Clone, Copy)]
struct CurrentCall<'a> {
    process: &'static Process,
    raw: &'a Invocation<'a>,
    call: Call<'a>,
    /// Only for handles that the driver has accepted.
    client: Client<'a>,
}

impl Process {
    fn new(capture: &Capture, store: Store) -> Self {
        let kinds = [Kind::Context, Kind::Queue, Kind::Memory, Kind::Program, Kind::Kernel, Kind::Event];
        Self {
            options: capture.options,
            tracer: capture.tracer,
            store,
            calls: 0.into(),
            callbacks_stall: false.into(),
            zeroes_at_once: false.into(),
            has_missed_calls: false.into(),
            model: LiveModel::new(&kinds),
            tracker: Tracker::new(capture.tracer),
            state: Box::leak(Box::new(Lock::new(State::default()))),
        }
    }

    fn with<R>(&self, work: impl FnOnce(&mut State) -> R) -> R {
        self.state.with(work)
    }
}

impl CurrentCall<'_> {
    /// The argument as the driver gets it, or zero if the function has no such parameter.
    fn arg(&self, name: ParamName) -> u64 {
        self.call.function.param(name).map_or(0, |index| self.raw.args[index])
    }

    fn has(&self, name: ParamName) -> bool {
        self.call.function.param(name).is_some()
    }

    /// The name of the function that the call looks up, if clshim does not know it.
    fn unknown_function(&self) -> Option<&[u8]> {
        self.call.input(param::func_name).text().filter(|name| api::by_name(name).is_none())
    }

    fn note(&self, note: Note) {
        self.process.tracer.note(&note);
    }

    /// Notes that a replay must stop at this call.
    fn cannot_replay(&self, reason: &str) {
        self.note(Note::Unfaithful { reason: reason.into(), fatal: true });
    }

    /// Notes that a replay can make this call, but may get other results.
    fn may_differ(&self, reason: &str) {
        self.note(Note::Unfaithful { reason: reason.into(), fatal: false });
    }
}

impl Capture {
    pub fn new(settings: &Settings, tracer: &'static dyn Tracer) -> Self {
        let fill_byte = settings.experiments.fill_buffers.unwrap_or(0);
        Self {
            options: Options { results: settings.results, keeps_unwritten: settings.keep_unwritten, fill_byte },
            tracer,
        }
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
                (forks, store.map(|store| &*Box::leak(Box::new(Process::new(self, store)))))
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
        let encoded = EncodedCall::new(raw);
        // SAFETY: the program is making this call now, and the client is used as its field says.
        unsafe {
            let Some(entry) = raw.entry.and_then(|entry| entry()) else {
                process.has_missed_calls.store(true, SeqCst);
                return process.model.forward(next);
            };
            call::capture(process, raw, encoded, note::entry_checksum(raw.function.id, &entry.inputs), next)
        }
    }

    fn before_callback(&self, notice: &'static Function, args: &[u64], memory: &Memory) {
        self.process().inspect(|process| process.tracker.before_callback(notice, args, memory));
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
