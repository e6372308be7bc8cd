//! Devices and sub-devices.

#[handle(Device)] pub type cl_device_id = *mut _cl_device_id;
pub type cl_device_type = cl_bitfield;
pub type cl_device_info = cl_uint;
pub type cl_device_fp_config = cl_bitfield;
pub type cl_device_mem_cache_type = cl_uint;
pub type cl_device_local_mem_type = cl_uint;
pub type cl_device_exec_capabilities = cl_bitfield;
#[since(1.2)] #[list] pub type cl_device_partition_property = isize;
#[since(1.2)] pub type cl_device_affinity_domain = cl_bitfield;
#[since(2.0)] pub type cl_device_svm_capabilities = cl_bitfield;
#[since(3.0)] pub type cl_device_atomic_capabilities = cl_bitfield;
#[since(3.0)] pub type cl_device_device_enqueue_capabilities = cl_bitfield;
#[since(3.1)] pub type cl_device_integer_dot_product_capabilities = cl_bitfield;

#[since(1.2)] const CL_DEVICE_PARTITION_BY_COUNTS_LIST_END: cl_device_partition_property = 0x0;
#[since(3.1)] const CL_UUID_SIZE: cl_uint = 16;
#[since(3.1)] const CL_LUID_SIZE: cl_uint = 8;

#[since(3.1)]
pub struct cl_device_integer_dot_product_acceleration_properties {
    signed_accelerated: cl_bool,
    unsigned_accelerated: cl_bool,
    mixed_signedness_accelerated: cl_bool,
    accumulating_saturating_signed_accelerated: cl_bool,
    accumulating_saturating_unsigned_accelerated: cl_bool,
    accumulating_saturating_mixed_signedness_accelerated: cl_bool,
}

enum cl_device_type {
    CL_DEVICE_TYPE_DEFAULT = 1 << 0,
    CL_DEVICE_TYPE_CPU = 1 << 1,
    CL_DEVICE_TYPE_GPU = 1 << 2,
    CL_DEVICE_TYPE_ACCELERATOR = 1 << 3,
    CL_DEVICE_TYPE_ALL = 0xFFFFFFFF,
}

#[since(1.2)]
enum cl_device_type {
    CL_DEVICE_TYPE_CUSTOM = 1 << 4,
}

