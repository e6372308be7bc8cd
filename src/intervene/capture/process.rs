//! The state of one process's capture, and of the call that is being captured.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

use super::memory::{Handle, StorageRef};
use super::store::Store;
use super::window::Window;
use super::window::saved::SavedNotes;
use crate::api::{self, Kind, ParamName, param};
use crate::driver::client::Client;
use crate::driver::storage::Region;
use crate::intervene::pending::Tracker;
use crate::intervene::{Invocation, LiveModel, Tracer};
use crate::os::lock::{self, Lock};
use crate::os::once;
use crate::trace::Call;
use crate::trace::note::{Content, Note};

#[derive(Clone, Copy)]
pub struct Options {
    /// Whether to keep what is read back, and each launch's outputs.
    pub results: bool,
    pub keeps_unwritten: bool,
    /// What unwritten memory is set to: zero, unless `--fill-buffers` asks for another byte.
    pub fill_byte: u8,
    /// Whether an experiment may change what is built.
    pub changes_programs: bool,
}

/// One process's capture. A forked child starts a new one.
pub struct Process {
    pub forks: u32,
    pub options: Options,
    /// `None` if the whole run is captured.
    pub window: Option<Window>,
    pub tracer: &'static dyn Tracer,
    pub store: Store,
    pub calls: AtomicU64,
    /// Whether a wait in a callback has timed out. On such a driver every one would.
    pub callbacks_stall: AtomicBool,
    /// Whether the program can write to memory in ways that the capture cannot follow, so that zeroing must not wait.
    pub zeroes_at_once: AtomicBool,
    /// Whether a call has gone by that was paused or filtered out.
    pub has_missed_calls: AtomicBool,
    pub model: LiveModel<Handle>,
    pub tracker: &'static Tracker<Arc<Pending>>,
    pub state: &'static Lock<State>,
}

#[derive(Default)]
pub struct State {
    pub backlog: Backlog,
    /// By the memory object or zero for SVM, the address, and the number of the call.
    pub mappings: BTreeMap<(u64, u64, u64), Mapping>,
}

pub struct Mapping {
    pub writes: bool,
    pub region: Region,
    pub map: Arc<Pending>,
}

pub struct Pending {
    pub number: u64,
    pub process: &'static Process,
    /// The handle of its event, which the tracker holds, or zero for a call that has waited by itself.
    pub event: u64,
    /// The host memory that it fills.
    pub region: Option<Region>,
    /// For a write that a user event may hold back: its host memory, and what that last held.
    pub source: Option<(Region, Mutex<Content>)>,
    /// The shared storages that it uses.
    pub shared: Vec<StorageRef>,
    /// The program cannot rely on its bytes: a later command writes to the region too, or an event has failed.
    pub is_unreliable: AtomicBool,
    pub is_noted: AtomicBool,
    pub seen: once::Once<Content>,
}

/// The pending commands that fill host memory. A program may queue them by the hundred thousand.
#[derive(Default)]
pub struct Backlog {
    /// By their address and their number. One leaves when a later command fills all of its memory again.
    pub filling: BTreeMap<(u64, u64), Arc<Pending>>,
    /// The largest span among those.
    pub widest: u64,
}

/// The call that is being captured.
#[derive(Clone, Copy)]
pub struct CurrentCall<'a> {
    pub process: &'static Process,
    pub raw: &'a Invocation<'a>,
    pub call: Call<'a>,
    /// Only for handles that the driver has accepted.
    pub client: Client<'a>,
    /// Takes its notes, if it lies outside the window.
    pub saved: Option<&'a RefCell<SavedNotes>>,
}

impl Process {
    pub fn new(options: Options, tracer: &'static dyn Tracer, window: Option<Window>) -> Self {
        use Kind::{Context, Device, Event, Kernel, Memory, Program, Queue, Sampler};
        let kinds = [Device, Context, Queue, Memory, Sampler, Program, Kernel, Event];
        Self {
            forks: lock::fork_count(),
            options,
            window,
            tracer,
            store: Store::new(),
            calls: 0.into(),
            callbacks_stall: false.into(),
            zeroes_at_once: false.into(),
            has_missed_calls: false.into(),
            model: LiveModel::new(&kinds),
            tracker: Tracker::new(tracer),
            state: Box::leak(Box::new(Lock::new(State::default()))),
        }
    }

    pub fn with<R>(&self, work: impl FnOnce(&mut State) -> R) -> R {
        self.state.with(work)
    }
}

impl CurrentCall<'_> {
    /// The argument as the driver gets it, or zero if the function has no such parameter.
    pub fn arg(&self, name: ParamName) -> u64 {
        self.call.function.param(name).map_or(0, |index| self.raw.args[index])
    }

    pub fn has(&self, name: ParamName) -> bool {
        self.call.function.param(name).is_some()
    }

    pub fn has_unset_user_events(&self) -> bool {
        self.process.model.with(|model| model.has_unset_user_events())
    }

    /// The name of the function that the call looks up, if clshim does not know it.
    pub fn unknown_function(&self) -> Option<&[u8]> {
        self.call.input(param::func_name).text().filter(|name| api::by_name(name).is_none())
    }

    pub fn note(&self, note: Note) {
        match self.saved {
            Some(saved) => saved.borrow_mut().notes.extend(note.is_of_a_call().then_some(note)),
            None => self.process.tracer.note(&note),
        }
    }

    /// Stores code for the call's next note.
    pub fn keep(&self, bytes: &[u8]) -> Content {
        let Some(saved) = self.saved else { return self.process.store.bytes(bytes) };
        saved.borrow_mut().data.push(bytes.into());
        Content::default()
    }

    pub fn is_recorded(&self) -> bool {
        self.saved.is_none()
    }

    /// Notes that a replay must stop at this call.
    pub fn cannot_replay(&self, reason: &str) {
        self.note(Note::Unfaithful { reason: reason.into(), fatal: true });
    }

    /// Notes that a replay can make this call, but may get other results.
    pub fn may_differ(&self, reason: &str) {
        self.note(Note::Unfaithful { reason: reason.into(), fatal: false });
    }
}

impl Backlog {
    pub fn add(&mut self, pending: &Arc<Pending>) {
        if let Some(region) = pending.region {
            self.widest = if self.filling.is_empty() { region.span() } else { self.widest.max(region.span()) };
            self.filling.insert((region.address, pending.number), pending.clone());
        }
    }

    pub fn remove(&mut self, pending: &Pending) {
        pending.region.map(|region| self.filling.remove(&(region.address, pending.number)));
    }

    pub fn writing_to(&self, region: &Region) -> Vec<Arc<Pending>> {
        let near = (region.address.saturating_sub(self.widest), 0)..(region.address + region.span(), 0);
        let overlaps = |pending: &&Arc<Pending>| pending.region.is_some_and(|theirs| theirs.overlaps(region));
        let mut found: Vec<_> = self.filling.range(near).map(|(_, it)| it).filter(overlaps).cloned().collect();
        found.sort_by_key(|pending| pending.number);
        found
    }
}
