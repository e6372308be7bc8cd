//! Capture: adds to a recording all the data that crosses the API, so that the calls can be made again.

pub mod includes;
mod pending;
mod programs;
mod store;
mod transfers;
mod unwritten;

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

use self::pending::{Backlog, Shared};
use self::programs::Source;
use self::store::Store;
use self::transfers::{Mapping, Plan};
use self::unwritten::Contents;
use super::ask::{self, Asker};
use super::{Intervention, Invocation, Journal, Next};
use crate::api::{Class, Function, Kind, Returns, cl, id, notices};
use crate::config::Settings;
use crate::driver::inventory::{Form, Inventory, Region, Request, Storage};
use crate::driver::{self, Table, Word};
use crate::os::lock::{self, Lock};
use crate::os::memory::Memory;
use crate::trace::NumberMap;
use crate::trace::note::{self, Content, Note};

/// With the fork count of the process whose it is. There is none if its file could not be made.
static CURRENT: Lock<Option<(u32, Option<&'static Process>)>> = Lock::new(None);

pub struct Capture {
    options: Options,
    journal: &'static dyn Journal,
}

#[derive(Clone, Copy)]
struct Options {
    /// Whether to keep what is read back, and each launch's outputs.
    results: bool,
    keeps_unwritten: bool,
    /// What unwritten memory is set to: zero, unless `--fill-buffers` asks for another byte.
    fill_byte: u8,
}

struct Process {
    options: Options,
    journal: &'static dyn Journal,
    store: Store,
    calls: AtomicU64,
    /// Whether a wait in a callback has come to nothing. On such a driver every one would.
    callbacks_stall: AtomicBool,
    /// Whether the program can write to memory in ways that the capture cannot follow, so that zeroing must not wait.
    zeroes_at_once: AtomicBool,
    /// Whether a call has gone by that was paused or filtered out.
    has_missed_calls: AtomicBool,
    state: &'static Lock<State>,
}

#[derive(Default)]
struct State {
    inventory: Inventory<Kept>,
    backlog: Backlog,
    /// By the memory object or zero for SVM, the address, and the number of the call.
    mappings: BTreeMap<(u64, u64, u64), Mapping>,
    /// Of each program whose source has preprocessor directives.
    sources: NumberMap<u64, Arc<Source>>,
    unset_events: HashSet<u64>,
}

type Stored = Arc<Storage<Kept>>;

#[derive(Default)]
struct Kept {
    contents: Mutex<Contents>,
    shared: Mutex<Shared>,
}

/// One call's capture.
struct Session<'a> {
    process: &'static Process,
    request: Request<'a>,
    driver: &'static Table,
    /// Only for handles that the driver has accepted.
    asker: Asker<'a>,
    is_in_callback: bool,
}

impl Process {
    fn with<R>(&self, work: impl FnOnce(&mut State) -> R) -> R {
        self.state.with(work)
    }
}

impl Capture {
    pub fn new(settings: &Settings, journal: &'static dyn Journal) -> Self {
        let fill_byte = settings.experiments.fill_buffers.unwrap_or(0);
        Self {
            options: Options { results: settings.results, keeps_unwritten: settings.keep_unwritten, fill_byte },
            journal,
        }
    }

    fn process(&self) -> Option<&'static Process> {
        let forks = lock::fork_count();
        if let Some((_, process)) = CURRENT.with(|current| current.filter(|(then, _)| *then == forks)) {
            return process;
        }
        let (recording, mut problem) = (self.journal.recording()?, None);
        let process = CURRENT.with(|current| {
            current.take_if(|(then, _)| *then != forks);
            let make = || {
                let store = Store::create(&recording).map_err(|error| problem = Some(error)).ok()?;
                let (options, journal, state) = (self.options, self.journal, Box::new(Lock::new(State::default())));
                Some(&*Box::leak(Box::new(Process {
                    options,
                    journal,
                    store,
                    calls: 0.into(),
                    callbacks_stall: false.into(),
                    zeroes_at_once: false.into(),
                    has_missed_calls: false.into(),
                    state: Box::leak(state),
                })))
            };
            current.get_or_insert_with(|| (forks, { make }())).1
        });
        problem.inspect(|error| log::error!("cannot keep data beside {}: {error}", recording.display()));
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

    unsafe fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let Invocation { function, args, memory, driver, .. } = *call;
        let process = self.process().filter(|process| !process.store.has_failed());
        let Some((process, entry)) = process.zip(call.entry.and_then(|entry| entry())) else {
            process.inspect(|process| process.has_missed_calls.store(true, SeqCst));
            // SAFETY: the program's own arguments.
            return unsafe { next.run(args) };
        };
        // SAFETY: as its field says.
        let (request, asker) = (Request { function, args, memory }, unsafe { Asker::new(driver, memory) });
        let session = Session { process, request, driver, asker, is_in_callback: call.is_in_callback() };
        // SAFETY: the program is making this call now.
        unsafe { session.run(note::seal(function.id, &entry.inputs), next) }
    }

    fn before_callback(&self, notice: &Function, args: &[u64], memory: &Memory) {
        let told = (notice.id == notices::EVENT_STATUS.id).then(|| (args[0], args[1] as i32));
        // A driver may hold an event's lock while it reports an earlier status.
        let may_tell_of_an_end = match told {
            Some((_, status)) => status <= cl::CL_COMPLETE,
            None => [&notices::SVM_FREE, &notices::DESTRUCTOR].iter().any(|it| it.id == notice.id) && !ask::is_asking(),
        };
        let (event, status) = told.unzip();
        self.process().filter(|_| may_tell_of_an_end).inspect(|it| it.collect_with(memory, event.as_slice(), status));
    }
}

