//! Images and samplers.

#[handle(Sampler)] pub type cl_sampler = *mut _cl_sampler;
pub type cl_channel_order = cl_uint;
pub type cl_channel_type = cl_uint;
pub type cl_image_info = cl_uint;
pub type cl_addressing_mode = cl_uint;
pub type cl_filter_mode = cl_uint;
pub type cl_sampler_info = cl_uint;
#[since(2.0)] #[list] pub type cl_sampler_properties = cl_properties;

pub struct cl_image_format {
    image_channel_order: cl_channel_order,
    image_channel_data_type: cl_channel_type,
}

#[since(1.2)]
pub struct cl_image_desc {
    image_type: cl_mem_object_type,
    image_width: usize,
    image_height: usize,
    image_depth: usize,
    image_array_size: usize,
    image_row_pitch: usize,
    image_slice_pitch: usize,
    num_mip_levels: cl_uint,
    num_samples: cl_uint,
    #[also(buffer)] mem_object: cl_mem,
}

enum cl_channel_order {
    CL_R = 0x10B0,
    CL_A = 0x10B1,
    CL_RG = 0x10B2,
    CL_RA = 0x10B3,
    CL_RGB = 0x10B4,
    CL_RGBA = 0x10B5,
    CL_BGRA = 0x10B6,
    CL_ARGB = 0x10B7,
    CL_INTENSITY = 0x10B8,
    CL_LUMINANCE = 0x10B9,
}

#[since(1.1)]
enum cl_channel_order {
    CL_Rx = 0x10BA,
    CL_RGx = 0x10BB,
    CL_RGBx = 0x10BC,
}

#[since(2.0)]
enum cl_channel_order {
    CL_DEPTH = 0x10BD,
    CL_sRGB = 0x10BF,
    CL_sRGBx = 0x10C0,
    CL_sRGBA = 0x10C1,
    CL_sBGRA = 0x10C2,
    CL_ABGR = 0x10C3,
}

enum cl_channel_type {
    CL_SNORM_INT8 = 0x10D0,
    CL_SNORM_INT16 = 0x10D1,
    CL_UNORM_INT8 = 0x10D2,
    CL_UNORM_INT16 = 0x10D3,
    CL_UNORM_SHORT_565 = 0x10D4,
    CL_UNORM_SHORT_555 = 0x10D5,
    CL_UNORM_INT_101010 = 0x10D6,
    CL_SIGNED_INT8 = 0x10D7,
    CL_SIGNED_INT16 = 0x10D8,
    CL_SIGNED_INT32 = 0x10D9,
    CL_UNSIGNED_INT8 = 0x10DA,
    CL_UNSIGNED_INT16 = 0x10DB,
    CL_UNSIGNED_INT32 = 0x10DC,
    CL_HALF_FLOAT = 0x10DD,
    CL_FLOAT = 0x10DE,
}

#[since(2.1)]
enum cl_channel_type {
    CL_UNORM_INT_101010_2 = 0x10E0,
}

// Khronos's headers had these in `cl.h` from OpenCL 1.2 on, until late 2023.
#[since(1.2)] #[before(2.0)] use CL_DEPTH;
#[since(1.2)] use CL_DEPTH_STENCIL;
#[since(1.2)] use CL_UNORM_INT24;

enum cl_image_info {
    CL_IMAGE_FORMAT(cl_image_format) = 0x1110,
    CL_IMAGE_ELEMENT_SIZE(usize) = 0x1111,
    CL_IMAGE_ROW_PITCH(usize) = 0x1112,
    CL_IMAGE_SLICE_PITCH(usize) = 0x1113,
    CL_IMAGE_WIDTH(usize) = 0x1114,
    CL_IMAGE_HEIGHT(usize) = 0x1115,
    CL_IMAGE_DEPTH(usize) = 0x1116,
}

#[since(1.2)]
enum cl_image_info {
    CL_IMAGE_ARRAY_SIZE(usize) = 0x1117,
    CL_IMAGE_BUFFER(cl_mem) = 0x1118,
    CL_IMAGE_NUM_MIP_LEVELS(cl_uint) = 0x1119,
    CL_IMAGE_NUM_SAMPLES(cl_uint) = 0x111A,
}

enum cl_addressing_mode {
    CL_ADDRESS_NONE = 0x1130,
    CL_ADDRESS_CLAMP_TO_EDGE = 0x1131,
    CL_ADDRESS_CLAMP = 0x1132,
    CL_ADDRESS_REPEAT = 0x1133,
}

#[since(1.1)]
enum cl_addressing_mode {
    CL_ADDRESS_MIRRORED_REPEAT = 0x1134,
}

enum cl_filter_mode {
    CL_FILTER_NEAREST = 0x1140,
    CL_FILTER_LINEAR = 0x1141,
}

enum cl_sampler_info {
    CL_SAMPLER_REFERENCE_COUNT(cl_uint) = 0x1150,
    CL_SAMPLER_CONTEXT(cl_context) = 0x1151,
    CL_SAMPLER_NORMALIZED_COORDS(cl_bool) = 0x1152,
    CL_SAMPLER_ADDRESSING_MODE(cl_addressing_mode) = 0x1153,
    CL_SAMPLER_FILTER_MODE(cl_filter_mode) = 0x1154,
}

