//! The calls that made an object before the window opened, kept in memory for as long as the object lives.

use std::sync::Arc;

use crate::api::{Effect, FUNCTIONS, Function, FunctionId, ParamName, cl, param};
use crate::driver::storage::Region;
use crate::trace::note::Note;
use crate::trace::{Call, Exit, Kernel, Object, Process, Value, Values, Writer};

/// The calls that make an object, the one that creates it first.
pub type Recipe = Vec<Arc<SavedCall>>;

/// An object from before the window, which the capture does not hold yet.
#[derive(Clone, Default)]
pub struct Earlier {
    /// A kernel or a command's event lacks the call that created it. The model knows enough to make those again.
    pub calls: Recipe,
    pub maps: Vec<SavedMap>,
    /// Whether it is being written down.
    pub is_begun: bool,
}

/// A map that has no unmap yet.
#[derive(Clone)]
pub struct SavedMap {
    pub call: Arc<SavedCall>,
    pub region: Region,
}

#[derive(Clone)]
pub struct SavedCall {
    pub function: &'static Function,
    inputs: Vec<u8>,
    exit: Vec<u8>,
    pub notes: SavedNotes,
    /// The programs and the sub-devices among its inputs, as they were. The program may release or rebuild them.
    pub sources: Vec<(Object, Recipe)>,
    /// The kernel that it names or makes.
    pub kernel: Option<Arc<Kernel>>,
}

#[derive(Clone, Default)]
pub struct SavedNotes {
    pub notes: Vec<Note>,
    /// The bytes of their contents, in order. Those are empty until the call is written.
    pub data: Vec<Vec<u8>>,
}

impl Earlier {
    /// Adds a call that changes the object, and drops those that no longer have an effect.
    pub fn add(&mut self, call: Arc<SavedCall>) {
        let mut later = Vec::<Arc<SavedCall>>::new();
        let mut has_effect = |call: &Arc<SavedCall>| {
            if later.iter().any(|later| later.overrides(call)) {
                return false;
            }
            // A build keeps the constants that were set before it.
            later.retain(|later| later.builds() || !call.builds());
            later.push(call.clone());
            true
        };
        self.calls.push(call);
        self.calls = self.calls.drain(..).rev().filter(&mut has_effect).collect();
        self.calls.reverse();
    }
}

impl SavedMap {
    pub fn writes(&self) -> bool {
        let call = self.call.as_call();
        call.number(param::map_flags) | call.number(param::flags) != cl::CL_MAP_READ
    }
}

impl SavedCall {
    pub fn of(call: &Call<'_>) -> Self {
        let (inputs, exit) = (call.inputs.as_bytes().into(), call.exit.map(|exit| exit.values).unwrap_or_default());
        let (notes, sources, kernel) = Default::default();
        Self { function: call.function, inputs, exit: exit.as_bytes().into(), notes, sources, kernel }
    }

    /// A call that succeeds. `results` are the values after its status.
    pub fn new(function: FunctionId, inputs: &[Value<'_>], results: &[Value<'_>]) -> Self {
        let (inputs, exit) = (encoded(inputs.iter().copied()), encoded([Value::NULL].iter().chain(results).copied()));
        let (notes, sources, kernel) = Default::default();
        Self { function: &FUNCTIONS[usize::from(function)], inputs, exit, notes, sources, kernel }
    }

    pub fn as_call(&self) -> Call<'_> {
        static NO_KERNELS: Vec<Arc<Kernel>> = Vec::new();
        let (inputs, exit) = (Values::new(&self.inputs), Some(Exit { end: 0, values: Values::new(&self.exit) }));
        let (function, process) = (self.function, Process::default());
        Call { function, process, thread: 0, start: 0, inputs, exit, kernels: &NO_KERNELS }
    }

    /// Changes an input, if the function has that parameter.
    pub fn set(&mut self, name: ParamName, value: Value<'_>) {
        let inputs = self.function.params.iter().zip(Values::new(&self.inputs));
        self.inputs = encoded(inputs.map(|(param, old)| if param.id == name { value } else { old }));
    }

    /// Changes each object among the inputs and the results.
    pub fn replace_objects(&mut self, new: &dyn Fn(Object) -> Value<'static>) {
        for values in [&mut self.inputs, &mut self.exit] {
            let mut out = Writer::default();
            Values::new(values).for_each(|value| put(&mut out, value, new));
            *values = out.since(0).into();
        }
    }

    /// Notes that a replay cannot make the call or, unless that is `fatal`, may get other results.
    pub fn mark_unfaithful(&mut self, reason: &str, fatal: bool) {
        self.notes.notes.push(Note::Unfaithful { reason: reason.into(), fatal });
    }

    fn builds(&self) -> bool {
        matches!(self.function.effect, Effect::Build | Effect::Compile)
    }

    fn overrides(&self, earlier: &Self) -> bool {
        let keys = [param::device_list, param::param_name, param::properties, param::spec_id];
        (self.function.id == earlier.function.id || self.builds() && earlier.builds())
            && keys.into_iter().all(|key| self.as_call().input(key) == earlier.as_call().input(key))
    }
}

/// The objects among a call's inputs, also in lists and structures.
pub fn objects_in<'a>(call: &Call<'a>) -> impl Iterator<Item = Object> + use<'a> {
    call.inputs.flat_map(Value::flatten).filter_map(Value::object)
}

pub fn encoded<'a>(values: impl Iterator<Item = Value<'a>>) -> Vec<u8> {
    let mut out = Writer::default();
    values.for_each(|value| put(&mut out, value, &Value::Object));
    out.since(0).into()
}

fn put(out: &mut Writer, value: Value<'_>, new: &dyn Fn(Object) -> Value<'static>) {
    match if let Value::Object(object) = value { new(object) } else { value } {
        Value::Number(number) => out.number(number),
        Value::Object(object) => out.object(object),
        Value::Text(text) => out.text(text),
        Value::Bytes(bytes) => out.bytes(bytes),
        Value::Absent => out.absent(),
        Value::Unreadable(address) => out.unreadable(address),
        Value::List(items) => {
            out.list(items.count());
            items.for_each(|item| put(out, item, new));
        }
        Value::Cut { total, digest, .. } => {
            out.cut(total, digest);
            put(out, value.kept(), new);
        }
    }
}
