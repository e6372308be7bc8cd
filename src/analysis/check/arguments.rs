//! What each kernel's arguments are set to, and whether threads get in each other's way there.

use std::sync::Arc;

use super::{Arrival, Checker, Finding, Problem, Site};
use crate::analysis::handle_kind;
use crate::api::{Function, Kind, id};
use crate::trace::{AddressSpace, Call, Kernel, KernelArgument, Object, Value, digest};

/// More than any device's parameter space can hold.
const MAX_ARGUMENTS: u64 = 4096;
const MAX_LAUNCHERS: usize = 64;

pub struct Arguments {
    pub kernel: Option<Arc<Kernel>>,
    pub values: Vec<Option<Argument>>,
    /// A call that is setting one right now.
    setter: Option<Caller>,
    /// The threads that have launched it.
    launchers: Vec<u32>,
    /// What to report if this thread launches the kernel too.
    suspicion: Option<(u32, Finding)>,
}

#[derive(Clone, Copy)]
pub struct Argument {
    pub bound: Bound,
    pub set: Caller,
    digest: u64,
    is_launched: bool,
    /// Another thread's call, whose different value this one replaced before any launch had used it.
    displaced: Option<Caller>,
}

#[derive(Clone, Copy)]
pub enum Bound {
    Object(Object),
    Address(u64),
    Data,
}

#[derive(Clone, Copy)]
pub struct Caller {
    thread: u32,
    pub site: Site,
}

impl Arguments {
    /// A clone starts with the values of its `source`.
    pub fn new(kernel: Option<Arc<Kernel>>, source: Option<&Self>) -> Self {
        let settled = |value: &Option<Argument>| value.map(|it| Argument { is_launched: true, displaced: None, ..it });
        let values = source.map(|source| source.values.iter().map(settled).collect()).unwrap_or_default();
        Self { kernel, values, setter: None, launchers: Vec::new(), suspicion: None }
    }

    pub fn declared(&self, index: usize) -> Option<&KernelArgument> {
        self.kernel.as_ref()?.arguments.get(index)
    }

    /// As in `argument 2 (global float *y)`.
    pub fn name(&self, index: usize) -> String {
        let declaration = self.declared(index).map(|declared| format!(" ({})", declared.declaration()));
        format!("argument {index}{}", declaration.unwrap_or_default())
    }

    pub fn each(&self) -> impl Iterator<Item = (usize, &Argument)> {
        self.values.iter().enumerate().filter_map(|(index, value)| Some((index, value.as_ref()?)))
    }
}

pub fn sets_argument(function: &Function) -> bool {
    function.id == id::clSetKernelArg || sets_pointer(function)
}

pub fn sets_pointer(function: &Function) -> bool {
    matches!(
        function.id,
        id::clSetKernelArgSVMPointer | id::clSetKernelArgSVMPointerARM | id::clSetKernelArgMemPointerINTEL
    )
}

/// The kernel that a call launches.
pub fn launched(call: &Call<'_>) -> Option<Object> {
    matches!(call.function.id, id::clEnqueueNDRangeKernel | id::clEnqueueTask).then(|| call.inputs.at(1).object())?
}

impl Checker {
    pub(super) fn check_setter(&mut self, &Arrival { call, site, .. }: &Arrival<'_>) -> Option<i32> {
        let (kernel, thread) = (sets_argument(call.function).then(|| call.inputs.at(0).object())??, call.thread);
        let other = self.model.arguments_mut(kernel)?.setter.replace(Caller { thread, site });
        // The threads' clocks in a recording are too far apart to show that two short calls overlap.
        let other = other.filter(|other| other.thread != thread && self.is_live)?;
        let message = format!("two threads were setting arguments of {} at the same time", self.model.name(kernel));
        self.findings.push(Finding::new(Problem::ArgumentRace, message).at("set", site).at("also set", other.site));
        None
    }

