//! Parameters that many functions have in common. A function takes a whole group with `_: Name`.

/// The events that a command waits for, and its own event.
fn Events(
    num_events_in_wait_list: cl_uint,
    #[len(num_events_in_wait_list)] #[label = "wait"] event_wait_list: Option<*const cl_event>,
    #[out] #[creates] event: Option<*mut cl_event>,
);

/// Where a query's answer goes. The function must also have `param_name`.
fn Answer(
    param_value_size: usize,
    #[answer(param_name, param_value_size, param_value_size_ret)] param_value: *mut c_void,
    #[out] #[label = "size"] param_value_size_ret: Option<*mut usize>,
);

/// Where a list of devices goes.
fn DeviceList(
    num_entries: cl_uint,
    #[fills(num_entries, num_devices)] devices: Option<*mut cl_device_id>,
    #[out] #[label = "count"] num_devices: Option<*mut cl_uint>,
);

/// The command buffer that a command is recorded in.
fn CommandTarget(
    command_buffer: cl_command_buffer_khr,
    command_queue: Option<cl_command_queue>,
    #[list] properties: Option<*const cl_command_properties_khr>,
);

/// What a recorded command waits for, and how later calls refer to it.
fn SyncPoints(
    num_sync_points_in_wait_list: cl_uint,
    #[len(num_sync_points_in_wait_list)] #[label = "wait"] sync_point_wait_list: Option<*const cl_sync_point_khr>,
    #[out] sync_point: Option<*mut cl_sync_point_khr>,
    #[out] #[creates] mutable_handle: Option<*mut cl_mutable_command_khr>,
);

/// The objects of another API that a command acquires or releases.
fn SharedObjects(
    command_queue: cl_command_queue,
    num_objects: cl_uint,
    #[len(num_objects)] #[label = "objects"] mem_objects: *const cl_mem,
);

/// A copy between SVM, USM or host pointers.
fn PointerCopy(
    #[address] #[label = "dst"] dst_ptr: *mut c_void,
    #[address] #[label = "src"] src_ptr: *const c_void,
    size: usize,
);

/// The pattern that SVM or USM is filled with, and how many bytes are filled.
fn PatternFill(
    #[bytes(pattern_size)] pattern: *const c_void,
    pattern_size: usize,
    size: usize,
);

/// What each of Intel's USM allocators takes.
fn UsmAllocation(
    #[list] properties: Option<*const cl_mem_properties_intel>,
    size: usize,
    alignment: Option<cl_uint>,
    #[errcode] errcode_ret: *mut cl_status,
);

/// A kernel and its global range.
fn GlobalRange(
    kernel: cl_kernel,
    work_dim: cl_uint,
    #[len(work_dim, max = 3)] #[label = "offset"] global_work_offset: Option<*const usize>,
    #[len(work_dim, max = 3)] #[label = "global"] global_work_size: *const usize,
);

// Each copy and fill has the same operands on a queue and in a command buffer.

fn BufferCopy(
    #[label = "src"] src_buffer: cl_mem,
    #[label = "dst"] dst_buffer: cl_mem,
    src_offset: usize,
    dst_offset: usize,
    size: usize,
);

fn RectangleCopy(
    #[label = "src"] src_buffer: cl_mem,
    #[label = "dst"] dst_buffer: cl_mem,
    #[len(3)] src_origin: *const usize,
    #[len(3)] dst_origin: *const usize,
    #[len(3)] region: *const usize,
    src_row_pitch: Option<usize>,
    src_slice_pitch: Option<usize>,
    dst_row_pitch: Option<usize>,
    dst_slice_pitch: Option<usize>,
);

fn ImageCopy(
    #[label = "src"] src_image: cl_mem,
    #[label = "dst"] dst_image: cl_mem,
    #[len(3)] src_origin: *const usize,
    #[len(3)] dst_origin: *const usize,
    #[len(3)] region: *const usize,
);

fn ImageToBufferCopy(
    #[label = "src"] src_image: cl_mem,
    #[label = "dst"] dst_buffer: cl_mem,
    #[len(3)] src_origin: *const usize,
    #[len(3)] region: *const usize,
    dst_offset: usize,
);

fn BufferToImageCopy(
    #[label = "src"] src_buffer: cl_mem,
    #[label = "dst"] dst_image: cl_mem,
    src_offset: usize,
    #[len(3)] dst_origin: *const usize,
    #[len(3)] region: *const usize,
);

fn BufferFill(
    buffer: cl_mem,
    #[bytes(pattern_size)] pattern: *const c_void,
    pattern_size: usize,
    offset: usize,
    size: usize,
);

fn ImageFill(
    image: cl_mem,
    #[colour] #[label = "color"] fill_color: *const c_void,
    #[len(3)] origin: *const usize,
    #[len(3)] region: *const usize,
);

/// A rectangle that is read or written, in the buffer and on the host.
fn HostRectangle(
    #[len(3)] buffer_origin: *const usize,
    #[len(3)] host_origin: *const usize,
    #[len(3)] region: *const usize,
    buffer_row_pitch: Option<usize>,
    buffer_slice_pitch: Option<usize>,
    host_row_pitch: Option<usize>,
    host_slice_pitch: Option<usize>,
);
