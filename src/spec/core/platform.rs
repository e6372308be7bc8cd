//! Platforms.

#[handle(Platform)] pub type cl_platform_id = *mut _cl_platform_id;
pub type cl_platform_info = cl_uint;

enum cl_platform_info {
    CL_PLATFORM_PROFILE(str) = 0x0900,
    CL_PLATFORM_VERSION(str) = 0x0901,
    CL_PLATFORM_NAME(str) = 0x0902,
    CL_PLATFORM_VENDOR(str) = 0x0903,
    CL_PLATFORM_EXTENSIONS(str) = 0x0904,
}

#[since(2.1)]
enum cl_platform_info {
    CL_PLATFORM_HOST_TIMER_RESOLUTION(cl_ulong) = 0x0905,
}

#[since(3.0)]
enum cl_platform_info {
    CL_PLATFORM_NUMERIC_VERSION(cl_version) = 0x0906,
    CL_PLATFORM_EXTENSIONS_WITH_VERSION([cl_name_version]) = 0x0907,
}

#[api(id = 0, slot = 0)]
fn clGetPlatformIDs(
    num_entries: cl_uint,
    #[fills(num_entries, num_platforms)] platforms: Option<*mut cl_platform_id>,
    #[out] #[label = "count"] num_platforms: Option<*mut cl_uint>,
) -> cl_status;

#[api(id = 1, slot = 1)]
fn clGetPlatformInfo(platform: cl_platform_id, param_name: cl_platform_info, _: Answer) -> cl_status;

#[retired_after(1.1)]
#[api(id = 65, slot = 65)]
fn clGetExtensionFunctionAddress(#[text] #[label = ""] func_name: *const c_char) -> *mut c_void;

#[since(1.2)]
#[api(id = 107, slot = 107)]
fn clGetExtensionFunctionAddressForPlatform(
    platform: cl_platform_id,
    #[text] #[label = ""] func_name: *const c_char,
) -> *mut c_void;
