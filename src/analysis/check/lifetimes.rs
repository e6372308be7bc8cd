//! Finds handles that are invalid, or that are used or released after their last release.

use super::finding::{Finding, Problem, Site};
use super::state::{Advice, Checker, Current, KernelUse, ReleasedObject, Tracked, known_size};
use crate::api::{Class, Effect, Kind, Param, Role, Type, cl, param};
use crate::model::{Argument, Changes, Detail, Entry, Key, Memory};
use crate::trace::{Call, Object, Value};

/// What is wrong with the handles of a call, each as the status to refuse it with.
#[derive(Default)]
pub struct BadHandles {
    /// The call names a destroyed object. This has been reported.
    pub destroyed: Option<i32>,
    /// A command has NULL in place of an object or a wait list. Some drivers crash on that.
    pub missing: Option<i32>,
}

impl Checker {
    /// For an object that the program may not use: its sites, and whether the driver may have destroyed it.
    #[inline(always)]
    fn find_released(&self, object: Object, is_a_release: bool) -> Option<(ReleasedObject, bool)> {
        match self.model.get(object) {
            Some(entry) if entry.references > 0 || (entry.state.is_borrowed && !is_a_release) => None,
            Some(entry) => Some((entry.state.sites(), is_a_release || entry.holders == 0)),
            // An unknown function may have created a new object at the same address.
            None if self.conditions.has_unknown_function => None,
            None => self.released.get(&object).map(|&sites| (sites, true)),
        }
    }

    #[inline]
    pub(super) fn check_handles(&mut self, &Current { call, site, .. }: &Current<'_>) -> BadHandles {
        let (function, mut inputs, mut bad, mut previous) = (call.function, call.inputs, BadHandles::default(), 0);
        let is_a_core_command = || function.extension.is_none() && function.is(Class::Enqueue);
        for param in function.params {
            match (inputs.next(), &param.role) {
                (Some(Value::Object(object)), _) => {
                    bad.destroyed = bad.destroyed.or(self.check_handle(object, param, site))
                }
                (Some(Value::NULL), Role::Value(Type::Handle(kind))) if is_a_core_command() => {
                    bad.missing.get_or_insert(kind.invalid_status());
                }
                // The length of a wait list comes just before it.
                (Some(Value::NULL), Role::Array { of: Type::Handle(Kind::Event), .. }) if previous != 0 => {
                    bad.missing = bad.missing.or(is_a_core_command().then_some(cl::CL_INVALID_EVENT_WAIT_LIST));
                }
                (Some(Value::Number(number @ 1..)), Role::Value(Type::Handle(_))) => {
                    self.check_number(number, param, site)
                }
                (Some(Value::Number(number)), _) => previous = number,
                (_, Role::Array { of: Type::Unsigned(_), .. }) => {}
                (Some(Value::List(items)), _) => {
                    for item in items {
                        match item {
                            Value::Object(it) => bad.destroyed = bad.destroyed.or(self.check_handle(it, param, site)),
                            Value::Number(number @ 1..) => self.check_number(number, param, site),
                            _ => {}
                        }
                    }
                }
                _ => {}
            }
        }
        bad
    }

    /// An unknown handle will likely crash the driver. It is not refused, in case clshim missed the call that made it.
    fn check_number(&mut self, number: u64, param: &Param, site: Site) {
        if let Role::Value(Type::Handle(kind)) | Role::Array { of: Type::Handle(kind), .. } = param.role
            && !matches!(kind, Kind::Platform | Kind::Device)
            && site.function.extension.is_none()
            && !site.function.is(Class::Query)
            && !self.conditions.has_unknown_function
        {
            let (function, name) = (site.function.name, param.name);
            let message = format!("{function} was given {number:#x} in {name}, but no call has returned that handle");
            self.findings.push(Finding::new(Problem::WrongArgument, message).at("called", site));
        }
    }

    #[inline]
    fn check_handle(&mut self, object: Object, param: &Param, site: Site) -> Option<i32> {
        let (sites, is_destroyed) = self.find_released(object, site.function.effect == Effect::Release)?;
        self.report_released(object, sites, param, site).filter(|_| is_destroyed)
    }

    /// Returns the status that the driver would give for the invalid handle.
    #[cold]
    fn report_released(&mut self, object: Object, sites: ReleasedObject, param: &Param, site: Site) -> Option<i32> {
        let status = object.kind.invalid_status();
        // The address of a destroyed object of another kind may belong to something else by now.
        if let Role::Value(Type::Handle(wanted)) | Role::Array { of: Type::Handle(wanted), .. } = param.role
            && wanted.invalid_status() != status
        {
            return None;
        }
        let finding = if site.function.effect == Effect::Release {
            let message = format!("{object} was released again after its last release");
            Finding::new(Problem::DoubleRelease, message).at("released again", site)
        } else {
            let message = format!("{object} was passed to {} after its last release", site.function.name);
            Finding::new(Problem::UseAfterRelease, message).at("used", site)
        };
        self.findings.push(finding.at("released", sites.released).at("created", sites.created));
        Some(if param.id == param::event_wait_list { cl::CL_INVALID_EVENT_WAIT_LIST } else { status })
    }

