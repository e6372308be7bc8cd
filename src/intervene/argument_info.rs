//! Builds programs with `-cl-kernel-arg-info`, and answers the program's questions as if they were built without.

use std::hash::BuildHasherDefault;

use super::ask::Asker;
use super::{Intervention, Invocation, Next};
use crate::api::{Function, Kind, Returns, cl, id};
use crate::driver::{self, Word, address};
use crate::os::lock::Lock;
use crate::trace::NumberMap;

/// It goes first, where no unfinished option of the program's can swallow it.
const OPTION: &[u8] = b"-cl-kernel-arg-info";

/// The programs that have the option only because of us. An entry lasts until its address is a new program's.
static ALTERED: Lock<NumberMap<u64, Recipe>> = Lock::new(NumberMap::with_hasher(BuildHasherDefault::new()));

/// How the program built it. Some drivers tell about arguments if the options are NULL, and some always do.
#[derive(Clone, Copy)]
struct Recipe {
    has_options: bool,
    /// For a linked program: whether the link had options.
    link_has_options: Option<bool>,
    /// Whether the driver would have told, once that is known.
    would_tell: Option<bool>,
}

pub struct ArgumentInfo;

impl Intervention for ArgumentInfo {
    fn name(&self) -> &'static str {
        "building with argument information"
    }

    fn wants(&self, function: &Function) -> bool {
        function.returns == Returns::Object(Kind::Program)
            || matches!(
                function.id,
                id::clBuildProgram | id::clCompileProgram | id::clGetProgramBuildInfo | id::clGetKernelArgInfo
            )
    }

    unsafe fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        // SAFETY: each asks only about handles that the driver gets in the program's own call.
        unsafe {
            match call.function.id {
                id::clBuildProgram | id::clCompileProgram => build(call, next),
                id::clGetProgramBuildInfo => build_info(call, next),
                id::clGetKernelArgInfo => argument_info(call, next),
                _ => create(call, next),
            }
        }
    }
}

fn recipe(program: u64) -> Option<Recipe> {
    ALTERED.with(|altered| altered.get(&program).copied())
}

fn set_recipe(program: u64, recipe: Option<Recipe>) -> Option<Recipe> {
    ALTERED.with(|altered| match recipe {
        Some(recipe) => altered.insert(program, recipe),
        None => altered.remove(&program),
    })
}

fn place_of_option(options: &[u8]) -> Option<usize> {
    options.windows(OPTION.len()).position(|window| window == OPTION)
}

/// The options of a build, a compilation or a link, unless they are unreadable or have ours already.
fn options_without_ours<'a>(call: &Invocation<'a>) -> Option<&'a [u8]> {
    let options = if call.args[3] == 0 { &[] } else { call.memory.string(call.args[3])? };
    place_of_option(options).is_none().then_some(options)
}

unsafe fn create(call: &Invocation<'_>, next: Next<'_>) -> u64 {
    // SAFETY: the program's own arguments.
    let program = unsafe { next.run(call.args) };
    let inherited = || {
        options_without_ours(call)?;
        let compiled = call.words(call.args[5], call.args[4])?.into_iter().find_map(recipe)?;
        Some(Recipe { link_has_options: Some(call.args[3] != 0), would_tell: None, ..compiled })
    };
    set_recipe(program, if program != 0 && call.function.id == id::clLinkProgram { inherited() } else { None });
    program
}

unsafe fn build(call: &Invocation<'_>, next: Next<'_>) -> u64 {
    // SAFETY: as the caller vouches.
    let (asker, mut args) = (unsafe { call.asker() }, *call.args);
    let options = options_without_ours(call).filter(|_| args[0] != 0 && takes_option(asker, args[0]));
    let ours = options.map(|options| [OPTION, if options.is_empty() { b"" } else { b" " }, options, b"\0"].concat());
    // SAFETY: as the caller vouches.
    let ours = ours.filter(|options| !unsafe { breaks_the_build(call, asker, options) });
    let recipe = ours.as_ref().map(|_| Recipe { has_options: args[3] != 0, link_has_options: None, would_tell: None });
    // The build's callback may already ask for the options.
    let earlier = set_recipe(args[0], recipe);
    args[3] = ours.as_ref().map_or(args[3], |options| address(options.as_ptr()));
    // SAFETY: the options outlive the call.
    let result = unsafe { next.run(&args) };
    if matches!(i32::from_word(result), cl::CL_INVALID_OPERATION | cl::CL_INVALID_VALUE | cl::CL_INVALID_DEVICE) {
        set_recipe(args[0], earlier);
    }
    result
}

/// NVIDIA's compiler fails on a kernel without parameters when it has the option, so there the build is rehearsed.
///
/// # Safety
/// `call` must be a build or a compilation of a living program, and `options` terminated.
unsafe fn breaks_the_build(call: &Invocation<'_>, asker: Asker<'_>, options: &[u8]) -> bool {
    const NVIDIA: u64 = 0x10DE;
    let devices = asker.handles(id::clGetProgramInfo, &[call.args[0], cl::CL_PROGRAM_DEVICES.into()]);
    let vendor = |&device: &u64| asker.number::<u32>(id::clGetDeviceInfo, &[device, cl::CL_DEVICE_VENDOR_ID.into()]);
    // Without its callback and the callback's data, which come last.
    let mut args = call.args[..call.function.params.len() - 2].to_vec();
    args[3] = address(options.as_ptr());
    // SAFETY: the program's own arguments but for the options.
    devices.iter().any(|device| vendor(device) == Some(NVIDIA)) && !unsafe { asker.call(call.function.id, &args) }
}

