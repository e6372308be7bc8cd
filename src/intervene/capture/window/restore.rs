//! Writes down the objects from before the window that a call uses, as the calls that would make them as they are now.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, MutexGuard};

use super::Window;
use super::saved::{Earlier, SavedCall, encoded, objects_in};
use crate::api::{AllocationKind, Class, Effect, Function, Kind, Returns, cl, id, notices, param};
use crate::driver::storage::host_pointers;
use crate::encode::{POINTER, objects};
use crate::intervene::capture::memory::{CaptureModel, locked};
use crate::intervene::capture::process::CurrentCall;
use crate::model::{self, Argument, Form, Key};
use crate::trace::note::{self, Note};
use crate::trace::{Call, Kernel, Object, Value, Values, record};

/// A longer value goes into the file of data.
const MAX_VALUE: usize = 256 << 10;

/// What is recorded for an output that is asked for.
pub(super) const WANTED: Value<'static> = Value::Number(1);

thread_local! {
    /// A driver may run one of the program's callbacks inside our reads, and its calls must not wait for this thread.
    static IS_RESTORING: Cell<bool> = const { Cell::new(false) };
}

pub(super) struct Restorer<'a> {
    /// The call that needs the objects.
    pub current: CurrentCall<'a>,
    partitions: MutexGuard<'a, BTreeSet<Object>>,
    has_written: bool,
    /// Objects of clshim's own, which the capture releases again. A queue comes with its context.
    pub own: Vec<(Object, Option<Object>)>,
    /// Allocations that are still to be written, by age. Their addresses would give another order in every run.
    pub reached: BTreeSet<(u64, Key)>,
}

impl<'a> Restorer<'a> {
    fn new(window: &'a Window, current: CurrentCall<'a>) -> Option<Self> {
        let partitions = (!IS_RESTORING.replace(true)).then(|| locked(&window.restoring))?;
        Some(Self { current, partitions, has_written: false, own: Vec::new(), reached: BTreeSet::new() })
    }

    /// For a call in the window. Gives whether the call is to be recorded.
    pub fn prepare(window: &'a Window, current: CurrentCall<'a>) -> bool {
        let (call, process) = (&current.call, current.process);
        if !window.has_begun.load(SeqCst) {
            Self::new(window, current).into_iter().for_each(|restorer| restorer.begin(window));
        }
        let needs = process.model.with(|model| (!is_left_out(model, call)).then(|| needs(model, call)));
        let Some(needs) = needs else { return false };
        let launched = call.launched().filter(|kernel| locked(&window.deferred_arguments).contains_key(kernel));
        if (!needs.is_empty() || launched.is_some())
            && !process.store.has_failed()
            && let Some(mut restorer) = Self::new(window, current)
        {
            // Nothing can use what is freed, unless a user event holds the free back.
            let is_final = !call.function.is(Class::Enqueue) || !current.has_unset_user_events();
            model::freed_addresses(call).filter(|_| is_final).for_each(|start| restorer.forget(Key::Allocation(start)));
            for key in needs {
                match key {
                    Key::Object(_) => restorer.restore(key),
                    Key::Allocation(_) => _ = restorer.reached.insert(process.model.with(|model| by_age(model, key))),
                }
            }
            launched.inspect(|&kernel| restorer.write_deferred_arguments(window, kernel));
            while let Some((_, key)) = restorer.reached.pop_first() {
                restorer.restore(key);
            }
        }
        true
    }

    /// For a call that was not recorded, though its subject is in the capture by now.
    pub fn write_if_missed(window: &'a Window, current: CurrentCall<'a>, call: impl FnOnce() -> Arc<SavedCall>) {
        let Some(mut restorer) = Self::new(window, current) else { return };
        let is_written =
            |subject| current.process.model.with(|it| it.state(subject).is_some_and(|it| it.earlier.is_none()));
        let Some(subject) = current.call.subject().filter(|&it| window.has_begun.load(SeqCst) && is_written(it)) else {
            return;
        };
        current
            .process
            .model
            .with(|it| locked(&window.deferred_arguments).retain(|&kernel, _| it.get(kernel).is_some()));
        if current.process.model.with(|model| only_names_earlier_memory(model, &current.call)) {
            let index = current.call.number(param::arg_index) as usize;
            locked(&window.deferred_arguments).entry(subject).or_default().insert(index);
        } else {
            restorer.write_with_objects(SavedCall::clone(&call()));
        }
    }

