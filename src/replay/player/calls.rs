//! One call's way to the driver and back.

use std::collections::HashSet;
use std::rc::Rc;

use OpenCL::api::{Class, FUNCTIONS, Function, FunctionId, Kind, Returns, Role, cl, groups, id};
use OpenCL::driver::inventory::{Argument, Request};
use OpenCL::driver::{invoke, pad};
use OpenCL::trace::note::Note;
use OpenCL::trace::{Object, Value, Values};

use super::gates::Gate;
use super::marshal::{self, Arguments, Marshal};
use super::transfers::Cargo;
use super::{Player, Stop, whole_inputs};
use crate::replay::script::Made;

/// A call that is ready for the driver.
pub struct Prepared {
    pub arguments: Arguments,
    target: usize,
    platform: u64,
    /// For a command.
    pub queue: Option<Object>,
    pub gate: Gate,
    pub cargo: Cargo,
}

impl Player<'_> {
    pub(super) fn prepare(&mut self, made: &Made) -> Result<Prepared, String> {
        let (call, platform) = (made.call(), self.platform(made)?);
        let whole = whole_inputs(made, self.data)?;
        let value = |(index, value)| whole.get(&index).map_or(value, |whole| Values::new(whole).at(0));
        let values: Vec<_> = call.inputs.enumerate().map(value).collect();
        let (devices, objects) = (&self.devices, &self.objects);
        let handle = |object: Object, kind| match (object.kind, kind, devices.get(object)) {
            (Kind::Platform, Kind::Platform, _) => Ok(platform),
            (_, Kind::Device, Some(device)) => Ok(device.handle),
            _ => objects.handle(object, kind),
        };
        let mut arguments = Marshal { handle: &handle, addresses: &mut self.addresses }.call(made.function, &values)?;
        if made.function.id == id::clCreateContextFromType {
            let listed =
                noted_devices(made).map(|device| handle(device, Kind::Device)).collect::<Result<Vec<_>, _>>()?;
            let [properties, _, _, _, errcode, ..] = arguments.args;
            let args = [properties, listed.len() as u64, arguments.keep_words(&listed), 0, 0, errcode];
            replace(&mut arguments, id::clCreateContext, &args);
        }
        self.adapt(made, &mut arguments, platform)?;
        let target = self.target(arguments.function, platform)?;

        let queue = call.inputs.at(0).object().filter(|_| made.function.classes.contains(&Class::Enqueue));
        let gated = queue.filter(|_| !self.gates.are_all_open());
        let gate = gated
            .map_or_else(Gate::new, |queue| self.gates.of_command(&call, queue, self.is_ordered(arguments.args[0])));
        if !gate.is_empty() && call.status() == Some(cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) {
            return Err("it fails only once a later call has set a user event".into());
        }
        let cargo = self.load(made, &mut arguments)?;
        for index in std::mem::take(&mut arguments.foreign) {
            arguments.args[index] = self.addresses.translate(arguments.args[index], 0)?;
        }
        Ok(Prepared { arguments, target, platform, queue, gate, cargo })
    }

    fn platform(&self, made: &Made) -> Result<u64, String> {
        let inputs = made
            .call()
            .inputs
            .flat_map(|value| value.object().into_iter().chain(value.items().filter_map(Value::object)));
        let of = |object| self.objects.platform(object).or_else(|| Some(self.devices.get(object)?.platform));
        let first = || made.call().inputs.at(0).object().and_then(|it| self.objects.handle(it, it.kind).err());
        noted_devices(made)
            .chain(inputs)
            .find_map(of)
            .ok_or_else(|| first().unwrap_or("it names no live object".into()))
    }

    /// The changes that another device, and the lack of callbacks, call for.
    fn adapt(&mut self, made: &Made, arguments: &mut Arguments, platform: u64) -> Result<(), String> {
        let (function, args) = (arguments.function, arguments.args);
        let request = Request { function, args: &args, memory: self.memory };
        let is_old = || self.devices.on(platform).is_some_and(|device| device.version < 200);
        // Several of the capture's devices may be one here.
        if let Some(name) = ["devices", "device_list"].into_iter().find(|name| request.get(name) != 0) {
            let (mut seen, count) = (HashSet::new(), request.get("num_devices"));
            let kept: Vec<_> = request
                .words(request.get(name), count)
                .unwrap_or_default()
                .into_iter()
                .map(|it| seen.insert(it))
                .collect();
            let per_device: &[_] =
                if function.id == id::clCreateProgramWithBinary { &[name, "lengths", "binaries"] } else { &[name] };
            for name in per_device.iter().filter(|_| kept.contains(&false)) {
                let words = request.words(request.get(name), count).ok_or("one of its lists is missing")?;
                let words: Vec<_> =
                    words.into_iter().zip(&kept).filter(|(_, kept)| **kept).map(|(word, _)| word).collect();
                let address = arguments.keep_words(&words);
                arguments.set(name, address);
                arguments.set("num_devices", words.len() as u64);
            }
        }
        match function.id {
            id::clBuildProgram | id::clCompileProgram => self.offer_includes(made, arguments)?,
            id::clCreateCommandQueueWithProperties if is_old() => {
                let properties = made.input("properties").items().filter_map(Value::number).collect::<Vec<_>>();
                if properties.len() <= 2
                    && properties.first().is_none_or(|&key| key == u64::from(cl::CL_QUEUE_PROPERTIES))
                {
                    replace(
                        arguments,
                        id::clCreateCommandQueue,
                        &[args[0], args[1], *properties.last().unwrap_or(&0), args[3]],
                    );
                }
            }
            // The program's callback freed the memory, with calls of its own.
            id::clEnqueueSVMFree if made.input("pfn_free_func") != Value::NULL => {
                replace(arguments, id::clEnqueueMarkerWithWaitList, &[args[0], args[5], args[6], args[7]]);
            }
            id::clSVMFree | id::clMemFreeINTEL | id::clMemBlockingFreeINTEL => self.settle(),
            id::clCreateKernelsInProgram if args[2] != 0 && args[3] == 0 => arguments.args[3] = arguments.keep(&[]),
            _ if request.is_launch() => {
                let is_gone = |argument: &Argument<_>| match argument {
                    Argument::Memory(storage, _) => {
                        storage.upgrade().is_none_or(|storage| !self.inventory.holds(&storage))
                    }
                    _ => false,
                };
                if let Some((index, _)) = self.inventory.arguments(args[1]).find(|(_, argument)| is_gone(argument)) {
                    return Err(format!("the memory in its argument {index} was released before the launch"));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn target(&self, function: &Function, platform: u64) -> Result<usize, String> {
        let device = self.devices.on(platform).ok_or("it belongs to no device")?;
        let version = |number: u16| format!("OpenCL {}.{}", number / 100, number / 10 % 10);
        let found = match function.extension {
            // SAFETY: the platform is the driver's, and new enough.
            Some(_) if device.version >= 120 => unsafe { self.driver.extension(platform, function.id) },
            None if device.version >= function.since => {
                if !self.asker.has(function.id, platform) {
                    return Err(format!("the driver of {} does not have this function", device.title()));
                }
                self.driver.get(function.id)
            }
            _ => None,
        };
        let needed = || function.extension.map_or_else(|| version(function.since), str::to_owned);
        found.ok_or_else(|| format!("it needs {}, which {} lacks", needed(), device.title()))
    }

    pub(super) fn make(&mut self, made: &Rc<Made>, mut prepared: Prepared) -> Result<(), Stop> {
        let is_inspected = self.before_launch(made, &prepared)?;
        let slot = self.before_queueing(made, &mut prepared);
        let (function, args) = (prepared.arguments.function, prepared.arguments.args);
        let request = Request { function, args: &args, memory: self.memory };
        self.inventory.sending(&request);
        // SAFETY: the marshal and the cargo have given each pointer memory of the size that the call states.
        let result = unsafe { invoke(function.id, prepared.target, &args) };

        // Even a failed link gives a program.
        if result != 0 || function.returns == Returns::Status {
            self.bind(made, &request, result, prepared.platform);
        }
        self.compare_status(made, &request, result, prepared.platform)?;
        if !request.succeeded(result) {
            return Ok(());
        }
        let storage = self.inventory.succeeded(&request, result);
        self.follow(made, function.id, storage.as_ref());
        self.follow_copy(&request);
        if let Some(storage) = storage.filter(|_| request.get("flags") & cl::CL_MEM_USE_HOST_PTR != 0) {
            storage.state.host.set(prepared.cargo.supplied);
        }
        let region = self.unload(made, &request, result, &mut prepared.cargo);
        self.queued(made, &mut prepared, slot, region);
        self.after_launch(made, &prepared, is_inspected)
    }

    /// Gives the objects that the call has made their names from the capture.
    fn bind(&mut self, made: &Made, request: &Request<'_>, result: u64, platform: u64) {
        let (call, function) = (made.call(), request.function);
        let first = call.inputs.at(0).object();
        if let (Returns::Object(_), Some(object)) = (function.returns, call.result().object()) {
            let behind = call.input("image_desc").items().filter_map(Value::object);
            let owner = match function.id {
                id::clCloneKernel => first.and_then(|kernel| self.objects.ancestor(kernel, Kind::Program)),
                _ => first,
            };
            self.objects.add(object, result, platform, owner.into_iter().chain(behind).collect());
        }
        for (_, param, value) in call.outputs().filter(|_| request.succeeded(result)) {
            let (address, mut named) = (request.get(param.name), Vec::from_iter(value.object()));
            let owner = match param.role {
                Role::Out { creates: true, .. } => first.and_then(|queue| self.objects.ancestor(queue, Kind::Context)),
                Role::OutArray { creates: true, .. } => first,
                _ => continue,
            };
            named.extend(value.items().filter_map(Value::object));
            let room = if matches!(param.role, Role::Out { .. }) {
                1
            } else {
                request.find(&["num_kernels", "num_devices"]).unwrap_or(0)
            };
            // SAFETY: the marshal made room for that many.
            let mut handles = if address == 0 { vec![] } else { unsafe { marshal::handles(address, room as usize) } };
            handles.retain(|&handle| handle != 0);
            for object in named {
                // Drivers list a program's kernels in different orders.
                let wanted = call.describe(object).map(|kernel| &kernel.name);
                let name =
                    |handle| self.asker.string(id::clGetKernelInfo, &[handle, cl::CL_KERNEL_FUNCTION_NAME.into()]);
                if let Some(at) = handles.iter().position(|&handle| wanted.is_none() || name(handle).as_ref() == wanted)
                {
                    self.objects.add(object, handles.remove(at), platform, Vec::from_iter(owner));
                }
            }
        }
    }

    /// Keeps track of what a successful call has changed.
    fn follow(&mut self, made: &Made, function: FunctionId, storage: Option<&super::Stored>) {
        let (call, result) = (made.call(), made.call().result());
        if let Some(storage) = storage {
            storage.state.object.set(result.object());
            if let Some(address) = result.number() {
                storage.state.captured_address.set(address);
                self.addresses.add(address, storage.handle, storage.size);
            }
        }
        match (function, result.object().or(call.inputs.at(0).object())) {
            (id::clCreateUserEvent, Some(event)) => self.gates.add(event),
            (id::clSetUserEventStatus, Some(event)) => self.gates.set(event),
            (id::clCreateProgramWithBinary, Some(program)) => _ = self.binaries.insert(program),
            (id::clFinish, Some(queue)) => _ = self.unfinished.remove(&queue),
            _ => made.freed().into_iter().for_each(|address| self.addresses.remove(address)),
        }
    }

    fn compare_status(&self, made: &Made, request: &Request<'_>, result: u64, platform: u64) -> Result<(), Stop> {
        let (status, succeeded) = (request.status(result), request.succeeded(result));
        let Some(captured) = made.call().status() else { return Ok(()) };
        // With a callback, a build that fails may say so only there.
        let was_told_later = made.input("pfn_notify") != Value::NULL && made.function.classes.contains(&Class::Program);
        if status == captured && succeeded != made.has_failed() {
            return Ok(());
        }
        let shown = |status: i32, succeeded: bool| match groups::cl_status.find(i64::from(status) as u64) {
            _ if status == cl::CL_SUCCESS && !succeeded => "NULL".into(),
            Some(constant) => constant.name.to_owned(),
            None => status.to_string(),
        };
        let (here, there) = (shown(status, succeeded), shown(captured, !made.has_failed()));
        let head = format!("{} gives {here} in the replay, and gave {there} in the capture", made.title());
        let lines = [vec![head, made.line()], self.explain(made, request, result, platform)].concat();
        if was_told_later && captured == cl::CL_SUCCESS && !self.is_foreign_binary(made) {
            lines.iter().for_each(|line| (self.warn)(line));
            return Ok(());
        }
        Err(if self.is_foreign_binary(made) && !succeeded { Stop::Refused(lines) } else { Stop::Differs(lines) })
    }
}

fn noted_devices(made: &Made) -> impl Iterator<Item = Object> {
    made.notes.iter().filter_map(|note| if let Note::Device { device, .. } = note { Some(*device) } else { None })
}

fn replace(arguments: &mut Arguments, function: FunctionId, args: &[u64]) {
    (arguments.function, arguments.args) = (&FUNCTIONS[usize::from(function)], pad(args));
}
