//! Programs, and building them.

#[handle(Program)] pub type cl_program = *mut _cl_program;
pub type cl_program_info = cl_uint;
pub type cl_program_build_info = cl_uint;
pub type cl_build_status = cl_int;
#[since(1.2)] pub type cl_program_binary_type = cl_uint;

#[shape(Object(Kind::Program))]
type ProgramNotify = fn(program: cl_program, user_data: *mut c_void);

enum cl_program_info {
    CL_PROGRAM_REFERENCE_COUNT(cl_uint) = 0x1160,
    CL_PROGRAM_CONTEXT(cl_context) = 0x1161,
    CL_PROGRAM_NUM_DEVICES(cl_uint) = 0x1162,
    CL_PROGRAM_DEVICES([cl_device_id]) = 0x1163,
    CL_PROGRAM_SOURCE(str) = 0x1164,
    CL_PROGRAM_BINARY_SIZES([usize]) = 0x1165,
    CL_PROGRAM_BINARIES([*mut c_void]) = 0x1166,
}

#[since(1.2)]
enum cl_program_info {
    CL_PROGRAM_NUM_KERNELS(usize) = 0x1167,
    CL_PROGRAM_KERNEL_NAMES(str) = 0x1168,
}

#[since(2.1)]
enum cl_program_info {
    CL_PROGRAM_IL(Blob) = 0x1169,
}

#[since(2.2)]
enum cl_program_info {
    CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT(cl_bool) = 0x116A,
    CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT(cl_bool) = 0x116B,
}

enum cl_program_build_info {
    CL_PROGRAM_BUILD_STATUS(cl_build_status) = 0x1181,
    CL_PROGRAM_BUILD_OPTIONS(str) = 0x1182,
    CL_PROGRAM_BUILD_LOG(str) = 0x1183,
}

#[since(1.2)]
enum cl_program_build_info {
    CL_PROGRAM_BINARY_TYPE(cl_program_binary_type) = 0x1184,
}

#[since(2.0)]
enum cl_program_build_info {
    CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE(usize) = 0x1185,
}

enum cl_build_status {
    CL_BUILD_SUCCESS = 0,
    CL_BUILD_NONE = -1,
    CL_BUILD_ERROR = -2,
    CL_BUILD_IN_PROGRESS = -3,
}

#[since(1.2)]
enum cl_program_binary_type {
    CL_PROGRAM_BINARY_TYPE_NONE = 0x0,
    CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT = 0x1,
    CL_PROGRAM_BINARY_TYPE_LIBRARY = 0x2,
    CL_PROGRAM_BINARY_TYPE_EXECUTABLE = 0x4,
}

#[api(id = 26, slot = 26, class(program), effect = Load(Source))]
fn clCreateProgramWithSource(
    context: cl_context,
    count: cl_uint,
    #[strings(count, lengths)] #[label = "source"] strings: *mut *const c_char,
    #[len(count)] lengths: Option<*const usize>,
    #[errcode] errcode_ret: *mut cl_status,
) -> cl_program;

#[api(id = 27, slot = 27, class(program), effect = Load(Binary))]
fn clCreateProgramWithBinary(
    context: cl_context,
    num_devices: cl_uint,
    #[len(num_devices)] #[label = "devices"] device_list: *const cl_device_id,
    #[len(num_devices)] lengths: *const usize,
    #[len(num_devices)] binaries: *mut *const c_uchar,
    #[fills(num_devices)] binary_status: Option<*mut cl_status>,
    #[errcode] errcode_ret: *mut cl_status,
) -> cl_program;

#[api(id = 28, slot = 28, class(program))]
fn clRetainProgram(program: cl_program) -> cl_status;

#[api(id = 29, slot = 29, class(program))]
fn clReleaseProgram(program: cl_program) -> cl_status;

