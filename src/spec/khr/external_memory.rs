//! Memory imported from other APIs.

#[extension(version = "1.0.1")]
mod cl_khr_external_memory {
    pub type cl_external_memory_handle_type_khr = cl_uint;

    const CL_MEM_DEVICE_HANDLE_LIST_END_KHR: cl_mem_properties = 0;

    enum cl_platform_info {
        CL_PLATFORM_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR([cl_external_memory_handle_type_khr]) = 0x2044,
    }

    enum cl_device_info {
        CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR([cl_external_memory_handle_type_khr]) = 0x204F,
        CL_DEVICE_EXTERNAL_MEMORY_IMPORT_ASSUME_LINEAR_IMAGES_HANDLE_TYPES_KHR([cl_external_memory_handle_type_khr]) = 0x2052,
    }

    enum cl_mem_properties {
        CL_MEM_DEVICE_HANDLE_LIST_KHR([cl_device_id]) = 0x2051,
    }

    enum cl_command_type {
        CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR = 0x2047,
        CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR = 0x2048,
    }

    #[api(id = 177, class(memory))]
    fn clEnqueueAcquireExternalMemObjectsKHR(
        command_queue: cl_command_queue,
        num_mem_objects: cl_uint,
        #[len(num_mem_objects)] #[label = "objects"] mem_objects: *const cl_mem,
        _: Events,
    ) -> cl_status;

    #[api(id = 178, class(memory))]
    fn clEnqueueReleaseExternalMemObjectsKHR(_: clEnqueueAcquireExternalMemObjectsKHR) -> cl_status;
}

#[extension(version = "1.0.0")]
mod cl_khr_external_memory_dma_buf {
    enum cl_external_memory_handle_type_khr {
        CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR = 0x2067,
    }

    enum cl_mem_properties {
        CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR(c_int),
    }
}

#[extension(version = "1.0.0")]
mod cl_khr_external_memory_opaque_fd {
    enum cl_external_memory_handle_type_khr {
        CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR = 0x2060,
    }

    enum cl_mem_properties {
        CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR(c_int),
    }
}

#[extension(version = "1.1.0")]
mod cl_khr_external_memory_win32 {
    enum cl_external_memory_handle_type_khr {
        CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KHR = 0x2061,
        CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KMT_KHR = 0x2062,
        CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_NAME_KHR = 0x2069,
    }

    enum cl_mem_properties {
        CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KHR(*mut c_void),
        CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KMT_KHR(*mut c_void),
        CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_NAME_KHR(*mut c_void),
    }
}

#[extension(version = "0.9.2", beta)]
mod cl_khr_external_memory_android_hardware_buffer {
    enum cl_external_memory_handle_type_khr {
        CL_EXTERNAL_MEMORY_HANDLE_ANDROID_HARDWARE_BUFFER_KHR = 0x2070,
    }

    enum cl_mem_properties {
        CL_EXTERNAL_MEMORY_HANDLE_ANDROID_HARDWARE_BUFFER_KHR(*mut c_void),
    }
}