    /// A kernel does not retain its arguments.
    #[inline]
    pub(super) fn check_arguments(&mut self, &Current { site, launched, .. }: &Current<'_>) -> Option<i32> {
        let (kernel, mut refusal) = (launched?, None);
        for (index, argument) in self.model.kernel(kernel)?.set_arguments() {
            let set = || Some(self.model.state(kernel)?.kernel.as_ref()?.settings.get(index)?.as_ref()?.by.site);
            let stale = match *argument {
                Argument::Object(object) => self.find_released(object, false).map(|(sites, is_destroyed)| {
                    (object.to_string(), sites, is_destroyed.then_some(object.kind.invalid_status()))
                }),
                Argument::Pointer(address) => self
                    .certainly_freed(address, set())
                    .map(|(name, sites)| (name, sites, Some(cl::CL_INVALID_KERNEL_ARGS))),
                _ => None,
            };
            if let Some((name, sites, status)) = stale {
                let (kernel, argument) = (self.name(kernel), self.argument_name(kernel, index));
                let message = format!("{kernel} was launched with {name} as {argument}, but that was already released");
                let finding = Finding::new(Problem::ReleasedArgument, message).at("launched", site).at("set", set());
                self.findings.push(finding.at("released", sites.released).at("created", sites.created));
                refusal = refusal.or(status);
            }
        }
        refusal
    }

    /// The model has counted the release already.
    pub(super) fn begin_release(&mut self, object: Object, site: Site) -> Option<Advice> {
        let Entry { holders, context, .. } = *self.model.get(object).filter(|entry| entry.references == 0)?;
        let state = self.model.state_mut(object)?;
        state.released = Some(site);
        if object.kind == Kind::Context {
            return Some(Advice::EmptyQuarantine);
        }
        let is_freed_unnoticed = state.can_be_quarantined && holders == 0;
        let size = known_size(self.model.memory(object).filter(|_| is_freed_unnoticed)?);
        self.may_quarantine(size, context).then_some(Advice::Quarantine(size))
    }

    /// Adds the checks' own state to what a call has created, and remembers what it has destroyed.
    pub(super) fn track(&mut self, changes: &mut Changes<Tracked>, current: &Current<'_>) {
        self.remember_removed(std::mem::take(&mut changes.removed));
        for &key in &changes.created {
            if let Some(tracked) = self.new_state(key, current)
                && let Some(state) = self.model.state_mut(key)
            {
                *state = tracked;
            }
            if self.model.memory(key).is_some_and(|memory| starts_empty(key, memory, current.call)) {
                self.start_following(key);
            }
            if let Key::Allocation(start) = key {
                self.forget_freed_under(start);
            }
        }
    }

    fn new_state(&self, key: Key, &Current { call, site, subject, .. }: &Current<'_>) -> Option<Tracked> {
        let mut tracked = Tracked { created: Some(site), created_after: self.progress(), ..Tracked::default() };
        match &self.model.get(key)?.detail {
            Detail::Memory(memory) if memory.root == key => {
                tracked.history = Some(Box::default());
                tracked.can_be_quarantined = is_plain(memory, call) && memory.flags & cl::CL_MEM_USE_HOST_PTR == 0;
            }
            Detail::Kernel(_) => {
                let source = subject.and_then(|source| self.model.state(source)?.kernel.as_deref());
                tracked.kernel = Some(KernelUse::new(source).into());
            }
            _ => {}
        }
        Some(tracked)
    }

    pub(super) fn remember_removed(&mut self, removed: Vec<(Key, Entry<Tracked>)>) {
        for (key, entry) in removed {
            if entry.state.history.is_some() {
                self.stop_following(key);
            }
            match key {
                Key::Object(object) => {
                    self.released.insert(object, entry.state.sites());
                    self.versions.remove(&object);
                }
                Key::Allocation(start) => self.remember_freed(start, entry),
            }
        }
    }

    /// Notes the handles in the answer to a query.
    pub(super) fn borrow_outputs(&mut self, call: &Call<'_>) {
        let answers = call.outputs().flat_map(|(_, _, value)| value.flatten());
        answers.filter_map(Value::object).for_each(|object| self.borrow(object));
    }

    /// The driver has given the program this handle, so the object exists, whatever the counts say.
    pub(super) fn borrow(&mut self, object: Object) {
        match self.model.state_mut(object) {
            Some(state) => state.is_borrowed = true,
            None => _ = self.released.remove(&object),
        }
    }
}

/// Properties can name external memory.
fn is_plain(memory: &Memory, call: &Call<'_>) -> bool {
    !memory.is_imported && call.input(param::properties).items().is_empty()
}

fn starts_empty(key: Key, memory: &Memory, call: &Call<'_>) -> bool {
    match key {
        _ if memory.root != key => false,
        Key::Object(_) => is_plain(memory, call) && call.input(param::host_ptr) == Value::NULL,
        Key::Allocation(_) => !memory.is_host_accessible(),
    }
}