#[api(id = 30, slot = 30, class(program), effect = Build)]
fn clBuildProgram(
    program: cl_program,
    num_devices: cl_uint,
    #[len(num_devices)] #[label = "devices"] device_list: Option<*const cl_device_id>,
    #[text] options: Option<*const c_char>,
    #[callback(user_data)] #[label = "callback"] pfn_notify: Option<ProgramNotify>,
    #[address] user_data: Option<*mut c_void>,
) -> cl_status;

#[retired_after(1.1)]
#[api(id = 31, slot = 31, class(program))]
fn clUnloadCompiler() -> cl_status;

#[api(id = 32, slot = 32, class(program))]
fn clGetProgramInfo(program: cl_program, param_name: cl_program_info, _: Answer) -> cl_status;

#[api(id = 33, slot = 33, class(program))]
fn clGetProgramBuildInfo(
    program: cl_program,
    device: cl_device_id,
    param_name: cl_program_build_info,
    _: Answer,
) -> cl_status;

#[since(1.2)]
#[api(id = 97, slot = 97, class(program), effect = Load(BuiltIn))]
fn clCreateProgramWithBuiltInKernels(
    context: cl_context,
    num_devices: cl_uint,
    #[len(num_devices)] #[label = "devices"] device_list: *const cl_device_id,
    #[text] #[label = "names"] kernel_names: *const c_char,
    #[errcode] errcode_ret: *mut cl_status,
) -> cl_program;

#[since(1.2)]
#[api(id = 98, slot = 98, class(program), effect = Compile)]
fn clCompileProgram(
    program: cl_program,
    num_devices: cl_uint,
    #[len(num_devices)] #[label = "devices"] device_list: Option<*const cl_device_id>,
    #[text] options: Option<*const c_char>,
    num_input_headers: cl_uint,
    #[len(num_input_headers)] #[label = "headers"] input_headers: Option<*const cl_program>,
    #[strings(num_input_headers)] #[label = "names"] header_include_names: Option<*mut *const c_char>,
    #[callback(user_data)] #[label = "callback"] pfn_notify: Option<ProgramNotify>,
    #[address] user_data: Option<*mut c_void>,
) -> cl_status;

#[since(1.2)]
#[api(id = 99, slot = 99, class(program), effect = Link)]
fn clLinkProgram(
    context: cl_context,
    num_devices: cl_uint,
    #[len(num_devices)] #[label = "devices"] device_list: Option<*const cl_device_id>,
    #[text] options: Option<*const c_char>,
    num_input_programs: cl_uint,
    #[len(num_input_programs)] #[label = "programs"] input_programs: *const cl_program,
    #[callback(user_data)] #[label = "callback"] pfn_notify: Option<ProgramNotify>,
    #[address] user_data: Option<*mut c_void>,
    #[errcode] errcode_ret: *mut cl_status,
) -> cl_program;

#[since(1.2)]
#[api(id = 100, slot = 100, class(program))]
fn clUnloadPlatformCompiler(platform: cl_platform_id) -> cl_status;

#[since(2.1)]
#[api(id = 138, slot = 138, class(program), effect = Load(Il))]
fn clCreateProgramWithIL(
    context: cl_context,
    #[address] il: *const c_void,
    length: usize,
    #[errcode] errcode_ret: *mut cl_status,
) -> cl_program;

#[since(2.2)] #[retired_after(2.2)]
#[api(id = 144, slot = 144, class(program))]
fn clSetProgramReleaseCallback(
    program: cl_program,
    #[callback(user_data)] #[label = "callback"] pfn_notify: ProgramNotify,
    #[address] user_data: Option<*mut c_void>,
) -> cl_status;

#[since(2.2)]
#[api(id = 145, slot = 145, class(program))]
fn clSetProgramSpecializationConstant(
    program: cl_program,
    #[label = "id"] spec_id: cl_uint,
    spec_size: usize,
    #[bytes(spec_size)] #[label = "value"] spec_value: *const c_void,
) -> cl_status;
