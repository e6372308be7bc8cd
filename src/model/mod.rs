//! The program's OpenCL objects, as its calls have made them. Only this module says what a call does to them.
//!
//! Give a [`Model`] each call when it is [entered](Model::entered) and when it has [returned](Model::returned), live or
//! from a recording. What a feature needs to know besides is its `T`, which lives and dies with each object.

#![forbid(unsafe_code)]

mod backlog;
mod commands;
mod hang;
mod kernels;
mod lifetimes;
mod memory;
mod order;
mod programs;
mod scope;

use std::collections::BTreeMap;

use smallvec::SmallVec;

pub use backlog::{Backlog, Queued};
pub use commands::{Command, Completion, Queue};
pub use hang::{BlockedThread, Cause, CommandState, Hang, Pending, Suspects};
pub use kernels::{Argument, Kernel, Operand};
pub use lifetimes::reference_function;
pub use memory::{Form, HOST_ACCESS, Image, KERNEL_ACCESS, Memory, freed_addresses};
pub use order::{CommandId, Dependencies, PendingCommands};
pub use programs::{Build, Code, Program, join_source, source_in};
pub use scope::Scope;

use crate::api::{Class, Effect, id};
use crate::trace::{Call, NumberMap, Object};

/// The objects of one process.
#[derive(Default)]
pub struct Model<T = ()> {
    scope: Scope,
    objects: NumberMap<Object, Entry<T>>,
    /// SVM and USM, by address.
    allocations: BTreeMap<u64, Entry<T>>,
    device_bytes: u64,
    pending: PendingCommands,
    user_events: NumberMap<Object, commands::UserEvent>,
    /// The allocations that a command will free once user events are set, with what that command waits for.
    queued_frees: BTreeMap<u64, Dependencies>,
    links: lifetimes::OpenLinks,
}

/// Names an [`Entry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Key {
    Object(Object),
    /// The SVM or USM that starts at this address.
    Allocation(u64),
}

/// An object that the program holds, or that another object keeps alive; or an allocation.
pub struct Entry<T> {
    /// The program's own. An allocation has one until the program asks to free it.
    pub references: u32,
    /// Its children, and whatever else the driver keeps it for.
    pub holders: u32,
    /// The object that this one keeps alive: a kernel's program, a view's memory object, or else the context.
    pub parent: Option<Object>,
    pub context: Option<Object>,
    pub detail: Detail,
    pub state: T,
    /// The releases that have begun and not returned. The driver may yet refuse them.
    open_releases: u32,
}

pub enum Detail {
    None,
    Queue(Box<Queue>),
    Memory(Box<Memory>),
    Program(std::sync::Arc<Program>),
    Kernel(Box<Kernel>),
    /// What must have ended for the event to be complete. An event that another API completes has no detail.
    Event(Dependencies),
}

/// What a call did.
pub struct Changes<T> {
    /// Their `state` is the default, for the caller to fill in.
    pub created: SmallVec<[Key; 1]>,
    /// What has ceased to exist, children first.
    pub removed: Vec<(Key, Entry<T>)>,
    pub queued: Option<Command>,
}

impl<T> Default for Changes<T> {
    fn default() -> Self {
        Self { created: SmallVec::new(), removed: Vec::new(), queued: None }
    }
}

impl From<Object> for Key {
    fn from(object: Object) -> Self {
        Self::Object(object)
    }
}

impl Key {
    pub fn object(self) -> Option<Object> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }
}

impl<T> Model<T> {
    #[inline(always)]
    pub fn get(&self, key: impl Into<Key>) -> Option<&Entry<T>> {
        match key.into() {
            Key::Object(object) => self.objects.get(&object),
            Key::Allocation(start) => self.allocations.get(&start),
        }
    }

    #[inline(always)]
    fn get_mut(&mut self, key: impl Into<Key>) -> Option<&mut Entry<T>> {
        match key.into() {
            Key::Object(object) => self.objects.get_mut(&object),
            Key::Allocation(start) => self.allocations.get_mut(&start),
        }
    }

    #[inline]
    pub fn state(&self, key: impl Into<Key>) -> Option<&T> {
        Some(&self.get(key)?.state)
    }

    #[inline]
    pub fn state_mut(&mut self, key: impl Into<Key>) -> Option<&mut T> {
        Some(&mut self.get_mut(key)?.state)
    }

