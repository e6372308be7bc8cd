//! Runs a launch as it is if its accesses are proved good, and otherwise on a twin.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::arguments::{Settings, Value};
use super::batches::{Launched, Origins, Queue};
use super::builds::no_source;
use super::plan::{Choice, Plan};
use super::twin::{Extra, Instance, Twin};
use super::{KernelCheck, State};
use crate::analysis::check::{Finding, Problem};
use crate::analysis::kernels::protocol::Refusal;
use crate::analysis::kernels::{Argument, Extent, Launch, Parameter, ParameterKind, Space, WorkSize, descriptor};
use crate::api::{cl, id, param};
use crate::driver::Word;
use crate::encode::objects;
use crate::intervene::{Invocation, Next};
use crate::model::{Key, Model};
use crate::os::memory;
use crate::trace::Object;

const LEAVE_OUT: &str = "Leave the kernel out with --kernels.";

/// A launch of a kernel that has been rewritten.
struct Prepared {
    plan: Arc<Plan>,
    kernel: Object,
    queue: Queue,
    launch: Launch,
    origins: Origins,
}

impl KernelCheck {
    pub(super) fn launch(&'static self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        self.try_launch(call, next, false)
    }

    fn try_launch(&'static self, call: &Invocation<'_>, next: Next<'_>, is_retry: bool) -> u64 {
        let prepared = match self.prepare(call) {
            Ok(prepared) => prepared,
            Err(Choice::Refused(refused)) => return self.leave_out(call, next, Some((&refused.0, &refused.1))),
            Err(_) => return self.leave_out(call, next, None),
        };
        let checks = prepared.plan.unproved(&prepared.launch);
        let is_bound = prepared.plan.rewritten.program.has_global_variables;
        if checks.sites.is_empty() && !is_bound {
            let result = next.forward();
            self.hooks.count_launches((!call.has_failed(result)).into(), 0);
            return result;
        }
        let plan = prepared.plan.clone();
        let is_lean = is_retry || plan.needs_lean_twin.load(Relaxed);
        let (rewritten, twin) = (&plan.rewritten, plan.twin(&checks, is_lean, &self.filter, &self.server));
        let refusal = match &twin.program {
            Err(refusal) => refusal.clone(),
            Ok(_) if rewritten.uses_twin.get() == Some(&false) => Refusal::new(
                "its program has global variables, and an earlier launch has used the program's own",
                LEAVE_OUT,
            ),
            Ok(_) if self.launch_twin(call, &next, prepared, &twin).is_some() => {
                rewritten.uses_twin.get_or_init(|| true.into());
                if is_retry {
                    plan.needs_lean_twin.store(true, Relaxed);
                }
                return cl::CL_SUCCESS.to_word();
            }
            Ok(_) if !is_lean && !is_bound && rewritten.device.is_gpu() => {
                twin.mark_tried();
                return self.try_launch(call, next, true);
            }
            // The program's own kernel would not see what earlier launches have written to the variables.
            Ok(_) if is_bound && rewritten.uses_twin.get() == Some(&true) => {
                let reason =
                    "the driver refuses its twin, which holds its program's global variables, so the launch fails";
                self.report_refusal(
                    call,
                    &Refusal::new(reason, "Leave all kernels of its program out with --kernels."),
                );
                return next.refuse(cl::CL_OUT_OF_RESOURCES);
            }
            Ok(_) => Refusal::new(
                "its twin does not fit the device with this work-group size, local memory and number of arguments",
                "Launch it with smaller work-groups, or leave it out with --kernels.",
            ),
        };
        twin.mark_tried();
        let result = self.leave_out(call, next, Some((&refusal, &plan.has_reported)).filter(|_| plan.is_chosen));
        if is_bound && !call.has_failed(result) {
            rewritten.uses_twin.get_or_init(|| false.into());
        }
        result
    }

    /// Runs the program's own kernel, and says once why.
    fn leave_out(&self, call: &Invocation<'_>, next: Next<'_>, why: Option<(&Refusal, &AtomicBool)>) -> u64 {
        let result = next.forward();
        if !call.has_failed(result) {
            self.hooks.count_launches(0, 1);
            if let Some((refusal, _)) = why.filter(|(_, has_reported)| !has_reported.swap(true, Relaxed)) {
                self.report_refusal(call, refusal);
            }
        }
        result
    }

    fn report_refusal(&self, call: &Invocation<'_>, Refusal { reason, remedy }: &Refusal) {
        let message = format!("kernel \"{}\" was not checked inside, because {reason}", kernel_name(call));
        let finding = Finding { details: remedy.clone(), ..Finding::new(Problem::KernelNotChecked, message) };
        self.hooks.report(vec![finding.note().at("launched", self.site(call))]);
    }

