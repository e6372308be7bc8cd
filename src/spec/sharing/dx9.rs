//! Sharing media surfaces with Direct3D 9.

#[extension(version = "1.0.0", header = "cl_dx9_media_sharing.h")]
mod cl_khr_dx9_media_sharing {
    pub type cl_dx9_media_adapter_type_khr = cl_uint;
    pub type cl_dx9_media_adapter_set_khr = cl_uint;

    #[windows]
    pub struct cl_dx9_surface_info_khr {
        resource: *mut IDirect3DSurface9,
        shared_handle: HANDLE,
    }

    enum cl_status {
        CL_INVALID_DX9_MEDIA_ADAPTER_KHR = -1010,
        CL_INVALID_DX9_MEDIA_SURFACE_KHR = -1011,
        CL_DX9_MEDIA_SURFACE_ALREADY_ACQUIRED_KHR = -1012,
        CL_DX9_MEDIA_SURFACE_NOT_ACQUIRED_KHR = -1013,
    }

    enum cl_dx9_media_adapter_type_khr {
        CL_ADAPTER_D3D9_KHR = 0x2020,
        CL_ADAPTER_D3D9EX_KHR = 0x2021,
        CL_ADAPTER_DXVA_KHR = 0x2022,
    }

    enum cl_dx9_media_adapter_set_khr {
        CL_PREFERRED_DEVICES_FOR_DX9_MEDIA_ADAPTER_KHR = 0x2023,
        CL_ALL_DEVICES_FOR_DX9_MEDIA_ADAPTER_KHR = 0x2024,
    }

    enum cl_context_properties {
        CL_CONTEXT_ADAPTER_D3D9_KHR(*mut c_void) = 0x2025,
        CL_CONTEXT_ADAPTER_D3D9EX_KHR(*mut c_void) = 0x2026,
        CL_CONTEXT_ADAPTER_DXVA_KHR(*mut c_void) = 0x2027,
    }

    enum cl_mem_info {
        CL_MEM_DX9_MEDIA_ADAPTER_TYPE_KHR(cl_dx9_media_adapter_type_khr) = 0x2028,
        CL_MEM_DX9_MEDIA_SURFACE_INFO_KHR(cl_dx9_surface_info_khr) = 0x2029,
    }

    enum cl_image_info {
        CL_IMAGE_DX9_MEDIA_PLANE_KHR(cl_uint) = 0x202A,
    }

    enum cl_command_type {
        CL_COMMAND_ACQUIRE_DX9_MEDIA_SURFACES_KHR = 0x202B,
        CL_COMMAND_RELEASE_DX9_MEDIA_SURFACES_KHR = 0x202C,
    }

    #[api(id = 116, slot = 116, class(interop))]
    fn clGetDeviceIDsFromDX9MediaAdapterKHR(
        platform: cl_platform_id,
        num_media_adapters: cl_uint,
        #[len(num_media_adapters)] media_adapter_type: *mut cl_dx9_media_adapter_type_khr,
        #[address] media_adapters: *mut c_void,
        media_adapter_set: cl_dx9_media_adapter_set_khr,
        _: DeviceList,
    ) -> cl_status;

    #[api(id = 113, slot = 113, class(memory, interop), effect = Import)]
    fn clCreateFromDX9MediaSurfaceKHR(
        context: cl_context,
        flags: cl_mem_flags,
        adapter_type: cl_dx9_media_adapter_type_khr,
        #[address] surface_info: *mut c_void,
        plane: cl_uint,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> Image;

    #[api(id = 117, slot = 117, class(memory, interop))]
    fn clEnqueueAcquireDX9MediaSurfacesKHR(_: SharedObjects, _: Events) -> cl_status;

    #[api(id = 118, slot = 118, class(memory, interop))]
    fn clEnqueueReleaseDX9MediaSurfacesKHR(_: SharedObjects, _: Events) -> cl_status;
}

#[extension(version = "0.0.0", header = "cl_dx9_media_sharing.h")]
mod cl_intel_dx9_media_sharing {
    pub type cl_dx9_device_source_intel = cl_uint;
    pub type cl_dx9_device_set_intel = cl_uint;