    fn write_deferred_arguments(&mut self, window: &Window, kernel: Object) {
        let indices = locked(&window.deferred_arguments).remove(&kernel).unwrap_or_default();
        for index in indices {
            let call = self.current.process.model.with(|model| {
                let known = model.kernel(kernel)?;
                let mut call = setting(model, kernel, index, known.arguments.get(index)?.as_ref()?).or_else(|| {
                    let mut call = setting(model, kernel, index, &Argument::Pointer(0))?;
                    call.mark_unfaithful(&lost_argument(kernel, index), true);
                    Some(call)
                })?;
                call.kernel = known.signature.clone();
                Some(call)
            });
            call.and_then(|call| self.write_with_objects(call));
        }
    }

    /// Makes the capture's files, and writes down what later calls can use without naming it.
    fn begin(mut self, window: &Window) {
        let process = self.current.process;
        if window.has_begun.load(SeqCst) {
            return;
        }
        process.tracer.begin_window(window.status.launches_before.load(SeqCst));
        process.store.open(process.tracer.recording().as_deref()).inspect(|problem| log::error!("{problem}"));
        let (mut allocations, mut device_queues) = (BTreeMap::new(), BTreeSet::new());
        process.model.with(|model| {
            for (key, earlier) in model.entries().filter_map(|(key, it)| Some((key, it.state.earlier.as_ref()?))) {
                let queue = key.object().and_then(|queue| model.queue(queue));
                device_queues.extend(queue.filter(|it| it.properties & cl::CL_QUEUE_ON_DEVICE != 0).map(|_| key));
                let creation = earlier.calls.first().filter(|_| key.object().is_none());
                allocations.extend(creation.map(|call| (by_age(model, key), call.clone())));
            }
        });
        // A replay can remap a pointer in any data only if its allocation exists. The contents come when they are used.
        allocations.values().for_each(|call| _ = self.write_with_objects(SavedCall::clone(call)));
        device_queues.into_iter().for_each(|queue| self.restore(queue));
        window.has_begun.store(true, SeqCst);
    }

    pub fn restore(&mut self, key: Key) {
        let begun = self.current.process.model.with(|model| {
            let references = model.get(key)?.references;
            let earlier = model.state_mut(key)?.earlier.as_mut().filter(|earlier| !earlier.is_begun)?;
            earlier.is_begun = true;
            Some((Earlier::clone(earlier), references, model.storage(key).cloned()))
        });
        let Some((Earlier { calls, maps, .. }, references, storage)) = begun else { return };
        let mut calls = calls.iter().map(|call| SavedCall::clone(call));
        match (key, &storage) {
            (Key::Object(kernel), _) if kernel.kind == Kind::Kernel => self.write_kernel(kernel, calls.by_ref()),
            (Key::Object(event), _) if calls.len() == 0 => _ = self.write_event(event),
            (_, Some(storage)) => calls.next().into_iter().for_each(|creation| self.write_memory(storage, creation)),
            (Key::Allocation(_), None) => _ = calls.next(),
            _ => {}
        }
        calls.for_each(|call| _ = self.write_with_objects(call));
        storage.inspect(|storage| maps.iter().for_each(|map| _ = self.write_map(storage, map)));
        // An object that only others keep alive gets one reference all the same, as more of those may follow.
        if let Some(object) = key.object().filter(|object| object.kind != Kind::Device) {
            (1..references).for_each(|_| self.write_reference(Effect::Retain, object));
        }
        self.forget(key);
    }

    /// From now on, other threads take it for written.
    fn forget(&self, key: Key) {
        drop(self.current.process.model.with(|model| model.state_mut(key)?.earlier.take()));
    }

