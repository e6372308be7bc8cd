//! Buffers, pipes, and what all memory objects share.

#[handle(Memory)] pub type cl_mem = *mut _cl_mem;
pub type cl_mem_flags = cl_bitfield;
pub type cl_mem_object_type = cl_uint;
pub type cl_mem_info = cl_uint;
#[since(1.1)] pub type cl_buffer_create_type = cl_uint;
#[since(2.0)] #[list] pub type cl_pipe_properties = isize;
#[since(2.0)] pub type cl_pipe_info = cl_uint;
#[since(3.0)] #[list] pub type cl_mem_properties = cl_properties;
#[handle(Buffer)] type Buffer = cl_mem;
#[handle(Image)] type Image = cl_mem;
#[handle(Pipe)] type Pipe = cl_mem;

#[since(1.1)]
pub struct cl_buffer_region {
    origin: usize,
    size: usize,
}

#[shape(Object(Kind::Memory))]
type MemoryDestructor = fn(memobj: cl_mem, user_data: *mut c_void);

enum cl_mem_flags {
    CL_MEM_READ_WRITE = 1 << 0,
    CL_MEM_WRITE_ONLY = 1 << 1,
    CL_MEM_READ_ONLY = 1 << 2,
    CL_MEM_USE_HOST_PTR = 1 << 3,
    CL_MEM_ALLOC_HOST_PTR = 1 << 4,
    CL_MEM_COPY_HOST_PTR = 1 << 5,
}

#[since(1.2)]
enum cl_mem_flags {
    CL_MEM_HOST_WRITE_ONLY = 1 << 7,
    CL_MEM_HOST_READ_ONLY = 1 << 8,
    CL_MEM_HOST_NO_ACCESS = 1 << 9,
}

#[since(2.0)]
enum cl_mem_flags {
    CL_MEM_SVM_FINE_GRAIN_BUFFER = 1 << 10,
    CL_MEM_SVM_ATOMICS = 1 << 11,
    CL_MEM_KERNEL_READ_AND_WRITE = 1 << 12,
}

enum cl_mem_object_type {
    CL_MEM_OBJECT_BUFFER = 0x10F0,
    CL_MEM_OBJECT_IMAGE2D = 0x10F1,
    CL_MEM_OBJECT_IMAGE3D = 0x10F2,
}

#[since(1.2)]
enum cl_mem_object_type {
    CL_MEM_OBJECT_IMAGE2D_ARRAY = 0x10F3,
    CL_MEM_OBJECT_IMAGE1D = 0x10F4,
    CL_MEM_OBJECT_IMAGE1D_ARRAY = 0x10F5,
    CL_MEM_OBJECT_IMAGE1D_BUFFER = 0x10F6,
}

#[since(2.0)]
enum cl_mem_object_type {
    CL_MEM_OBJECT_PIPE = 0x10F7,
}

enum cl_mem_info {
    CL_MEM_TYPE(cl_mem_object_type) = 0x1100,
    CL_MEM_FLAGS(cl_mem_flags) = 0x1101,
    CL_MEM_SIZE(usize) = 0x1102,
    CL_MEM_HOST_PTR(*mut c_void) = 0x1103,
    CL_MEM_MAP_COUNT(cl_uint) = 0x1104,
    CL_MEM_REFERENCE_COUNT(cl_uint) = 0x1105,
    CL_MEM_CONTEXT(cl_context) = 0x1106,
}

#[since(1.1)]
enum cl_mem_info {
    CL_MEM_ASSOCIATED_MEMOBJECT(cl_mem) = 0x1107,
    CL_MEM_OFFSET(usize) = 0x1108,
}

#[since(2.0)]
enum cl_mem_info {
    CL_MEM_USES_SVM_POINTER(cl_bool) = 0x1109,
}

#[since(3.0)]
enum cl_mem_info {
    CL_MEM_PROPERTIES(List<cl_mem_properties>) = 0x110A,
}

#[since(1.1)]
enum cl_buffer_create_type {
    CL_BUFFER_CREATE_TYPE_REGION(cl_buffer_region) = 0x1220,
}

#[since(2.0)]
enum cl_pipe_info {
    CL_PIPE_PACKET_SIZE(cl_uint) = 0x1120,
    CL_PIPE_MAX_PACKETS(cl_uint) = 0x1121,
}

#[since(3.0)]
enum cl_pipe_info {
    CL_PIPE_PROPERTIES(List<cl_pipe_properties>) = 0x1122,
}

#[api(id = 14, slot = 14, class(memory))]
fn clCreateBuffer(
    context: cl_context,
    flags: cl_mem_flags,
    size: usize,
    #[address] host_ptr: Option<*mut c_void>,
    #[errcode] errcode_ret: *mut cl_status,
) -> Buffer;

#[api(id = 17, slot = 17, class(memory))]
fn clRetainMemObject(memobj: cl_mem) -> cl_status;

#[api(id = 18, slot = 18, class(memory))]
fn clReleaseMemObject(memobj: cl_mem) -> cl_status;

#[api(id = 20, slot = 20, class(memory))]
fn clGetMemObjectInfo(memobj: cl_mem, param_name: cl_mem_info, _: Answer) -> cl_status;

#[since(1.1)]
#[api(id = 82, slot = 82, class(memory), effect = View(buffer))]
fn clCreateSubBuffer(
    buffer: cl_mem,
    flags: cl_mem_flags,
    #[label = ""] buffer_create_type: cl_buffer_create_type,
    #[keyed(buffer_create_type)] #[label = "region"] buffer_create_info: *const c_void,
    #[errcode] errcode_ret: *mut cl_status,
) -> Buffer;

#[since(1.1)]
#[api(id = 83, slot = 83, class(memory))]
fn clSetMemObjectDestructorCallback(
    memobj: cl_mem,
    #[callback(user_data)] #[label = "callback"] pfn_notify: MemoryDestructor,
    #[address] user_data: Option<*mut c_void>,
) -> cl_status;

#[since(2.0)]
#[api(id = 124, slot = 124, class(memory))]
fn clCreatePipe(
    context: cl_context,
    flags: cl_mem_flags,
    #[label = "packet_size"] pipe_packet_size: cl_uint,
    #[label = "max_packets"] pipe_max_packets: cl_uint,
    #[list] properties: Option<*const cl_pipe_properties>,
    #[errcode] errcode_ret: *mut cl_status,
) -> Pipe;

#[since(2.0)]
#[api(id = 125, slot = 125, class(memory))]
fn clGetPipeInfo(pipe: cl_mem, param_name: cl_pipe_info, _: Answer) -> cl_status;

#[since(3.0)]
#[api(id = 146, slot = 146, class(memory))]
fn clCreateBufferWithProperties(
    context: cl_context,
    #[list] properties: Option<*const cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    #[address] host_ptr: Option<*mut c_void>,
    #[errcode] errcode_ret: *mut cl_status,
) -> Buffer;
