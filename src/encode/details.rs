//! Queries the driver for details that the log shows but the call does not contain, such as kernel names and build
//! logs.

use super::objects;
use crate::api::{Args, Effect, Function, Kind, Returns, cl, id, param};
use crate::driver::client::Client;
use crate::trace::{AddressSpace, Kernel, KernelArgument};

/// More arguments than any device's parameter space can hold.
const MAX_ARGUMENTS: u64 = 4096;

fn kernel(client: Client<'_>, kernel: u64) -> Option<Kernel> {
    let question = |query: u32| [kernel, query.into()];
    let name = client.string(id::clGetKernelInfo, &question(cl::CL_KERNEL_FUNCTION_NAME))?;
    let arguments = || -> Option<Vec<_>> {
        // An older driver's table ends before `clGetKernelArgInfo`.
        let context = client.number::<usize>(id::clGetKernelInfo, &question(cl::CL_KERNEL_CONTEXT))?;
        let devices = client.context_devices(context);
        client.version(*devices.first()?).filter(|&version| version >= 120)?;
        let count = client.number::<u32>(id::clGetKernelInfo, &question(cl::CL_KERNEL_NUM_ARGS))?;
        (0..count.min(MAX_ARGUMENTS)).map(|index| argument(client, kernel, index)).collect()
    };
    Some(Kernel::new(0, name, arguments().unwrap_or_default()))
}

fn argument(client: Client<'_>, kernel: u64, index: u64) -> Option<KernelArgument> {
    let (function, question) = (id::clGetKernelArgInfo, |query: u32| [kernel, index, query.into()]);
    let name = client.string(function, &question(cl::CL_KERNEL_ARG_NAME))?;
    let type_name = client.string(function, &question(cl::CL_KERNEL_ARG_TYPE_NAME))?;
    let space = match client.number::<u32>(function, &question(cl::CL_KERNEL_ARG_ADDRESS_QUALIFIER))? as u32 {
        cl::CL_KERNEL_ARG_ADDRESS_GLOBAL => AddressSpace::Global,
        cl::CL_KERNEL_ARG_ADDRESS_CONSTANT => AddressSpace::Constant,
        cl::CL_KERNEL_ARG_ADDRESS_LOCAL => AddressSpace::Local,
        _ => AddressSpace::Private,
    };
    let qualifiers = client.number::<u64>(function, &question(cl::CL_KERNEL_ARG_TYPE_QUALIFIER)).unwrap_or(0);
    let access = || client.number::<u32>(function, &question(cl::CL_KERNEL_ARG_ACCESS_QUALIFIER));
    let is_read_only = type_name.starts_with("image") && access() == Some(cl::CL_KERNEL_ARG_ACCESS_READ_ONLY.into());
    let constant = is_read_only || qualifiers & cl::CL_KERNEL_ARG_TYPE_CONST != 0;
    Some(KernelArgument { name, type_name, space, constant })
}

/// The program that a call failed to build, compile or link.
#[inline(always)]
pub fn failed_program(function: &Function, args: &Args, result: u64, status: i32) -> Option<u64> {
    match (function.effect, status) {
        (Effect::Build, cl::CL_BUILD_PROGRAM_FAILURE | cl::CL_INVALID_BUILD_OPTIONS)
        | (Effect::Compile, cl::CL_COMPILE_PROGRAM_FAILURE | cl::CL_INVALID_COMPILER_OPTIONS)
        // Some drivers report a failed compilation as a failed build.
        | (Effect::Compile, cl::CL_BUILD_PROGRAM_FAILURE) => function.argument(args, param::program),
        (Effect::Link, ..0) if result != 0 => Some(result),
        _ => None,
    }
}

/// The program's build log for each device whose log is not empty.
pub fn build_logs(client: Client<'_>, program: u64) -> Vec<(u64, Vec<u8>)> {
    let logs = client.program_devices(program).into_iter().filter_map(|it| Some((it, client.build_log(program, it)?)));
    logs.filter(|(_, log)| !log.trim_ascii().is_empty()).collect()
}

/// The image that a call fills with a colour.
#[inline(always)]
pub fn filled_image(function: &Function, args: &Args) -> Option<u64> {
    let fills = matches!(function.id, id::clEnqueueFillImage | id::clCommandFillImageKHR);
    fills.then(|| function.argument(args, param::image))?
}

/// The OpenCL C type of a colour that fills this image.
#[cold]
pub fn colour_type(client: Client<'_>, image: u64) -> Option<&'static str> {
    let format = client.bytes(id::clGetImageInfo, &[image, cl::CL_IMAGE_FORMAT.into()])?;
    let (&[order, channel], _) = format.as_chunks() else { return None };
    Some(match (u32::from_ne_bytes(order), u32::from_ne_bytes(channel)) {
        (cl::CL_DEPTH, _) => "float",
        (_, cl::CL_SIGNED_INT8 | cl::CL_SIGNED_INT16 | cl::CL_SIGNED_INT32) => "int4",
        (_, cl::CL_UNSIGNED_INT8 | cl::CL_UNSIGNED_INT16 | cl::CL_UNSIGNED_INT32) => "uint4",
        // The formats of extensions have their own rules.
        (_, cl::CL_SNORM_INT8..=cl::CL_UNORM_INT_101010_2) => "float4",
        _ => return None,
    })
}

#[inline(always)]
pub fn makes_kernels(function: &Function) -> bool {
    function.returns == Returns::Object(Kind::Kernel) || function.id == id::clCreateKernelsInProgram
}

/// Asks for the names and arguments of new kernels, each given by its handle and serial.
#[cold]
pub fn describe_kernels(client: Client<'_>, kernels: &[(u64, u64)]) {
    for &(handle, _) in kernels.iter().filter(|(handle, _)| objects::kernel(*handle).is_none()) {
        kernel(client, handle).into_iter().for_each(|kernel| objects::describe(handle, kernel));
    }
}