enum cl_device_info {
    CL_DEVICE_TYPE(cl_device_type) = 0x1000,
    CL_DEVICE_VENDOR_ID(Hex32) = 0x1001,
    CL_DEVICE_MAX_COMPUTE_UNITS(cl_uint) = 0x1002,
    CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS(cl_uint) = 0x1003,
    CL_DEVICE_MAX_WORK_GROUP_SIZE(usize) = 0x1004,
    CL_DEVICE_MAX_WORK_ITEM_SIZES([usize]) = 0x1005,
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR(cl_uint) = 0x1006,
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT(cl_uint) = 0x1007,
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT(cl_uint) = 0x1008,
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG(cl_uint) = 0x1009,
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT(cl_uint) = 0x100A,
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE(cl_uint) = 0x100B,
    CL_DEVICE_MAX_CLOCK_FREQUENCY(cl_uint) = 0x100C,
    CL_DEVICE_ADDRESS_BITS(cl_uint) = 0x100D,
    CL_DEVICE_MAX_READ_IMAGE_ARGS(cl_uint) = 0x100E,
    CL_DEVICE_MAX_WRITE_IMAGE_ARGS(cl_uint) = 0x100F,
    CL_DEVICE_MAX_MEM_ALLOC_SIZE(cl_ulong) = 0x1010,
    CL_DEVICE_IMAGE2D_MAX_WIDTH(usize) = 0x1011,
    CL_DEVICE_IMAGE2D_MAX_HEIGHT(usize) = 0x1012,
    CL_DEVICE_IMAGE3D_MAX_WIDTH(usize) = 0x1013,
    CL_DEVICE_IMAGE3D_MAX_HEIGHT(usize) = 0x1014,
    CL_DEVICE_IMAGE3D_MAX_DEPTH(usize) = 0x1015,
    CL_DEVICE_IMAGE_SUPPORT(cl_bool) = 0x1016,
    CL_DEVICE_MAX_PARAMETER_SIZE(usize) = 0x1017,
    CL_DEVICE_MAX_SAMPLERS(cl_uint) = 0x1018,
    CL_DEVICE_MEM_BASE_ADDR_ALIGN(cl_uint) = 0x1019,
    CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE(cl_uint) = 0x101A,
    CL_DEVICE_SINGLE_FP_CONFIG(cl_device_fp_config) = 0x101B,
    CL_DEVICE_GLOBAL_MEM_CACHE_TYPE(cl_device_mem_cache_type) = 0x101C,
    CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE(cl_uint) = 0x101D,
    CL_DEVICE_GLOBAL_MEM_CACHE_SIZE(cl_ulong) = 0x101E,
    CL_DEVICE_GLOBAL_MEM_SIZE(cl_ulong) = 0x101F,
    CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE(cl_ulong) = 0x1020,
    CL_DEVICE_MAX_CONSTANT_ARGS(cl_uint) = 0x1021,
    CL_DEVICE_LOCAL_MEM_TYPE(cl_device_local_mem_type) = 0x1022,
    CL_DEVICE_LOCAL_MEM_SIZE(cl_ulong) = 0x1023,
    CL_DEVICE_ERROR_CORRECTION_SUPPORT(cl_bool) = 0x1024,
    CL_DEVICE_PROFILING_TIMER_RESOLUTION(usize) = 0x1025,
    CL_DEVICE_ENDIAN_LITTLE(cl_bool) = 0x1026,
    CL_DEVICE_AVAILABLE(cl_bool) = 0x1027,
    CL_DEVICE_COMPILER_AVAILABLE(cl_bool) = 0x1028,
    CL_DEVICE_EXECUTION_CAPABILITIES(cl_device_exec_capabilities) = 0x1029,
    CL_DEVICE_QUEUE_PROPERTIES(cl_command_queue_properties) = 0x102A,
    CL_DEVICE_NAME(str) = 0x102B,
    CL_DEVICE_VENDOR(str) = 0x102C,
    CL_DRIVER_VERSION(str) = 0x102D,
    CL_DEVICE_PROFILE(str) = 0x102E,
    CL_DEVICE_VERSION(str) = 0x102F,
    CL_DEVICE_EXTENSIONS(str) = 0x1030,
    CL_DEVICE_PLATFORM(cl_platform_id) = 0x1031,
}

#[since(1.1)]
enum cl_device_info {
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF(cl_uint) = 0x1034,
    CL_DEVICE_HOST_UNIFIED_MEMORY(cl_bool) = 0x1035,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR(cl_uint) = 0x1036,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT(cl_uint) = 0x1037,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_INT(cl_uint) = 0x1038,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG(cl_uint) = 0x1039,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT(cl_uint) = 0x103A,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE(cl_uint) = 0x103B,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF(cl_uint) = 0x103C,
    CL_DEVICE_OPENCL_C_VERSION(str) = 0x103D,
}

#[since(1.2)]
enum cl_device_info {
    CL_DEVICE_DOUBLE_FP_CONFIG(cl_device_fp_config) = 0x1032,
    CL_DEVICE_LINKER_AVAILABLE(cl_bool) = 0x103E,
    CL_DEVICE_BUILT_IN_KERNELS(str) = 0x103F,
    CL_DEVICE_IMAGE_MAX_BUFFER_SIZE(usize) = 0x1040,
    CL_DEVICE_IMAGE_MAX_ARRAY_SIZE(usize) = 0x1041,
    CL_DEVICE_PARENT_DEVICE(cl_device_id) = 0x1042,
    CL_DEVICE_PARTITION_MAX_SUB_DEVICES(cl_uint) = 0x1043,
    CL_DEVICE_PARTITION_PROPERTIES([cl_device_partition_property]) = 0x1044,
    CL_DEVICE_PARTITION_AFFINITY_DOMAIN(cl_device_affinity_domain) = 0x1045,
    CL_DEVICE_PARTITION_TYPE(List<cl_device_partition_property>) = 0x1046,
    CL_DEVICE_REFERENCE_COUNT(cl_uint) = 0x1047,
    CL_DEVICE_PREFERRED_INTEROP_USER_SYNC(cl_bool) = 0x1048,
    CL_DEVICE_PRINTF_BUFFER_SIZE(usize) = 0x1049,
}