/// The option is for source code, since OpenCL 1.2.
fn takes_option(asker: Asker<'_>, program: u64) -> bool {
    let devices = asker.handles(id::clGetProgramInfo, &[program, cl::CL_PROGRAM_DEVICES.into()]);
    asker.text(id::clGetProgramInfo, &[program, cl::CL_PROGRAM_SOURCE.into()]).is_some_and(|source| !source.is_empty())
        && devices.into_iter().all(|device| asker.version(device) >= Some(120))
}

unsafe fn build_info(call: &Invocation<'_>, next: Next<'_>) -> u64 {
    let [program, device, query, room, value, size_ret, ..] = *call.args;
    let shown = || {
        // Some drivers repeat the options in the log.
        let is_log = query == u64::from(cl::CL_PROGRAM_BUILD_LOG);
        recipe(program).filter(|_| is_log || query == u64::from(cl::CL_PROGRAM_BUILD_OPTIONS))?;
        // SAFETY: as the caller vouches.
        let asker = unsafe { call.asker() };
        let mut text = asker.bytes(id::clGetProgramBuildInfo, &[program, device, query])?;
        place_of_option(&text)?;
        // A log also quotes the source, whose own mention of the option must stay.
        let source = || asker.text(id::clGetProgramInfo, &[program, cl::CL_PROGRAM_SOURCE.into()]);
        if is_log && source().is_some_and(|source| place_of_option(&source).is_some()) {
            return None;
        }
        while let Some(start) = place_of_option(&text) {
            let end = start + OPTION.len();
            text.drain(start..end + usize::from(text.get(end) == Some(&b' ')));
        }
        Some(text)
    };
    let Some(text) = shown() else {
        // SAFETY: the program's own arguments.
        return unsafe { next.run(call.args) };
    };
    if value != 0 && room < text.len() as u64 {
        // SAFETY: as above. The driver's longer answer does not fit either, and it refuses in its own way.
        return unsafe { next.run(call.args) };
    }
    // SAFETY: the program gave room for both answers, or declined them.
    unsafe { driver::write_answer(&text, value, size_ret) };
    cl::CL_SUCCESS.to_word()
}

unsafe fn argument_info(call: &Invocation<'_>, next: Next<'_>) -> u64 {
    // SAFETY: as the caller vouches.
    let (asker, [kernel, index, ..]) = (unsafe { call.asker() }, *call.args);
    let is_hidden = || {
        let program = asker.number::<usize>(id::clGetKernelInfo, &[kernel, cl::CL_KERNEL_PROGRAM.into()])?;
        let recipe = recipe(program)?;
        // A wrong index has its own error.
        asker.number::<u32>(id::clGetKernelInfo, &[kernel, cl::CL_KERNEL_NUM_ARGS.into()]).filter(|&n| index < n)?;
        // SAFETY: the program's kernel keeps its context alive.
        let would_tell = recipe.would_tell.or_else(|| unsafe { try_out(call, asker, program, recipe) })?;
        set_recipe(program, Some(Recipe { would_tell: Some(would_tell), ..recipe }));
        Some(!would_tell)
    };
    if kernel != 0 && is_hidden() == Some(true) {
        return cl::CL_KERNEL_ARG_INFO_NOT_AVAILABLE.to_word();
    }
    // SAFETY: the program's own arguments.
    unsafe { next.run(call.args) }
}

/// Builds a tiny kernel as `program` would have been built, and gives whether the driver tells about its argument.
///
/// # Safety
/// `program` must be alive.
unsafe fn try_out(call: &Invocation<'_>, asker: Asker<'_>, program: u64, recipe: Recipe) -> Option<bool> {
    let context = asker.number::<usize>(id::clGetProgramInfo, &[program, cl::CL_PROGRAM_CONTEXT.into()])?;
    let options = |given: bool| if given { address(c"-DTRIAL".as_ptr()) } else { 0 };
    let source = c"kernel void trial(global int *x) { *x = 0; }".as_ptr();
    // SAFETY: every pointer is to a local or a constant of the type that the function takes.
    unsafe {
        let make = |function, args: &[u64]| Some(call.driver.call(function, args)).filter(|&handle| handle != 0);
        let compiled = make(id::clCreateProgramWithSource, &[context, 1, address(&raw const source)])?;
        let step = if recipe.link_has_options.is_some() { id::clCompileProgram } else { id::clBuildProgram };
        let is_compiled = asker.call(step, &[compiled, 0, 0, options(recipe.has_options)]);
        let input = compiled as usize;
        let linked = recipe.link_has_options.filter(|_| is_compiled).and_then(|given| {
            let options = if given { address(c"".as_ptr()) } else { 0 };
            make(id::clLinkProgram, &[context, 0, 0, options, 1, address(&raw const input)])
        });
        let kernel = make(id::clCreateKernel, &[linked.unwrap_or(compiled), address(c"trial".as_ptr())]);
        let tells = kernel.map(|kernel| {
            let name = asker.text(id::clGetKernelArgInfo, &[kernel, 0, cl::CL_KERNEL_ARG_NAME.into()]);
            asker.call(id::clReleaseKernel, &[kernel]);
            name.is_some()
        });
        linked.into_iter().chain([compiled]).for_each(|program| _ = asker.call(id::clReleaseProgram, &[program]));
        tells
    }
}