    pub(super) fn end_setting(&mut self, call: &Call<'_>, site: Site, has_failed: bool) -> Option<()> {
        let mut inputs = call.inputs;
        let arguments = self.model.arguments_mut(inputs.next()?.object()?)?;
        arguments.setter = None;
        let index = inputs.number().filter(|&index| index < MAX_ARGUMENTS && !has_failed)? as usize;
        // A number may happen to equal a handle.
        let is_number = || arguments.declared(index).is_some_and(|it| matches!(&*it.type_name, "long" | "ulong"));
        let digest = digest(inputs.as_bytes());
        let value = inputs.last()?;
        let bound = match value {
            Value::Object(object) if !is_number() => Bound::Object(object),
            Value::Number(address) if sets_pointer(call.function) => Bound::Address(address),
            _ => Bound::Data,
        };
        if arguments.values.len() <= index {
            arguments.values.resize(index + 1, None);
        }
        let set = Caller { thread: call.thread, site };
        let displaced = arguments.values[index].and_then(|old| match old.set.thread == set.thread {
            _ if old.is_launched => None,
            true => old.displaced,
            false => Some(old.set).filter(|_| old.digest != digest),
        });
        arguments.values[index] = Some(Argument { bound, set, digest, is_launched: false, displaced });
        Some(())
    }

    /// Some drivers take any bytes for a handle, and crash at once or at the launch.
    pub(super) fn check_handle_argument(&mut self, &Arrival { call, site, .. }: &Arrival<'_>) -> Option<i32> {
        let mut inputs = Some(call.inputs).filter(|_| call.function.id == id::clSetKernelArg)?;
        let (kernel, index) = (inputs.next()?.object()?, inputs.number()? as usize);
        let arguments = self.model.arguments(kernel).filter(|_| !self.is_partly_blind)?;
        let declared = arguments.declared(index).filter(|declared| declared.space != AddressSpace::Local)?;
        let wanted = handle_kind(&declared.type_name)?;
        let given = match inputs.last()? {
            // Intel's motion estimation declares an accelerator as a sampler.
            Value::Object(object) if ![wanted, Kind::Memory, Kind::Accelerator].contains(&object.kind) => {
                object.to_string()
            }
            Value::Bytes(bytes) => {
                // Some drivers take SVM this way too.
                let number = usize::from_ne_bytes(bytes.try_into().ok()?) as u64;
                (number != 0 && self.model.allocation(number).is_none()).then(|| "something else".into())?
            }
            _ => return None,
        };
        let (place, name, kind) = (arguments.name(index), self.model.name(kernel), wanted.noun());
        let message =
            format!("{place} of {name} takes the address of a handle of kind {kind}, but was given that of {given}");
        let finding = Finding::new(Problem::WrongArgument, message).at("called", site);
        self.findings.push(finding.at("created", self.model.created(kernel)));
        None
    }

    /// One thread may well set arguments for another. It is a race when both set a value, and both launch.
    pub(super) fn check_launcher(&mut self, call: &Call<'_>, site: Site) -> Option<Finding> {
        let (kernel, thread) = (launched(call)?, call.thread);
        let arguments = self.model.arguments(kernel)?;
        let lost = arguments.each().find_map(|(index, argument)| {
            let own = argument.displaced.filter(|own| own.thread == thread)?;
            let (kernel, name) = (self.model.name(kernel), arguments.name(index));
            let message = format!("{kernel} was launched after another thread had replaced this thread's {name}");
            let finding = Finding::new(Problem::ArgumentRace, message).at("launched", site).at("set", own.site);
            Some((argument.set.thread, finding.at("replaced", argument.set.site)))
        });

        let arguments = self.model.arguments_mut(kernel)?;
        for argument in arguments.values.iter_mut().flatten() {
            argument.is_launched = true;
            argument.displaced.take_if(|own| own.thread == thread);
        }
        if !arguments.launchers.contains(&thread) {
            arguments.launchers.truncate(MAX_LAUNCHERS);
            arguments.launchers.insert(0, thread);
        }
        arguments.suspicion = lost.or(arguments.suspicion.take());
        arguments.suspicion.take_if(|(other, _)| arguments.launchers.contains(other)).map(|(_, finding)| finding)
    }
}
