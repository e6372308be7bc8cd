//! Events, markers and barriers.

type cl_execution_status = cl_int;
#[handle(Event)] pub type cl_event = *mut _cl_event;
pub type cl_event_info = cl_uint;
pub type cl_command_type = cl_uint;
pub type cl_profiling_info = cl_uint;

#[shape(Event)]
type EventNotify = fn(event: cl_event, event_command_status: cl_int, user_data: *mut c_void);

enum cl_profiling_info {
    CL_PROFILING_COMMAND_QUEUED(cl_ulong) = 0x1280,
    CL_PROFILING_COMMAND_SUBMIT(cl_ulong) = 0x1281,
    CL_PROFILING_COMMAND_START(cl_ulong) = 0x1282,
    CL_PROFILING_COMMAND_END(cl_ulong) = 0x1283,
}

#[since(2.0)]
enum cl_profiling_info {
    CL_PROFILING_COMMAND_COMPLETE(cl_ulong) = 0x1284,
}

enum cl_event_info {
    CL_EVENT_COMMAND_QUEUE(cl_command_queue) = 0x11D0,
    CL_EVENT_COMMAND_TYPE(cl_command_type) = 0x11D1,
    CL_EVENT_REFERENCE_COUNT(cl_uint) = 0x11D2,
    CL_EVENT_COMMAND_EXECUTION_STATUS(cl_execution_status) = 0x11D3,
}

#[since(1.1)]
enum cl_event_info {
    CL_EVENT_CONTEXT(cl_context) = 0x11D4,
}

enum cl_command_type {
    CL_COMMAND_NDRANGE_KERNEL = 0x11F0,
    CL_COMMAND_TASK = 0x11F1,
    CL_COMMAND_NATIVE_KERNEL = 0x11F2,
    CL_COMMAND_READ_BUFFER = 0x11F3,
    CL_COMMAND_WRITE_BUFFER = 0x11F4,
    CL_COMMAND_COPY_BUFFER = 0x11F5,
    CL_COMMAND_READ_IMAGE = 0x11F6,
    CL_COMMAND_WRITE_IMAGE = 0x11F7,
    CL_COMMAND_COPY_IMAGE = 0x11F8,
    CL_COMMAND_COPY_IMAGE_TO_BUFFER = 0x11F9,
    CL_COMMAND_COPY_BUFFER_TO_IMAGE = 0x11FA,
    CL_COMMAND_MAP_BUFFER = 0x11FB,
    CL_COMMAND_MAP_IMAGE = 0x11FC,
    CL_COMMAND_UNMAP_MEM_OBJECT = 0x11FD,
    CL_COMMAND_MARKER = 0x11FE,
    CL_COMMAND_ACQUIRE_GL_OBJECTS = 0x11FF,
    CL_COMMAND_RELEASE_GL_OBJECTS = 0x1200,
}

#[since(1.1)]
enum cl_command_type {
    CL_COMMAND_READ_BUFFER_RECT = 0x1201,
    CL_COMMAND_WRITE_BUFFER_RECT = 0x1202,
    CL_COMMAND_COPY_BUFFER_RECT = 0x1203,
    CL_COMMAND_USER = 0x1204,
}

#[since(1.2)]
enum cl_command_type {
    CL_COMMAND_BARRIER = 0x1205,
    CL_COMMAND_MIGRATE_MEM_OBJECTS = 0x1206,
    CL_COMMAND_FILL_BUFFER = 0x1207,
    CL_COMMAND_FILL_IMAGE = 0x1208,
}

#[since(2.0)]
enum cl_command_type {
    CL_COMMAND_SVM_FREE = 0x1209,
    CL_COMMAND_SVM_MEMCPY = 0x120A,
    CL_COMMAND_SVM_MEMFILL = 0x120B,
    CL_COMMAND_SVM_MAP = 0x120C,
    CL_COMMAND_SVM_UNMAP = 0x120D,
}

#[since(3.0)]
enum cl_command_type {
    CL_COMMAND_SVM_MIGRATE_MEM = 0x120E,
}

enum cl_execution_status {
    CL_COMPLETE = 0x0,
    CL_RUNNING = 0x1,
    CL_SUBMITTED = 0x2,
    CL_QUEUED = 0x3,
}

#[api(id = 41, slot = 41, class(event, sync), effect = Wait)]
fn clWaitForEvents(
    num_events: cl_uint,
    #[len(num_events)] #[dispatch] #[label = "events"] event_list: *const cl_event,
) -> cl_status;

#[api(id = 42, slot = 42, class(event))]
fn clGetEventInfo(event: cl_event, param_name: cl_event_info, _: Answer) -> cl_status;

#[api(id = 43, slot = 43, class(event))]
fn clRetainEvent(event: cl_event) -> cl_status;

#[api(id = 44, slot = 44, class(event))]
fn clReleaseEvent(event: cl_event) -> cl_status;

#[api(id = 45, slot = 45, class(event))]
fn clGetEventProfilingInfo(event: cl_event, param_name: cl_profiling_info, _: Answer) -> cl_status;

#[retired_after(1.1)]
#[api(id = 62, slot = 62, class(sync), effect = Marker)]
fn clEnqueueMarker(command_queue: cl_command_queue, #[out] #[creates] event: *mut cl_event) -> cl_status;

#[retired_after(1.1)]
#[api(id = 63, slot = 63, class(event, sync), effect = Barrier)]
fn clEnqueueWaitForEvents(
    command_queue: cl_command_queue,
    num_events: cl_uint,
    #[len(num_events)] #[label = "events"] event_list: *const cl_event,
) -> cl_status;

#[retired_after(1.1)]
#[api(id = 64, slot = 64, class(sync), effect = Barrier)]
fn clEnqueueBarrier(command_queue: cl_command_queue) -> cl_status;

#[since(1.1)]
#[api(id = 81, slot = 81, class(event))]
fn clSetEventCallback(
    event: cl_event,
    #[label = "status"] command_exec_callback_type: cl_execution_status,
    #[callback(user_data)] #[label = "callback"] pfn_notify: EventNotify,
    #[address] user_data: Option<*mut c_void>,
) -> cl_status;

#[since(1.1)]
#[api(id = 84, slot = 84, class(event))]
fn clCreateUserEvent(context: cl_context, #[errcode] errcode_ret: *mut cl_status) -> cl_event;

#[since(1.1)]
#[api(id = 85, slot = 85, class(event))]
fn clSetUserEventStatus(event: cl_event, #[label = "status"] execution_status: cl_execution_status) -> cl_status;

#[since(1.2)]
#[api(id = 105, slot = 105, class(sync), effect = Marker)]
fn clEnqueueMarkerWithWaitList(command_queue: cl_command_queue, _: Events) -> cl_status;

#[since(1.2)]
#[api(id = 106, slot = 106, class(sync), effect = Barrier)]
fn clEnqueueBarrierWithWaitList(command_queue: cl_command_queue, _: Events) -> cl_status;
