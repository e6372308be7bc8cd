//! Running kernels.

type NativeKernel = fn(args: *mut c_void);

#[api(id = 59, slot = 59, class(kernel), effect = Launch)]
fn clEnqueueNDRangeKernel(
    command_queue: cl_command_queue,
    _: GlobalRange,
    #[len(work_dim, max = 3)] #[label = "local"] local_work_size: Option<*const usize>,
    _: Events,
) -> cl_status;

#[retired_after(1.2)]
#[api(id = 60, slot = 60, class(kernel), effect = Launch)]
fn clEnqueueTask(command_queue: cl_command_queue, kernel: cl_kernel, _: Events) -> cl_status;

#[api(id = 61, slot = 61, class(kernel))]
fn clEnqueueNativeKernel(
    command_queue: cl_command_queue,
    #[address] user_func: NativeKernel,
    #[address] args: *mut c_void,
    #[label = "size"] cb_args: usize,
    num_mem_objects: cl_uint,
    #[len(num_mem_objects)] #[label = "objects"] mem_list: Option<*const cl_mem>,
    #[len(num_mem_objects)] args_mem_loc: Option<*mut *const c_void>,
    _: Events,
) -> cl_status;

#[since(3.1)]
#[api(id = 149, slot = 149, class(kernel))]
fn clGetKernelSuggestedLocalWorkSize(
    command_queue: cl_command_queue,
    _: GlobalRange,
    #[fills(work_dim, max = 3)] #[label = "local"] suggested_local_work_size: *mut usize,
) -> cl_status;