#[since(2.0)]
enum cl_device_info {
    CL_DEVICE_QUEUE_ON_HOST_PROPERTIES(cl_command_queue_properties) = 0x102A,
    CL_DEVICE_IMAGE_PITCH_ALIGNMENT(cl_uint) = 0x104A,
    CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT(cl_uint) = 0x104B,
    CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS(cl_uint) = 0x104C,
    CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE(usize) = 0x104D,
    CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES(cl_command_queue_properties) = 0x104E,
    CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE(cl_uint) = 0x104F,
    CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE(cl_uint) = 0x1050,
    CL_DEVICE_MAX_ON_DEVICE_QUEUES(cl_uint) = 0x1051,
    CL_DEVICE_MAX_ON_DEVICE_EVENTS(cl_uint) = 0x1052,
    CL_DEVICE_SVM_CAPABILITIES(cl_device_svm_capabilities) = 0x1053,
    CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE(usize) = 0x1054,
    CL_DEVICE_MAX_PIPE_ARGS(cl_uint) = 0x1055,
    CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS(cl_uint) = 0x1056,
    CL_DEVICE_PIPE_MAX_PACKET_SIZE(cl_uint) = 0x1057,
    CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT(cl_uint) = 0x1058,
    CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT(cl_uint) = 0x1059,
    CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT(cl_uint) = 0x105A,
}

#[since(2.1)]
enum cl_device_info {
    CL_DEVICE_IL_VERSION(str) = 0x105B,
    CL_DEVICE_MAX_NUM_SUB_GROUPS(cl_uint) = 0x105C,
    CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS(cl_bool) = 0x105D,
}

#[since(3.0)]
enum cl_device_info {
    CL_DEVICE_NUMERIC_VERSION(cl_version) = 0x105E,
    CL_DEVICE_EXTENSIONS_WITH_VERSION([cl_name_version]) = 0x1060,
    CL_DEVICE_ILS_WITH_VERSION([cl_name_version]) = 0x1061,
    CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION([cl_name_version]) = 0x1062,
    CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES(cl_device_atomic_capabilities) = 0x1063,
    CL_DEVICE_ATOMIC_FENCE_CAPABILITIES(cl_device_atomic_capabilities) = 0x1064,
    CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT(cl_bool) = 0x1065,
    CL_DEVICE_OPENCL_C_ALL_VERSIONS([cl_name_version]) = 0x1066,
    CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE(usize) = 0x1067,
    CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT(cl_bool) = 0x1068,
    CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT(cl_bool) = 0x1069,
    CL_DEVICE_OPENCL_C_FEATURES([cl_name_version]) = 0x106F,
    CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES(cl_device_device_enqueue_capabilities) = 0x1070,
    CL_DEVICE_PIPE_SUPPORT(cl_bool) = 0x1071,
    CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED(str) = 0x1072,
}

#[since(3.1)]
enum cl_device_info {
    CL_DEVICE_MAX_WORK_GROUP_SIZES([usize]) = 0x1005,
    CL_DEVICE_UUID([cl_uchar; 16]) = 0x106A,
    CL_DRIVER_UUID([cl_uchar; 16]) = 0x106B,
    CL_DEVICE_LUID_VALID(cl_bool) = 0x106C,
    CL_DEVICE_LUID([cl_uchar; 8]) = 0x106D,
    CL_DEVICE_NODE_MASK(Hex32) = 0x106E,
    CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES(cl_device_integer_dot_product_capabilities) = 0x1073,
    CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT(cl_device_integer_dot_product_acceleration_properties) = 0x1074,
    CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED(cl_device_integer_dot_product_acceleration_properties) = 0x1075,
    CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS([*const c_char]) = 0x12B9,
    CL_DEVICE_SPIRV_EXTENSIONS([*const c_char]) = 0x12BA,
    CL_DEVICE_SPIRV_CAPABILITIES([cl_uint]) = 0x12BB,
}

enum cl_device_fp_config {
    CL_FP_DENORM = 1 << 0,
    CL_FP_INF_NAN = 1 << 1,
    CL_FP_ROUND_TO_NEAREST = 1 << 2,
    CL_FP_ROUND_TO_ZERO = 1 << 3,
    CL_FP_ROUND_TO_INF = 1 << 4,
    CL_FP_FMA = 1 << 5,
}

