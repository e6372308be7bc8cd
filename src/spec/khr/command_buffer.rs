//! Command buffers.

#[extension(version = "0.9.8", beta)]
mod cl_khr_command_buffer {
    pub type cl_device_command_buffer_capabilities_khr = cl_bitfield;
    #[handle(CommandBuffer)] pub type cl_command_buffer_khr = *mut _cl_command_buffer_khr;
    pub type cl_sync_point_khr = cl_uint;
    pub type cl_command_buffer_info_khr = cl_uint;
    pub type cl_command_buffer_state_khr = cl_uint;
    #[list] pub type cl_command_buffer_properties_khr = cl_properties;
    pub type cl_command_buffer_flags_khr = cl_bitfield;
    #[list] pub type cl_command_properties_khr = cl_properties;
    #[handle(Command)] pub type cl_mutable_command_khr = *mut _cl_mutable_command_khr;

    enum cl_device_info {
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR(cl_device_command_buffer_capabilities_khr) = 0x12A9,
        CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR(cl_command_queue_properties) = 0x129A,
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR(cl_command_queue_properties) = 0x12AA,
    }

    enum cl_device_command_buffer_capabilities_khr {
        CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR = 1 << 0,
        CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR = 1 << 1,
    }

    enum cl_command_buffer_properties_khr {
        CL_COMMAND_BUFFER_FLAGS_KHR(cl_command_buffer_flags_khr) = 0x1293,
    }

    enum cl_status {
        CL_INVALID_COMMAND_BUFFER_KHR = -1138,
        CL_INVALID_SYNC_POINT_WAIT_LIST_KHR = -1139,
        CL_INCOMPATIBLE_COMMAND_QUEUE_KHR = -1140,
    }

    enum cl_command_buffer_info_khr {
        CL_COMMAND_BUFFER_QUEUES_KHR([cl_command_queue]) = 0x1294,
        CL_COMMAND_BUFFER_NUM_QUEUES_KHR(cl_uint) = 0x1295,
        CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR(cl_uint) = 0x1296,
        CL_COMMAND_BUFFER_STATE_KHR(cl_command_buffer_state_khr) = 0x1297,
        CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR(List<cl_command_buffer_properties_khr>) = 0x1298,
        CL_COMMAND_BUFFER_CONTEXT_KHR(cl_context) = 0x1299,
    }

    enum cl_command_buffer_state_khr {
        CL_COMMAND_BUFFER_STATE_RECORDING_KHR = 0,
        CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR = 1,
    }

    enum cl_command_type {
        CL_COMMAND_COMMAND_BUFFER_KHR = 0x12A8,
    }

    #[api(id = 210)]
    fn clCreateCommandBufferKHR(
        num_queues: cl_uint,
        #[len(num_queues)] #[dispatch] queues: *const cl_command_queue,
        #[list] properties: Option<*const cl_command_buffer_properties_khr>,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> cl_command_buffer_khr;

    #[api(id = 211)]
    fn clFinalizeCommandBufferKHR(command_buffer: cl_command_buffer_khr) -> cl_status;

    #[api(id = 212)]
    fn clRetainCommandBufferKHR(command_buffer: cl_command_buffer_khr) -> cl_status;

    #[api(id = 213)]
    fn clReleaseCommandBufferKHR(command_buffer: cl_command_buffer_khr) -> cl_status;

    #[api(id = 214)]
    fn clEnqueueCommandBufferKHR(
        num_queues: cl_uint,
        #[len(num_queues)] queues: Option<*mut cl_command_queue>,
        #[dispatch] command_buffer: cl_command_buffer_khr,
        _: Events,
    ) -> cl_status;

    #[api(id = 215, class(sync))]
    fn clCommandBarrierWithWaitListKHR(_: CommandTarget, _: SyncPoints) -> cl_status;

    #[api(id = 216, class(memory, transfer))]
    fn clCommandCopyBufferKHR(_: CommandTarget, _: BufferCopy, _: SyncPoints) -> cl_status;

    #[api(id = 217, class(memory, transfer))]
    fn clCommandCopyBufferRectKHR(_: CommandTarget, _: RectangleCopy, _: SyncPoints) -> cl_status;

    #[api(id = 218, class(memory, transfer))]
    fn clCommandCopyBufferToImageKHR(_: CommandTarget, _: BufferToImageCopy, _: SyncPoints) -> cl_status;

    #[api(id = 219, class(memory, transfer))]
    fn clCommandCopyImageKHR(_: CommandTarget, _: ImageCopy, _: SyncPoints) -> cl_status;

    #[api(id = 220, class(memory, transfer))]
    fn clCommandCopyImageToBufferKHR(_: CommandTarget, _: ImageToBufferCopy, _: SyncPoints) -> cl_status;

    #[api(id = 221, class(memory, transfer))]
    fn clCommandFillBufferKHR(_: CommandTarget, _: BufferFill, _: SyncPoints) -> cl_status;

    #[api(id = 222, class(memory, transfer))]
    fn clCommandFillImageKHR(_: CommandTarget, _: ImageFill, _: SyncPoints) -> cl_status;

    #[api(id = 223, class(kernel))]
    fn clCommandNDRangeKernelKHR(
        _: CommandTarget,
        _: GlobalRange,
        #[len(work_dim, max = 3)] #[label = "local"] local_work_size: Option<*const usize>,
        _: SyncPoints,
    ) -> cl_status;

    #[api(id = 226)]
    fn clGetCommandBufferInfoKHR(
        command_buffer: cl_command_buffer_khr,
        param_name: cl_command_buffer_info_khr,
        _: Answer,
    ) -> cl_status;

    #[since(2.0)]
    #[api(id = 224, class(memory, transfer))]
    fn clCommandSVMMemcpyKHR(_: CommandTarget, _: PointerCopy, _: SyncPoints) -> cl_status;

    #[since(2.0)]
    #[api(id = 225, class(memory, transfer))]
    fn clCommandSVMMemFillKHR(
        _: CommandTarget,
        #[address] #[label = "ptr"] svm_ptr: *mut c_void,
        _: PatternFill,
        _: SyncPoints,
    ) -> cl_status;
}
