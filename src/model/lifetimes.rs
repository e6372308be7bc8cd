//! How objects are made, counted and destroyed.

use super::{Changes, Detail, Entry, Key, Model, Program, Queue};
use crate::api::{Effect, FUNCTIONS, Function, Kind, id};
use crate::trace::{Call, NumberMap, Object};

/// A link's callback gets the program before `clLinkProgram` has returned it, and may retain or release it.
#[derive(Default)]
pub(super) struct OpenLinks {
    count: u32,
    early_references: NumberMap<Object, i32>,
}

impl OpenLinks {
    pub(super) fn begin(&mut self) {
        self.count = self.count.saturating_add(1);
    }

    fn count_early(&mut self, object: Object, change: i32) {
        if self.count > 0 && object.kind == Kind::Program {
            let references = self.early_references.entry(object).or_default();
            *references = references.saturating_add(change);
        }
    }

    /// Gives what the link's callback has done to the count of `program`.
    fn end(&mut self, program: Option<Object>) -> i32 {
        let change = program.and_then(|program| self.early_references.remove(&program));
        self.count = self.count.saturating_sub(1);
        if self.count == 0 {
            self.early_references.clear();
        }
        change.unwrap_or(0)
    }
}

/// The function that retains, or releases, objects of this kind.
pub fn reference_function(effect: Effect, kind: Kind) -> Option<&'static Function> {
    FUNCTIONS.iter().find(|function| function.effect == effect && function.subject_kind() == Some(kind.family()))
}

impl<T> Entry<T> {
    pub(super) fn new(parent: Option<Object>, context: Option<Object>, detail: Detail, state: T) -> Self {
        Self { references: 1, holders: 0, parent, context, detail, state, open_releases: 0 }
    }
}

impl<T> Model<T> {
    /// The object itself, or the nearest of its ancestors, that is of this kind.
    pub fn ancestor(&self, object: Object, kind: Kind) -> Option<Object> {
        std::iter::successors(Some(object), |&child| self.get(child)?.parent).find(|object| object.kind == kind)
    }

    /// Whether any command waits for a user event that has not been set. Such a command holds the event.
    pub fn has_blocked_commands(&self) -> bool {
        self.user_events.keys().any(|&event| self.is_unset(event) && self.get(event).is_some_and(|it| it.holders > 0))
    }

    /// Keeps an object alive for a reason that no call states, such as a callback that is still to come.
    /// Gives whether the object is known.
    pub fn hold(&mut self, object: Object) -> bool {
        self.get_mut(object).map(|entry| entry.holders = entry.holders.saturating_add(1)).is_some()
    }

    /// Undoes [`Self::hold`], and gives what has ceased to exist.
    pub fn unhold(&mut self, object: Object) -> Vec<(Key, Entry<T>)> {
        let mut changes = Changes::default();
        self.drop_holder(object, &mut changes);
        changes.removed
    }

    pub(super) fn drop_holder(&mut self, object: Object, changes: &mut Changes<T>) {
        if let Some(entry) = self.get_mut(object) {
            entry.holders = entry.holders.saturating_sub(1);
            self.remove_if_unused(object.into(), changes);
        }
    }

    pub(super) fn retain(&mut self, object: Object) {
        match self.get_mut(object) {
            Some(entry) => entry.references = entry.references.saturating_add(1),
            None => self.links.count_early(object, 1),
        }
    }

    pub(super) fn begin_release(&mut self, key: Key) {
        match self.get_mut(key) {
            Some(entry) if entry.references > 0 => {
                entry.references -= 1;
                entry.open_releases = entry.open_releases.saturating_add(1);
            }
            Some(_) => {}
            None => key.object().into_iter().for_each(|object| self.links.count_early(object, -1)),
        }
    }

    pub(super) fn end_release(&mut self, key: Key, succeeded: bool, changes: &mut Changes<T>) {
        if let Some(entry) = self.get_mut(key).filter(|entry| entry.open_releases > 0) {
            entry.open_releases -= 1;
            entry.references = entry.references.saturating_add((!succeeded).into());
            self.remove_if_unused(key, changes);
        }
    }