#[since(1.1)]
enum cl_device_fp_config {
    CL_FP_SOFT_FLOAT = 1 << 6,
}

#[since(1.2)]
enum cl_device_fp_config {
    CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7,
}

enum cl_device_mem_cache_type {
    CL_NONE = 0x0,
    CL_READ_ONLY_CACHE = 0x1,
    CL_READ_WRITE_CACHE = 0x2,
}

enum cl_device_local_mem_type {
    CL_LOCAL = 0x1,
    CL_GLOBAL = 0x2,
}

enum cl_device_exec_capabilities {
    CL_EXEC_KERNEL = 1 << 0,
    CL_EXEC_NATIVE_KERNEL = 1 << 1,
}

#[since(1.2)]
enum cl_device_partition_property {
    CL_DEVICE_PARTITION_EQUALLY(cl_uint) = 0x1086,
    CL_DEVICE_PARTITION_BY_COUNTS([cl_uint]) = 0x1087,
    CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN(cl_device_affinity_domain) = 0x1088,
}

#[since(1.2)]
enum cl_device_affinity_domain {
    CL_DEVICE_AFFINITY_DOMAIN_NUMA = 1 << 0,
    CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE = 1 << 1,
    CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE = 1 << 2,
    CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE = 1 << 3,
    CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE = 1 << 4,
    CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE = 1 << 5,
}

#[since(2.0)]
enum cl_device_svm_capabilities {
    CL_DEVICE_SVM_COARSE_GRAIN_BUFFER = 1 << 0,
    CL_DEVICE_SVM_FINE_GRAIN_BUFFER = 1 << 1,
    CL_DEVICE_SVM_FINE_GRAIN_SYSTEM = 1 << 2,
    CL_DEVICE_SVM_ATOMICS = 1 << 3,
}

#[since(3.0)]
enum cl_device_atomic_capabilities {
    CL_DEVICE_ATOMIC_ORDER_RELAXED = 1 << 0,
    CL_DEVICE_ATOMIC_ORDER_ACQ_REL = 1 << 1,
    CL_DEVICE_ATOMIC_ORDER_SEQ_CST = 1 << 2,
    CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM = 1 << 3,
    CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP = 1 << 4,
    CL_DEVICE_ATOMIC_SCOPE_DEVICE = 1 << 5,
    CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES = 1 << 6,
}

#[since(3.0)]
enum cl_device_device_enqueue_capabilities {
    CL_DEVICE_QUEUE_SUPPORTED = 1 << 0,
    CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT = 1 << 1,
}

#[since(3.1)]
enum cl_device_integer_dot_product_capabilities {
    CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT = 1 << 1,
    CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED = 1 << 0,
}

#[api(id = 2, slot = 2)]
fn clGetDeviceIDs(platform: cl_platform_id, #[label = "type"] device_type: cl_device_type, _: DeviceList) -> cl_status;

#[api(id = 3, slot = 3)]
fn clGetDeviceInfo(device: cl_device_id, param_name: cl_device_info, _: Answer) -> cl_status;

#[since(1.2)]
#[api(id = 93, slot = 93)]
fn clCreateSubDevices(
    in_device: cl_device_id,
    #[list] properties: *const cl_device_partition_property,
    num_devices: cl_uint,
    #[fills(num_devices, num_devices_ret)] #[creates] #[label = "devices"] out_devices: Option<*mut cl_device_id>,
    #[out] #[label = "count"] num_devices_ret: Option<*mut cl_uint>,
) -> cl_status;

#[since(1.2)]
#[api(id = 94, slot = 94)]
fn clRetainDevice(device: cl_device_id) -> cl_status;

#[since(1.2)]
#[api(id = 95, slot = 95)]
fn clReleaseDevice(device: cl_device_id) -> cl_status;

#[since(2.1)]
#[api(id = 140, slot = 140)]
fn clGetDeviceAndHostTimer(
    device: cl_device_id,
    #[out] device_timestamp: *mut cl_ulong,
    #[out] host_timestamp: *mut cl_ulong,
) -> cl_status;

#[since(2.1)]
#[api(id = 141, slot = 141)]
fn clGetHostTimer(device: cl_device_id, #[out] host_timestamp: *mut cl_ulong) -> cl_status;
