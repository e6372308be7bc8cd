//! Unified shared virtual memory.

#[since(2.0)]
#[extension(version = "0.9.0", beta)]
mod cl_khr_unified_svm {
    pub type cl_svm_capabilities_khr = cl_bitfield;
    #[list] pub type cl_svm_alloc_properties_khr = cl_properties;
    pub type cl_svm_alloc_access_flags_khr = cl_bitfield;
    #[list] pub type cl_svm_free_properties_khr = cl_properties;
    pub type cl_svm_free_flags_khr = cl_bitfield;
    pub type cl_svm_pointer_info_khr = cl_uint;

    const CL_SVM_TYPE_MACRO_COARSE_GRAIN_BUFFER_KHR: cl_svm_capabilities_khr =
        CL_SVM_CAPABILITY_SINGLE_ADDRESS_SPACE_KHR
        | CL_SVM_CAPABILITY_DEVICE_UNASSOCIATED_KHR
        | CL_SVM_CAPABILITY_CONTEXT_ACCESS_KHR
        | CL_SVM_CAPABILITY_HOST_MAP_KHR
        | CL_SVM_CAPABILITY_DEVICE_READ_KHR
        | CL_SVM_CAPABILITY_DEVICE_WRITE_KHR
        | CL_SVM_CAPABILITY_DEVICE_ATOMIC_ACCESS_KHR;

    const CL_SVM_TYPE_MACRO_FINE_GRAIN_BUFFER_KHR: cl_svm_capabilities_khr =
        CL_SVM_CAPABILITY_SINGLE_ADDRESS_SPACE_KHR
        | CL_SVM_CAPABILITY_DEVICE_UNASSOCIATED_KHR
        | CL_SVM_CAPABILITY_CONTEXT_ACCESS_KHR
        | CL_SVM_CAPABILITY_HOST_READ_KHR
        | CL_SVM_CAPABILITY_HOST_WRITE_KHR
        | CL_SVM_CAPABILITY_HOST_MAP_KHR
        | CL_SVM_CAPABILITY_DEVICE_READ_KHR
        | CL_SVM_CAPABILITY_DEVICE_WRITE_KHR
        | CL_SVM_CAPABILITY_DEVICE_ATOMIC_ACCESS_KHR
        | CL_SVM_CAPABILITY_CONCURRENT_ACCESS_KHR;

    const CL_SVM_TYPE_MACRO_DEVICE_KHR: cl_svm_capabilities_khr =
        CL_SVM_CAPABILITY_SINGLE_ADDRESS_SPACE_KHR
        | CL_SVM_CAPABILITY_DEVICE_OWNED_KHR
        | CL_SVM_CAPABILITY_DEVICE_READ_KHR
        | CL_SVM_CAPABILITY_DEVICE_WRITE_KHR
        | CL_SVM_CAPABILITY_DEVICE_ATOMIC_ACCESS_KHR
        | CL_SVM_CAPABILITY_INDIRECT_ACCESS_KHR;

    const CL_SVM_TYPE_MACRO_HOST_KHR: cl_svm_capabilities_khr =
        CL_SVM_CAPABILITY_SINGLE_ADDRESS_SPACE_KHR
        | CL_SVM_CAPABILITY_DEVICE_UNASSOCIATED_KHR
        | CL_SVM_CAPABILITY_CONTEXT_ACCESS_KHR
        | CL_SVM_CAPABILITY_HOST_OWNED_KHR
        | CL_SVM_CAPABILITY_HOST_READ_KHR
        | CL_SVM_CAPABILITY_HOST_WRITE_KHR
        | CL_SVM_CAPABILITY_DEVICE_READ_KHR
        | CL_SVM_CAPABILITY_DEVICE_WRITE_KHR
        | CL_SVM_CAPABILITY_INDIRECT_ACCESS_KHR;

    const CL_SVM_TYPE_MACRO_SINGLE_DEVICE_SHARED_KHR: cl_svm_capabilities_khr =
        CL_SVM_CAPABILITY_SINGLE_ADDRESS_SPACE_KHR
        | CL_SVM_CAPABILITY_HOST_READ_KHR
        | CL_SVM_CAPABILITY_HOST_WRITE_KHR
        | CL_SVM_CAPABILITY_DEVICE_READ_KHR
        | CL_SVM_CAPABILITY_DEVICE_WRITE_KHR
        | CL_SVM_CAPABILITY_INDIRECT_ACCESS_KHR;

    const CL_SVM_TYPE_MACRO_SYSTEM_KHR: cl_svm_capabilities_khr =
        CL_SVM_CAPABILITY_SINGLE_ADDRESS_SPACE_KHR
        | CL_SVM_CAPABILITY_SYSTEM_ALLOCATED_KHR
        | CL_SVM_CAPABILITY_DEVICE_UNASSOCIATED_KHR
        | CL_SVM_CAPABILITY_CONTEXT_ACCESS_KHR
        | CL_SVM_CAPABILITY_HOST_READ_KHR
        | CL_SVM_CAPABILITY_HOST_WRITE_KHR
        | CL_SVM_CAPABILITY_HOST_MAP_KHR
        | CL_SVM_CAPABILITY_DEVICE_READ_KHR
        | CL_SVM_CAPABILITY_DEVICE_WRITE_KHR
        | CL_SVM_CAPABILITY_DEVICE_ATOMIC_ACCESS_KHR
        | CL_SVM_CAPABILITY_CONCURRENT_ACCESS_KHR
        | CL_SVM_CAPABILITY_CONCURRENT_ATOMIC_ACCESS_KHR
        | CL_SVM_CAPABILITY_INDIRECT_ACCESS_KHR;