    /// Writes the objects that the call names, and then the call. Gives its number, unless one of those is gone.
    pub fn write_with_objects(&mut self, mut call: SavedCall) -> Option<u64> {
        let mut new_names = BTreeMap::new();
        for (source, recipe) in std::mem::take(&mut call.sources) {
            // The program that was linked or included may live on, and be built in another way by now.
            let name = if source.kind == Kind::Program { self.own_object(Kind::Program, None) } else { source };
            for step in recipe {
                let mut step = SavedCall::clone(&step);
                step.replace_objects(&|object| Value::Object(if object == source { name } else { object }));
                self.write_with_objects(step);
            }
            new_names.insert(source, name);
        }
        if !new_names.is_empty() {
            call.replace_objects(&|object| Value::Object(*new_names.get(&object).unwrap_or(&object)));
        }
        let made = call.as_call().created().next();
        if made.is_some_and(|first| first.kind == Kind::Device && !self.partitions.insert(first)) {
            return None;
        }
        let named: Vec<_> = objects_in(&call.as_call()).collect();
        let is_gone = |object: &Object| {
            matches!(object.kind.family(), Kind::Memory | Kind::Queue)
                && self.current.process.model.with(|model| model.get(*object).is_none())
        };
        if made.is_none() && named.iter().any(is_gone) {
            return None;
        }
        named.into_iter().for_each(|object| self.restore(object.into()));
        if matches!(call.function.effect, Effect::Build | Effect::Link)
            && made.or(call.as_call().subject()).is_some_and(|program| self.has_global_variables(program))
        {
            call.mark_unfaithful(
                "the program has global variables, whose values from before the window are lost",
                false,
            );
        }
        Some(self.write(call))
    }

    fn has_global_variables(&self, program: Object) -> bool {
        let CurrentCall { process, client, .. } = self.current;
        let has_launched = process.window.as_ref().is_some_and(|window| window.status.launches_before.load(SeqCst) > 0);
        let program = process.model.with(|model| Some(model.state(program)?.raw)).filter(|_| has_launched);
        program.is_some_and(|program| {
            client.program_devices(program).into_iter().any(|it| client.has_global_variables(program, it))
        })
    }

