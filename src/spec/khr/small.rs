//! Khronos's extensions of a few constants or functions each.

#[extension(version = "1.0.0")]
mod cl_khr_fp64 {
    #[before(1.2)] use CL_DEVICE_DOUBLE_FP_CONFIG;
}

#[extension(version = "1.0.0")]
mod cl_khr_fp16 {
    enum cl_device_info {
        CL_DEVICE_HALF_FP_CONFIG(cl_device_fp_config) = 0x1033,
    }
}

#[extension(version = "1.0.0")]
mod cl_khr_il_program {
    enum cl_device_info {
        CL_DEVICE_IL_VERSION_KHR(str) = 0x105B,
    }

    enum cl_program_info {
        CL_PROGRAM_IL_KHR(Blob) = 0x1169,
    }

    #[api(id = 160, class(program), effect = Load(Il))]
    fn clCreateProgramWithILKHR(_: clCreateProgramWithIL) -> cl_program;
}

#[extension(version = "1.0.0")]
mod cl_khr_image2d_from_buffer {
    enum cl_device_info {
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT_KHR(cl_uint) = 0x104A,
        CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT_KHR(cl_uint) = 0x104B,
    }
}

#[extension(version = "1.0.0")]
mod cl_khr_initialize_memory {
    pub type cl_context_memory_initialize_khr = cl_bitfield;

    enum cl_context_properties {
        CL_CONTEXT_MEMORY_INITIALIZE_KHR(cl_context_memory_initialize_khr) = 0x2030,
    }

    enum cl_context_memory_initialize_khr {
        CL_CONTEXT_MEMORY_INITIALIZE_LOCAL_KHR = 1 << 0,
        CL_CONTEXT_MEMORY_INITIALIZE_PRIVATE_KHR = 1 << 1,
    }
}

#[extension(version = "1.0.0")]
mod cl_khr_terminate_context {
    pub type cl_device_terminate_capability_khr = cl_bitfield;

    enum cl_device_info {
        CL_DEVICE_TERMINATE_CAPABILITY_KHR(cl_device_terminate_capability_khr) = 0x2031,
    }

    enum cl_context_properties {
        CL_CONTEXT_TERMINATE_KHR(cl_bool) = 0x2032,
    }

    enum cl_device_terminate_capability_khr {
        CL_DEVICE_TERMINATE_CAPABILITY_CONTEXT_KHR = 1 << 0,
    }

    enum cl_status {
        CL_CONTEXT_TERMINATED_KHR = -1121,
    }

    #[api(id = 161)]
    fn clTerminateContextKHR(context: cl_context) -> cl_status;
}

#[extension(version = "1.0.0")]
mod cl_khr_spir {
    enum cl_device_info {
        CL_DEVICE_SPIR_VERSIONS(str) = 0x40E0,
    }

    enum cl_program_binary_type {
        CL_PROGRAM_BINARY_TYPE_INTERMEDIATE = 0x40E1,
    }
}

#[extension(version = "1.0.0")]
mod cl_khr_create_command_queue {
    #[like(cl_queue_properties)] pub type cl_queue_properties_khr = cl_properties;

    #[api(id = 162)]
    fn clCreateCommandQueueWithPropertiesKHR(
        context: cl_context,
        device: cl_device_id,
        #[list] properties: Option<*const cl_queue_properties_khr>,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> cl_command_queue;
}

#[extension(version = "1.0.0")]
mod cl_khr_mipmap_image {
    enum cl_sampler_properties {
        CL_SAMPLER_MIP_FILTER_MODE_KHR(cl_filter_mode) = 0x1155,
        CL_SAMPLER_LOD_MIN_KHR(cl_float) = 0x1156,
        CL_SAMPLER_LOD_MAX_KHR(cl_float) = 0x1157,
    }
}

#[extension(version = "1.0.0")]
mod cl_khr_subgroups {
    #[before(2.1)] use cl_kernel_sub_group_info;

    enum cl_kernel_sub_group_info {
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE_KHR(usize) = 0x2033,
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE_KHR(usize) = 0x2034,
    }

    #[retired_after(2.0)]
    #[api(id = 136, slot = 136, export = 2.0, class(kernel))]
    fn clGetKernelSubGroupInfoKHR(
        in_kernel: cl_kernel,
        in_device: cl_device_id,
        param_name: cl_kernel_sub_group_info,
        input_value_size: usize,
        #[sizes(input_value_size)] #[label = "input"] input_value: Option<*const c_void>,
        _: Answer,
    ) -> cl_status;
}

#[extension(version = "1.0.0")]
mod cl_khr_priority_hints {
    pub type cl_queue_priority_khr = cl_uint;

    enum cl_queue_properties {
        CL_QUEUE_PRIORITY_KHR(cl_queue_priority_khr) = 0x1096,
    }

    enum cl_queue_priority_khr {
        CL_QUEUE_PRIORITY_HIGH_KHR = 1 << 0,
        CL_QUEUE_PRIORITY_MED_KHR = 1 << 1,
        CL_QUEUE_PRIORITY_LOW_KHR = 1 << 2,
    }
}

#[extension(version = "1.0.0")]
mod cl_khr_throttle_hints {
    pub type cl_queue_throttle_khr = cl_uint;

    enum cl_queue_properties {
        CL_QUEUE_THROTTLE_KHR(cl_queue_throttle_khr) = 0x1097,
    }

