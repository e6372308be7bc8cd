//! Makes a capture's calls again, on one thread, and compares what comes back.
#![allow(unsafe_code)]

mod calls;
mod compare;
pub mod devices;
pub mod host;
pub mod inspector;
mod launch;
mod marshal;
pub mod memory;
mod notes;
mod objects;
mod programs;
mod transfers;
mod waits;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use OpenCL::api::{Class, Effect, Function, Kind, Returns, Role, cl, id};
use OpenCL::driver::Table;
use OpenCL::driver::client::Client;
use OpenCL::driver::storage::Region;
use OpenCL::model::{Completion, Dependencies, Model};
use OpenCL::os::memory::Memory;
use OpenCL::trace::Object;
use OpenCL::trace::note::Note;

use self::devices::Devices;
use self::host::{Addresses, HostBuffer};
use self::inspector::Inspector;
use self::marshal::Arguments;
use self::memory::{ReplayModel, StorageRef};
use super::captured_call::CapturedCall;
use super::ending::{Counts, Ending, Stop, Verification};
use super::script::Step;
use super::survey;
use super::values::Rules;
use crate::recording::Data;

/// A call that is ready for the driver.
struct Prepared {
    captured: Rc<CapturedCall>,
    arguments: Arguments,
    target: usize,
    platform: u64,
    /// For a command: its queue, and what it waits for.
    queue: Option<Object>,
    dependencies: Dependencies,
    host: HostMemory,
}

/// The host memory that the replay gives to a call.
#[derive(Default)]
struct HostMemory {
    buffers: Vec<Rc<HostBuffer>>,
    /// Where the capture's bytes were put.
    supplied: Option<Region>,
    fills: Option<Region>,
    /// What the call reads or maps.
    source: Option<StorageRef>,
}

/// A command that holds host memory, or that replay must be able to wait for.
struct PendingCommand {
    call: Rc<CapturedCall>,
    /// A reference of the replay's own, or zero if the call has waited.
    event: u64,
    dependencies: Dependencies,
    host: HostMemory,
    /// What it fills or maps.
    region: Option<Region>,
    /// Whether the program's call waited for it, and the replay's could not.
    is_deferred: bool,
    /// Its share of [`Player::pending_bytes`].
    bytes: u64,
}

struct Mapping {
    /// `None` for SVM.
    object: Option<Object>,
    storage: StorageRef,
    region: Region,
    writes: bool,
}

const WRONG_SIZE: &str = "its captured data does not have the size that the call states";

pub struct Player<'a> {
    setup: Setup<'a>,
    memory: &'static Memory,
    client: Client<'static>,
    /// It is dropped once it has given its answer.
    inspector: Option<Box<dyn Inspector>>,
    pub devices: Devices,
    model: ReplayModel,
    /// Of each context and sub-device.
    platforms: HashMap<Object, u64>,
    /// The objects that failed calls returned. A program may retain and release those.
    failed_results: HashSet<Object>,
    addresses: Addresses,
    /// By the number of the call.
    pending: BTreeMap<u64, PendingCommand>,
    /// The host memory of those that no note will end.
    pending_bytes: u64,
    /// Those that have finished since the last [`Step::DropFinishedReads`].
    completed: HashMap<u64, PendingCommand>,
    mappings: HashMap<u64, Mapping>,
    /// Queues with commands since the last flush, and whether any of those was free to run.
    unflushed: HashMap<Object, bool>,
    /// Queues with commands since they were last known to be empty.
    unfinished: HashSet<Object>,
    pub counts: Counts,
}

/// What a player needs to start.
pub struct Setup<'a> {
    pub process: usize,
    /// An empty folder that only this replay uses.
    pub folder: &'a Path,
    pub driver: &'static Table,
    /// If the replay is being captured: the library below clshim, for transfers that are not to be in that capture.
    pub uncaptured: Option<&'static Table>,
    pub data: &'a Data,
    pub rules: &'a Rules,
    pub device: Option<&'a str>,
    /// As far as it is known before the devices are.
    pub verification: Verification,
    /// Gets what the user should know at once, though the replay goes on.
    pub warn: fn(&str),
    /// A line to add if the replay differs from the capture.
    pub possible_cause: Option<&'a str>,
}

impl<'a> Player<'a> {
    pub fn new(setup: Setup<'a>, inspector: Option<Box<dyn Inspector>>) -> Result<Self, String> {
        let memory = &*Box::leak(Box::new(Memory::of_this_thread()));
        // SAFETY: it is given only the handles of live objects.
        let client = unsafe { Client::new(setup.driver, memory) };
        Ok(Self {
            devices: Devices::new(client, setup.device)?,
            setup,
            memory,
            client,
            inspector,
            model: Model::default(),
            platforms: HashMap::new(),
            failed_results: HashSet::new(),
            addresses: Addresses::default(),
            pending: BTreeMap::new(),
            pending_bytes: 0,
            completed: HashMap::new(),
            mappings: HashMap::new(),
            unflushed: HashMap::new(),
            unfinished: HashSet::new(),
            counts: Counts::default(),
        })
    }

    pub fn verification(&self) -> Verification {
        match self.setup.verification {
            Verification::Compared if self.devices.has_substitute => Verification::OtherDevice,
            other => other,
        }
    }