    /// Whether the call that is returning has given up a reference to this entry.
    pub(super) fn is_being_released(&self, key: Key) -> bool {
        self.get(key).is_some_and(|entry| entry.open_releases > 0)
    }

    fn remove_if_unused(&mut self, key: Key, changes: &mut Changes<T>) {
        let is_unused = |entry: &Entry<T>| entry.references == 0 && entry.holders == 0 && entry.open_releases == 0;
        if self.get(key).is_some_and(is_unused) {
            self.remove(key, changes);
        }
    }

    pub(super) fn remove(&mut self, key: Key, changes: &mut Changes<T>) {
        let removed = match key {
            Key::Object(object) => self.objects.remove(&object),
            Key::Allocation(start) => {
                self.queued_frees.remove(&start);
                self.allocations.remove(&start)
            }
        };
        let Some(entry) = removed else { return };
        match (&entry.detail, key) {
            (Detail::Memory(memory), _) => self.device_bytes = self.device_bytes.saturating_sub(memory.device_bytes()),
            (Detail::Event(_), Key::Object(event)) => _ = self.user_events.remove(&event),
            _ => {}
        }
        let parent = entry.parent;
        changes.removed.push((key, entry));
        parent.into_iter().for_each(|parent| self.drop_holder(parent, changes));
    }
}

impl<T: Default> Model<T> {
    pub(super) fn create_objects(&mut self, call: &Call<'_>, changes: &mut Changes<T>) {
        // Most commands return nothing but their status.
        if call.exit.is_some_and(|exit| exit.values.as_bytes().len() > 1) {
            call.created().for_each(|object| self.create(object, call, changes));
        }
        if call.function.effect == Effect::Link {
            let program = call.result().object();
            let change = self.links.end(program);
            if let Some((program, entry)) = program.and_then(|program| Some((program, self.get_mut(program)?))) {
                entry.references = entry.references.saturating_add_signed(change);
                self.remove_if_unused(program.into(), changes);
            }
        }
    }

    fn create(&mut self, object: Object, call: &Call<'_>, changes: &mut Changes<T>) {
        // A recorded command belongs to its command buffer, and no function releases it.
        if object.kind == Kind::Command || !self.scope.has(object.kind) {
            return;
        }
        // Making the default device queue again gives the same one.
        if self.objects.contains_key(&object) {
            return self.retain(object);
        }
        let subject = call.subject();
        let context = match (object.kind, subject) {
            (Kind::Context, _) => Some(object),
            (_, Some(context @ Object { kind: Kind::Context, .. })) => Some(context),
            _ => subject.and_then(|subject| self.get(subject)?.context),
        };
        let (parent, detail) = match object.kind {
            Kind::Context | Kind::Device => (None, Detail::None),
            Kind::Queue => (context, Detail::Queue(Queue::made_by(call).into())),
            Kind::Memory | Kind::Buffer | Kind::Image | Kind::Pipe => {
                let memory = self.describe_memory(call, object.into());
                self.device_bytes = self.device_bytes.saturating_add(memory.device_bytes());
                (memory.view_of.and_then(Key::object).or(context), Detail::Memory(memory.into()))
            }
            Kind::Program => (context, Detail::Program(Program::made_by(object, call, self).into())),
            Kind::Kernel if call.function.id == id::clCloneKernel => {
                (subject.and_then(|source| self.get(source)?.parent), self.new_kernel(object, call))
            }
            Kind::Kernel => (subject, self.new_kernel(object, call)),
            Kind::Event => (context, self.new_event(object, call)),
            _ => (context, Detail::None),
        };
        let parent = parent.filter(|&parent| self.hold(parent));
        self.objects.insert(object, Entry::new(parent, context, detail, T::default()));
        changes.created.push(object.into());
    }
}
