//! Sharing with EGL.

#[extension(version = "1.0.0", header = "cl_egl.h")]
mod cl_khr_egl_image {
    pub type CLeglImageKHR = *mut c_void;
    pub type CLeglDisplayKHR = *mut c_void;
    #[list] pub type cl_egl_image_properties_khr = isize;

    enum cl_command_type {
        CL_COMMAND_EGL_FENCE_SYNC_OBJECT_KHR = 0x202F,
        CL_COMMAND_ACQUIRE_EGL_OBJECTS_KHR = 0x202D,
        CL_COMMAND_RELEASE_EGL_OBJECTS_KHR = 0x202E,
    }

    enum cl_status {
        CL_INVALID_EGL_OBJECT_KHR = -1093,
        CL_EGL_RESOURCE_NOT_ACQUIRED_KHR = -1092,
    }

    #[api(id = 119, slot = 119, export = 1.0, class(memory, interop), effect = Import)]
    fn clCreateFromEGLImageKHR(
        context: cl_context,
        egldisplay: CLeglDisplayKHR,
        eglimage: CLeglImageKHR,
        flags: cl_mem_flags,
        #[list] properties: Option<*const cl_egl_image_properties_khr>,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> Image;

    #[api(id = 120, slot = 120, export = 1.0, class(interop))]
    fn clEnqueueAcquireEGLObjectsKHR(_: SharedObjects, _: Events) -> cl_status;

    #[api(id = 121, slot = 121, export = 1.0, class(interop))]
    fn clEnqueueReleaseEGLObjectsKHR(_: SharedObjects, _: Events) -> cl_status;
}

#[extension(version = "1.0.0", header = "cl_egl.h")]
mod cl_khr_egl_event {
    pub type CLeglSyncKHR = *mut c_void;

    #[api(id = 122, slot = 122, export = 1.0, class(event, interop), effect = Import)]
    fn clCreateEventFromEGLSyncKHR(
        context: cl_context,
        sync: CLeglSyncKHR,
        display: CLeglDisplayKHR,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> cl_event;
}

#[extension(version = "0.0.0")]
mod cl_intel_egl_image_yuv {
    enum cl_egl_image_properties_khr {
        CL_EGL_YUV_PLANE_INTEL(cl_uint) = 0x4107,
    }
}