    /// A command buffer runs the program's own kernel.
    pub(super) fn record_command(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let result = next.forward();
        if !call.has_failed(result) && self.filter.admits(&kernel_name(call)) {
            let program =
                objects::name(call.get(param::kernel)).and_then(|it| self.model.with(|model| builds_of(model, it)));
            for build in program.into_iter().flatten() {
                if let Choice::Checked(plan) = build.choice(&kernel_name(call), &self.filter, &self.server) {
                    plan.rewritten.uses_twin.get_or_init(|| (!plan.rewritten.program.has_global_variables).into());
                }
            }
            self.report_refusal(call, &Refusal::new("it is in a command buffer", "Launch it on a queue to check it."));
        }
        result
    }

    fn prepare(&self, call: &Invocation<'_>) -> Result<Prepared, Choice> {
        let refused = |reason: &str| Choice::refused(Refusal::new(reason, LEAVE_OUT));
        let unseen = || refused("clshim did not see how its kernel, its queue or its arguments were made");
        let kernel = objects::name(call.get(param::kernel)).ok_or_else(unseen)?;
        let (queue, size) = self.queue(call).zip(work_size(call)).ok_or_else(unseen)?;
        loop {
            let described = self.model.with(|model| {
                let state = &model.state(kernel).ok_or_else(unseen)?.kernel;
                let plan = match state.choice.as_ref().filter(|(device, _)| *device == queue.device) {
                    Some((_, Choice::Checked(plan))) => plan,
                    Some((_, other)) => return Err(other.clone()),
                    None => return Ok(None),
                };
                let (arguments, origins) = self.arguments(model, plan, &state.settings).ok_or_else(unseen)?;
                Ok(Some(Prepared { plan: plan.clone(), kernel, queue, launch: Launch { size, arguments }, origins }))
            });
            if let Some(prepared) = described? {
                return Ok(prepared);
            }
            let mut choice = Some((queue.device, self.choose(call, kernel, queue.device)));
            self.model.with(|model| {
                model.state_mut(kernel).map(|state| std::mem::swap(&mut state.kernel.choice, &mut choice))
            });
        }
    }

