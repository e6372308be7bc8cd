//! Contexts.

#[handle(Context)] pub type cl_context = *mut _cl_context;
#[list] pub type cl_context_properties = isize;
pub type cl_context_info = cl_uint;

#[shape(ContextError)]
type ContextNotify = fn(errinfo: *const c_char, private_info: *const c_void, cb: usize, user_data: *mut c_void);

#[shape(Object(Kind::Context))]
type ContextDestructor = fn(context: cl_context, user_data: *mut c_void);

enum cl_context_info {
    CL_CONTEXT_REFERENCE_COUNT(cl_uint) = 0x1080,
    CL_CONTEXT_DEVICES([cl_device_id]) = 0x1081,
    CL_CONTEXT_PROPERTIES(List<cl_context_properties>) = 0x1082,
}

#[since(1.1)]
enum cl_context_info {
    CL_CONTEXT_NUM_DEVICES(cl_uint) = 0x1083,
}

enum cl_context_properties {
    CL_CONTEXT_PLATFORM(cl_platform_id) = 0x1084,
}

#[since(1.2)]
enum cl_context_properties {
    CL_CONTEXT_INTEROP_USER_SYNC(cl_bool) = 0x1085,
}

#[api(id = 4, slot = 4)]
fn clCreateContext(
    #[list] properties: Option<*const cl_context_properties>,
    num_devices: cl_uint,
    #[len(num_devices)] #[dispatch] devices: *const cl_device_id,
    #[callback(user_data)] #[label = "callback"] pfn_notify: Option<ContextNotify>,
    #[address] user_data: Option<*mut c_void>,
    #[errcode] errcode_ret: *mut cl_status,
) -> cl_context;

#[api(id = 5, slot = 5)]
fn clCreateContextFromType(
    #[list] properties: Option<*const cl_context_properties>,
    #[label = "type"] device_type: cl_device_type,
    #[callback(user_data)] #[label = "callback"] pfn_notify: Option<ContextNotify>,
    #[address] user_data: Option<*mut c_void>,
    #[errcode] errcode_ret: *mut cl_status,
) -> cl_context;

#[api(id = 6, slot = 6)]
fn clRetainContext(context: cl_context) -> cl_status;

#[api(id = 7, slot = 7)]
fn clReleaseContext(context: cl_context) -> cl_status;

#[api(id = 8, slot = 8)]
fn clGetContextInfo(context: cl_context, param_name: cl_context_info, _: Answer) -> cl_status;

#[since(3.0)]
#[api(id = 148, slot = 148)]
fn clSetContextDestructorCallback(
    context: cl_context,
    #[callback(user_data)] #[label = "callback"] pfn_notify: ContextDestructor,
    #[address] user_data: Option<*mut c_void>,
) -> cl_status;
