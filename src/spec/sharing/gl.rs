//! Sharing with OpenGL.

#[extension(version = "1.0.0", header = "cl_gl.h")]
mod cl_khr_gl_sharing {
    pub type cl_gl_context_info = cl_uint;
    pub type cl_gl_object_type = cl_uint;
    pub type cl_gl_texture_info = cl_uint;
    pub type cl_gl_platform_info = cl_uint;

    enum cl_status {
        CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR = -1000,
    }

    enum cl_gl_context_info {
        CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR(cl_device_id) = 0x2006,
        CL_DEVICES_FOR_GL_CONTEXT_KHR([cl_device_id]) = 0x2007,
    }

    enum cl_context_properties {
        CL_GL_CONTEXT_KHR(*mut c_void) = 0x2008,
        CL_EGL_DISPLAY_KHR(*mut c_void) = 0x2009,
        CL_GLX_DISPLAY_KHR(*mut c_void) = 0x200A,
        CL_WGL_HDC_KHR(*mut c_void) = 0x200B,
        CL_CGL_SHAREGROUP_KHR(*mut c_void) = 0x200C,
    }

    enum cl_gl_object_type {
        CL_GL_OBJECT_BUFFER = 0x2000,
        CL_GL_OBJECT_TEXTURE2D = 0x2001,
        CL_GL_OBJECT_TEXTURE3D = 0x2002,
        CL_GL_OBJECT_RENDERBUFFER = 0x2003,
    }

    #[since(1.2)]
    enum cl_gl_object_type {
        CL_GL_OBJECT_TEXTURE2D_ARRAY = 0x200E,
        CL_GL_OBJECT_TEXTURE1D = 0x200F,
        CL_GL_OBJECT_TEXTURE1D_ARRAY = 0x2010,
        CL_GL_OBJECT_TEXTURE_BUFFER = 0x2011,
    }

    enum cl_gl_texture_info {
        CL_GL_TEXTURE_TARGET(cl_GLenum) = 0x2004,
        CL_GL_MIPMAP_LEVEL(cl_int) = 0x2005,
    }

    #[api(id = 74, slot = 74, export = 1.0, class(interop))]
    fn clGetGLContextInfoKHR(
        #[list] properties: *const cl_context_properties,
        param_name: cl_gl_context_info,
        _: Answer,
    ) -> cl_status;

    #[api(id = 66, slot = 66, export = 1.0, class(memory, interop), effect = Import)]
    fn clCreateFromGLBuffer(
        context: cl_context,
        flags: cl_mem_flags,
        bufobj: cl_GLuint,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> Buffer;

    #[since(1.2)]
    #[api(id = 108, slot = 108, export = 1.2, class(memory, interop), effect = Import)]
    fn clCreateFromGLTexture(
        context: cl_context,
        flags: cl_mem_flags,
        target: cl_GLenum,
        miplevel: cl_GLint,
        texture: cl_GLuint,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> Image;

    #[api(id = 69, slot = 69, export = 1.0, class(memory, interop), effect = Import)]
    fn clCreateFromGLRenderbuffer(
        context: cl_context,
        flags: cl_mem_flags,
        renderbuffer: cl_GLuint,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> Image;

    #[api(id = 70, slot = 70, export = 1.0, class(interop))]
    fn clGetGLObjectInfo(
        memobj: cl_mem,
        #[out] gl_object_type: Option<*mut cl_gl_object_type>,
        #[out] gl_object_name: Option<*mut cl_GLuint>,
    ) -> cl_status;

    #[api(id = 71, slot = 71, export = 1.0, class(memory, interop))]
    fn clGetGLTextureInfo(memobj: cl_mem, param_name: cl_gl_texture_info, _: Answer) -> cl_status;

    #[api(id = 72, slot = 72, export = 1.0, class(interop))]
    fn clEnqueueAcquireGLObjects(_: SharedObjects, _: Events) -> cl_status;

    #[api(id = 73, slot = 73, export = 1.0, class(interop))]
    fn clEnqueueReleaseGLObjects(_: SharedObjects, _: Events) -> cl_status;

    #[retired_after(1.1)]
    #[api(id = 67, slot = 67, export = 1.0, class(memory, interop), effect = Import)]
    fn clCreateFromGLTexture2D(_: clCreateFromGLTexture) -> Image;

    #[retired_after(1.1)]
    #[api(id = 68, slot = 68, export = 1.0, class(memory, interop), effect = Import)]
    fn clCreateFromGLTexture3D(_: clCreateFromGLTexture) -> Image;
}

#[extension(version = "1.0.0", header = "cl_gl.h")]
mod cl_khr_gl_event {
    pub type cl_GLsync = *mut __GLsync;

    enum cl_command_type {
        CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR = 0x200D,
    }

    #[api(id = 92, slot = 92, export = 1.1, class(event, interop), effect = Import)]
    fn clCreateEventFromGLsyncKHR(
        context: cl_context,
        sync: cl_GLsync,
        #[errcode] errcode_ret: *mut cl_status,
    ) -> cl_event;
}

#[extension(version = "1.0.0", header = "cl_gl.h")]
mod cl_khr_gl_depth_images {
    enum cl_channel_order {
        CL_DEPTH_STENCIL = 0x10BE,
    }

    enum cl_channel_type {
        CL_UNORM_INT24 = 0x10DF,
    }
}

#[extension(version = "1.0.0", header = "cl_gl.h")]
mod cl_khr_gl_msaa_sharing {
    enum cl_gl_texture_info {
        CL_GL_NUM_SAMPLES(cl_int) = 0x2012,
    }
}

#[extension(version = "0.0.0", header = "cl_gl.h")]
mod cl_intel_sharing_format_query_gl {
    #[api(id = 242, class(memory, interop))]
    fn clGetSupportedGLTextureFormatsINTEL(
        context: cl_context,
        flags: cl_mem_flags,
        #[label = "type"] image_type: cl_mem_object_type,
        num_entries: cl_uint,
        #[fills(num_entries, num_texture_formats)] gl_formats: Option<*mut cl_GLenum>,
        #[out] #[label = "count"] num_texture_formats: Option<*mut cl_uint>,
    ) -> cl_status;
}

#[extension(version = "1.0.0")] mod cl_khr_global_int32_base_atomics {}
#[extension(version = "1.0.0")] mod cl_khr_global_int32_extended_atomics {}
