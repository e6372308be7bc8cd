//! Extensions that several vendors share.

#[extension(version = "1.0.0")]
mod cl_ext_device_fission {
    type cl_affinity_domain_ext = cl_ulong;
    #[list] pub type cl_device_partition_property_ext = cl_ulong;

    const CL_PROPERTIES_LIST_END_EXT: cl_device_partition_property_ext = 0 as cl_device_partition_property_ext;
    const CL_PARTITION_BY_COUNTS_LIST_END_EXT: cl_device_partition_property_ext = 0 as cl_device_partition_property_ext;
    const CL_PARTITION_BY_NAMES_LIST_END_EXT: cl_device_partition_property_ext = (0 as cl_device_partition_property_ext) - 1;

    enum cl_status {
        CL_DEVICE_PARTITION_FAILED_EXT = -1057,
        CL_INVALID_PARTITION_COUNT_EXT = -1058,
        CL_INVALID_PARTITION_NAME_EXT = -1059,
    }

    enum cl_device_info {
        CL_DEVICE_PARENT_DEVICE_EXT(cl_device_id) = 0x4054,
        CL_DEVICE_PARTITION_TYPES_EXT([cl_device_partition_property_ext]) = 0x4055,
        CL_DEVICE_AFFINITY_DOMAINS_EXT([cl_affinity_domain_ext]) = 0x4056,
        CL_DEVICE_REFERENCE_COUNT_EXT(cl_uint) = 0x4057,
        CL_DEVICE_PARTITION_STYLE_EXT(List<cl_device_partition_property_ext>) = 0x4058,
    }

    enum cl_device_partition_property_ext {
        CL_DEVICE_PARTITION_EQUALLY_EXT(cl_uint) = 0x4050,
        CL_DEVICE_PARTITION_BY_COUNTS_EXT([cl_uint]) = 0x4051,
        CL_DEVICE_PARTITION_BY_NAMES_EXT(Blob) = 0x4052,
        CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN_EXT(cl_affinity_domain_ext) = 0x4053,
    }

    enum cl_affinity_domain_ext {
        CL_AFFINITY_DOMAIN_L1_CACHE_EXT = 0x1,
        CL_AFFINITY_DOMAIN_L2_CACHE_EXT = 0x2,
        CL_AFFINITY_DOMAIN_L3_CACHE_EXT = 0x3,
        CL_AFFINITY_DOMAIN_L4_CACHE_EXT = 0x4,
        CL_AFFINITY_DOMAIN_NUMA_EXT = 0x10,
        CL_AFFINITY_DOMAIN_NEXT_FISSIONABLE_EXT = 0x100,
    }

    #[api(id = 91, slot = 91, export = 1.1)]
    fn clReleaseDeviceEXT(device: cl_device_id) -> cl_status;

    #[api(id = 90, slot = 90, export = 1.1)]
    fn clRetainDeviceEXT(device: cl_device_id) -> cl_status;

    #[api(id = 89, slot = 89, export = 1.1)]
    fn clCreateSubDevicesEXT(
        in_device: cl_device_id,
        #[list] properties: *const cl_device_partition_property_ext,
        num_entries: cl_uint,
        #[fills(num_entries, num_devices)] #[creates] #[label = "devices"] out_devices: Option<*mut cl_device_id>,
        #[out] #[label = "count"] num_devices: Option<*mut cl_uint>,
    ) -> cl_status;
}

#[extension(version = "1.0.0")]
mod cl_ext_migrate_memobject {
    pub type cl_mem_migration_flags_ext = cl_bitfield;

    enum cl_mem_migration_flags_ext {
        CL_MIGRATE_MEM_OBJECT_HOST_EXT = 1 << 0,
    }

    enum cl_command_type {
        CL_COMMAND_MIGRATE_MEM_OBJECT_EXT = 0x4040,
    }

    #[api(id = 163, class(memory, transfer))]
    fn clEnqueueMigrateMemObjectEXT(
        command_queue: cl_command_queue,
        num_mem_objects: cl_uint,
        #[len(num_mem_objects)] #[label = "objects"] mem_objects: *const cl_mem,
        flags: cl_mem_migration_flags_ext,
        _: Events,
    ) -> cl_status;
}

#[extension(version = "1.0.0")]
mod cl_ext_cxx_for_opencl {
    enum cl_device_info {
        CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT(cl_version) = 0x4230,
    }
}

#[extension(version = "1.0.2")]
mod cl_ext_buffer_device_address {
    #[hex] pub type cl_mem_device_address_ext = cl_ulong;

    enum cl_mem_properties {
        CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT(cl_bool) = 0x5000,
    }

    enum cl_mem_info {
        CL_MEM_DEVICE_ADDRESS_EXT([cl_mem_device_address_ext]) = 0x5001,
    }

