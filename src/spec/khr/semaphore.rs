//! Semaphores.

#[extension(version = "1.0.0")]
mod cl_khr_semaphore {
    #[handle(Semaphore)] pub type cl_semaphore_khr = *mut _cl_semaphore_khr;
    #[list] pub type cl_semaphore_properties_khr = cl_properties;
    pub type cl_semaphore_info_khr = cl_uint;
    pub type cl_semaphore_type_khr = cl_uint;
    pub type cl_semaphore_payload_khr = cl_ulong;

    const CL_SEMAPHORE_DEVICE_HANDLE_LIST_END_KHR: cl_semaphore_properties_khr = 0;

    enum cl_semaphore_type_khr {
        CL_SEMAPHORE_TYPE_BINARY_KHR = 1,
    }

    enum cl_platform_info {
        CL_PLATFORM_SEMAPHORE_TYPES_KHR([cl_semaphore_type_khr]) = 0x2036,
    }

    enum cl_device_info {
        CL_DEVICE_SEMAPHORE_TYPES_KHR([cl_semaphore_type_khr]) = 0x204C,
    }

    enum cl_semaphore_info_khr {
        CL_SEMAPHORE_CONTEXT_KHR(cl_context) = 0x2039,
        CL_SEMAPHORE_REFERENCE_COUNT_KHR(cl_uint) = 0x203A,
        CL_SEMAPHORE_PROPERTIES_KHR(List<cl_semaphore_properties_khr>) = 0x203B,
        CL_SEMAPHORE_PAYLOAD_KHR(cl_semaphore_payload_khr) = 0x203C,
        CL_SEMAPHORE_TYPE_KHR(cl_semaphore_type_khr) = 0x203D,
        CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR([cl_device_id]) = 0x2053,
    }

    enum cl_semaphore_properties_khr {
        CL_SEMAPHORE_TYPE_KHR(cl_semaphore_type_khr),
        CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR([cl_device_id]),
    }

    enum cl_command_type {
        CL_COMMAND_SEMAPHORE_WAIT_KHR = 0x2042,
        CL_COMMAND_SEMAPHORE_SIGNAL_KHR = 0x2043,
    }

    enum cl_status {
        CL_INVALID_SEMAPHORE_KHR = -1142,
    }

    #[api(id = 169, class(sync))]
    fn clCreateSemaphoreWithPropertiesKHR(
        context: cl_context,
        #[list] #[label = "properties"] sema_props: *const cl_semaphore_properties_khr,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> cl_semaphore_khr;

    #[api(id = 170, class(sync))]
    fn clEnqueueWaitSemaphoresKHR(
        command_queue: cl_command_queue,
        num_sema_objects: cl_uint,
        #[len(num_sema_objects)] #[label = "semaphores"] sema_objects: *const cl_semaphore_khr,
        #[len(num_sema_objects)] #[label = "payloads"] sema_payload_list: Option<*const cl_semaphore_payload_khr>,
        _: Events,
    ) -> cl_status;

    #[api(id = 171, class(sync))]
    fn clEnqueueSignalSemaphoresKHR(_: clEnqueueWaitSemaphoresKHR) -> cl_status;

    #[api(id = 172, class(sync))]
    fn clGetSemaphoreInfoKHR(sema_object: cl_semaphore_khr, param_name: cl_semaphore_info_khr, _: Answer) -> cl_status;

    #[api(id = 173, class(sync))]
    fn clReleaseSemaphoreKHR(sema_object: cl_semaphore_khr) -> cl_status;

    #[api(id = 174, class(sync))]
    fn clRetainSemaphoreKHR(sema_object: cl_semaphore_khr) -> cl_status;
}

#[extension(version = "1.0.1")]
mod cl_khr_external_semaphore {
    pub type cl_external_semaphore_handle_type_khr = cl_uint;

    const CL_SEMAPHORE_EXPORT_HANDLE_TYPES_LIST_END_KHR: cl_semaphore_properties_khr = 0;

    enum cl_platform_info {
        CL_PLATFORM_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR([cl_external_semaphore_handle_type_khr]) = 0x2037,
        CL_PLATFORM_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR([cl_external_semaphore_handle_type_khr]) = 0x2038,
    }

    enum cl_device_info {
        CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR([cl_external_semaphore_handle_type_khr]) = 0x204D,
        CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR([cl_external_semaphore_handle_type_khr]) = 0x204E,
    }

    enum cl_semaphore_properties_khr {
        CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR([cl_external_semaphore_handle_type_khr]) = 0x203F,
    }

    enum cl_semaphore_info_khr {
        CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR([cl_external_semaphore_handle_type_khr]),
        CL_SEMAPHORE_EXPORTABLE_KHR(cl_bool) = 0x2054,
    }

    #[api(id = 175, class(sync))]
    fn clGetSemaphoreHandleForTypeKHR(
        sema_object: cl_semaphore_khr,
        device: cl_device_id,
        handle_type: cl_external_semaphore_handle_type_khr,
        handle_size: usize,
        #[answer(handle_type, handle_size, handle_size_ret)] handle_ptr: *mut c_void,
        #[out] #[label = "size"] handle_size_ret: Option<*mut usize>,
    ) -> cl_status;
}

#[extension(version = "0.9.0", beta)]
mod cl_khr_external_semaphore_dx_fence {
    enum cl_external_semaphore_handle_type_khr {
        CL_SEMAPHORE_HANDLE_D3D12_FENCE_KHR(*mut c_void) = 0x2059,
    }

    enum cl_semaphore_properties_khr {
        CL_SEMAPHORE_HANDLE_D3D12_FENCE_KHR(*mut c_void),
    }
}

#[extension(version = "1.0.0")]
mod cl_khr_external_semaphore_opaque_fd {
    enum cl_external_semaphore_handle_type_khr {
        CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR(c_int) = 0x2055,
    }

    enum cl_semaphore_properties_khr {
        CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR(c_int),
    }
}

#[extension(version = "1.0.0")]
mod cl_khr_external_semaphore_sync_fd {
    #[list] pub type cl_semaphore_reimport_properties_khr = cl_properties;

    enum cl_external_semaphore_handle_type_khr {
        CL_SEMAPHORE_HANDLE_SYNC_FD_KHR(c_int) = 0x2058,
    }

    enum cl_semaphore_properties_khr {
        CL_SEMAPHORE_HANDLE_SYNC_FD_KHR(c_int),
    }

    #[api(id = 176, class(sync))]
    fn clReImportSemaphoreSyncFdKHR(
        sema_object: cl_semaphore_khr,
        #[list] #[label = "properties"] reimport_props: Option<*mut cl_semaphore_reimport_properties_khr>,
        fd: c_int,
    ) -> cl_status;
}

#[extension(version = "0.9.1", beta)]
mod cl_khr_external_semaphore_win32 {
    enum cl_external_semaphore_handle_type_khr {
        CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_KHR(*mut c_void) = 0x2056,
        CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_KMT_KHR(*mut c_void) = 0x2057,
        CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_NAME_KHR(*mut c_void) = 0x2068,
    }

    enum cl_semaphore_properties_khr {
        CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_KHR(*mut c_void),
        CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_KMT_KHR(*mut c_void),
        CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_NAME_KHR(*mut c_void),
    }
}