    /// `exec_info` are its calls of `clSetKernelExecInfo`.
    fn write_kernel(&mut self, kernel: Object, exec_info: impl Iterator<Item = SavedCall>) {
        let model = &self.current.process.model;
        let known = model.with(|model| Some((model.get(kernel)?.parent?, model.kernel(kernel)?.clone())));
        let Some((program, model::Kernel { signature: Some(signature), arguments, .. })) = known else { return };
        let inputs = [Value::Object(program), Value::Text(signature.name.as_bytes()), WANTED];
        let mut creation = SavedCall::new(id::clCreateKernel, &inputs, &[Value::Object(kernel)]);
        let mut settings = Vec::new();
        for (index, argument) in arguments.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?))) {
            match model.with(|model| setting(model, kernel, index, argument)) {
                Some(call) => settings.push(call),
                None if self.current.call.launched() == Some(kernel) => {
                    creation.mark_unfaithful(&lost_argument(kernel, index), true)
                }
                None => {}
            }
        }
        let exec_info: Vec<_> = exec_info.filter_map(|call| model.with(|model| without_freed(model, call))).collect();
        for mut call in [creation].into_iter().chain(settings).chain(exec_info) {
            // A clone has the calls of its source.
            call.set(param::kernel, Value::Object(kernel));
            call.kernel = Some(signature.clone());
            self.write_with_objects(call);
        }
    }

    /// Its command has ended, so a user event with the same status stands for it.
    fn write_event(&mut self, event: Object) -> Option<u64> {
        let CurrentCall { process, raw, client, .. } = self.current;
        let (context, handle) =
            process.model.with(|model| Some((model.get(event)?.context?, model.state(event)?.raw)))?;
        // In a callback, this thread may hold the event's lock.
        let status = (!raw.is_in_callback()).then(|| client.event_status(handle)).flatten().unwrap_or(0).min(0);
        let (event, status) = (Value::Object(event), Value::Number(i64::from(status) as u64));
        self.write_with_objects(SavedCall::new(id::clCreateUserEvent, &[Value::Object(context), WANTED], &[event]));
        Some(self.write(SavedCall::new(id::clSetUserEventStatus, &[event, status], &[])))
    }

    fn write_reference(&mut self, effect: Effect, object: Object) {
        let Some(function) = model::reference_function(effect, object.kind) else { return };
        let mut call = SavedCall::new(function.id, &[Value::Object(object)], &[]);
        call.kernel = self.current.process.model.with(|model| model.kernel(object)?.signature.clone());
        self.write(call);
    }

    /// A name for an object that only the capture has.
    pub fn own_object(&mut self, kind: Kind, context: Option<Object>) -> Object {
        let object = objects::unused_name(kind);
        self.own.push((object, context));
        object
    }

    /// Gives its number.
    pub fn write(&mut self, mut call: SavedCall) -> u64 {
        let (process, function) = (self.current.process, call.function);
        if !std::mem::replace(&mut self.has_written, true) {
            self.write_records(
                &notices::RANGE_BEGIN,
                &encoded([Value::Text(note::EARLIER_STATE)].into_iter()),
                &[],
                &[0],
                None,
            );
        }
        let saved = std::mem::take(&mut call.notes);
        let (mut notes, mut data) = (saved.notes, saved.data.iter().map(|bytes| process.store.bytes(bytes)));
        for note in &mut notes {
            match note {
                Note::Input { value, .. } => *value = data.next().unwrap_or_default(),
                Note::Includes { files, .. } => files.iter_mut().for_each(|it| it.1 = data.next().unwrap_or_default()),
                _ => {}
            }
        }
        let (whole, mut inputs) = (call.as_call(), Vec::new());
        let mut values = whole.inputs;
        for (index, (_, bytes)) in std::iter::from_fn(|| values.next_encoded()).enumerate() {
            if bytes.len() <= MAX_VALUE {
                inputs.extend(bytes);
                continue;
            }
            notes.push(Note::Input { param: index as u64, value: process.store.bytes(bytes) });
            let cut = Value::Cut { total: bytes.len() as u64, digest: 0, start: Values::default() };
            inputs.extend(encoded([cut].into_iter()));
        }
        let number = process.calls.fetch_add(1, Relaxed) + 1;
        if !process.store.has_failed() {
            notes.push(Note::Sent { number, checksum: note::entry_checksum(function.id, &inputs) });
        }
        let exit = whole.exit.map(|exit| exit.values).unwrap_or_default();
        self.write_records(function, &inputs, &notes, exit.as_bytes(), call.kernel.as_ref());
        number
    }

    fn write_records(
        &self,
        function: &Function,
        inputs: &[u8],
        notes: &[Note],
        exit: &[u8],
        kernel: Option<&Arc<Kernel>>,
    ) {
        let tracer = self.current.process.tracer;
        tracer.append_naming(record::entry(function.id), inputs, kernel);
        notes.iter().for_each(|note| tracer.note(note));
        tracer.append_naming(record::EXIT, exit, kernel);
    }
}

impl Window {
    /// After a recorded call of `clCloneKernel`. The capture lacks the same arguments of the clone as of its source.
    pub(super) fn inherit_deferred_arguments(&self, call: &Call<'_>) -> Option<()> {
        let mut deferred = locked(&self.deferred_arguments);
        let indices = deferred.get(&call.subject()?)?.clone();
        deferred.insert(call.created().next()?, indices).map(drop)
    }
}

impl Drop for Restorer<'_> {
    fn drop(&mut self) {
        IS_RESTORING.set(false);
        std::mem::take(&mut self.own).into_iter().for_each(|(object, _)| self.write_reference(Effect::Release, object));
        if self.has_written {
            self.write_records(&notices::RANGE_END, &[], &[], &[0], None);
        }
    }
}

pub(super) fn by_age(model: &CaptureModel, key: Key) -> (u64, Key) {
    (model.storage(key).map_or(0, |storage| storage.created_by), key)
}