#[since(2.0)]
enum cl_sampler_info {
    CL_SAMPLER_MIP_FILTER_MODE(cl_filter_mode) = 0x1155,
    CL_SAMPLER_LOD_MIN(cl_float) = 0x1156,
    CL_SAMPLER_LOD_MAX(cl_float) = 0x1157,
}

#[since(3.0)]
enum cl_sampler_info {
    CL_SAMPLER_PROPERTIES(List<cl_sampler_properties>) = 0x1158,
}

enum cl_sampler_properties {
    CL_SAMPLER_NORMALIZED_COORDS(cl_bool),
    CL_SAMPLER_ADDRESSING_MODE(cl_addressing_mode),
    CL_SAMPLER_FILTER_MODE(cl_filter_mode),
    CL_SAMPLER_MIP_FILTER_MODE(cl_filter_mode),
    CL_SAMPLER_LOD_MIN(cl_float),
    CL_SAMPLER_LOD_MAX(cl_float),
}

#[retired_after(1.1)]
#[api(id = 15, slot = 15, class(memory))]
fn clCreateImage2D(
    context: cl_context,
    flags: cl_mem_flags,
    #[one] #[label = "format"] image_format: *const cl_image_format,
    #[label = "width"] image_width: usize,
    #[label = "height"] image_height: usize,
    #[label = "row_pitch"] image_row_pitch: Option<usize>,
    #[address] host_ptr: Option<*mut c_void>,
    #[errcode] errcode_ret: *mut cl_status,
) -> Image;

#[retired_after(1.1)]
#[api(id = 16, slot = 16, class(memory))]
fn clCreateImage3D(
    context: cl_context,
    flags: cl_mem_flags,
    #[one] #[label = "format"] image_format: *const cl_image_format,
    #[label = "width"] image_width: usize,
    #[label = "height"] image_height: usize,
    #[label = "depth"] image_depth: usize,
    #[label = "row_pitch"] image_row_pitch: Option<usize>,
    #[label = "slice_pitch"] image_slice_pitch: Option<usize>,
    #[address] host_ptr: Option<*mut c_void>,
    #[errcode] errcode_ret: *mut cl_status,
) -> Image;

#[api(id = 19, slot = 19, class(memory))]
fn clGetSupportedImageFormats(
    context: cl_context,
    flags: cl_mem_flags,
    #[label = "type"] image_type: cl_mem_object_type,
    num_entries: cl_uint,
    #[fills(num_entries, num_image_formats)] #[label = "formats"] image_formats: Option<*mut cl_image_format>,
    #[out] #[label = "count"] num_image_formats: Option<*mut cl_uint>,
) -> cl_status;

#[api(id = 21, slot = 21, class(memory))]
fn clGetImageInfo(image: cl_mem, param_name: cl_image_info, _: Answer) -> cl_status;

#[retired_after(1.2)]
#[api(id = 22, slot = 22)]
fn clCreateSampler(
    context: cl_context,
    #[label = "normalized"] normalized_coords: cl_bool,
    #[label = "addressing"] addressing_mode: cl_addressing_mode,
    #[label = "filter"] filter_mode: cl_filter_mode,
    #[errcode] errcode_ret: *mut cl_status,
) -> cl_sampler;

#[api(id = 23, slot = 23)]
fn clRetainSampler(sampler: cl_sampler) -> cl_status;

#[api(id = 24, slot = 24)]
fn clReleaseSampler(sampler: cl_sampler) -> cl_status;

#[api(id = 25, slot = 25)]
fn clGetSamplerInfo(sampler: cl_sampler, param_name: cl_sampler_info, _: Answer) -> cl_status;

#[since(1.2)]
#[api(id = 96, slot = 96, class(memory), effect = View(image_desc))]
fn clCreateImage(
    context: cl_context,
    flags: cl_mem_flags,
    #[one] #[label = "format"] image_format: *const cl_image_format,
    #[one] #[label = "desc"] image_desc: *const cl_image_desc,
    #[address] host_ptr: Option<*mut c_void>,
    #[errcode] errcode_ret: *mut cl_status,
) -> Image;

#[since(2.0)]
#[api(id = 133, slot = 133)]
fn clCreateSamplerWithProperties(
    context: cl_context,
    #[list] #[label = "properties"] sampler_properties: Option<*const cl_sampler_properties>,
    #[errcode] errcode_ret: *mut cl_status,
) -> cl_sampler;

#[since(3.0)]
#[api(id = 147, slot = 147, class(memory), effect = View(image_desc))]
fn clCreateImageWithProperties(
    context: cl_context,
    #[list] properties: Option<*const cl_mem_properties>,
    flags: cl_mem_flags,
    #[one] #[label = "format"] image_format: *const cl_image_format,
    #[one] #[label = "desc"] image_desc: *const cl_image_desc,
    #[address] host_ptr: Option<*mut c_void>,
    #[errcode] errcode_ret: *mut cl_status,
) -> Image;
