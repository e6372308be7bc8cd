//! Makes a capture's calls again, on one thread, and compares what comes back.
#![allow(unsafe_code)]

mod calls;
mod compare;
mod devices;
mod host;
mod inspector;
mod launch;
mod marshal;
mod notes;
mod objects;
mod programs;
mod transfers;
mod waits;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

use OpenCL::api::{Class, Effect, Function, Kind, Returns, Role, id};
use OpenCL::driver::Table;
use OpenCL::driver::client::Client;
use OpenCL::driver::storage::{self, Region, Storage};
use OpenCL::model::{Completion, Dependencies, Key, Model};
use OpenCL::os::memory::Memory;
use OpenCL::trace::Object;
use OpenCL::trace::note::{Content, Note};

pub use self::devices::Devices;
pub use self::host::Addresses;
use self::host::HostBuffer;
pub use self::inspector::{Inspector, Launch, Operand, ReadBack, unseen_launches};
use self::marshal::Arguments;
pub use self::programs::write_includes;
use super::captured_call::CapturedCall;
use super::script::Step;
use super::values::{Element, Rules};
use super::{Ending, Verification, survey};
use crate::recording::Data;

/// Why a replay ends before its capture does.
pub enum Stop {
    /// The replay differs from the capture, and these lines tell where.
    Differs(Vec<String>),
    Refused(Vec<String>),
    /// The inspector wants to see nothing more.
    Answered(Ending),
}

impl From<String> for Stop {
    fn from(reason: String) -> Self {
        Self::Refused(vec![reason])
    }
}

/// What replay remembers of a storage.
#[derive(Default)]
pub struct MemoryState {
    unwritten: RefCell<Option<Unwritten>>,
    /// The replay's own memory behind `CL_MEM_USE_HOST_PTR`.
    host: Cell<Option<Region>>,
    /// The last launch that could write to it.
    writer: RefCell<Option<Rc<CapturedCall>>>,
    /// What the last launch or copy that could write to it took the bytes for.
    element: Cell<Option<Element>>,
}

/// What a storage held before anything wrote to it.
enum Unwritten {
    Filled(u8),
    Kept(Content),
}

pub type StorageRef = std::sync::Arc<Storage<MemoryState>>;
type Handle = storage::Handle<MemoryState>;
/// It has the capture's objects and addresses, and the replay's handles for them.
pub type ReplayModel = Model<Handle>;

/// A call that is ready for the driver.
struct Prepared {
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

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub calls: u64,
    pub launches: u64,
    /// Reads, maps and looks at shared memory that agreed.
    pub reads: u64,
    /// Launches whose outputs agreed.
    pub outputs: u64,
    /// Reads whose bytes the program could not rely on, or never waited for.
    pub unchecked: u64,
    /// Calls that had failed, with arguments that no driver may be given.
    pub left_out: u64,
}

pub struct Player<'a> {
    driver: &'static Table,
    memory: &'static Memory,
    client: Client<'static>,
    data: &'a Data,
    rules: &'a Rules,
    /// It is dropped once it has given its answer.
    inspector: Option<Box<dyn Inspector>>,
    verification: Verification,
    warn: fn(&str),
    /// For the files that sources include.
    folder: PathBuf,
    devices: Devices,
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
    pub driver: &'static Table,
    pub data: &'a Data,
    pub rules: &'a Rules,
    pub device: Option<&'a str>,
    pub folder: PathBuf,
    /// As far as it is known before the devices are.
    pub verification: Verification,
    /// Gets what the user should know at once, though the replay goes on.
    pub warn: fn(&str),
}

impl<'a> Player<'a> {
    pub fn new(setup: Setup<'a>, inspector: Option<Box<dyn Inspector>>) -> Result<Self, String> {
        let Setup { driver, data, rules, device, folder, verification, warn } = setup;
        let memory = &*Box::leak(Box::new(Memory::of_this_thread()));
        // SAFETY: it is given only the handles of live objects.
        let client = unsafe { Client::new(driver, memory) };
        Ok(Self {
            driver,
            memory,
            client,
            data,
            rules,
            inspector,
            verification,
            warn,
            folder,
            devices: Devices::new(client, device)?,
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

    pub fn device_titles(&self) -> String {
        self.devices.titles()
    }

    pub fn verification(&self) -> Verification {
        if self.verification == Verification::Compared && self.devices.has_substitute {
            Verification::OtherDevice
        } else {
            self.verification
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
        self.inspector.as_mut().map(|inspector| inspector.end(&self.devices.titles()))
    }

    fn call(&mut self, mut captured: CapturedCall) -> Result<(), Stop> {
        let loaded = captured.load_long_inputs(self.data);
        let captured = Rc::new(captured);
        self.counts.calls += 1;
        self.counts.launches += u64::from(captured.launch.is_some());
        let refusal = |reason: String| {
            Stop::Refused(vec![format!("cannot replay {}: {reason}", captured.title()), captured.line()])
        };
        if let Some((reason, _)) = survey::faults(&captured).find(|(_, fatal)| *fatal) {
            return Err(refusal(reason));
        }
        for note in &captured.notes {
            if let Note::Device { device, name, platform, driver } = note
                && self.platform_of(*device).is_none()
            {
                self.devices.assign(*device, name, platform, driver, self.warn)?;
            }
        }
        let is_done = loaded.and_then(|()| self.emulate(&captured));
        match is_done.and_then(|is_done| (!is_done).then(|| self.prepare(&captured)).transpose()) {
            Ok(Some(prepared)) => self.send(&captured, prepared)?,
            Ok(None) => {}
            Err(_) if captured.has_failed() => self.counts.left_out += 1,
            Err(reason) => return Err(refusal(reason)),
        }
        self.failed_results.extend(captured.call().result().object().filter(|_| captured.has_failed()));
        self.inspector.iter_mut().for_each(|inspector| inspector.called(&captured, &self.model));
        Ok(())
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

fn set_element(storage: &StorageRef, element: Option<Element>) {
    [storage, storage.root()].into_iter().for_each(|it| it.state.element.set(element));
}

/// As in `buffer#3`.
fn name(storage: &StorageRef) -> String {
    match storage.key {
        Key::Object(object) => object.to_string(),
        Key::Allocation(address) => format!("the allocation at {address:#x}"),
    }
}
