//! Sharing with Direct3D 10 and 11.

#[extension(version = "1.0.0", header = "cl_d3d10.h")]
mod cl_khr_d3d10_sharing {
    pub type cl_d3d10_device_source_khr = cl_uint;
    pub type cl_d3d10_device_set_khr = cl_uint;

    enum cl_status {
        CL_INVALID_D3D10_DEVICE_KHR = -1002,
        CL_INVALID_D3D10_RESOURCE_KHR = -1003,
        CL_D3D10_RESOURCE_ALREADY_ACQUIRED_KHR = -1004,
        CL_D3D10_RESOURCE_NOT_ACQUIRED_KHR = -1005,
    }

    enum cl_d3d10_device_source_khr {
        CL_D3D10_DEVICE_KHR = 0x4010,
        CL_D3D10_DXGI_ADAPTER_KHR = 0x4011,
    }

    enum cl_d3d10_device_set_khr {
        CL_PREFERRED_DEVICES_FOR_D3D10_KHR = 0x4012,
        CL_ALL_DEVICES_FOR_D3D10_KHR = 0x4013,
    }

    enum cl_context_properties {
        CL_CONTEXT_D3D10_DEVICE_KHR(*mut c_void) = 0x4014,
    }

    enum cl_context_info {
        CL_CONTEXT_D3D10_PREFER_SHARED_RESOURCES_KHR(cl_bool) = 0x402C,
    }

    enum cl_mem_info {
        CL_MEM_D3D10_RESOURCE_KHR(*mut c_void) = 0x4015,
    }

    enum cl_image_info {
        CL_IMAGE_D3D10_SUBRESOURCE_KHR(cl_uint) = 0x4016,
    }

    enum cl_command_type {
        CL_COMMAND_ACQUIRE_D3D10_OBJECTS_KHR = 0x4017,
        CL_COMMAND_RELEASE_D3D10_OBJECTS_KHR = 0x4018,
    }

    #[api(id = 75, slot = 75, class(interop))]
    fn clGetDeviceIDsFromD3D10KHR(
        platform: cl_platform_id,
        d3d_device_source: cl_d3d10_device_source_khr,
        #[address] d3d_object: *mut c_void,
        d3d_device_set: cl_d3d10_device_set_khr,
        _: DeviceList,
    ) -> cl_status;