    enum cl_queue_throttle_khr {
        CL_QUEUE_THROTTLE_HIGH_KHR = 1 << 0,
        CL_QUEUE_THROTTLE_MED_KHR = 1 << 1,
        CL_QUEUE_THROTTLE_LOW_KHR = 1 << 2,
    }
}

#[extension(version = "1.0.0")]
mod cl_khr_subgroup_named_barrier {
    enum cl_device_info {
        CL_DEVICE_MAX_NAMED_BARRIER_COUNT_KHR(cl_uint) = 0x2035,
    }
}

#[extension(version = "1.0.0")]
mod cl_khr_device_uuid {
    const CL_UUID_SIZE_KHR: cl_uint = 16;
    const CL_LUID_SIZE_KHR: cl_uint = 8;

    enum cl_device_info {
        CL_DEVICE_UUID_KHR([cl_uchar; 16]) = 0x106A,
        CL_DRIVER_UUID_KHR([cl_uchar; 16]) = 0x106B,
        CL_DEVICE_LUID_VALID_KHR(cl_bool) = 0x106C,
        CL_DEVICE_LUID_KHR([cl_uchar; 8]) = 0x106D,
        CL_DEVICE_NODE_MASK_KHR(Hex32) = 0x106E,
    }
}

#[extension(version = "1.0.0")]
mod cl_khr_depth_images {
    #[before(2.0)] use CL_DEPTH;
}

#[extension(version = "1.0.0")]
mod cl_khr_extended_versioning {
    #[like(cl_version)] pub type cl_version_khr = cl_uint;

    const CL_VERSION_MAJOR_BITS_KHR: cl_uint = 10;
    const CL_VERSION_MINOR_BITS_KHR: cl_uint = 10;
    const CL_VERSION_PATCH_BITS_KHR: cl_uint = 12;
    const CL_NAME_VERSION_MAX_NAME_SIZE_KHR: cl_uint = 64;

    pub struct cl_name_version_khr {
        version: cl_version_khr,
        name: [c_char; CL_NAME_VERSION_MAX_NAME_SIZE_KHR],
    }

    enum cl_platform_info {
        CL_PLATFORM_NUMERIC_VERSION_KHR(cl_version_khr) = 0x0906,
        CL_PLATFORM_EXTENSIONS_WITH_VERSION_KHR([cl_name_version_khr]) = 0x0907,
    }

    enum cl_device_info {
        CL_DEVICE_NUMERIC_VERSION_KHR(cl_version_khr) = 0x105E,
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR(cl_version_khr) = 0x105F,
        CL_DEVICE_EXTENSIONS_WITH_VERSION_KHR([cl_name_version_khr]) = 0x1060,
        CL_DEVICE_ILS_WITH_VERSION_KHR([cl_name_version_khr]) = 0x1061,
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION_KHR([cl_name_version_khr]) = 0x1062,
    }
}

#[extension(version = "1.0.0")]
mod cl_khr_pci_bus_info {
    pub struct cl_device_pci_bus_info_khr {
        pci_domain: cl_uint,
        pci_bus: cl_uint,
        pci_device: cl_uint,
        pci_function: cl_uint,
    }

    enum cl_device_info {
        CL_DEVICE_PCI_BUS_INFO_KHR(cl_device_pci_bus_info_khr) = 0x410F,
    }
}

#[extension(version = "1.0.0")]
mod cl_khr_suggested_local_work_size {
    #[api(id = 168, class(kernel))]
    fn clGetKernelSuggestedLocalWorkSizeKHR(_: clGetKernelSuggestedLocalWorkSize) -> cl_status;
}

#[extension(version = "2.0.0")]
mod cl_khr_integer_dot_product {
    pub type cl_device_integer_dot_product_capabilities_khr = cl_bitfield;

    pub struct cl_device_integer_dot_product_acceleration_properties_khr {
        signed_accelerated: cl_bool,
        unsigned_accelerated: cl_bool,
        mixed_signedness_accelerated: cl_bool,
        accumulating_saturating_signed_accelerated: cl_bool,
        accumulating_saturating_unsigned_accelerated: cl_bool,
        accumulating_saturating_mixed_signedness_accelerated: cl_bool,
    }

    enum cl_device_integer_dot_product_capabilities_khr {
        CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR = 1 << 1,
        CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR = 1 << 0,
    }

    enum cl_device_info {
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR(cl_device_integer_dot_product_capabilities_khr) = 0x1073,
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR(cl_device_integer_dot_product_acceleration_properties_khr) = 0x1074,
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR(cl_device_integer_dot_product_acceleration_properties_khr) = 0x1075,
    }
}

#[extension(version = "1.0.0")]
mod cl_khr_kernel_clock {
    pub type cl_device_kernel_clock_capabilities_khr = cl_bitfield;

    enum cl_device_info {
        CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR(cl_device_kernel_clock_capabilities_khr) = 0x1076,
    }

    enum cl_device_kernel_clock_capabilities_khr {
        CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR = 1 << 0,
        CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR = 1 << 1,
        CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR = 1 << 2,
    }
}

#[extension(version = "1.0.0")]
mod cl_khr_spirv_queries {
    enum cl_device_info {
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS_KHR([*const c_char]) = 0x12B9,
        CL_DEVICE_SPIRV_EXTENSIONS_KHR([*const c_char]) = 0x12BA,
        CL_DEVICE_SPIRV_CAPABILITIES_KHR([cl_uint]) = 0x12BB,
    }
}
