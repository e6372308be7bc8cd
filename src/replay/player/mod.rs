//! Makes a capture's calls again, on one thread, and compares what comes back.
#![allow(unsafe_code)]

mod calls;
mod devices;
mod gates;
mod host;
mod launch;
mod marshal;
mod objects;
mod programs;
mod transfers;
mod waits;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

use OpenCL::api::{Class, Effect, FUNCTIONS, Kind, cl, id};
use OpenCL::driver::ask::Asker;
use OpenCL::driver::inventory::{Inventory, Region, Request, Storage};
use OpenCL::driver::{Table, pad};
use OpenCL::os::memory::Memory;
use OpenCL::trace::Object;
use OpenCL::trace::note::{Content, Note};

pub use self::devices::Devices;
use self::gates::Gates;
pub use self::host::Addresses;
pub use self::launch::{Inspector, Launch, Operand, Reading, unseen_launches};
use self::objects::{Dead, Objects};
pub use self::programs::{mirror, whole_inputs};
use self::transfers::Mapping;
use self::waits::Flight;
use super::Ending;
use super::script::{Made, Step};
use super::survey;
use super::values::{Element, Rules};
use super::verdict::Basis;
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
pub struct Mark {
    /// `None` for an allocation.
    object: Cell<Option<Object>>,
    captured_address: Cell<u64>,
    unwritten: RefCell<Option<Unwritten>>,
    /// The replay's own memory behind `CL_MEM_USE_HOST_PTR`.
    host: Cell<Option<Region>>,
    /// The last launch that could write to it.
    writer: RefCell<Option<Rc<Made>>>,
    /// What the last launch or copy that could write to it took the bytes for.
    element: Cell<Option<Element>>,
}

/// What a storage held before anything wrote to it.
enum Unwritten {
    Filled(u8),
    Kept(Content),
}

pub type Stored = std::sync::Arc<Storage<Mark>>;

#[derive(Clone, Copy, Default)]
pub struct Tally {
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
    asker: Asker<'static>,
    data: &'a Data,
    rules: &'a Rules,
    /// It is dropped once it has given its answer.
    inspector: Option<Box<dyn Inspector>>,
    basis: Basis,
    warn: fn(&str),
    /// For the files that sources include.
    folder: PathBuf,
    devices: Devices,
    objects: Objects,
    inventory: Inventory<Mark>,
    addresses: Addresses,
    gates: Gates,
    flights: BTreeMap<u64, Flight>,
    /// The bytes of host memory that they hold.
    aloft: u64,
    /// Those that have finished since the last [`Step::Lull`].
    landed: HashMap<u64, Flight>,
    mappings: HashMap<u64, Mapping>,
    /// Queues with commands since the last flush, and whether any of those was free to run.
    unflushed: HashMap<Object, bool>,
    /// Queues with commands since they were last known to be empty.
    unfinished: HashSet<Object>,
    /// Programs that were made from a binary.
    binaries: HashSet<Object>,
    pub tally: Tally,
}

/// What a player needs to start.
pub struct Setup<'a> {
    pub driver: &'static Table,
    pub data: &'a Data,
    pub rules: &'a Rules,
    pub device: Option<&'a str>,
    pub folder: PathBuf,
    /// As far as it is known before the devices are.
    pub basis: Basis,
    /// Gets what the user should know at once, though the replay goes on.
    pub warn: fn(&str),
}

impl<'a> Player<'a> {
    pub fn new(setup: Setup<'a>, inspector: Option<Box<dyn Inspector>>) -> Result<Self, String> {
        let Setup { driver, data, rules, device, folder, basis, warn } = setup;
        let memory = &*Box::leak(Box::new(Memory::of_this_thread()));
        // SAFETY: it is given only the handles of live objects.
        let asker = unsafe { Asker::new(driver, memory) };
        Ok(Self {
            driver,
            memory,
            asker,
            data,
            rules,
            inspector,
            basis,
            warn,
            folder,
            devices: Devices::new(asker, device)?,
            objects: Objects::default(),
            inventory: Inventory::default(),
            addresses: Addresses::default(),
            gates: Gates::default(),
            flights: BTreeMap::new(),
            aloft: 0,
            landed: HashMap::new(),
            mappings: HashMap::new(),
            unflushed: HashMap::new(),
            unfinished: HashSet::new(),
            binaries: HashSet::new(),
            tally: Tally::default(),
        })
    }

    pub fn device_titles(&self) -> String {
        self.devices.titles()
    }

    pub fn basis(&self) -> Basis {
        if self.basis == Basis::Compared && self.devices.has_substitute { Basis::OtherDevice } else { self.basis }
    }

    /// Whether what comes back is compared with what the program saw.
    fn compares(&self) -> bool {
        self.inspector.is_none() || self.basis() == Basis::Compared
    }

    pub fn step(&mut self, step: Step) -> Result<(), Stop> {
        match step {
            Step::Call(made) => self.call(Rc::new(made)).inspect_err(|stop| {
                self.inspector.take_if(|_| matches!(stop, Stop::Answered(_)));
            })?,
            Step::Returned(number) => self.returned(number),
            Step::Note(note) => self.note(note)?,
            Step::Told { event, ended } => {
                ended.then(|| self.wait_for(event));
                let dead = self.objects.let_go(event);
                self.bury(dead);
            }
            Step::Freed => self.settle(),
            Step::Lull => self.landed.clear(),
        }
        Ok(())
    }

