//! Checks the accesses inside kernels. A launch whose accesses cannot be proved good runs a twin in its kernel's place.
//!
//! The program keeps its own programs and kernels, so its queries and its binaries are what they would be without
//! clshim. `analysis/kernels` has the parts that need no driver. A profile uses the same twins to see how
//! kernels use memory (`memory_access`).

mod arguments;
mod batches;
mod builds;
mod copies;
mod host_memory;
mod launch;
mod log_buffer;
mod logging;
mod memory_access;
mod mirror;
mod owned;
mod plan;
mod prepare;
mod probe;
mod server;
mod twin;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};

use self::arguments::Settings as KernelSettings;
use self::batches::{Batches, QueueState};
use self::memory_access::{MemoryAccess, NoChecks};
use self::plan::{Build, Choice};
use self::server::Server;
use self::twin::Instance;
use super::{CheckHooks, Intervention, Invocation, LiveModel, Next, Tracer};
use crate::analysis::check::{Problem, Site};
use crate::api::{Class, CodeForm, Effect, Function, Kind, cl, id, param};
use crate::config::{KernelFilter, Settings};
use crate::encode::objects;
use crate::model::{Changes, Completion, Key, Model};
use crate::os::memory::Memory;

/// Every device aligns the buffers that it allocates for the largest vector.
const BUFFER_ALIGNMENT: u64 = 128;

pub struct KernelCheck {
    /// The calls that set arguments do not pass through it, since a twin needs them exactly as they were made.
    model: LiveModel<State>,
    hooks: &'static dyn CheckHooks,
    server: Server,
    batches: Batches,
    filter: KernelFilter,
    /// Whether these two kinds of access are stopped. They work on many drivers, so the user may ignore them.
    guards_read_only: bool,
    guards_alignment: bool,
    /// Whether any launches are logged, and whether all are.
    logs: bool,
    is_thorough: bool,
    /// With this, nothing is checked, and no twin takes a kernel's place.
    memory_access: Option<MemoryAccess>,
    /// Changes whenever SVM or USM is allocated or freed.
    allocations_revision: AtomicU64,
    unset_user_events: AtomicI64,
}

#[derive(Default)]
struct State {
    memory: MemoryState,
    /// For a program: one for each device.
    builds: Vec<Arc<Build>>,
    kernel: KernelState,
    queue: QueueState,
}

#[derive(Clone, Copy, Default)]
struct MemoryState {
    created: Option<Site>,
    size: u64,
    alignment: u64,
}

#[derive(Default)]
struct KernelState {
    settings: Arc<KernelSettings>,
    /// For the device of its latest launch.
    choice: Option<(u64, Choice)>,
    /// A launch takes it away for as long as it uses it.
    instance: Option<Box<Instance>>,
}

impl Intervention for &'static KernelCheck {
    fn name(&self) -> &'static str {
        "checking inside kernels"
    }

    fn wants(&self, function: &Function) -> bool {
        self.model.follows(function)
            || function.effect == Effect::Launch
            || function.is(Class::Enqueue) && function.blocking.is_some()
            || Completion::may_be_reported_by(function)
            || matches!(function.id, id::clGetProgramInfo | id::clSetEventCallback | id::clCommandNDRangeKernelKHR)
            || matches!(function.id, id::clCreateUserEvent | id::clSetUserEventStatus)
            || matches!(function.id, id::clGetContextInfo | id::clGetCommandQueueInfo | id::clReleaseContext)
    }

    fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        self.read_at_exit(call);
        match (call.function.effect, call.function.id) {
            (Effect::Launch, _) => match &self.memory_access {
                Some(access) => self.launch_after_twin(access, call, next),
                None => self.launch(call, next),
            },
            (Effect::SetArgument | Effect::SetPointerArgument | Effect::SetExecInfo, _) => self.set(call, next),
            (Effect::Build | Effect::Compile, _) => self.build(call, next),
            (Effect::Link, _) => self.link(call, next),
            (Effect::Load(CodeForm::Binary), _) => self.load_binaries(call, next),
            (_, id::clGetProgramInfo) => self.program_info(call, next),
            (_, id::clCommandNDRangeKernelKHR) => self.record_command(call, next),
            (_, id::clCreateUserEvent | id::clSetUserEventStatus) => {
                let (result, change) = (next.forward(), if call.function.id == id::clCreateUserEvent { 1 } else { -1 });
                (!call.has_failed(result)).then(|| self.unset_user_events.fetch_add(change, Relaxed));
                result
            }
            (_, id::clCloneKernel) => {
                let clone = self.follow(call, next);
                self.copy_settings(call.subject(), clone);
                clone
            }
            _ => self.around_waits(call, || self.follow(call, next)),
        }
    }

    fn before_callback(&self, notice: &'static Function, args: &[u64], memory: &Memory) {
        self.batches.before_callback(notice, args, memory);
    }
}

