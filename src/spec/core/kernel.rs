//! Kernels and their arguments.

#[handle(Kernel)] pub type cl_kernel = *mut _cl_kernel;
pub type cl_kernel_info = cl_uint;
pub type cl_kernel_work_group_info = cl_uint;
#[since(1.2)] pub type cl_kernel_arg_info = cl_uint;
#[since(1.2)] pub type cl_kernel_arg_address_qualifier = cl_uint;
#[since(1.2)] pub type cl_kernel_arg_access_qualifier = cl_uint;
#[since(1.2)] pub type cl_kernel_arg_type_qualifier = cl_bitfield;
#[since(2.0)] pub type cl_kernel_exec_info = cl_uint;
#[since(2.1)] pub type cl_kernel_sub_group_info = cl_uint;

enum cl_kernel_info {
    CL_KERNEL_FUNCTION_NAME(str) = 0x1190,
    CL_KERNEL_NUM_ARGS(cl_uint) = 0x1191,
    CL_KERNEL_REFERENCE_COUNT(cl_uint) = 0x1192,
    CL_KERNEL_CONTEXT(cl_context) = 0x1193,
    CL_KERNEL_PROGRAM(cl_program) = 0x1194,
}

#[since(1.2)]
enum cl_kernel_info {
    CL_KERNEL_ATTRIBUTES(str) = 0x1195,
}

enum cl_kernel_work_group_info {
    CL_KERNEL_WORK_GROUP_SIZE(usize) = 0x11B0,
    CL_KERNEL_COMPILE_WORK_GROUP_SIZE([usize]) = 0x11B1,
    CL_KERNEL_LOCAL_MEM_SIZE(cl_ulong) = 0x11B2,
    CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE(usize) = 0x11B3,
    CL_KERNEL_PRIVATE_MEM_SIZE(cl_ulong) = 0x11B4,
}

#[since(1.2)]
enum cl_kernel_work_group_info {
    CL_KERNEL_GLOBAL_WORK_SIZE([usize]) = 0x11B5,
}

#[since(1.2)]
enum cl_kernel_arg_info {
    CL_KERNEL_ARG_ADDRESS_QUALIFIER(cl_kernel_arg_address_qualifier) = 0x1196,
    CL_KERNEL_ARG_ACCESS_QUALIFIER(cl_kernel_arg_access_qualifier) = 0x1197,
    CL_KERNEL_ARG_TYPE_NAME(str) = 0x1198,
    CL_KERNEL_ARG_TYPE_QUALIFIER(cl_kernel_arg_type_qualifier) = 0x1199,
    CL_KERNEL_ARG_NAME(str) = 0x119A,
}

#[since(1.2)]
enum cl_kernel_arg_address_qualifier {
    CL_KERNEL_ARG_ADDRESS_GLOBAL = 0x119B,
    CL_KERNEL_ARG_ADDRESS_LOCAL = 0x119C,
    CL_KERNEL_ARG_ADDRESS_CONSTANT = 0x119D,
    CL_KERNEL_ARG_ADDRESS_PRIVATE = 0x119E,
}

#[since(1.2)]
enum cl_kernel_arg_access_qualifier {
    CL_KERNEL_ARG_ACCESS_READ_ONLY = 0x11A0,
    CL_KERNEL_ARG_ACCESS_WRITE_ONLY = 0x11A1,
    CL_KERNEL_ARG_ACCESS_READ_WRITE = 0x11A2,
    CL_KERNEL_ARG_ACCESS_NONE = 0x11A3,
}

#[since(1.2)]
enum cl_kernel_arg_type_qualifier {
    CL_KERNEL_ARG_TYPE_NONE = 0,
    CL_KERNEL_ARG_TYPE_CONST = 1 << 0,
    CL_KERNEL_ARG_TYPE_RESTRICT = 1 << 1,
    CL_KERNEL_ARG_TYPE_VOLATILE = 1 << 2,
}

#[since(2.0)]
enum cl_kernel_arg_type_qualifier {
    CL_KERNEL_ARG_TYPE_PIPE = 1 << 3,
}

