//! References to objects: what is used or released after its last release.

use super::arguments::{self, Bound};
use super::model::Grave;
use super::{Advice, Arrival, Checker, Finding, Problem, QUARANTINE_BYTES, Site, traits};
use crate::api::{Effect, Kind, Param, Returns, Role, Type, cl};
use crate::trace::{Call, Object, Value};

/// An object that the program has no right to.
struct Released {
    grave: Grave,
    /// If not, a child still keeps it alive, and a call on it does no harm.
    is_gone: bool,
}

/// The status for a command that has NULL in place of objects that it needs. Some drivers crash on that.
pub fn missing_handle(call: &Call<'_>) -> Option<i32> {
    let traits = Some(traits::of(call.function)).filter(|it| it.is_command && call.function.extension.is_none())?;
    let mut inputs = call.inputs;
    for param in &call.function.params[..traits.leading_objects] {
        if let (Role::Value(Type::Handle(kind)), Value::NULL) = (&param.role, inputs.next()?) {
            return Some(kind.invalid_status());
        }
    }
    // The list's length comes just before it.
    let count = inputs.nth(traits.wait_list?.checked_sub(traits.leading_objects + 1)?)?;
    (count != Value::NULL && inputs.next()? == Value::NULL).then_some(cl::CL_INVALID_EVENT_WAIT_LIST)
}

impl Checker {
    #[inline]
    fn released(&self, object: Object, is_a_release: bool) -> Option<Released> {
        match self.model.objects.get(&object) {
            Some(record) if record.references > 0 || (record.is_lent && !is_a_release) => None,
            Some(record) => {
                let grave = Grave { created: record.created, released: record.released };
                Some(Released { grave, is_gone: is_a_release })
            }
            // An unknown function may have made a new object at the same address.
            None if self.is_partly_blind => None,
            None => self.model.graves.get(&object).map(|&grave| Released { grave, is_gone: true }),
        }
    }

    pub(super) fn check_handles(&mut self, &Arrival { call, site, .. }: &Arrival<'_>) -> Option<i32> {
        let (mut inputs, mut refusal) = (call.inputs, None);
        for param in call.function.params {
            match inputs.next() {
                Some(Value::Object(object)) => refusal = refusal.or(self.check_handle(object, param, site)),
                Some(Value::List(items)) if !matches!(param.role, Role::Array { of: Type::Unsigned(_), .. }) => {
                    for item in items {
                        match item {
                            Value::Object(object) => refusal = refusal.or(self.check_handle(object, param, site)),
                            Value::Number(number @ 1..) => self.check_number(number, param, site),
                            _ => {}
                        }
                    }
                }
                Some(Value::Number(number @ 1..)) if matches!(param.role, Role::Value(Type::Handle(_))) => {
                    self.check_number(number, param, site);
                }
                _ => {}
            }
        }
        refusal
    }

    /// A handle that no call has made will likely crash the driver. It is not refused, in case that call went unseen.
    fn check_number(&mut self, number: u64, param: &Param, site: Site) {
        if let Role::Value(Type::Handle(kind)) | Role::Array { of: Type::Handle(kind), .. } = param.role
            && !matches!(kind, Kind::Platform | Kind::Device)
            && site.function.extension.is_none()
            && !traits::of(site.function).is_query
            && !self.is_partly_blind
        {
            let (function, name) = (site.function.name, param.name);
            let message = format!("{function} was given {number:#x} in {name}, a handle that no call has made");
            self.findings.push(Finding::new(Problem::WrongArgument, message).at("called", site));
        }
    }

    fn check_handle(&mut self, object: Object, param: &Param, site: Site) -> Option<i32> {
        let (is_a_release, status) = (site.function.effect == Effect::Release, object.kind.invalid_status());
        let Released { grave, is_gone } = self.released(object, is_a_release)?;
        // The address of a dead object of another kind may be something else's by now.
        if let Role::Value(Type::Handle(wanted)) | Role::Array { of: Type::Handle(wanted), .. } = param.role
            && wanted.invalid_status() != status
        {
            return None;
        }
        let finding = if is_a_release {
            let message = format!("{object} was released once more than it was retained");
            Finding::new(Problem::DoubleRelease, message).at("released again", site)
        } else {
            let message = format!("{object} was passed to {} after its last release", site.function.name);
            Finding::new(Problem::UseAfterRelease, message).at("used", site)
        };
        self.findings.push(finding.at("released", grave.released).at("created", grave.created));
        is_gone.then_some(if param.name == "event_wait_list" { cl::CL_INVALID_EVENT_WAIT_LIST } else { status })
    }

