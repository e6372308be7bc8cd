//! Reading, writing, copying, filling and mapping memory objects.

pub type cl_map_flags = cl_bitfield;
#[since(1.2)] pub type cl_mem_migration_flags = cl_bitfield;

enum cl_map_flags {
    CL_MAP_READ = 1 << 0,
    CL_MAP_WRITE = 1 << 1,
}

#[since(1.2)]
enum cl_map_flags {
    CL_MAP_WRITE_INVALIDATE_REGION = 1 << 2,
}

#[since(1.2)]
enum cl_mem_migration_flags {
    CL_MIGRATE_MEM_OBJECT_HOST = 1 << 0,
    CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED = 1 << 1,
}

#[api(id = 48, slot = 48, class(memory, transfer))]
fn clEnqueueReadBuffer(
    command_queue: cl_command_queue,
    buffer: cl_mem,
    #[label = "blocking"] blocking_read: cl_bool,
    offset: usize,
    size: usize,
    #[address] ptr: *mut c_void,
    _: Events,
) -> cl_status;

#[api(id = 49, slot = 49, class(memory, transfer))]
fn clEnqueueWriteBuffer(
    command_queue: cl_command_queue,
    buffer: cl_mem,
    #[label = "blocking"] blocking_write: cl_bool,
    offset: usize,
    size: usize,
    #[address] ptr: *const c_void,
    _: Events,
) -> cl_status;

#[api(id = 50, slot = 50, class(memory, transfer))]
fn clEnqueueCopyBuffer(command_queue: cl_command_queue, _: BufferCopy, _: Events) -> cl_status;

#[api(id = 51, slot = 51, class(memory, transfer))]
fn clEnqueueReadImage(
    command_queue: cl_command_queue,
    image: cl_mem,
    #[label = "blocking"] blocking_read: cl_bool,
    #[len(3)] origin: *const usize,
    #[len(3)] region: *const usize,
    row_pitch: Option<usize>,
    slice_pitch: Option<usize>,
    #[address] ptr: *mut c_void,
    _: Events,
) -> cl_status;

#[api(id = 52, slot = 52, class(memory, transfer))]
fn clEnqueueWriteImage(
    command_queue: cl_command_queue,
    image: cl_mem,
    #[label = "blocking"] blocking_write: cl_bool,
    #[len(3)] origin: *const usize,
    #[len(3)] region: *const usize,
    #[label = "row_pitch"] input_row_pitch: Option<usize>,
    #[label = "slice_pitch"] input_slice_pitch: Option<usize>,
    #[address] ptr: *const c_void,
    _: Events,
) -> cl_status;

#[api(id = 53, slot = 53, class(memory, transfer))]
fn clEnqueueCopyImage(command_queue: cl_command_queue, _: ImageCopy, _: Events) -> cl_status;

#[api(id = 54, slot = 54, class(memory, transfer))]
fn clEnqueueCopyImageToBuffer(command_queue: cl_command_queue, _: ImageToBufferCopy, _: Events) -> cl_status;

#[api(id = 55, slot = 55, class(memory, transfer))]
fn clEnqueueCopyBufferToImage(command_queue: cl_command_queue, _: BufferToImageCopy, _: Events) -> cl_status;

#[api(id = 56, slot = 56, class(memory, transfer), effect = Map)]
fn clEnqueueMapBuffer(
    command_queue: cl_command_queue,
    buffer: cl_mem,
    #[label = "blocking"] blocking_map: cl_bool,
    #[label = "flags"] map_flags: cl_map_flags,
    offset: usize,
    size: usize,
    _: Events,
    #[errcode] errcode_ret: *mut cl_status,
) -> *mut c_void;

#[api(id = 57, slot = 57, class(memory, transfer), effect = Map)]
fn clEnqueueMapImage(
    command_queue: cl_command_queue,
    image: cl_mem,
    #[label = "blocking"] blocking_map: cl_bool,
    #[label = "flags"] map_flags: cl_map_flags,
    #[len(3)] origin: *const usize,
    #[len(3)] region: *const usize,
    #[out] #[label = "row_pitch"] image_row_pitch: *mut usize,
    #[out] #[label = "slice_pitch"] image_slice_pitch: Option<*mut usize>,
    _: Events,
    #[errcode] errcode_ret: *mut cl_status,
) -> *mut c_void;

#[api(id = 58, slot = 58, class(memory, transfer), effect = Unmap)]
fn clEnqueueUnmapMemObject(
    command_queue: cl_command_queue,
    memobj: cl_mem,
    #[address] #[label = "ptr"] mapped_ptr: *mut c_void,
    _: Events,
) -> cl_status;

#[since(1.1)]
#[api(id = 86, slot = 86, class(memory, transfer))]
fn clEnqueueReadBufferRect(
    command_queue: cl_command_queue,
    buffer: cl_mem,
    #[label = "blocking"] blocking_read: cl_bool,
    _: HostRectangle,
    #[address] ptr: *mut c_void,
    _: Events,
) -> cl_status;

#[since(1.1)]
#[api(id = 87, slot = 87, class(memory, transfer))]
fn clEnqueueWriteBufferRect(
    command_queue: cl_command_queue,
    buffer: cl_mem,
    #[label = "blocking"] blocking_write: cl_bool,
    _: HostRectangle,
    #[address] ptr: *const c_void,
    _: Events,
) -> cl_status;

#[since(1.1)]
#[api(id = 88, slot = 88, class(memory, transfer))]
fn clEnqueueCopyBufferRect(command_queue: cl_command_queue, _: RectangleCopy, _: Events) -> cl_status;

#[since(1.2)]
#[api(id = 102, slot = 102, class(memory, transfer))]
fn clEnqueueFillBuffer(command_queue: cl_command_queue, _: BufferFill, _: Events) -> cl_status;

#[since(1.2)]
#[api(id = 103, slot = 103, class(memory, transfer))]
fn clEnqueueFillImage(command_queue: cl_command_queue, _: ImageFill, _: Events) -> cl_status;

#[since(1.2)]
#[api(id = 104, slot = 104, class(memory, transfer))]
fn clEnqueueMigrateMemObjects(
    command_queue: cl_command_queue,
    num_mem_objects: cl_uint,
    #[len(num_mem_objects)] #[label = "objects"] mem_objects: *const cl_mem,
    flags: cl_mem_migration_flags,
    _: Events,
) -> cl_status;