#[since(2.0)]
enum cl_kernel_exec_info {
    CL_KERNEL_EXEC_INFO_SVM_PTRS([*mut c_void]) = 0x11B6,
    CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM(cl_bool) = 0x11B7,
}

#[since(2.1)]
enum cl_kernel_sub_group_info {
    CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT([usize]) = 0x11B8,
    CL_KERNEL_MAX_NUM_SUB_GROUPS(usize) = 0x11B9,
    CL_KERNEL_COMPILE_NUM_SUB_GROUPS(usize) = 0x11BA,
    CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE(usize) = 0x2033,
    CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE(usize) = 0x2034,
}

#[api(id = 34, slot = 34, class(kernel))]
fn clCreateKernel(
    program: cl_program,
    #[text] #[label = ""] kernel_name: *const c_char,
    #[errcode] errcode_ret: *mut cl_status,
) -> cl_kernel;

#[api(id = 35, slot = 35, class(kernel))]
fn clCreateKernelsInProgram(
    program: cl_program,
    num_kernels: cl_uint,
    #[fills(num_kernels, num_kernels_ret)] #[creates] kernels: Option<*mut cl_kernel>,
    #[out] #[label = "count"] num_kernels_ret: Option<*mut cl_uint>,
) -> cl_status;

#[api(id = 36, slot = 36, class(kernel))]
fn clRetainKernel(kernel: cl_kernel) -> cl_status;

#[api(id = 37, slot = 37, class(kernel))]
fn clReleaseKernel(kernel: cl_kernel) -> cl_status;

#[api(id = 38, slot = 38, class(kernel), effect = SetArgument)]
fn clSetKernelArg(
    kernel: cl_kernel,
    #[label = "index"] arg_index: cl_uint,
    #[label = "size"] arg_size: usize,
    #[argument(arg_size)] #[label = "value"] arg_value: *const c_void,
) -> cl_status;

#[api(id = 39, slot = 39, class(kernel))]
fn clGetKernelInfo(kernel: cl_kernel, param_name: cl_kernel_info, _: Answer) -> cl_status;

#[api(id = 40, slot = 40, class(kernel))]
fn clGetKernelWorkGroupInfo(
    kernel: cl_kernel,
    device: cl_device_id,
    param_name: cl_kernel_work_group_info,
    _: Answer,
) -> cl_status;

#[since(1.2)]
#[api(id = 101, slot = 101, class(kernel))]
fn clGetKernelArgInfo(
    kernel: cl_kernel,
    #[label = "index"] arg_index: cl_uint,
    param_name: cl_kernel_arg_info,
    _: Answer,
) -> cl_status;

#[since(2.0)]
#[api(id = 134, slot = 134, class(kernel), effect = SetPointerArgument)]
fn clSetKernelArgSVMPointer(
    kernel: cl_kernel,
    #[label = "index"] arg_index: cl_uint,
    #[address] #[label = "value"] arg_value: *const c_void,
) -> cl_status;

#[since(2.0)]
#[api(id = 135, slot = 135, class(kernel), effect = SetExecInfo)]
fn clSetKernelExecInfo(
    kernel: cl_kernel,
    param_name: cl_kernel_exec_info,
    param_value_size: usize,
    #[keyed(param_name, param_value_size)] #[label = "value"] param_value: *const c_void,
) -> cl_status;

#[since(2.1)]
#[api(id = 137, slot = 137, class(kernel))]
fn clCloneKernel(source_kernel: cl_kernel, #[errcode] errcode_ret: *mut cl_status) -> cl_kernel;

#[since(2.1)]
#[api(id = 142, slot = 142, class(kernel))]
fn clGetKernelSubGroupInfo(
    kernel: cl_kernel,
    device: cl_device_id,
    param_name: cl_kernel_sub_group_info,
    input_value_size: usize,
    #[sizes(input_value_size)] #[label = "input"] input_value: Option<*const c_void>,
    _: Answer,
) -> cl_status;
