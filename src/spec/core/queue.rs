//! Command queues.

#[handle(Queue)] pub type cl_command_queue = *mut _cl_command_queue;
pub type cl_command_queue_properties = cl_bitfield;
pub type cl_command_queue_info = cl_uint;
#[since(2.0)] #[list] pub type cl_queue_properties = cl_properties;

enum cl_command_queue_properties {
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1 << 0,
    CL_QUEUE_PROFILING_ENABLE = 1 << 1,
}

#[since(2.0)]
enum cl_command_queue_properties {
    CL_QUEUE_ON_DEVICE = 1 << 2,
    CL_QUEUE_ON_DEVICE_DEFAULT = 1 << 3,
}

enum cl_command_queue_info {
    CL_QUEUE_CONTEXT(cl_context) = 0x1090,
    CL_QUEUE_DEVICE(cl_device_id) = 0x1091,
    CL_QUEUE_REFERENCE_COUNT(cl_uint) = 0x1092,
    CL_QUEUE_PROPERTIES(cl_command_queue_properties) = 0x1093,
}

#[since(2.0)]
enum cl_command_queue_info {
    CL_QUEUE_SIZE(cl_uint) = 0x1094,
}

#[since(2.1)]
enum cl_command_queue_info {
    CL_QUEUE_DEVICE_DEFAULT(cl_command_queue) = 0x1095,
}

#[since(3.0)]
enum cl_command_queue_info {
    CL_QUEUE_PROPERTIES_ARRAY(List<cl_queue_properties>) = 0x1098,
}

enum cl_queue_properties {
    CL_QUEUE_PROPERTIES(cl_command_queue_properties),
    CL_QUEUE_SIZE(cl_uint),
}

#[retired_after(1.2)]
#[api(id = 9, slot = 9)]
fn clCreateCommandQueue(
    context: cl_context,
    device: cl_device_id,
    properties: Option<cl_command_queue_properties>,
    #[errcode] errcode_ret: *mut cl_status,
) -> cl_command_queue;

#[api(id = 10, slot = 10)]
fn clRetainCommandQueue(command_queue: cl_command_queue) -> cl_status;

#[api(id = 11, slot = 11)]
fn clReleaseCommandQueue(command_queue: cl_command_queue) -> cl_status;

#[api(id = 12, slot = 12)]
fn clGetCommandQueueInfo(command_queue: cl_command_queue, param_name: cl_command_queue_info, _: Answer) -> cl_status;

#[retired_after(1.0)]
#[api(id = 13, slot = 13)]
fn clSetCommandQueueProperty(
    command_queue: cl_command_queue,
    properties: cl_command_queue_properties,
    enable: cl_bool,
    #[out] old_properties: Option<*mut cl_command_queue_properties>,
) -> cl_status;

#[api(id = 46, slot = 46, class(sync))]
fn clFlush(command_queue: cl_command_queue) -> cl_status;

#[api(id = 47, slot = 47, class(sync), effect = Wait)]
fn clFinish(command_queue: cl_command_queue) -> cl_status;

#[since(2.0)]
#[api(id = 123, slot = 123)]
fn clCreateCommandQueueWithProperties(
    context: cl_context,
    device: cl_device_id,
    #[list] properties: Option<*const cl_queue_properties>,
    #[errcode] errcode_ret: *mut cl_status,
) -> cl_command_queue;

#[since(2.1)]
#[api(id = 143, slot = 143)]
fn clSetDefaultDeviceCommandQueue(
    context: cl_context,
    device: cl_device_id,
    command_queue: cl_command_queue,
) -> cl_status;