impl KernelCheck {
    /// Without hooks, it records how kernels use memory. It lasts as long as the process.
    pub fn new(
        settings: &Settings,
        tracer: &'static dyn Tracer,
        hooks: Option<&'static dyn CheckHooks>,
    ) -> &'static Self {
        let guards = |problem| hooks.is_some() && !settings.ignore.contains(&problem);
        Box::leak(Box::new(Self {
            model: LiveModel::new(&[Kind::Memory, Kind::Sampler, Kind::Program, Kind::Kernel, Kind::Queue]),
            hooks: hooks.unwrap_or(&NoChecks),
            server: Server::new(hooks.is_some()),
            batches: Batches::new(tracer),
            filter: settings.kernels.clone(),
            guards_read_only: guards(Problem::KernelReadOnly),
            guards_alignment: guards(Problem::KernelMisaligned),
            logs: !settings.bounds_only,
            is_thorough: settings.thorough && hooks.is_some(),
            memory_access: hooks.is_none().then_some(MemoryAccess { tracer, model: settings.memory_model }),
            allocations_revision: 0.into(),
            unset_user_events: 0.into(),
        }))
    }

    fn site(&self, call: &Invocation<'_>) -> Site {
        Site { function: call.function, stack: self.hooks.stack(), time: 0 }
    }

    /// Passes the call on, and tells the model of it.
    fn follow(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        if !self.model.follows(call.function) {
            return next.forward();
        }
        let site = self.site(call);
        // SAFETY: the program's own arguments.
        let (result, (removed, is_unsized)) = unsafe {
            self.model.send(call, call.args, next, |model, changes| {
                let is_unsized = self.start_states(call, site, model, &changes);
                (changes.removed, is_unsized)
            })
        };
        // This releases clshim's own objects, so no lock may be held.
        drop(removed);
        if is_unsized {
            // SAFETY: the driver has just made this memory object.
            let size =
                unsafe { call.client() }.number::<usize>(id::clGetMemObjectInfo, &[result, cl::CL_MEM_SIZE.into()]);
            self.model.with_state(result, |state| state.memory.size = size.unwrap_or(0));
        }
        result
    }

    /// Gives whether the call has made a memory object whose size only the driver knows.
    fn start_states(
        &self,
        call: &Invocation<'_>,
        site: Site,
        model: &mut Model<State>,
        changes: &Changes<State>,
    ) -> bool {
        let mut keys = changes.created.iter().chain(changes.removed.iter().map(|(key, _)| key));
        if keys.any(|key| key.object().is_none()) {
            self.allocations_revision.fetch_add(1, Relaxed);
        }
        let Some(&key) = changes.created.first() else { return false };
        let Some(&memory) = model.memory(key) else { return false };
        let address = match key {
            Key::Allocation(start) => start,
            _ if memory.flags & cl::CL_MEM_USE_HOST_PTR != 0 => call.get(param::host_ptr),
            _ => {
                memory.view_of.and_then(|whole| model.state(whole)).map_or(0, |it| it.memory.alignment) | memory.offset
            }
        };
        let alignment = 1 << (address | BUFFER_ALIGNMENT).trailing_zeros();
        if let Some(state) = model.state_mut(key) {
            state.memory = MemoryState { created: Some(site), size: memory.size, alignment };
        }
        memory.size == 0 && key.object().is_some()
    }

    /// Keeps a call that sets an argument or tells the kernel of SVM, for its twin.
    fn set(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let result = next.forward();
        if !call.has_failed(result) {
            // SAFETY: the driver has just accepted these arguments.
            let setting = unsafe { arguments::Setting::made_by(call) };
            self.model.with_state(call.subject(), |State { kernel, .. }| {
                if !setting.as_ref().is_some_and(|setting| kernel.settings.has(setting)) {
                    Arc::make_mut(&mut kernel.settings).keep(setting);
                }
            });
        }
        result
    }

    /// A clone starts with the arguments of its source.
    fn copy_settings(&self, source: u64, clone: u64) -> Option<()> {
        let (source, clone) = (objects::name(source)?, objects::name(clone)?);
        self.model.with(|model| {
            let settings = model.state(source)?.kernel.settings.clone();
            model.state_mut(clone).map(|state| state.kernel.settings = settings)
        })
    }

    /// Twins and their reports hold references to the context, which the program must not see in its count.
    fn release_idle_objects(&self) {
        let mut released = (Vec::new(), Vec::new(), Vec::new());
        self.model.with(|model| {
            for state in model.states_mut() {
                released.0.extend(state.kernel.instance.take());
                released.1.push(std::mem::take(&mut state.queue));
                released.2.extend(state.builds.iter().cloned());
            }
        });
        released.2.iter().for_each(|build| build.release_twins());
    }
}