impl Session<'_> {
    /// # Safety
    /// As [`Intervention::around`].
    unsafe fn run(&self, seal: u64, next: Next<'_>) -> u64 {
        let (request, process) = (self.request, self.process);
        let Request { function, memory, .. } = request;
        let is_query = function.classes.contains(&Class::Query);
        if self.hides_writes() {
            self.zero_ahead();
        }
        let plan = if is_query { Default::default() } else { self.before() };
        let (mut args, mut ours) = (*request.args, 0usize);
        let slot = function.param("event").filter(|_| plan.needs_event() && !self.is_blocking());
        if let Some(slot) = slot.filter(|&slot| args[slot] == 0) {
            args[slot] = driver::address(&raw mut ours);
        }

        let number = process.calls.fetch_add(1, Relaxed) + 1;
        if !process.store.has_failed() {
            self.note(Note::Sent { number, seal });
        }
        // SAFETY: the stand-in for the event outlives the call.
        let result = unsafe { next.run(&args) };

        if self.may_tell_of_an_end() {
            let (events, status) = self.events_told_of(result);
            process.collect_with(memory, &events, status);
        }
        if !request.succeeded(result) {
            self.abandon(plan);
        } else if function.classes.contains(&Class::Enqueue) {
            let theirs = slot.filter(|_| ours == 0).and_then(|slot| memory.number(args[slot], size_of::<usize>()));
            // SAFETY: the driver has just made the event.
            let retained = theirs.filter(|&event| unsafe { self.asker.call(id::clRetainEvent, &[event]) });
            self.complete(plan, number, result, retained.unwrap_or(ours.to_word()));
            process.with(|state| state.inventory.succeeded(&request, result));
        } else {
            self.after(plan, result);
        }
        result
    }

    fn before(&self) -> Plan {
        let (request, process) = (self.request, self.process);
        self.note_inputs();
        let freed = match request.function.id {
            id::clSVMFree | id::clMemFreeINTEL | id::clMemBlockingFreeINTEL => Some(vec![request.args[1]]),
            id::clEnqueueSVMFree => request.words(request.args[2], request.args[1]),
            // Our events hold references, which would put off the end of what the program lets go of.
            id::clReleaseMemObject | id::clReleaseCommandQueue | id::clReleaseContext => Some(Vec::new()),
            _ => None,
        };
        if let Some(freed) = freed {
            process.collect(request.memory);
            let storage = |address| process.with(|state| state.inventory.allocation(address, 0).cloned());
            freed.into_iter().filter_map(storage).for_each(|storage| storage.state.mark_freed());
        }
        if matches!(request.function.id, id::clBuildProgram | id::clCompileProgram) {
            self.note_includes();
        }
        let plan = self.prepare();
        let released = process.with(|state| {
            let named =
                state.inventory.object(request.args[0]).filter(|_| request.function.id == id::clReleaseMemObject);
            let root = named.map(|storage| storage.root().clone());
            state.inventory.sending(&request);
            root.filter(|root| !state.inventory.holds(root))
        });
        released.inspect(|storage| storage.state.mark_freed());
        plan
    }

    /// For a call that has succeeded, and is no command.
    fn after(&self, plan: Plan, result: u64) {
        let request = self.request;
        let made = self.process.with(|state| {
            match request.function.id {
                id::clCreateUserEvent => state.unset_events.insert(result),
                id::clSetUserEventStatus => state.unset_events.remove(&request.args[0]),
                _ => false,
            };
            state.inventory.succeeded(&request, result)
        });
        let Some(storage) = made else { return self.note_result(result) };
        self.forget_mappings(&storage);
        self.note_new(&storage);
        if let Some((region, content)) = plan.host_memory {
            storage.state.share(region, content);
        } else if let Some(whole) = Region::line(storage.handle, storage.size).filter(|_| storage.is_open()) {
            storage.state.share(whole, Content::default());
        }
        if storage.form == Form::Opaque && request.function.returns == Returns::Object(Kind::Image) {
            self.unfaithful("the image has mip levels, several samples or a format of unknown size", true);
        } else if storage.is_allocation() && storage.flags & cl::CL_MEM_SVM_ATOMICS != 0 {
            self.unfaithful("with SVM atomics, what the program writes while a kernel runs is not captured", false);
        }
    }

    fn is_blocking(&self) -> bool {
        self.request.blocking_param().is_some_and(|param| self.request.args[param] != 0)
    }

    fn may_tell_of_an_end(&self) -> bool {
        let waits = [id::clFinish, id::clWaitForEvents, id::clMemBlockingFreeINTEL];
        let polls = [id::clGetEventInfo, id::clGetEventProfilingInfo];
        // Some drivers wait here, and some programs rely on it.
        let may_wait = [id::clReleaseCommandQueue, id::clEnqueueWaitForEvents];
        [&waits[..], &polls, &may_wait].iter().any(|ids| ids.contains(&self.request.function.id)) || self.is_blocking()
    }

    /// The events that a wait or a poll names, and their status if its success tells that.
    fn events_told_of(&self, result: u64) -> (Vec<u64>, Option<i32>) {
        let (request, args) = (self.request, self.request.args);
        match request.function.id {
            id::clWaitForEvents if request.succeeded(result) => {
                (request.words(args[1], args[0]).unwrap_or_default(), Some(cl::CL_COMPLETE))
            }
            id::clGetEventInfo | id::clGetEventProfilingInfo => (vec![args[0]], None),
            _ => (Vec::new(), None),
        }
    }

    fn note(&self, note: Note) {
        self.process.journal.note(&note);
    }

    fn unfaithful(&self, reason: &str, fatal: bool) {
        self.note(Note::Unfaithful { reason: reason.into(), fatal });
    }
}