    /// For a caller that changes an entry's state according to which commands have ended.
    #[inline]
    pub fn state_and_pending(&mut self, key: Key) -> Option<(&mut T, &PendingCommands)> {
        let entry = match key {
            Key::Object(object) => self.objects.get_mut(&object),
            Key::Allocation(start) => self.allocations.get_mut(&start),
        };
        Some((&mut entry?.state, &self.pending))
    }

    /// Moves objects to another model, which may then take calls that set their arguments or launch them on an
    /// in-order queue. Until it is [merged](Self::merge) back, neither model may take any other call.
    pub fn move_to(&mut self, other: &mut Self, objects: &[Object]) {
        other.objects.extend(objects.iter().filter_map(|object| self.objects.remove_entry(object)));
        other.pending.include(&self.pending);
    }

    /// Takes back the objects of [`Self::move_to`], with the commands that were queued on them since.
    pub fn merge(&mut self, other: &mut Self) {
        self.objects.extend(other.objects.drain());
        self.pending.include(&other.pending);
        other.pending.end_all();
    }

    /// Takes all commands as ended, for a caller that skips the waits and needs only what user events block.
    pub fn forget_commands(&mut self) {
        self.pending.end_all();
    }

    /// The objects in no particular order, and then the allocations.
    pub fn entries(&self) -> impl Iterator<Item = (Key, &Entry<T>)> {
        let objects = self.objects.iter().map(|(&object, entry)| (Key::Object(object), entry));
        objects.chain(self.allocations.iter().map(|(&start, entry)| (Key::Allocation(start), entry)))
    }

    pub fn states_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.objects.values_mut().chain(self.allocations.values_mut()).map(|entry| &mut entry.state)
    }

    pub fn entry_count(&self) -> usize {
        self.objects.len() + self.allocations.len()
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }
}

impl<T: Default> Model<T> {
    /// A model of only some kinds of objects. The default has all.
    pub fn new(scope: Scope) -> Self {
        Self { scope, ..Self::default() }
    }

    /// Takes a call that the driver has not seen yet. What it gives up counts from now on, because callbacks and other
    /// threads may see the effect before the call returns. Nothing is removed until then.
    #[inline]
    pub fn entered(&mut self, call: &Call<'_>) {
        match call.function.effect {
            _ if call.function.is(Class::Callback) => self.learn_from(call),
            _ if !self.scope.includes(call.function) => {}
            Effect::Release => call.subject().into_iter().for_each(|object| self.begin_release(object.into())),
            Effect::Free(_) => freed_addresses(call).for_each(|start| self.begin_release(Key::Allocation(start))),
            Effect::Link => self.links.begin(),
            _ if call.function.id == id::clSetUserEventStatus => self.begin_setting_user_event(call),
            _ => {}
        }
    }

    /// Takes a call that was [entered](Self::entered), with its results.
    #[inline]
    pub fn returned(&mut self, call: &Call<'_>) -> Changes<T> {
        let mut changes = Changes::default();
        if !self.scope.includes(call.function) {
            return changes;
        }
        let succeeded = !call.failed();
        match call.function.effect {
            Effect::SetArgument | Effect::SetPointerArgument if succeeded => _ = self.set_argument(call),
            Effect::SetExecInfo if succeeded => _ = self.set_exec_info(call),
            Effect::Retain if succeeded => call.subject().into_iter().for_each(|object| self.retain(object)),
            Effect::Release => _ = call.subject().map(|it| self.end_release(it.into(), succeeded, &mut changes)),
            Effect::Allocate(_) if succeeded => _ = self.allocate(call, &mut changes),
            Effect::Build | Effect::Compile => _ = self.build(call),
            _ if call.function.id == id::clSetUserEventStatus => _ = self.end_setting_user_event(call, &mut changes),
            _ if call.function.id == id::clSetProgramSpecializationConstant && succeeded => _ = self.specialise(call),
            _ => {
                self.create_objects(call, &mut changes);
                self.follow_commands(call, &mut changes);
                self.end_frees(call, &mut changes);
            }
        }
        changes
    }

    /// Takes a call that has returned, for a reader to whom it does not matter how calls overlap.
    #[inline]
    pub fn apply(&mut self, call: &Call<'_>) -> Changes<T> {
        self.entered(call);
        self.returned(call)
    }
}
