//! Builds programs with `-cl-kernel-arg-info`, and answers the program's questions as if they were built without.

use super::{Intervention, Invocation, LiveModel, Next};
use crate::api::{Effect, Function, Kind, cl, id, param};
use crate::driver::client::Client;
use crate::driver::{Word, address};
use crate::encode::objects;
use crate::model::Code;

/// It goes first, because a trailing `-D` or `-I` of the program's would take it as its value.
const OPTION: &[u8] = b"-cl-kernel-arg-info";

/// How the program built it. Some drivers give argument information if the options are NULL, and some always do.
#[derive(Clone, Copy)]
struct OriginalBuild {
    has_options: bool,
    /// For a linked program: whether the link had options.
    link_has_options: Option<bool>,
    /// Whether the driver would have given the information without the option, once that is known.
    is_available: Option<bool>,
}

pub struct ArgumentInfo {
    /// A program has an original build if clshim added the option to its build.
    model: LiveModel<Option<OriginalBuild>>,
}

impl Intervention for ArgumentInfo {
    fn wants(&self, function: &Function) -> bool {
        // Kernels matter only for their programs, so the calls that set their arguments stay fast.
        let sets_arguments =
            matches!(function.effect, Effect::SetArgument | Effect::SetPointerArgument | Effect::SetExecInfo);
        self.model.follows(function) && !sets_arguments
            || matches!(function.id, id::clGetProgramBuildInfo | id::clGetKernelArgInfo)
    }

    fn around(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        match (call.function.effect, call.function.id) {
            (Effect::Build | Effect::Compile, _) => self.build(call, next),
            (Effect::Link, _) => self.link(call, next),
            (_, id::clGetProgramBuildInfo) => self.build_info(call, next),
            (_, id::clGetKernelArgInfo) if self.is_hidden(call) == Some(true) => {
                cl::CL_KERNEL_ARG_INFO_NOT_AVAILABLE.to_word()
            }
            _ => self.model.forward(next),
        }
    }
}

impl ArgumentInfo {
    pub fn new() -> Self {
        Self { model: LiveModel::new(&[Kind::Program, Kind::Kernel]) }
    }

    fn original(&self, program: u64) -> Option<OriginalBuild> {
        self.model.with_state(program, |original| *original)?
    }

    /// Gives the earlier one.
    fn set_original(&self, program: u64, new: Option<OriginalBuild>) -> Option<OriginalBuild> {
        self.model.with_state(program, |original| std::mem::replace(original, new))?
    }

    fn code(&self, program: u64) -> Option<Code> {
        let program = objects::name(program)?;
        self.model.with(|model| Some(model.program(program)?.code.clone()))
    }

    fn link(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let inputs = call.words(call.get(param::input_programs), call.get(param::num_input_programs));
        let compiled = options_without_ours(call).and(inputs).into_iter().flatten().find_map(|it| self.original(it));
        let program = self.model.forward(next);
        let link_has_options = Some(call.get(param::options) != 0);
        self.set_original(
            program,
            compiled.map(|compiled| OriginalBuild { link_has_options, is_available: None, ..compiled }),
        );
        program
    }

    fn build(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        // SAFETY: the handles and the outputs are those of the program's own call.
        let (client, program, given) = (unsafe { call.client() }, call.get(param::program), call.get(param::options));
        // The option applies only to source code, and came with OpenCL 1.2.
        let takes_option = matches!(self.code(program), Some(Code::Source(_)))
            && client.program_devices(program).into_iter().all(|device| client.version(device) >= Some(120));
        let options = options_without_ours(call).filter(|_| takes_option);
        let ours = options.map(|it| [OPTION, if it.is_empty() { b"" } else { b" " }, it, b"\0"].concat());
        // SAFETY: the handles and the outputs are those of the program's own call.
        let ours = ours.filter(|options| !unsafe { breaks_the_build(call, client, options) });
        let original = OriginalBuild { has_options: given != 0, link_has_options: None, is_available: None };
        // The build's callback may already ask for the options.
        let earlier = self.set_original(program, ours.is_some().then_some(original));
        let args = call.args_with([(param::options, ours.as_ref().map_or(given, |ours| address(ours.as_ptr())))]);
        // SAFETY: the options outlive the call.
        let (result, ()) = unsafe { self.model.send(call, &args, next, |_, _| ()) };
        if matches!(i32::from_word(result), cl::CL_INVALID_OPERATION | cl::CL_INVALID_VALUE | cl::CL_INVALID_DEVICE) {
            self.set_original(program, earlier);
        }
        result
    }

