//! A call, as every analysis sees it.

use std::sync::Arc;

use super::{Kernel, KernelArgument, Kernels, Object, Value, Values};
use crate::api::{self, Effect, Function, Kind, Param, ParamName, Returns, Role, notices, param};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Process {
    pub id: u32,
    /// Added to a time on the process's monotonic clock, this gives nanoseconds since the Unix epoch.
    pub clock_offset: u64,
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub function: &'static Function,
    pub process: Process,
    pub thread: u32,
    /// Nanoseconds on the process's monotonic clock.
    pub start: u64,
    /// One value per parameter. For an output, 1 if the program asked for it and 0 if it passed NULL.
    /// The callback of a failed build has the build logs after them, as in [`Exit::values`]. A call may have
    /// [its stack](Self::stack) there.
    pub inputs: Values<'a>,
    /// `None` until the call returns.
    pub exit: Option<Exit<'a>>,
    pub kernels: &'a dyn Kernels,
}

#[derive(Clone, Copy, Debug)]
pub struct Exit<'a> {
    pub end: u64,
    /// The status; the result, if the function returns an object or an address; a value for each output parameter;
    /// and after a failed build, a list of devices, each followed by its build log;
    /// or after an image was filled, the colour's type.
    pub values: Values<'a>,
}

impl Role {
    /// Whether a call's exit holds a value for this parameter.
    #[inline(always)]
    pub const fn is_output(&self) -> bool {
        matches!(self, Role::Out { .. } | Role::OutArray { .. } | Role::Answer { .. })
    }
}

