//! Sharing media surfaces with VA-API.

#[extension(version = "0.0.0", header = "cl_va_api_media_sharing_intel.h")]
mod cl_intel_va_api_media_sharing {
    pub type cl_va_api_device_source_intel = cl_uint;
    pub type cl_va_api_device_set_intel = cl_uint;

    enum cl_status {
        CL_INVALID_VA_API_MEDIA_ADAPTER_INTEL = -1098,
        CL_INVALID_VA_API_MEDIA_SURFACE_INTEL = -1099,
        CL_VA_API_MEDIA_SURFACE_ALREADY_ACQUIRED_INTEL = -1100,
        CL_VA_API_MEDIA_SURFACE_NOT_ACQUIRED_INTEL = -1101,
    }

    enum cl_va_api_device_source_intel {
        CL_VA_API_DISPLAY_INTEL = 0x4094,
    }

    enum cl_va_api_device_set_intel {
        CL_PREFERRED_DEVICES_FOR_VA_API_INTEL = 0x4095,
        CL_ALL_DEVICES_FOR_VA_API_INTEL = 0x4096,
    }

    enum cl_context_properties {
        CL_CONTEXT_VA_API_DISPLAY_INTEL(*mut c_void) = 0x4097,
    }

    enum cl_mem_info {
        CL_MEM_VA_API_MEDIA_SURFACE_INTEL(*mut c_void) = 0x4098,
    }

    enum cl_image_info {
        CL_IMAGE_VA_API_PLANE_INTEL(cl_uint) = 0x4099,
    }

    enum cl_command_type {
        CL_COMMAND_ACQUIRE_VA_API_MEDIA_SURFACES_INTEL = 0x409A,
        CL_COMMAND_RELEASE_VA_API_MEDIA_SURFACES_INTEL = 0x409B,
    }

    #[api(id = 193, class(interop))]
    fn clGetDeviceIDsFromVA_APIMediaAdapterINTEL(
        platform: cl_platform_id,
        media_adapter_type: cl_va_api_device_source_intel,
        #[address] media_adapter: *mut c_void,
        media_adapter_set: cl_va_api_device_set_intel,
        _: DeviceList,
    ) -> cl_status;

    #[api(id = 194, class(memory, interop), effect = Import)]
    fn clCreateFromVA_APIMediaSurfaceINTEL(
        context: cl_context,
        flags: cl_mem_flags,
        #[address] surface: *mut VASurfaceID,
        plane: cl_uint,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> Image;

    #[api(id = 195, class(memory, interop))]
    fn clEnqueueAcquireVA_APIMediaSurfacesINTEL(_: SharedObjects, _: Events) -> cl_status;

    #[api(id = 196, class(memory, interop))]
    fn clEnqueueReleaseVA_APIMediaSurfacesINTEL(_: SharedObjects, _: Events) -> cl_status;
}

#[extension(version = "0.0.0", header = "cl_va_api_media_sharing_intel.h")]
mod cl_intel_sharing_format_query_va_api {
    #[api(id = 246, class(memory, interop))]
    fn clGetSupportedVA_APIMediaSurfaceFormatsINTEL(
        context: cl_context,
        flags: cl_mem_flags,
        #[label = "type"] image_type: cl_mem_object_type,
        plane: cl_uint,
        num_entries: cl_uint,
        #[fills(num_entries, num_surface_formats)] va_api_formats: Option<*mut VAImageFormat>,
        #[out] #[label = "count"] num_surface_formats: Option<*mut cl_uint>,
    ) -> cl_status;
}
