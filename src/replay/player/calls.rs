//! Prepares one call, sends it to the driver, and compares its status.

use std::collections::HashSet;
use std::rc::Rc;

use OpenCL::api::{AllocationKind, Class, Effect, FUNCTIONS, Function, FunctionId, Kind, cl, groups, id, param};
use OpenCL::driver::{invoke, pad};
use OpenCL::model::{Argument, Form};
use OpenCL::trace::note::Note;
use OpenCL::trace::{Object, Value};

use super::marshal::{Arguments, Marshal};
use super::{Player, Prepared, objects};
use crate::replay::captured_call::CapturedCall;
use crate::replay::ending::Stop;

impl Player<'_> {
    pub(super) fn prepare(&mut self, captured: &Rc<CapturedCall>) -> Result<Prepared, String> {
        let (call, platform) = (captured.call(), self.platform(captured)?);
        let (values, devices, model) = (Vec::from_iter(call.inputs), &self.devices, &self.model);
        let handle = |object: Object, kind| match (object.kind, kind, devices.get(object)) {
            (Kind::Platform, Kind::Platform, _) => Ok(platform),
            (_, Kind::Device, Some(device)) => Ok(device.handle),
            _ => objects::handle(model, object, kind),
        };
        let mut arguments =
            Marshal { handle: &handle, addresses: &mut self.addresses }.call(captured.function, &values)?;
        if captured.function.id == id::clCreateContextFromType {
            let listed =
                noted_devices(captured).map(|device| handle(device, Kind::Device)).collect::<Result<Vec<_>, _>>()?;
            let [properties, errcode] = [param::properties, param::errcode_ret].map(|name| arguments.get(name));
            let args = [properties, listed.len() as u64, arguments.keep_words(&listed), 0, 0, errcode];
            replace(&mut arguments, id::clCreateContext, &args);
        }
        self.adapt(captured, &mut arguments, platform)?;
        let target = self.target(arguments.function, platform)?;

        let queue = call.subject().filter(|_| captured.function.is(Class::Enqueue));
        let dependencies = queue.map(|_| self.model.dependencies_of(&call).0).unwrap_or_default();
        if self.model.is_blocked(&dependencies)
            && call.status() == Some(cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
        {
            return Err("it fails only once a later call has set a user event".into());
        }
        let host = self.provide_host_memory(captured, &mut arguments)?;
        for index in std::mem::take(&mut arguments.untranslated) {
            arguments.args[index] = self.addresses.translate(arguments.args[index], 0)?;
        }
        Ok(Prepared { captured: captured.clone(), arguments, target, platform, queue, dependencies, host })
    }

    fn platform(&self, captured: &CapturedCall) -> Result<u64, String> {
        let inputs = captured.call().inputs.flat_map(Value::flatten).filter_map(Value::object);
        let of = |object| self.platform_of(object).or_else(|| Some(self.devices.get(object)?.platform));
        let reason = || captured.call().subject().and_then(|it| self.handle(it).err());
        let found = noted_devices(captured).chain(inputs).find_map(of);
        found.ok_or_else(|| reason().unwrap_or("none of its arguments is a live object".into()))
    }

    /// Makes the changes that are needed on another device, and because replay runs no callbacks.
    fn adapt(&mut self, captured: &CapturedCall, arguments: &mut Arguments, platform: u64) -> Result<(), String> {
        let (call, function) = (captured.call(), arguments.function);
        remove_repeated_devices(arguments)?;
        let is_old = || self.devices.on(platform).is_some_and(|device| device.version < 200);
        match function.effect {
            Effect::Build | Effect::Compile => self.provide_includes(captured, arguments)?,
            // The program's callback freed the memory, with calls of its own.
            Effect::Free(_) if call.number(param::pfn_free_func) != 0 => {
                let kept = [param::command_queue, param::num_events_in_wait_list, param::event_wait_list, param::event];
                replace(arguments, id::clEnqueueMarkerWithWaitList, &kept.map(|name| arguments.get(name)));
            }
            Effect::Free(_) if !function.is(Class::Enqueue) => self.finish_all(),
            Effect::Launch => call.launched().map_or(Ok(()), |kernel| self.check_arguments(kernel, platform))?,
            _ if function.id == id::clCreateCommandQueueWithProperties && is_old() => {
                let properties: Vec<_> = call.input(param::properties).items().filter_map(Value::number).collect();
                let flags = match properties[..] {
                    [] => 0,
                    [key, flags] if key == u64::from(cl::CL_QUEUE_PROPERTIES) => flags,
                    _ => return Ok(()),
                };
                let [context, device, errcode] =
                    [param::context, param::device, param::errcode_ret].map(|it| arguments.get(it));
                replace(arguments, id::clCreateCommandQueue, &[context, device, flags, errcode]);
            }
            _ => {}
        }
        Ok(())
    }

    /// Makes sure that a launch gives the driver no memory that the replay has released.
    fn check_arguments(&self, kernel: Object, platform: u64) -> Result<(), String> {
        for (index, argument) in self.model.kernel(kernel).into_iter().flat_map(|kernel| kernel.set_arguments()) {
            let released = || format!("the memory in its argument {index} was released before the launch");
            match *argument {
                Argument::Object(object) if object.kind.family() == Kind::Memory => {
                    self.model.storage(object).ok_or_else(released)?;
                }
                // A new allocation may have a freed one's address in the capture, but not in the replay.
                Argument::Pointer(address @ 1..) if self.addresses.has_freed_any => {
                    let function = match self.model.storage_at(address, 0).ok_or_else(released)?.form {
                        Form::Allocation(AllocationKind::Svm) => id::clSetKernelArgSVMPointer,
                        _ => id::clSetKernelArgMemPointerINTEL,
                    };
                    let args = pad(&[self.handle(kernel)?, index as u64, self.addresses.translate(address, 0)?]);
                    let target = self.target(&FUNCTIONS[usize::from(function)], platform)?;
                    // SAFETY: the kernel and the allocation are alive.
                    unsafe { invoke(function, target, &args) };
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn target(&self, function: &Function, platform: u64) -> Result<usize, String> {
        let device = self.devices.on(platform).ok_or("its platform has no device in this replay")?;
        let version = |number: u16| format!("OpenCL {}.{}", number / 100, number / 10 % 10);
        let found = match function.extension {
            // SAFETY: the platform is the driver's, and new enough.
            Some(_) if device.version >= 120 => unsafe { self.setup.driver.extension(platform, function.id) },
            None if device.version >= function.since => {
                if !self.client.has(function.id, platform) {
                    return Err(format!("the driver of {} does not have this function", device.title()));
                }
                self.setup.driver.get(function.id)
            }
            _ => None,
        };
        let needed = || function.extension.map_or_else(|| version(function.since), str::to_owned);
        found.ok_or_else(|| format!("it needs {}, which {} lacks", needed(), device.title()))
    }

    pub(super) fn send(&mut self, mut prepared: Prepared) -> Result<(), Stop> {
        let captured = &prepared.captured.clone();
        let is_inspected = self.before_launch(captured, &prepared)?;
        let event = self.before_enqueue(captured, &mut prepared);
        // SAFETY: each pointer among the arguments leads to the replay's own memory, of the size that the call states.
        let result = unsafe { invoke(prepared.arguments.function.id, prepared.target, &prepared.arguments.args) };

        self.compare_status(captured, &prepared, result)?;
        // Even a failed link gives a program.
        let (call, storage) = (captured.call(), self.update_model(&prepared, result));
        if !prepared.arguments.succeeded(result) {
            return Ok(());
        }
        if let Some(queue) = call.subject().filter(|_| call.function.effect == Effect::Wait) {
            self.unfinished.remove(&queue);
        }
        self.follow_copy(&call);
        storage.inspect(|storage| self.attach_host_memory(storage, &mut prepared.host));
        let region = self.add_mapping(captured, &prepared, result);
        self.after_enqueue(&mut prepared, event, region);
        self.after_launch(&prepared, is_inspected)
    }

    fn compare_status(&self, captured: &CapturedCall, prepared: &Prepared, result: u64) -> Result<(), Stop> {
        let (status, succeeded) = (prepared.arguments.status(result), prepared.arguments.succeeded(result));
        let Some(expected) = captured.call().status() else { return Ok(()) };
        // With a callback, a build that fails may say so only there.
        let has_callback = captured.input(param::pfn_notify) != Value::NULL && captured.function.is(Class::Program);
        if status == expected && succeeded != captured.has_failed() {
            return Ok(());
        }
        let shown = |status: i32, succeeded: bool| match groups::cl_status.find(i64::from(status) as u64) {
            _ if status == cl::CL_SUCCESS && !succeeded => "NULL".into(),
            Some(constant) => constant.name.to_owned(),
            None => status.to_string(),
        };
        let (here, there) = (shown(status, succeeded), shown(expected, !captured.has_failed()));
        let head = format!("{} returns {here} in the replay, but returned {there} in the capture", captured.title());
        let lines = [vec![head, captured.line()], self.explain(captured, prepared, result)].concat();
        if has_callback && expected == cl::CL_SUCCESS && !self.uses_binary(captured) {
            lines.iter().for_each(|line| (self.setup.warn)(line));
            return Ok(());
        }
        Err(if self.uses_binary(captured) && !succeeded { Stop::Refused(lines) } else { Stop::Differs(lines) })
    }
}

fn noted_devices(captured: &CapturedCall) -> impl Iterator<Item = Object> {
    captured.notes.iter().filter_map(|note| if let Note::Device { device, .. } = note { Some(*device) } else { None })
}

/// Several of the capture's devices may be one device here.
fn remove_repeated_devices(arguments: &mut Arguments) -> Result<(), String> {
    let count = arguments.get(param::num_devices);
    let devices = [param::devices, param::device_list].into_iter().find_map(|name| arguments.words(name, count));
    let mut seen = HashSet::new();
    let is_first: Vec<_> = devices.into_iter().flatten().map(|device| seen.insert(device)).collect();
    for name in [param::devices, param::device_list, param::lengths, param::binaries] {
        if is_first.contains(&false) && arguments.function.param(name).is_some() {
            let words = arguments.words(name, count).ok_or("one of its lists is missing")?;
            let kept: Vec<_> = words.into_iter().zip(&is_first).filter(|it| *it.1).map(|it| it.0).collect();
            let address = arguments.keep_words(&kept);
            arguments.set(name, address);
            arguments.set(param::num_devices, kept.len() as u64);
        }
    }
    Ok(())
}

fn replace(arguments: &mut Arguments, function: FunctionId, args: &[u64]) {
    arguments.untranslated.clear();
    (arguments.function, arguments.args) = (&FUNCTIONS[usize::from(function)], pad(args));
}