    /// Whether what comes back is compared with what the program saw.
    fn compares(&self) -> bool {
        self.inspector.is_none() || self.verification() == Verification::Compared
    }

    pub fn step(&mut self, step: Step) -> Result<(), Stop> {
        match step {
            Step::Call(captured) => self.call(captured).inspect_err(|stop| {
                self.inspector.take_if(|_| matches!(stop, Stop::Answered(_)));
            })?,
            Step::Returned(number) => self.returned(number),
            Step::Note(note) => self.note(note)?,
            Step::Callback { event, completion } => {
                self.wait_as_told(completion);
                let removed = event.map(|event| self.model.unhold(event));
                self.release(removed.unwrap_or_default());
            }
            Step::DropFinishedReads => self.completed.clear(),
        }
        Ok(())
    }

    /// Lets what was queued run to its end, since a crash may lie in it. Gives the inspector's verdict.
    pub fn end(&mut self) -> Option<Ending> {
        self.finish_all();
        self.counts.unchecked += self.pending.values().filter(|command| command.region.is_some()).count() as u64;
        self.inspector.as_mut().map(|inspector| inspector.end(&self.devices.titles(), self.counts.blocked > 0))
    }

    fn call(&mut self, mut captured: CapturedCall) -> Result<(), Stop> {
        let answer = self.inspector.take().map(|mut inspector| {
            let answer = inspector.before_call(&captured, &mut || self.finish_all());
            self.inspector = Some(inspector);
            answer
        });
        let loaded = captured.load_long_inputs(self.setup.data);
        let captured = Rc::new(captured);
        self.counts.calls += 1;
        self.counts.launches += u64::from(captured.launch.is_some());
        let refusal =
            |reason| Stop::Refused(vec![format!("cannot replay {}: {reason}", captured.title()), captured.line()]);
        if let Some((reason, _)) = survey::faults(&captured).find(|(_, fatal)| *fatal) {
            return Err(refusal(reason));
        }
        for note in &captured.notes {
            if let Note::Device { device, .. } = note
                && self.platform_of(*device).is_none()
            {
                self.devices.assign(note, self.setup.warn)?;
            }
        }
        let is_done = loaded.and_then(|()| self.emulate(&captured));
        match is_done.and_then(|is_done| (!is_done).then(|| self.prepare(&captured)).transpose()) {
            Ok(Some(prepared)) => self.send(prepared)?,
            Ok(None) => {}
            Err(_) if captured.has_failed() => self.leave_out(&captured),
            Err(reason) => return Err(refusal(reason)),
        }
        self.failed_results.extend(captured.call().result().object().filter(|_| captured.has_failed()));
        self.inspector.iter_mut().for_each(|inspector| inspector.called(&captured, &self.model));
        answer.unwrap_or(Ok(()))
    }

    fn leave_out(&mut self, captured: &CapturedCall) {
        self.counts.left_out += 1;
        // Another launch that fails takes its place, so that the new capture numbers the later ones alike.
        if captured.launch.is_some() && self.setup.uncaptured.is_some() {
            // SAFETY: a loader refuses a call without a queue.
            unsafe { self.setup.driver.call(id::clEnqueueNDRangeKernel, &[]) };
        }
    }

    /// Deals with a call that does not go to the driver as it is. Gives whether this was one.
    fn emulate(&mut self, captured: &Rc<CapturedCall>) -> Result<bool, String> {
        let (call, function) = (captured.call(), captured.function);
        if function.is(Class::Query) {
            self.wait_as_told(Completion::reported_by(&call).filter(|_| !captured.is_unfinished()));
            return Ok(true);
        }
        survey::unsupported(function).map_or(Ok(()), Err)?;
        let is_bookkeeping = function.is(Class::Reference) || only_registers_callback(function);
        let is_blocked = || self.model.is_blocked(&self.model.dependencies_of(&call).0);
        match (function.id, call.subject()) {
            (id::clUnloadCompiler | id::clUnloadPlatformCompiler | id::clRetainDevice | id::clReleaseDevice, _) => {}
            // Whether a context can be created depends on the machine's devices.
            _ if captured.has_failed() && (is_bookkeeping || function.returns == Returns::Object(Kind::Context)) => {
                return Err(String::new());
            }
            // So does whether a binary loads. clshim itself refuses one to make a program build from source.
            _ if call.status() == Some(cl::CL_INVALID_BINARY) => return Err(String::new()),
            (id::clSetEventCallback, Some(event)) => _ = self.model.hold(event),
            (_, Some(object)) if function.is(Class::Reference) => self.count_reference(captured, object)?,
            (_, first) if is_bookkeeping => _ = first.ok_or("its first argument is not an object")?,
            (_, Some(queue)) if function.effect == Effect::Wait && is_blocked() => {
                self.finish_later(captured, queue)?
            }
            (_, None) if function.effect == Effect::Wait && is_blocked() => {}
            (id::clMemBlockingFreeINTEL, _) if self.model.has_unset_user_events() => self.finish_all(),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn only_registers_callback(function: &Function) -> bool {
    (function.effect, function.returns) == (Effect::None, Returns::Status)
        && !function.is(Class::Enqueue)
        && function.params.iter().any(|param| matches!(param.role, Role::Callback { .. }))
}
