//! Finds out what a launch runs, and with which arguments.

use std::sync::Arc;

use smallvec::SmallVec;

use super::arguments::{Settings, Value};
use super::builds::no_source;
use super::plan::{Choice, Plan};
use super::{KernelCheck, State};
use crate::analysis::check::Site;
use crate::analysis::kernels::protocol::Refusal;
use crate::analysis::kernels::{Argument, Extent, Launch, Parameter, ParameterKind, Space, WorkSize};
use crate::api::{cl, id, param};
use crate::encode::objects;
use crate::intervene::Invocation;
use crate::intervene::pending::QueueTraits;
use crate::model::{Key, Memory, Model};
use crate::os::memory;
use crate::trace::Object;

pub const LEAVE_OUT: &str = "Leave the kernel out with --kernels.";

/// A launch of a kernel that has been rewritten.
pub struct Prepared {
    pub plan: Arc<Plan>,
    pub kernel: Object,
    pub queue: Queue,
    pub launch: Launch,
    pub memories: MemoryArguments,
    /// Whether it may find pointers to SVM or USM in memory.
    pub can_reach_other_memory: bool,
}

#[derive(Clone, Copy)]
pub struct Queue {
    pub object: Object,
    pub handle: u64,
    pub context: u64,
    pub device: u64,
    pub traits: QueueTraits,
}

/// An argument that is a memory object, SVM or USM.
#[derive(Clone, Copy)]
pub struct MemoryArgument {
    pub index: usize,
    pub key: Key,
    pub created: Option<Site>,
    /// The owner of its bytes, and where it begins in that.
    pub root: Key,
    pub offset: u64,
    pub is_write_only: bool,
}

pub type MemoryArguments = SmallVec<[MemoryArgument; 4]>;

impl Queue {
    pub fn is_in_order(&self) -> bool {
        self.traits.is_in_order
    }
}

impl MemoryArgument {
    pub fn name(&self) -> String {
        name_of(self.key)
    }
}

pub fn name_of(key: Key) -> String {
    match key {
        Key::Object(object) => object.to_string(),
        Key::Allocation(start) => format!("the shared memory at {start:#x}"),
    }
}

impl KernelCheck {
    pub(super) fn prepare(&self, call: &Invocation<'_>) -> Result<Prepared, Choice> {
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
                let (arguments, memories) = self.arguments(model, plan, &state.settings).ok_or_else(unseen)?;
                Ok(Some(Prepared {
                    plan: plan.clone(),
                    kernel,
                    queue,
                    launch: Launch { size, arguments },
                    memories,
                    can_reach_other_memory: plan.loads_pointers && model.has_allocations(),
                }))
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
    ) -> Option<(SmallVec<[Argument; 8]>, MemoryArguments)> {
        let program = &plan.rewritten.program;
        let (parameters, mut memories) = (&program.function(plan.kernel).parameters, MemoryArguments::new());
        let mut extent = |index: usize, key: Key, offset| {
            let (state, &Memory { flags, root, offset: start, .. }) = (model.state(key)?.memory, model.memory(key)?);
            let is_write_only = key.object().is_some() && flags & cl::CL_MEM_WRITE_ONLY != 0;
            memories.push(MemoryArgument { index, key, created: state.created, root, offset: start, is_write_only });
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
        (!settings.has_gap && settings.arguments.len() == parameters.len()).then_some((arguments, memories))
    }
}

pub fn builds_of(model: &Model<State>, kernel: Object) -> Option<Vec<Arc<super::Build>>> {
    Some(model.state(model.kernel(kernel)?.program.as_ref()?.object)?.builds.clone())
}

pub fn kernel_name(call: &Invocation<'_>) -> String {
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