    enum cl_platform_info {
        CL_PLATFORM_SVM_TYPE_CAPABILITIES_KHR([cl_svm_capabilities_khr]) = 0x0909,
    }

    enum cl_device_info {
        CL_DEVICE_SVM_TYPE_CAPABILITIES_KHR([cl_svm_capabilities_khr]) = 0x1077,
    }

    enum cl_svm_capabilities_khr {
        CL_SVM_CAPABILITY_SINGLE_ADDRESS_SPACE_KHR = 1 << 0,
        CL_SVM_CAPABILITY_SYSTEM_ALLOCATED_KHR = 1 << 1,
        CL_SVM_CAPABILITY_DEVICE_OWNED_KHR = 1 << 2,
        CL_SVM_CAPABILITY_DEVICE_UNASSOCIATED_KHR = 1 << 3,
        CL_SVM_CAPABILITY_CONTEXT_ACCESS_KHR = 1 << 4,
        CL_SVM_CAPABILITY_HOST_OWNED_KHR = 1 << 5,
        CL_SVM_CAPABILITY_HOST_READ_KHR = 1 << 6,
        CL_SVM_CAPABILITY_HOST_WRITE_KHR = 1 << 7,
        CL_SVM_CAPABILITY_HOST_MAP_KHR = 1 << 8,
        CL_SVM_CAPABILITY_DEVICE_READ_KHR = 1 << 9,
        CL_SVM_CAPABILITY_DEVICE_WRITE_KHR = 1 << 10,
        CL_SVM_CAPABILITY_DEVICE_ATOMIC_ACCESS_KHR = 1 << 11,
        CL_SVM_CAPABILITY_CONCURRENT_ACCESS_KHR = 1 << 12,
        CL_SVM_CAPABILITY_CONCURRENT_ATOMIC_ACCESS_KHR = 1 << 13,
        CL_SVM_CAPABILITY_INDIRECT_ACCESS_KHR = 1 << 14,
    }

    enum cl_svm_alloc_properties_khr {
        CL_SVM_ALLOC_ASSOCIATED_DEVICE_HANDLE_KHR(cl_device_id) = 0x2078,
        CL_SVM_ALLOC_ACCESS_FLAGS_KHR(cl_svm_alloc_access_flags_khr) = 0x2079,
        CL_SVM_ALLOC_ALIGNMENT_KHR(usize) = 0x207A,
    }

    enum cl_svm_alloc_access_flags_khr {
        CL_SVM_ALLOC_ACCESS_HOST_NOREAD_KHR = 1 << 0,
        CL_SVM_ALLOC_ACCESS_HOST_NOWRITE_KHR = 1 << 1,
        CL_SVM_ALLOC_ACCESS_DEVICE_NOREAD_KHR = 1 << 8,
        CL_SVM_ALLOC_ACCESS_DEVICE_NOWRITE_KHR = 1 << 9,
    }

    enum cl_svm_pointer_info_khr {
        CL_SVM_INFO_TYPE_INDEX_KHR(cl_uint) = 0x2088,
        CL_SVM_INFO_CAPABILITIES_KHR(cl_svm_capabilities_khr) = 0x2089,
        CL_SVM_INFO_PROPERTIES_KHR(List<cl_svm_alloc_properties_khr>) = 0x208A,
        CL_SVM_INFO_ACCESS_FLAGS_KHR(cl_svm_alloc_access_flags_khr) = 0x208B,
        CL_SVM_INFO_BASE_PTR_KHR(*mut c_void) = 0x419B,
        CL_SVM_INFO_SIZE_KHR(usize) = 0x419C,
        CL_SVM_INFO_ASSOCIATED_DEVICE_HANDLE_KHR(cl_device_id) = 0x419D,
    }

    enum cl_kernel_exec_info {
        CL_KERNEL_EXEC_INFO_SVM_INDIRECT_ACCESS_KHR(cl_bool) = 0x11BB,
    }

    #[api(id = 231, class(memory), effect = Allocate(UnifiedSvm))]
    fn clSVMAllocWithPropertiesKHR(
        context: cl_context,
        #[list] properties: Option<*const cl_svm_alloc_properties_khr>,
        svm_type_index: cl_uint,
        size: usize,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> *mut c_void;

    #[api(id = 232, class(memory), effect = Free(ptr))]
    fn clSVMFreeWithPropertiesKHR(
        context: cl_context,
        #[list] properties: Option<*const cl_svm_free_properties_khr>,
        flags: cl_svm_free_flags_khr,
        #[address] ptr: *mut c_void,
    ) -> cl_status;

    #[api(id = 233, class(memory))]
    fn clGetSVMPointerInfoKHR(
        context: cl_context,
        device: Option<cl_device_id>,
        #[address] ptr: *const c_void,
        param_name: cl_svm_pointer_info_khr,
        _: Answer,
    ) -> cl_status;

    #[api(id = 234, class(memory))]
    fn clGetSVMSuggestedTypeIndexKHR(
        context: cl_context,
        required_capabilities: cl_svm_capabilities_khr,
        desired_capabilities: cl_svm_capabilities_khr,
        #[list] properties: Option<*const cl_svm_alloc_properties_khr>,
        size: usize,
        #[out] suggested_svm_type_index: *mut cl_uint,
    ) -> cl_status;
}