    fn choose(&self, call: &Invocation<'_>, kernel: Object, device: u64) -> Choice {
        let (name, builds) = (kernel_name(call), self.model.with(|model| builds_of(model, kernel)).unwrap_or_default());
        // SAFETY: the program's queue keeps its device alive, and a device its parent.
        let client = unsafe { call.client() };
        let parent =
            |&device: &u64| client.number::<usize>(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_PARENT_DEVICE.into()]);
        let mut devices = std::iter::successors(Some(device), parent).take_while(|&device| device != 0).take(16);
        match devices.find_map(|device| builds.iter().find(|build| build.device.handle == device)) {
            Some(build) => build.choice(&name, &self.filter, &self.server),
            None if self.filter.admits(&name) => Choice::refused(self.server.check().err().unwrap_or_else(no_source)),
            None => Choice::Filtered,
        }
    }

    /// `None` if an argument is not set, or its object is gone.
    fn arguments(
        &self,
        model: &Model<State>,
        plan: &Plan,
        settings: &Settings,
    ) -> Option<(SmallVec<[Argument; 8]>, Origins)> {
        let program = &plan.rewritten.program;
        let (parameters, mut origins) = (&program.function(plan.kernel).parameters, Origins::new());
        let mut extent = |index: usize, key: Key, offset| {
            let (state, flags) = (model.state(key)?.memory, model.memory(key)?.flags);
            origins.push((index, key, state.created));
            let is_read_only = self.guards_read_only && flags & cl::CL_MEM_READ_ONLY != 0;
            Some(Argument::Memory(Extent { size: state.size, offset, alignment: state.alignment, is_read_only }))
        };
        let argument = |(index, Parameter { kind, variable }): (usize, &Parameter)| {
            Some(match (*kind, &settings.arguments.get(index)?.as_ref()?.value) {
                (ParameterKind::Pointer(Space::Local, object), &Value::Empty(size)) => {
                    let alignment = program.objects[object as usize].alignment;
                    Argument::Memory(Extent { size, offset: 0, alignment, is_read_only: false })
                }
                (ParameterKind::Pointer(..), Value::Empty(_) | Value::Pointer(0)) => Argument::Null,
                (ParameterKind::Pointer(..), Value::Bytes(bytes, _)) if bytes.iter().all(|&byte| byte == 0) => {
                    Argument::Null
                }
                (ParameterKind::Pointer(..), &Value::Bytes(_, Some(buffer))) => extent(index, buffer.into(), 0)?,
                (ParameterKind::Pointer(..), &Value::Pointer(at)) => match model.allocation_reached_by(at) {
                    Some((start, _)) => extent(index, Key::Allocation(start), at - start)?,
                    None => Argument::Unknown,
                },
                (ParameterKind::Image(_), &Value::Bytes(_, image)) => {
                    image.map_or(Some(()), |image| extent(index, image.into(), 0).map(drop))?;
                    Argument::Number(0)
                }
                (ParameterKind::Sampler, &Value::Sampler(_, sampler, bits)) => {
                    model.get(sampler).map(|_| Argument::Number(bits))?
                }
                (ParameterKind::Value, Value::Bytes(bytes, _)) if variable.is_some() && bytes.len() <= 8 => {
                    Argument::Number(memory::unsigned(bytes))
                }
                _ => Argument::Unknown,
            })
        };
        let arguments = parameters.iter().enumerate().map(argument).collect::<Option<_>>()?;
        (!settings.has_gap && settings.arguments.len() == parameters.len()).then_some((arguments, origins))
    }

    /// `None` if the driver refuses the twin's launch.
    fn launch_twin(
        &'static self,
        call: &Invocation<'_>,
        next: &Next<'_>,
        prepared: Prepared,
        twin: &Arc<Twin>,
    ) -> Option<()> {
        let Prepared { plan, kernel, queue, launch, origins } = prepared;
        let take = |state: &mut State| (state.kernel.settings.clone(), state.kernel.instance.take());
        let (settings, instance) = self.model.with(|model| model.state_mut(kernel).map(take))?;
        let mut instance =
            instance.filter(|it| Arc::ptr_eq(&it.twin, twin)).or_else(|| Instance::new(twin, plan.name()))?;
        let allocations = if plan.loads_pointers { Some(self.allocations(call, queue)?) } else { None };
        let mut batch = self.open_batch(call, queue)?;
        let launched = Launched { plan, twin: twin.clone(), launch, origins, site: self.site(call) };

        let parameters = launched.plan.rewritten.program.function(launched.plan.kernel).parameters.iter();
        let descriptors =
            parameters.zip(&launched.launch.arguments).filter_map(|(parameter, &argument)| match parameter.kind {
                ParameterKind::Pointer(_, object) | ParameterKind::Image(object) => {
                    Some(descriptor::of(object, argument))
                }
                ParameterKind::Sampler => Some(descriptor::of(0, argument)),
                ParameterKind::Value => None,
            });
        let table = allocations.as_deref().unwrap_or(batch.report());
        let fixed = [Extra::Buffer(batch.report()), Extra::Number(batch.argument_for(&launched)), Extra::Buffer(table)];
        let args = call.args_with([(param::kernel, instance.kernel.handle)]);
        // SAFETY: the model has just shown the arguments to be alive, and the launch's other arguments are the program's.
        let has_run = unsafe {
            instance.set(&settings, fixed.into_iter().chain(descriptors.map(Extra::Descriptor)))
                && instance.kernel.client().at(call.target).call(call.function.id, &args)
        };
        if has_run {
            next.mark_done(cl::CL_SUCCESS.to_word());
            batch.add(launched);
        }
        self.put_back(batch, call);
        let mut spare = Some(instance);
        self.model
            .with(|model| model.state_mut(kernel).map(|state| std::mem::swap(&mut state.kernel.instance, &mut spare)));
        has_run.then_some(())
    }
}

fn builds_of(model: &Model<State>, kernel: Object) -> Option<Vec<Arc<super::Build>>> {
    Some(model.state(model.kernel(kernel)?.program.as_ref()?.object)?.builds.clone())
}

fn kernel_name(call: &Invocation<'_>) -> String {
    objects::kernel(call.get(param::kernel)).map(|kernel| kernel.name.to_string()).unwrap_or_default()
}

/// `None` if the driver is going to refuse it.
fn work_size(call: &Invocation<'_>) -> Option<WorkSize> {
    let Some(dimensions) = call.arg(param::work_dim) else {
        return Some(WorkSize { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) });
    };
    let dimensions = Some(dimensions as u32 as usize).filter(|count| (1..=3).contains(count))?;
    let sizes = |name, unused: u64| {
        let bytes = call.memory.bytes(call.get(name), dimensions * size_of::<usize>())?;
        let mut given = bytes.chunks_exact(size_of::<usize>()).map(memory::unsigned);
        Some([(); 3].map(|()| given.next().unwrap_or(unused)))
    };
    let (offset, local) = (sizes(param::global_work_offset, 0).unwrap_or_default(), sizes(param::local_work_size, 1));
    // Some drivers take a local size of zero as leave to choose one.
    let local = local.filter(|local| !local.contains(&0));
    Some(WorkSize { dimensions, offset, global: sizes(param::global_work_size, 1).unwrap_or([0; 3]), local })
}