    enum cl_status {
        CL_INVALID_DX9_DEVICE_INTEL = -1010,
        CL_INVALID_DX9_RESOURCE_INTEL = -1011,
        CL_DX9_RESOURCE_ALREADY_ACQUIRED_INTEL = -1012,
        CL_DX9_RESOURCE_NOT_ACQUIRED_INTEL = -1013,
    }

    enum cl_dx9_device_source_intel {
        CL_D3D9_DEVICE_INTEL = 0x4022,
        CL_D3D9EX_DEVICE_INTEL = 0x4070,
        CL_DXVA_DEVICE_INTEL = 0x4071,
    }

    enum cl_dx9_device_set_intel {
        CL_PREFERRED_DEVICES_FOR_DX9_INTEL = 0x4024,
        CL_ALL_DEVICES_FOR_DX9_INTEL = 0x4025,
    }

    enum cl_context_properties {
        CL_CONTEXT_D3D9_DEVICE_INTEL(*mut c_void) = 0x4026,
        CL_CONTEXT_D3D9EX_DEVICE_INTEL(*mut c_void) = 0x4072,
        CL_CONTEXT_DXVA_DEVICE_INTEL(*mut c_void) = 0x4073,
    }

    enum cl_mem_info {
        CL_MEM_DX9_RESOURCE_INTEL(*mut c_void) = 0x4027,
        CL_MEM_DX9_SHARED_HANDLE_INTEL(*mut c_void) = 0x4074,
    }

    enum cl_image_info {
        CL_IMAGE_DX9_PLANE_INTEL(cl_uint) = 0x4075,
    }

    enum cl_command_type {
        CL_COMMAND_ACQUIRE_DX9_OBJECTS_INTEL = 0x402A,
        CL_COMMAND_RELEASE_DX9_OBJECTS_INTEL = 0x402B,
    }

    #[api(id = 150, class(interop))]
    fn clGetDeviceIDsFromDX9INTEL(
        platform: cl_platform_id,
        dx9_device_source: cl_dx9_device_source_intel,
        #[address] dx9_object: *mut c_void,
        dx9_device_set: cl_dx9_device_set_intel,
        _: DeviceList,
    ) -> cl_status;

    #[api(id = 151, class(memory, interop), effect = Import)]
    fn clCreateFromDX9MediaSurfaceINTEL(
        context: cl_context,
        flags: cl_mem_flags,
        #[address] resource: *mut IDirect3DSurface9,
        sharedHandle: HANDLE,
        plane: UINT,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> Image;

    #[api(id = 152, class(interop))]
    fn clEnqueueAcquireDX9ObjectsINTEL(_: SharedObjects, _: Events) -> cl_status;

    #[api(id = 153, class(interop))]
    fn clEnqueueReleaseDX9ObjectsINTEL(
        command_queue: cl_command_queue,
        num_objects: cl_uint,
        #[len(num_objects)] #[label = "objects"] mem_objects: *mut cl_mem,
        _: Events,
    ) -> cl_status;
}

#[extension(version = "0.0.0", header = "cl_dx9_media_sharing.h")]
mod cl_intel_sharing_format_query_dx9 {
    #[api(id = 243, class(memory, interop))]
    fn clGetSupportedDX9MediaSurfaceFormatsINTEL(
        context: cl_context,
        flags: cl_mem_flags,
        #[label = "type"] image_type: cl_mem_object_type,
        plane: cl_uint,
        num_entries: cl_uint,
        #[fills(num_entries, num_surface_formats)] dx9_formats: Option<*mut D3DFORMAT>,
        #[out] #[label = "count"] num_surface_formats: Option<*mut cl_uint>,
    ) -> cl_status;
}
