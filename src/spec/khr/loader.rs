//! What loaders, drivers and layers say to each other.

#[extension(version = "2.0.1")]
mod cl_khr_icd {
    enum cl_platform_info {
        CL_PLATFORM_ICD_SUFFIX_KHR(str) = 0x0920,
    }

    enum cl_status {
        CL_PLATFORM_NOT_FOUND_KHR = -1001,
    }

    #[api(id = 157)]
    fn clIcdGetPlatformIDsKHR(_: clGetPlatformIDs) -> cl_status;

    #[api(id = 158)]
    fn clIcdGetFunctionAddressForPlatformKHR(
        platform: cl_platform_id,
        #[text] #[label = ""] func_name: *const c_char,
    ) -> *mut c_void;

    #[api(id = 159)]
    fn clIcdSetPlatformDispatchDataKHR(platform: cl_platform_id, #[address] dispatch_data: *mut c_void) -> cl_status;
}

#[extension(version = "1.0.0")]
mod cl_khr_icd_unloadable {
    enum cl_platform_info {
        CL_PLATFORM_UNLOADABLE_KHR(cl_bool) = 0x0921,
    }
}

#[extension(version = "1.0.1", header = "cl_layer.h")]
mod cl_loader_layers {
    pub type cl_layer_info = cl_uint;
    pub type cl_layer_api_version = cl_uint;
    #[list] pub type cl_layer_properties = cl_properties;

    const CL_LAYER_API_VERSION_100: cl_layer_api_version = 100;
    const CL_LAYER_PROPERTIES_LIST_END: cl_layer_properties = 0 as cl_layer_properties;

    enum cl_layer_info {
        CL_LAYER_API_VERSION(cl_uint) = 0x4240,
        CL_LAYER_NAME(str) = 0x4241,
    }

    #[api(id = 237)]
    fn clGetLayerInfo(param_name: cl_layer_info, _: Answer) -> cl_status;

    #[api(id = 238)]
    fn clInitLayer(
        num_entries: cl_uint,
        #[address] target_dispatch: *const cl_icd_dispatch,
        #[out] #[label = "count"] num_entries_ret: Option<*mut cl_uint>,
        #[out] layer_dispatch_ret: *mut *const cl_icd_dispatch,
    ) -> cl_status;

    #[api(id = 239)]
    fn clInitLayerWithProperties(
        num_entries: cl_uint,
        #[address] target_dispatch: *const cl_icd_dispatch,
        #[out] #[label = "count"] num_entries_ret: Option<*mut cl_uint>,
        #[out] layer_dispatch_ret: *mut *const cl_icd_dispatch,
        #[list] properties: Option<*const cl_layer_properties>,
    ) -> cl_status;

    #[api(id = 240)]
    fn clDeinitLayer() -> cl_status;
}

#[extension(version = "1.0.0")]
mod cl_loader_info {
    pub type cl_icdl_info = cl_uint;

    enum cl_icdl_info {
        CL_ICDL_OCL_VERSION(str) = 1,
        CL_ICDL_VERSION(str) = 2,
        CL_ICDL_NAME(str) = 3,
        CL_ICDL_VENDOR(str) = 4,
    }

    #[api(id = 241)]
    fn clGetICDLoaderInfoOCLICD(param_name: cl_icdl_info, _: Answer) -> cl_status;
}