    enum cl_kernel_exec_info {
        CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT([cl_mem_device_address_ext]) = 0x5002,
    }

    #[api(id = 236, class(kernel), effect = SetArgument)]
    fn clSetKernelArgDevicePointerEXT(
        kernel: cl_kernel,
        #[label = "index"] arg_index: cl_uint,
        #[label = "value"] arg_value: cl_mem_device_address_ext,
    ) -> cl_status;
}

#[extension(version = "1.0.0")]
mod cl_ext_float_atomics {
    pub type cl_device_fp_atomic_capabilities_ext = cl_bitfield;

    enum cl_device_fp_atomic_capabilities_ext {
        CL_DEVICE_GLOBAL_FP_ATOMIC_LOAD_STORE_EXT = 1 << 0,
        CL_DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT = 1 << 1,
        CL_DEVICE_GLOBAL_FP_ATOMIC_MIN_MAX_EXT = 1 << 2,
        CL_DEVICE_LOCAL_FP_ATOMIC_LOAD_STORE_EXT = 1 << 16,
        CL_DEVICE_LOCAL_FP_ATOMIC_ADD_EXT = 1 << 17,
        CL_DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT = 1 << 18,
    }

    enum cl_device_info {
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT(cl_device_fp_atomic_capabilities_ext) = 0x4231,
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT(cl_device_fp_atomic_capabilities_ext) = 0x4232,
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT(cl_device_fp_atomic_capabilities_ext) = 0x4233,
    }
}

#[since(3.0)]
#[extension(version = "0.5.0")]
mod cl_ext_image_requirements_info {
    pub type cl_image_requirements_info_ext = cl_uint;

    enum cl_image_requirements_info_ext {
        CL_IMAGE_REQUIREMENTS_BASE_ADDRESS_ALIGNMENT_EXT(usize) = 0x1292,
        CL_IMAGE_REQUIREMENTS_ROW_PITCH_ALIGNMENT_EXT(usize) = 0x1290,
        CL_IMAGE_REQUIREMENTS_SIZE_EXT(usize) = 0x12B2,
        CL_IMAGE_REQUIREMENTS_MAX_WIDTH_EXT(cl_uint) = 0x12B3,
        CL_IMAGE_REQUIREMENTS_MAX_HEIGHT_EXT(cl_uint) = 0x12B4,
        CL_IMAGE_REQUIREMENTS_MAX_DEPTH_EXT(cl_uint) = 0x12B5,
        CL_IMAGE_REQUIREMENTS_MAX_ARRAY_SIZE_EXT(cl_uint) = 0x12B6,
    }

    #[api(id = 249, class(memory))]
    fn clGetImageRequirementsInfoEXT(
        context: cl_context,
        #[list] properties: Option<*const cl_mem_properties>,
        flags: cl_mem_flags,
        #[one] #[label = "format"] image_format: *const cl_image_format,
        #[one] #[label = "desc"] image_desc: *const cl_image_desc,
        param_name: cl_image_requirements_info_ext,
        _: Answer,
    ) -> cl_status;
}

#[since(3.0)]
#[extension(version = "1.0.0")]
mod cl_ext_image_from_buffer {
    enum cl_image_requirements_info_ext {
        CL_IMAGE_REQUIREMENTS_SLICE_PITCH_ALIGNMENT_EXT(usize) = 0x1291,
    }
}

#[extension(version = "1.0.0")]
mod cl_ext_image_raw10_raw12 {
    enum cl_channel_type {
        CL_UNSIGNED_INT_RAW10_EXT = 0x10E3,
        CL_UNSIGNED_INT_RAW12_EXT = 0x10E4,
    }
}

#[extension(version = "1.0.0")]
mod cl_ext_image_unorm_int_2_101010 {
    enum cl_channel_type {
        CL_UNORM_INT_2_101010_EXT = 0x10E5,
    }
}

#[extension(version = "1.0.0")]
mod cl_ext_immutable_memory_objects {
    enum cl_mem_flags {
        CL_MEM_IMMUTABLE_EXT = 1 << 6,
    }
}

#[extension(version = "1.0.0")]
mod cl_ext_image_unsigned_10x6_12x4_14x2 {
    enum cl_channel_type {
        CL_UNSIGNED_INT10X6_EXT = 0x10E6,
        CL_UNSIGNED_INT12X4_EXT = 0x10E7,
        CL_UNSIGNED_INT14X2_EXT = 0x10E8,
        CL_UNORM_INT10X6_EXT = 0x10E1,
        CL_UNORM_INT12X4_EXT = 0x10E9,
        CL_UNORM_INT14X2_EXT = 0x10EA,
    }
}