    /// Lets what was queued run to its end, since a crash may lie in it. Gives the inspector's verdict.
    pub fn end(&mut self) -> Option<Ending> {
        self.settle();
        self.tally.unchecked += self.flights.values().filter(|flight| flight.region.is_some()).count() as u64;
        self.inspector.as_mut().map(|inspector| inspector.end(&self.devices.titles()))
    }

    fn call(&mut self, made: Rc<Made>) -> Result<(), Stop> {
        self.tally.calls += 1;
        self.tally.launches += u64::from(made.launch.is_some());
        let refusal =
            |reason: String| Stop::Refused(vec![format!("cannot replay {}: {reason}", made.title()), made.line()]);
        if let Some((reason, _)) = survey::faults(&made).find(|(_, fatal)| *fatal) {
            return Err(refusal(reason));
        }
        for note in &made.notes {
            if let Note::Device { device, name, platform, driver } = note
                && self.objects.platform(*device).is_none()
            {
                self.devices.take(*device, name, platform, driver, self.warn)?;
            }
        }
        let prepared = self.handle_alone(&made).and_then(|is_done| (!is_done).then(|| self.prepare(&made)).transpose());
        match prepared {
            Ok(Some(prepared)) => self.make(&made, prepared)?,
            Ok(None) => {}
            Err(_) if made.has_failed() => {
                self.tally.left_out += 1;
                made.call().result().object().inspect(|&object| self.objects.add_unmade(object));
            }
            Err(reason) => return Err(refusal(reason)),
        }
        self.inspector.iter_mut().for_each(|inspector| inspector.called(&made));
        Ok(())
    }

    /// Deals with a call that does not go to the driver as it is. Gives whether this was one.
    fn handle_alone(&mut self, made: &Rc<Made>) -> Result<bool, String> {
        let (call, function) = (made.call(), made.function);
        let first = call.inputs.at(0).object();
        if function.classes.contains(&Class::Query) {
            let asks_status = call.input("param_name").number() == Some(cl::CL_EVENT_COMMAND_EXECUTION_STATUS.into());
            let has_ended = match function.id {
                id::clGetEventInfo => asks_status && call.output(3).number().is_some_and(|status| status as i32 <= 0),
                id::clGetEventProfilingInfo => call.status() == Some(cl::CL_SUCCESS),
                _ => false,
            };
            first.filter(|_| has_ended).inspect(|&event| self.wait_for(event));
            return Ok(true);
        }
        survey::unsupported(function).map_or(Ok(()), Err)?;
        let is_bookkeeping =
            function.is(Class::Reference) || function.name.contains("Callback") || function.name.contains("Destructor");
        match (function.id, first) {
            (id::clUnloadCompiler | id::clUnloadPlatformCompiler | id::clRetainDevice | id::clReleaseDevice, _) => {}
            // Which devices there are is the machine's business.
            (id::clCreateContext | id::clCreateContextFromType, _) if made.has_failed() => return Err(String::new()),
            _ if is_bookkeeping && made.has_failed() => return Err(String::new()),
            (id::clSetEventCallback, Some(event)) => _ = self.objects.hold(event),
            (_, Some(object)) if function.effect == Effect::Retain => self.objects.retain(object)?,
            (_, Some(object)) if function.effect == Effect::Release => self.release(object)?,
            _ if is_bookkeeping => _ = first.ok_or("its first argument is no object")?,
            (id::clFinish, Some(queue)) if self.gates.is_shut(self.gates.of(queue)) => {
                self.finish_later(made, queue)?
            }
            (id::clWaitForEvents, _) if gates::awaited(&call).any(|event| self.gates.is_shut(self.gates.of(event))) => {
            }
            (id::clMemBlockingFreeINTEL, _) if !self.gates.are_all_open() => self.settle(),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn release(&mut self, object: Object) -> Result<(), String> {
        // Nothing can wait for a queue's commands once it is gone.
        if object.kind == Kind::Queue && self.objects.is_last_reference(object) && !self.finish(object) {
            self.objects.hold(object);
        }
        self.binaries.retain(|&program| program != object || !self.objects.is_last_reference(object));
        let dead = self.objects.release(object)?;
        self.bury(dead);
        Ok(())
    }

    fn bury(&mut self, dead: Vec<Dead>) {
        for Dead { handle, release } in dead {
            let (function, args) = (&FUNCTIONS[usize::from(release)], &pad(&[handle]));
            self.inventory.sending(&Request { function, args, memory: self.memory });
            // SAFETY: the reference is the replay's own, and the handle is forgotten.
            unsafe { self.driver.call(release, args) };
        }
    }
}

fn set_element(storage: &Stored, element: Option<Element>) {
    [storage, storage.root()].into_iter().for_each(|it| it.state.element.set(element));
}

/// As in `buffer#3`.
fn name(storage: &Stored) -> String {
    let allocation = || format!("the allocation at {:#x}", storage.state.captured_address.get());
    storage.state.object.get().map_or_else(allocation, |object| object.to_string())
}