    #[api(id = 76, slot = 76, class(memory, interop), effect = Import)]
    fn clCreateFromD3D10BufferKHR(
        context: cl_context,
        flags: cl_mem_flags,
        #[address] resource: *mut ID3D10Buffer,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> Buffer;

    #[api(id = 77, slot = 77, class(memory, interop), effect = Import)]
    fn clCreateFromD3D10Texture2DKHR(
        context: cl_context,
        flags: cl_mem_flags,
        #[address] resource: *mut ID3D10Texture2D,
        subresource: UINT,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> Image;

    #[api(id = 78, slot = 78, class(memory, interop), effect = Import)]
    fn clCreateFromD3D10Texture3DKHR(
        context: cl_context,
        flags: cl_mem_flags,
        #[address] resource: *mut ID3D10Texture3D,
        subresource: UINT,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> Image;

    #[api(id = 79, slot = 79, class(interop))]
    fn clEnqueueAcquireD3D10ObjectsKHR(_: SharedObjects, _: Events) -> cl_status;

    #[api(id = 80, slot = 80, class(interop))]
    fn clEnqueueReleaseD3D10ObjectsKHR(_: SharedObjects, _: Events) -> cl_status;
}

#[extension(version = "1.0.0", header = "cl_d3d11.h")]
mod cl_khr_d3d11_sharing {
    pub type cl_d3d11_device_source_khr = cl_uint;
    pub type cl_d3d11_device_set_khr = cl_uint;

    enum cl_status {
        CL_INVALID_D3D11_DEVICE_KHR = -1006,
        CL_INVALID_D3D11_RESOURCE_KHR = -1007,
        CL_D3D11_RESOURCE_ALREADY_ACQUIRED_KHR = -1008,
        CL_D3D11_RESOURCE_NOT_ACQUIRED_KHR = -1009,
    }

    enum cl_d3d11_device_source_khr {
        CL_D3D11_DEVICE_KHR = 0x4019,
        CL_D3D11_DXGI_ADAPTER_KHR = 0x401A,
    }

    enum cl_d3d11_device_set_khr {
        CL_PREFERRED_DEVICES_FOR_D3D11_KHR = 0x401B,
        CL_ALL_DEVICES_FOR_D3D11_KHR = 0x401C,
    }

    enum cl_context_properties {
        CL_CONTEXT_D3D11_DEVICE_KHR(*mut c_void) = 0x401D,
    }

    enum cl_context_info {
        CL_CONTEXT_D3D11_PREFER_SHARED_RESOURCES_KHR(cl_bool) = 0x402D,
    }

    enum cl_mem_info {
        CL_MEM_D3D11_RESOURCE_KHR(*mut c_void) = 0x401E,
    }

    enum cl_image_info {
        CL_IMAGE_D3D11_SUBRESOURCE_KHR(cl_uint) = 0x401F,
    }

    enum cl_command_type {
        CL_COMMAND_ACQUIRE_D3D11_OBJECTS_KHR = 0x4020,
        CL_COMMAND_RELEASE_D3D11_OBJECTS_KHR = 0x4021,
    }

    #[api(id = 109, slot = 109, class(interop))]
    fn clGetDeviceIDsFromD3D11KHR(
        platform: cl_platform_id,
        d3d_device_source: cl_d3d11_device_source_khr,
        #[address] d3d_object: *mut c_void,
        d3d_device_set: cl_d3d11_device_set_khr,
        _: DeviceList,
    ) -> cl_status;

    #[api(id = 110, slot = 110, class(memory, interop), effect = Import)]
    fn clCreateFromD3D11BufferKHR(
        context: cl_context,
        flags: cl_mem_flags,
        #[address] resource: *mut ID3D11Buffer,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> Buffer;

    #[api(id = 111, slot = 111, class(memory, interop), effect = Import)]
    fn clCreateFromD3D11Texture2DKHR(
        context: cl_context,
        flags: cl_mem_flags,
        #[address] resource: *mut ID3D11Texture2D,
        subresource: UINT,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> Image;

    #[api(id = 112, slot = 112, class(memory, interop), effect = Import)]
    fn clCreateFromD3D11Texture3DKHR(
        context: cl_context,
        flags: cl_mem_flags,
        #[address] resource: *mut ID3D11Texture3D,
        subresource: UINT,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> Image;

    #[api(id = 114, slot = 114, class(interop))]
    fn clEnqueueAcquireD3D11ObjectsKHR(_: SharedObjects, _: Events) -> cl_status;

    #[api(id = 115, slot = 115, class(interop))]
    fn clEnqueueReleaseD3D11ObjectsKHR(_: SharedObjects, _: Events) -> cl_status;
}

#[extension(version = "0.0.0", header = "cl_d3d10.h")]
mod cl_intel_sharing_format_query_d3d10 {
    #[api(id = 244, class(memory, interop))]
    fn clGetSupportedD3D10TextureFormatsINTEL(
        context: cl_context,
        flags: cl_mem_flags,
        #[label = "type"] image_type: cl_mem_object_type,
        num_entries: cl_uint,
        #[fills(num_entries, num_texture_formats)] d3d10_formats: Option<*mut DXGI_FORMAT>,
        #[out] #[label = "count"] num_texture_formats: Option<*mut cl_uint>,
    ) -> cl_status;
}

#[extension(version = "0.0.0", header = "cl_d3d11.h")]
mod cl_intel_sharing_format_query_d3d11 {
    #[api(id = 245, class(memory, interop))]
    fn clGetSupportedD3D11TextureFormatsINTEL(
        context: cl_context,
        flags: cl_mem_flags,
        #[label = "type"] image_type: cl_mem_object_type,
        plane: cl_uint,
        num_entries: cl_uint,
        #[fills(num_entries, num_texture_formats)] d3d11_formats: Option<*mut DXGI_FORMAT>,
        #[out] #[label = "count"] num_texture_formats: Option<*mut cl_uint>,
    ) -> cl_status;
}
