//! Asks the driver for what the checks need: the version of each platform, and the limits that may explain a failure.

use super::{CheckHooks, Intervention, Invocation, Next};
use crate::analysis::check::Facts;
use crate::api::{Class, Effect, Function, FunctionId, Kind, Returns, cl, id, param};
use crate::driver::client::Client;
use crate::encode::objects;

pub struct FactQueries(pub &'static dyn CheckHooks);

impl Intervention for FactQueries {
    fn wants(&self, function: &Function) -> bool {
        let makes_memory = function.is(Class::Memory) && function.returns != Returns::Status;
        makes_memory
            || function.effect == Effect::Launch
            || function.id == id::clCreateKernel
            || matches!(function.id, id::clGetDeviceIDs | id::clCreateContext | id::clCreateContextFromType)
    }

    fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let result = next.forward();
        if call.has_failed(result) {
            // SAFETY: it is asked only about handles of the right kind, which the guard has not refused.
            let mut queries = Queries { client: unsafe { call.client() }, facts: Facts::default() };
            let handle = |name, kind| call.arg(name).filter(|&it| objects::name(it).is_some_and(|it| it.kind == kind));
            let launch = handle(param::command_queue, Kind::Queue).zip(handle(param::kernel, Kind::Kernel));
            launch.and_then(|(queue, kernel)| queries.launch(queue, kernel));
            let names =
                |program| queries.client.string(id::clGetProgramInfo, &[program, cl::CL_PROGRAM_KERNEL_NAMES.into()]);
            queries.facts.kernel_names = handle(param::program, Kind::Program).and_then(names);
            handle(param::context, Kind::Context).and_then(|context| queries.context(context));
            let parent = handle(param::buffer, Kind::Buffer).filter(|_| !call.function.is(Class::Enqueue));
            parent.and_then(|buffer| queries.buffer(buffer));
            self.0.give_facts(queries.facts);
        } else if let platform_version @ Some(_) = platform_version(call, result) {
            self.0.give_facts(Facts { platform_version, ..Facts::default() });
        }
        result
    }
}

/// For a call that has listed devices, or has made the context `result`.
fn platform_version(call: &Invocation<'_>, result: u64) -> Option<u16> {
    // SAFETY: the driver has just accepted or made the handles that are asked about.
    let client = unsafe { call.client() };
    let platform = match call.function.id {
        id::clGetDeviceIDs => call.arg(param::platform).filter(|&platform| platform != 0)?,
        // PoCL gives a context even as it fails, and that one must not be used.
        id::clCreateContext | id::clCreateContextFromType
            if call.memory.number(call.arg(param::errcode_ret)?, 4)? == 0 =>
        {
            let device = *client.context_devices(result).first()?;
            client.number::<usize>(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_PLATFORM.into()])?
        }
        _ => return None,
    };
    client.platform_version(platform)
}

struct Queries<'a> {
    client: Client<'a>,
    facts: Facts,
}

impl Queries<'_> {
    fn number<T: Copy>(&mut self, function: FunctionId, about: &[u64], query: u32) -> Option<()> {
        let answer = self.client.number::<T>(function, &[about, &[query.into()]].concat())?;
        self.facts.numbers.push((query, vec![answer]));
        Some(())
    }

    fn sizes(&mut self, function: FunctionId, about: &[u64], query: u32) {
        self.facts.numbers.push((query, self.client.handles(function, &[about, &[query.into()]].concat())));
    }

    fn launch(&mut self, queue: u64, kernel: u64) -> Option<()> {
        self.number::<u32>(id::clGetKernelInfo, &[kernel], cl::CL_KERNEL_NUM_ARGS);
        let device = self.client.number::<usize>(id::clGetCommandQueueInfo, &[queue, cl::CL_QUEUE_DEVICE.into()])?;
        self.sizes(id::clGetDeviceInfo, &[device], cl::CL_DEVICE_MAX_WORK_ITEM_SIZES);
        self.number::<u64>(id::clGetDeviceInfo, &[device], cl::CL_DEVICE_LOCAL_MEM_SIZE);
        self.sizes(id::clGetKernelWorkGroupInfo, &[kernel, device], cl::CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
        self.number::<usize>(id::clGetKernelWorkGroupInfo, &[kernel, device], cl::CL_KERNEL_WORK_GROUP_SIZE);
        self.number::<u64>(id::clGetKernelWorkGroupInfo, &[kernel, device], cl::CL_KERNEL_LOCAL_MEM_SIZE)
    }

    /// With several devices, the limits of one explain nothing.
    fn context(&mut self, context: u64) -> Option<()> {
        let &[device] = &self.client.context_devices(context)[..] else {
            return None;
        };
        self.number::<u64>(id::clGetDeviceInfo, &[device], cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE);
        self.number::<u32>(id::clGetDeviceInfo, &[device], cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN);
        self.number::<usize>(id::clGetDeviceInfo, &[device], cl::CL_DEVICE_IMAGE2D_MAX_WIDTH);
        self.number::<usize>(id::clGetDeviceInfo, &[device], cl::CL_DEVICE_IMAGE2D_MAX_HEIGHT)
    }

    fn buffer(&mut self, buffer: u64) -> Option<()> {
        self.context(self.client.number::<usize>(id::clGetMemObjectInfo, &[buffer, cl::CL_MEM_CONTEXT.into()])?)
    }
}