    fn build_info(&self, call: &Invocation<'_>, next: Next<'_>) -> u64 {
        let (program, query) = (call.get(param::program), call.query());
        let shown = || {
            // Some drivers repeat the options in the log.
            let is_log = query.name == cl::CL_PROGRAM_BUILD_LOG;
            self.original(program).filter(|_| is_log || query.name == cl::CL_PROGRAM_BUILD_OPTIONS)?;
            let question = [program, call.get(param::device), query.name.into()];
            // SAFETY: the handles and the outputs are those of the program's own call.
            let mut text = unsafe { call.client() }.bytes(id::clGetProgramBuildInfo, &question)?;
            place_of_option(&text)?;
            // A log also quotes the source, whose own mention of the option must stay.
            if is_log && matches!(self.code(program), Some(Code::Source(Some(it))) if place_of_option(&it).is_some()) {
                return None;
            }
            while let Some(start) = place_of_option(&text) {
                let end = start + OPTION.len();
                text.drain(start..end + usize::from(text.get(end) == Some(&b' ')));
            }
            Some(text)
        };
        // If our answer does not fit, neither does the driver's longer one, and the driver gives its own error.
        let Some(text) = shown().filter(|text| !query.is_too_small_for(text)) else { return next.forward() };
        // SAFETY: the handles and the outputs are those of the program's own call.
        unsafe { query.answer(&text) }
    }

    /// Whether the driver would have refused this `clGetKernelArgInfo` without our option.
    fn is_hidden(&self, call: &Invocation<'_>) -> Option<bool> {
        // SAFETY: the handles and the outputs are those of the program's own call.
        let (client, kernel) = (unsafe { call.client() }, call.get(param::kernel));
        let object = objects::name(kernel)?;
        let program = self.model.with(|model| model.get(object)?.parent)?;
        let original = self.model.with(|model| *model.state(program)?)?;
        // A wrong index has its own error.
        let count = client.number::<u32>(id::clGetKernelInfo, &[kernel, cl::CL_KERNEL_NUM_ARGS.into()]);
        count.filter(|&count| call.get(param::arg_index) < count)?;
        // SAFETY: as above.
        let is_available = original.is_available.or_else(|| unsafe { test_driver(call, client, kernel, original) })?;
        self.model.with(|model| model.state_mut(program)?.as_mut().map(|it| it.is_available = Some(is_available)));
        Some(!is_available)
    }
}

fn place_of_option(options: &[u8]) -> Option<usize> {
    options.windows(OPTION.len()).position(|window| window == OPTION)
}

/// The options of a build, a compilation or a link, unless they are unreadable or have ours already.
fn options_without_ours<'a>(call: &Invocation<'a>) -> Option<&'a [u8]> {
    call.options().filter(|options| place_of_option(options).is_none())
}

/// NVIDIA's compiler fails on a kernel without parameters when it has the option, so a trial build comes first. With
/// the option it also fails to link some units that compile well, which no trial can show in time.
///
/// # Safety
/// `call` must be a build or a compilation of a living program, and `options` terminated.
unsafe fn breaks_the_build(call: &Invocation<'_>, client: Client<'_>, options: &[u8]) -> bool {
    let devices = client.program_devices(call.get(param::program));
    let args =
        call.args_with([(param::options, address(options.as_ptr())), (param::pfn_notify, 0), (param::user_data, 0)]);
    // SAFETY: the program's own arguments but for the options.
    let fails = || !unsafe { client.call(call.function.id, &args) };
    devices.iter().any(|&device| client.is_nvidia(device)) && (call.function.effect == Effect::Compile || fails())
}

/// Builds a tiny kernel as `kernel` would have been built, and gives whether the driver describes its argument.
///
/// # Safety
/// `kernel` must be alive.
unsafe fn test_driver(call: &Invocation<'_>, client: Client<'_>, kernel: u64, original: OriginalBuild) -> Option<bool> {
    let context = client.number::<usize>(id::clGetKernelInfo, &[kernel, cl::CL_KERNEL_CONTEXT.into()])?;
    let options = |given: bool| if given { address(c"-DTRIAL".as_ptr()) } else { 0 };
    let source = c"kernel void trial(global int *x) { *x = 0; }".as_ptr();
    // SAFETY: every pointer is to a local or a constant of the type that the function takes.
    unsafe {
        let make = |function, args: &[u64]| Some(call.driver.call(function, args)).filter(|&handle| handle != 0);
        let compiled = make(id::clCreateProgramWithSource, &[context, 1, address(&raw const source)])?;
        let step = if original.link_has_options.is_some() { id::clCompileProgram } else { id::clBuildProgram };
        let is_compiled = client.call(step, &[compiled, 0, 0, options(original.has_options)]);
        let input = compiled as usize;
        let linked = original.link_has_options.filter(|_| is_compiled).and_then(|given| {
            let options = if given { address(c"".as_ptr()) } else { 0 };
            make(id::clLinkProgram, &[context, 0, 0, options, 1, address(&raw const input)])
        });
        let kernel = make(id::clCreateKernel, &[linked.unwrap_or(compiled), address(c"trial".as_ptr())]);
        let describes = kernel.map(|kernel| {
            let name = client.text(id::clGetKernelArgInfo, &[kernel, 0, cl::CL_KERNEL_ARG_NAME.into()]);
            client.call(id::clReleaseKernel, &[kernel]);
            name.is_some()
        });
        linked.into_iter().chain([compiled]).for_each(|program| _ = client.call(id::clReleaseProgram, &[program]));
        describes
    }
}
