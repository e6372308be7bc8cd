//! Changing a recorded command buffer, and moving it between devices.

#[extension(version = "0.9.5", beta)]
mod cl_khr_command_buffer_mutable_dispatch {
    pub type cl_command_buffer_update_type_khr = cl_uint;
    pub type cl_mutable_dispatch_fields_khr = cl_bitfield;
    pub type cl_mutable_command_info_khr = cl_uint;
    pub type cl_mutable_dispatch_asserts_khr = cl_bitfield;

    pub struct cl_mutable_dispatch_arg_khr {
        arg_index: cl_uint,
        arg_size: usize,
        arg_value: *const c_void,
    }

    pub struct cl_mutable_dispatch_exec_info_khr {
        param_name: cl_uint,
        param_value_size: usize,
        param_value: *const c_void,
    }

    pub struct cl_mutable_dispatch_config_khr {
        command: cl_mutable_command_khr,
        num_args: cl_uint,
        num_svm_args: cl_uint,
        num_exec_infos: cl_uint,
        work_dim: cl_uint,
        arg_list: *const cl_mutable_dispatch_arg_khr,
        arg_svm_list: *const cl_mutable_dispatch_arg_khr,
        exec_info_list: *const cl_mutable_dispatch_exec_info_khr,
        global_work_offset: *const usize,
        global_work_size: *const usize,
        local_work_size: *const usize,
    }

    enum cl_command_buffer_flags_khr {
        CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR = 1 << 0,
        CL_COMMAND_BUFFER_MUTABLE_KHR = 1 << 1,
    }

    enum cl_device_command_buffer_capabilities_khr {
        CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR = 1 << 2,
    }

    enum cl_status {
        CL_INVALID_MUTABLE_COMMAND_KHR = -1141,
    }

    enum cl_device_info {
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR(cl_mutable_dispatch_fields_khr) = 0x12B0,
    }

    enum cl_command_properties_khr {
        CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR(cl_mutable_dispatch_fields_khr) = 0x12B1,
        CL_MUTABLE_DISPATCH_ASSERTS_KHR(cl_mutable_dispatch_asserts_khr) = 0x12B8,
    }

    enum cl_mutable_dispatch_fields_khr {
        CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR = 1 << 0,
        CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR = 1 << 1,
        CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR = 1 << 2,
        CL_MUTABLE_DISPATCH_ARGUMENTS_KHR = 1 << 3,
        CL_MUTABLE_DISPATCH_EXEC_INFO_KHR = 1 << 4,
    }

    enum cl_mutable_command_info_khr {
        CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR(cl_command_queue) = 0x12A0,
        CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR(cl_command_buffer_khr) = 0x12A1,
        CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR(cl_command_type) = 0x12AD,
        CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR(List<cl_command_properties_khr>) = 0x12A2,
        CL_MUTABLE_DISPATCH_KERNEL_KHR(cl_kernel) = 0x12A3,
        CL_MUTABLE_DISPATCH_DIMENSIONS_KHR(cl_uint) = 0x12A4,
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR([usize]) = 0x12A5,
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR([usize]) = 0x12A6,
        CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR([usize]) = 0x12A7,
    }

    enum cl_command_buffer_update_type_khr {
        CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR(cl_mutable_dispatch_config_khr) = 0,
    }

    enum cl_command_buffer_properties_khr {
        CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR(cl_mutable_dispatch_asserts_khr) = 0x12B7,
    }

    enum cl_mutable_dispatch_asserts_khr {
        CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR = 1 << 0,
    }

    enum cl_command_buffer_state_khr {
        CL_COMMAND_BUFFER_STATE_FINALIZED_KHR = 2,
    }

    #[api(id = 227)]
    fn clUpdateMutableCommandsKHR(
        command_buffer: cl_command_buffer_khr,
        num_configs: cl_uint,
        #[len(num_configs)] config_types: *const cl_command_buffer_update_type_khr,
        #[len(num_configs)] configs: *mut *const c_void,
    ) -> cl_status;

    #[api(id = 228)]
    fn clGetMutableCommandInfoKHR(
        command: cl_mutable_command_khr,
        param_name: cl_mutable_command_info_khr,
        _: Answer,
    ) -> cl_status;
}

#[extension(version = "0.9.2", beta)]
mod cl_khr_command_buffer_multi_device {
    pub type cl_platform_command_buffer_capabilities_khr = cl_bitfield;

    enum cl_platform_info {
        CL_PLATFORM_COMMAND_BUFFER_CAPABILITIES_KHR(cl_platform_command_buffer_capabilities_khr) = 0x0908,
    }

    enum cl_platform_command_buffer_capabilities_khr {
        CL_COMMAND_BUFFER_PLATFORM_UNIVERSAL_SYNC_KHR = 1 << 0,
        CL_COMMAND_BUFFER_PLATFORM_REMAP_QUEUES_KHR = 1 << 1,
        CL_COMMAND_BUFFER_PLATFORM_AUTOMATIC_REMAP_KHR = 1 << 2,
    }

    enum cl_device_info {
        CL_DEVICE_COMMAND_BUFFER_NUM_SYNC_DEVICES_KHR(cl_uint) = 0x12AB,
        CL_DEVICE_COMMAND_BUFFER_SYNC_DEVICES_KHR([cl_device_id]) = 0x12AC,
    }

    enum cl_device_command_buffer_capabilities_khr {
        CL_COMMAND_BUFFER_CAPABILITY_MULTIPLE_QUEUE_KHR = 1 << 4,
    }

    enum cl_command_buffer_flags_khr {
        CL_COMMAND_BUFFER_DEVICE_SIDE_SYNC_KHR = 1 << 2,
    }

    #[api(id = 229)]
    fn clRemapCommandBufferKHR(
        command_buffer: cl_command_buffer_khr,
        automatic: cl_bool,
        num_queues: cl_uint,
        #[len(num_queues)] queues: *const cl_command_queue,
        num_handles: cl_uint,
        #[len(num_handles)] handles: Option<*const cl_mutable_command_khr>,
        #[fills(num_handles)] #[creates] handles_ret: Option<*mut cl_mutable_command_khr>,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> cl_command_buffer_khr;
}