/// Whether the call only changes, or asks about, an object that the window has not used. Such an object is written down
/// as it is at its first use, if it has one.
fn is_left_out(model: &CaptureModel, call: &Call<'_>) -> bool {
    if only_names_earlier_memory(model, call) {
        return true;
    }
    let (function, Some((subject, entry))) = (call.function, call.subject().and_then(|it| Some((it, model.get(it)?))))
    else {
        return false;
    };
    if entry.state.earlier.is_some() {
        let is_a_use = function.is(Class::Enqueue) || function.is(Class::Create) || function.returns != Returns::Status;
        // Writing a kernel down brings the memory of its arguments, and a clone may never be launched.
        return function.id == id::clCloneKernel
            || !is_a_use && !matches!(function.effect, Effect::Build | Effect::Compile);
    }
    // A replay would destroy the object, though a child that is still to be written down needs it.
    let has_earlier_child = || model.entries().any(|(_, it)| it.parent == Some(subject) && it.state.earlier.is_some());
    function.effect == Effect::Release && entry.references == 1 && entry.holders > 0 && has_earlier_child()
}

/// Whether the call makes an argument or a view of memory that the window has not used. No command may ever use that,
/// so its contents must stay out of the capture until one does.
fn only_names_earlier_memory(model: &CaptureModel, call: &Call<'_>) -> bool {
    let function = call.function;
    let makes_memory = matches!(function.returns, Returns::Object(kind) if kind.family() == Kind::Memory);
    (function.effect == Effect::SetArgument || makes_memory)
        && needs(model, call).into_iter().any(|key| model.memory(key).is_some())
}

fn lost_argument(kernel: Object, index: usize) -> String {
    format!("argument {index} of {kernel} was released, or is memory that OpenCL did not allocate")
}

/// What the call uses or frees, of the objects and allocations that have not been written down.
fn needs(model: &CaptureModel, call: &Call<'_>) -> Vec<Key> {
    let mut keys: Vec<_> = objects_in(call).map(Key::Object).collect();
    let mut addresses: Vec<_> = model::freed_addresses(call).collect();
    if call.function.effect != Effect::SetPointerArgument {
        addresses.extend(host_pointers(call, None).iter().map(|pointer| pointer.address));
    }
    if let Some((object, kernel)) = call.launched().and_then(|it| Some((it, model.kernel(it)?))) {
        keys.extend(model.operands(object).iter().map(|operand| operand.memory));
        for (_, argument) in kernel.set_arguments() {
            if let Argument::Bytes(bytes) = argument {
                keys.extend(model.allocations_reached_from(bytes));
            }
        }
    }
    keys.extend(addresses.into_iter().filter_map(|at| Some(Key::Allocation(model.allocation_reached_by(at)?.0))));
    keys.retain(|&key| model.state(key).is_some_and(|state| state.earlier.is_some()));
    keys
}

/// The call that sets an argument. `None` if its memory is gone or not known.
fn setting(model: &CaptureModel, kernel: Object, index: usize, argument: &Argument) -> Option<SavedCall> {
    let (kernel, index) = (Value::Object(kernel), Value::Number(index as u64));
    let (size, value) = match argument {
        Argument::Object(object) => (POINTER as u64, model.get(*object).map(|_| Value::Object(*object))?),
        Argument::Bytes(bytes) => (bytes.len() as u64, Value::Bytes(bytes)),
        Argument::Empty(size) => (*size, Value::NULL),
        Argument::Pointer(0) => (POINTER as u64, Value::NULL),
        Argument::Pointer(address) => {
            let is_svm = model.allocation_reached_by(*address)?.1.form == Form::Allocation(AllocationKind::Svm);
            let function = if is_svm { id::clSetKernelArgSVMPointer } else { id::clSetKernelArgMemPointerINTEL };
            return Some(SavedCall::new(function, &[kernel, index, Value::Number(*address)], &[]));
        }
        Argument::Unknown => return None,
    };
    Some(SavedCall::new(id::clSetKernelArg, &[kernel, index, Value::Number(size), value], &[]))
}

/// A call of `clSetKernelExecInfo`, without the addresses that have been freed since.
fn without_freed(model: &CaptureModel, mut call: SavedCall) -> Option<SavedCall> {
    if let Value::List(addresses) = call.as_call().input(param::param_value) {
        let is_live = |it: &Value<'_>| it.number().is_some_and(|at| model.allocation_reached_by(at).is_some());
        let (count, live) = (addresses.filter(is_live).count(), encoded(addresses.filter(is_live)));
        call.set(param::param_value_size, Value::Number(Some(count * POINTER).filter(|&size| size > 0)? as u64));
        call.set(param::param_value, Value::List(Values::new(&live)));
    }
    Some(call)
}