    /// A kernel does not retain its arguments.
    pub(super) fn check_arguments(&mut self, &Arrival { call, site, .. }: &Arrival<'_>) -> Option<i32> {
        let kernel = arguments::launched(call)?;
        let (arguments, mut refusal) = (self.model.arguments(kernel)?, None);
        for (index, argument) in arguments.each() {
            let stale = match argument.bound {
                Bound::Object(object) => self.released(object, false).map(|Released { grave, is_gone }| {
                    (object.to_string(), grave, is_gone.then_some(object.kind.invalid_status()))
                }),
                Bound::Address(address) => self
                    .freed(address, Some(argument.set.site))
                    .map(|(name, grave)| (name, grave, Some(cl::CL_INVALID_KERNEL_ARGS))),
                Bound::Data => None,
            };
            if let Some((name, grave, status)) = stale {
                let (kernel, place) = (self.model.name(kernel), arguments.name(index));
                let message = format!("{kernel} was launched with {name}, which was released, still set as {place}");
                let finding = Finding::new(Problem::ReleasedArgument, message).at("launched", site);
                let finding = finding.at("set", argument.set.site).at("released", grave.released);
                self.findings.push(finding.at("created", grave.created));
                refusal = refusal.or(status);
            }
        }
        refusal
    }

    /// A release counts as it begins, since callbacks and other threads may see its effect before it returns.
    pub(super) fn release(&mut self, object: Object, site: Site) -> Advice {
        let Some(record) = self.model.objects.get_mut(&object) else {
            self.count_early(object, -1);
            return Advice::Proceed;
        };
        record.references = record.references.saturating_sub(1);
        if record.references > 0 {
            return Advice::Proceed;
        }
        record.released = Some(site);
        let (context, is_last) = (record.context, record.holders == 0);
        let memory = self.model.memory(object).filter(|memory| is_last && memory.may_linger);
        let advice = match memory {
            _ if object.kind == Kind::Context => Advice::EmptyQuarantine,
            Some(memory) if self.may_quarantine(memory.size, context) => Advice::Quarantine(memory.size),
            _ => Advice::Proceed,
        };
        self.abandon_gate(object, site);
        self.model.bury_if_unused(object);
        advice
    }

    /// What lies in quarantine keeps its context alive, which the program could notice once it has released that.
    pub(super) fn may_quarantine(&self, size: u64, context: Option<Object>) -> bool {
        let context = context.and_then(|context| self.model.objects.get(&context));
        self.is_live && (1..=QUARANTINE_BYTES).contains(&size) && context.is_some_and(|it| it.references > 0)
    }

    pub(super) fn retain(&mut self, object: Object, site: Site) {
        match self.model.objects.get_mut(&object) {
            Some(record) => (record.references, record.retained) = (record.references.saturating_add(1), Some(site)),
            None => self.count_early(object, 1),
        }
    }

    /// A link's callback gets the program before `clLinkProgram` has returned it.
    fn count_early(&mut self, object: Object, change: i32) {
        if object.kind == Kind::Program {
            let count = self.early_references.remove(&object).unwrap_or(0);
            self.early_references.insert(object, count.saturating_add(change));
        }
    }

    /// Takes in what a call has made, and what it has told of.
    pub(super) fn take_results(&mut self, call: &Call<'_>, site: Site) {
        // PoCL gives a context even as it fails, which no program is to release. A failed link's program is real.
        if let (Returns::Object(kind), Value::Object(object)) = (call.function.returns, call.result())
            && (kind == Kind::Program || !call.failed())
        {
            self.model.create(object, call, site);
            if let Some((record, change)) =
                self.model.objects.get_mut(&object).zip(self.early_references.remove(&object))
            {
                record.references = record.references.saturating_add_signed(change);
                self.model.bury_if_unused(object);
            }
        }
        for (_, param, value) in call.outputs().filter(|output| output.2 != Value::Absent) {
            let creates = matches!(param.role, Role::Out { creates: true, .. } | Role::OutArray { creates: true, .. });
            for object in value.items().chain([value]).filter_map(Value::object) {
                if creates { self.model.create(object, call, site) } else { self.lend(object) }
            }
        }
        if call.function.sets_memory_destructor()
            && let Some(memory) = call.inputs.at(0).object().and_then(|memory| self.model.memory_mut(memory))
        {
            memory.may_linger = false;
        }
    }

    /// The driver has given the object to the program, so it is alive, whatever the counts say.
    pub(super) fn lend(&mut self, object: Object) {
        match self.model.objects.get_mut(&object) {
            Some(record) => record.is_lent = true,
            None => _ = self.model.graves.remove(&object),
        }
    }
}