impl<'a> Call<'a> {
    /// The argument of the parameter that the specification calls `name`, or `Absent`.
    #[inline]
    pub fn input(&self, name: ParamName) -> Value<'a> {
        self.function.param(name).map_or(Value::Absent, |index| self.inputs.at(index))
    }

    /// The number that this parameter was given, or zero.
    #[inline]
    pub fn number(&self, name: ParamName) -> u64 {
        self.input(name).number().unwrap_or(0)
    }

    /// The object that this parameter was given.
    #[inline]
    pub fn object(&self, name: ParamName) -> Option<Object> {
        self.input(name).object()
    }

    /// The object that the call is about: its first argument.
    #[inline(always)]
    pub fn subject(&self) -> Option<Object> {
        { self.inputs }.object()
    }

    /// The kernel that it launches.
    #[inline(always)]
    pub fn launched(&self) -> Option<Object> {
        (self.function.effect == Effect::Launch).then(|| {
            let mut inputs = self.inputs;
            inputs.pass(self.function.param(param::kernel)?)?;
            inputs.object()
        })?
    }

    /// The index, the size or address, and the value in a call that sets a kernel's argument. All such functions take
    /// them in this order, and one that sets a pointer has no more than the address.
    #[inline(always)]
    pub fn argument_set(&self) -> Option<(u64, u64, Option<Value<'a>>)> {
        let mut inputs = self.inputs;
        inputs.object()?;
        Some((inputs.number()?, inputs.number()?, inputs.next().filter(|_| self.function.params.len() > 3)))
    }

    /// The encoded arguments, without what follows them.
    #[inline]
    pub fn argument_bytes(&self) -> &'a [u8] {
        let (all, mut rest) = (self.inputs.as_bytes(), self.inputs);
        rest.pass(self.function.params.len()).map_or(all, |()| &all[..all.len() - rest.as_bytes().len()])
    }

    /// The id of its [`Stack`](super::Stack), or zero if that was not recorded.
    #[inline]
    pub fn stack(&self) -> u64 {
        self.inputs.at(self.function.params.len()).number().unwrap_or(0)
    }

    /// The events that the call, or its command, waits for.
    #[inline]
    pub fn wait_list(&self) -> Values<'a> {
        self.function.wait_list.map_or(Value::Absent, |index| self.inputs.at(index.into())).items()
    }

    /// For a call that queues a command. Markers and barriers take no time, and may get no times from their driver.
    #[inline]
    pub fn does_work(&self) -> bool {
        !matches!(self.function.effect, Effect::Marker | Effect::Barrier)
    }

    /// Whether it waits for commands before it returns.
    #[inline]
    pub fn blocks(&self) -> bool {
        self.function.effect == Effect::Wait
            || self.function.blocking.is_some_and(|index| self.inputs.at(index.into()) != Value::NULL)
    }

    /// What the driver wrote to this parameter, or `Absent`.
    pub fn written_to(&self, name: ParamName) -> Value<'a> {
        self.function.param(name).map_or(Value::Absent, |index| self.output(index))
    }

    /// The objects that it has made. A link gives a program even when it fails; PoCL gives a context too, which no
    /// program is to release.
    pub fn created(&self) -> impl Iterator<Item = Object> + use<'a> {
        let creates =
            |role: &Role| matches!(role, Role::Out { creates: true, .. } | Role::OutArray { creates: true, .. });
        let outputs = self.outputs().filter(move |(_, param, _)| creates(&param.role));
        let result = self.result().object().filter(|object| object.kind == Kind::Program || !self.failed());
        result.into_iter().chain(outputs.flat_map(|(_, _, value)| value.flatten()).filter_map(Value::object))
    }

    /// The function that a filter goes by: for a label, that of the call which was changed.
    #[inline]
    pub fn filtered_as(&self) -> &'static Function {
        let labelled = || api::by_name(self.input(param::function).text()?);
        self.is_label().then(labelled).flatten().unwrap_or(self.function)
    }

    /// Whether it labels a call, or a command, that failed.
    pub fn labels_a_failure(&self) -> bool {
        self.is_label() && self.input(param::failed).number() == Some(1)
    }

    #[inline]
    fn is_label(&self) -> bool {
        self.function.id == notices::CHANGED.id
    }

    /// When it began, in nanoseconds since the Unix epoch.
    #[inline]
    pub fn unix_start(&self) -> u64 {
        self.start.wrapping_add(self.process.clock_offset)
    }

    #[inline]
    pub fn duration(&self) -> Option<u64> {
        Some(self.exit?.end.saturating_sub(self.start))
    }

    /// The error code, wherever the function puts it. One that has none gives 0.
    #[inline]
    pub fn status(&self) -> Option<i32> {
        Some(self.exit?.values.number()? as i32)
    }

    /// Whether it returned an error code, or NULL from a function that has none.
    #[inline(always)]
    pub fn failed(&self) -> bool {
        self.status().is_some_and(|status| status != 0) || self.has_result() && self.result() == Value::NULL
    }

    /// The object or address that it returned, or `Absent`.
    #[inline]
    pub fn result(&self) -> Value<'a> {
        self.exit.filter(|_| self.has_result()).map_or(Value::Absent, |exit| exit.values.at(1))
    }

    /// Each output parameter, with its index and what the driver wrote there.
    pub fn outputs(&self) -> impl Iterator<Item = (usize, &'static Param, Value<'a>)> + use<'a> {
        let params = self.function.params.iter().enumerate().filter(|(_, param)| param.role.is_output());
        self.after_result().zip(params).map(|(value, (index, param))| (index, param, value))
    }

    /// What the driver wrote to the parameter at `index`, or `Absent`.
    pub fn output(&self, index: usize) -> Value<'a> {
        self.outputs().find(|output| output.0 == index).map_or(Value::Absent, |output| output.2)
    }

    /// After a failed build, each device with its log.
    pub fn build_logs(&self) -> impl Iterator<Item = (Value<'a>, Value<'a>)> + use<'a> {
        let is_callback = self.function.id == notices::BUILD_DONE.id;
        let mut logs =
            if is_callback { self.inputs.at(self.function.params.len()) } else { self.after_outputs() }.items();
        std::iter::from_fn(move || Some((logs.next()?, logs.next()?)))
    }

    /// After an image was filled, the colour's type as OpenCL C spells it.
    pub fn colour_type(&self) -> Option<&'a str> {
        str::from_utf8(self.after_outputs().text()?).ok()
    }

    pub fn describe(&self, object: Object) -> Option<&'a Arc<Kernel>> {
        self.kernels.find(object.serial).filter(|_| object.kind == Kind::Kernel)
    }

    /// The kernel among its arguments.
    pub fn kernel(&self) -> Option<&'a Arc<Kernel>> {
        self.inputs.into_iter().find_map(|input| self.describe(input.object()?))
    }

    /// The kernel argument that it sets or asks about.
    pub fn kernel_argument(&self) -> Option<&'a KernelArgument> {
        let index = usize::try_from(self.input(param::arg_index).number()?).ok()?;
        self.kernel()?.arguments.get(index)
    }

    #[inline]
    fn has_result(&self) -> bool {
        matches!(self.function.returns, Returns::Object(_) | Returns::Address)
    }

    fn after_outputs(&self) -> Value<'a> {
        self.after_result().at(self.function.params.iter().filter(|param| param.role.is_output()).count())
    }

    fn after_result(&self) -> Values<'a> {
        let mut values = self.exit.map(|exit| exit.values).unwrap_or_default();
        values.nth(self.has_result().into());
        values
    }
}
