/* Platforms, devices, extension functions and the dispatch table. */
#include "mock.h"

enum { MAX_PLATFORMS = 2, DISPATCH_SLOTS = 150, PLATFORM_ICD_SUFFIX = 0x0920 };

#define ROOT(what, index) {.dispatch = mock_dispatch, .kind = what, .platform = index}
object mock_platforms[MAX_PLATFORMS] = {ROOT(PLATFORM, 0), ROOT(PLATFORM, 1)};
object mock_devices[MAX_PLATFORMS] = {ROOT(DEVICE, 0), ROOT(DEVICE, 1)};

cl_int mock_answer(const void *data, size_t size, QUERY) {
    if (value && room < size) return CL_INVALID_VALUE;
    if (value) memcpy(value, data, size);
    if (size_ret) *size_ret = size;
    return CL_SUCCESS;
}

cl_int CL_API_CALL clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    ENTER();
    const cl_uint present = mock_setting("MOCK_PLATFORMS") > 1 ? MAX_PLATFORMS : 1;
    if (platforms ? !room : !count) return CL_INVALID_VALUE;
    for (cl_uint i = 0; platforms && i < room && i < present; i++) platforms[i] = (cl_platform_id)&mock_platforms[i];
    if (count) *count = present;
    return CL_SUCCESS;
}

cl_int CL_API_CALL clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, QUERY) {
    ENTER_WITH(platform, PLATFORM, CL_INVALID_PLATFORM);
    switch (name) {
    case CL_PLATFORM_NAME:
        if (mock_setting("MOCK_RUSTICL")) return TEXT_ANSWER("rusticl");
        return TEXT_ANSWER(OBJECT(platform)->platform ? "Mock 1" : "Mock 0");
    case CL_PLATFORM_VENDOR: return TEXT_ANSWER("clshim");
    case CL_PLATFORM_PROFILE: return TEXT_ANSWER("FULL_PROFILE");
    case CL_PLATFORM_VERSION:
        if (mock_setting("MOCK_OPENCL_1_2")) return TEXT_ANSWER("OpenCL 1.2 mock");
        return TEXT_ANSWER("OpenCL 3.0 mock");
    case CL_PLATFORM_EXTENSIONS: return TEXT_ANSWER("cl_khr_icd");
    case CL_PLATFORM_HOST_TIMER_RESOLUTION: return ANSWER(cl_ulong, !mock_setting("MOCK_NO_TIMER"));
    case PLATFORM_ICD_SUFFIX: return TEXT_ANSWER("MOCK");
    default: return CL_INVALID_VALUE;
    }
}

static cl_device_type device_type(int platform) {
    return platform && mock_setting("MOCK_GPU") ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU;
}

cl_int CL_API_CALL clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices,
                                  cl_uint *count) {
    ENTER_WITH(platform, PLATFORM, CL_INVALID_PLATFORM);
    if (devices ? !room : !count) return CL_INVALID_VALUE;
    if (!(type & (device_type(OBJECT(platform)->platform) | CL_DEVICE_TYPE_DEFAULT))) return CL_DEVICE_NOT_FOUND;
    if (devices) *devices = (cl_device_id)&mock_devices[OBJECT(platform)->platform];
    if (count) *count = 1;
    return CL_SUCCESS;
}

cl_int CL_API_CALL clGetDeviceInfo(cl_device_id device, cl_device_info name, QUERY) {
    ENTER_WITH(device, DEVICE, CL_INVALID_DEVICE);
    switch (name) {
    case CL_DEVICE_NAME:
        if (getenv("MOCK_OCLGRIND")) return TEXT_ANSWER("Oclgrind Simulator");
        return TEXT_ANSWER("Mock device");
    case CL_DEVICE_VENDOR: return TEXT_ANSWER("clshim");
    case CL_DEVICE_VENDOR_ID: return ANSWER(cl_uint, mock_setting("MOCK_NVIDIA") ? 0x10DE : 0);
    case CL_DRIVER_VERSION: return TEXT_ANSWER("1.0");
    case CL_DEVICE_VERSION: return TEXT_ANSWER("OpenCL 3.0 mock");
    case CL_DEVICE_EXTENSIONS: return TEXT_ANSWER("cl_khr_terminate_context");
    case CL_DEVICE_TYPE: return ANSWER(cl_device_type, device_type(OBJECT(device)->platform));
    case CL_DEVICE_PLATFORM: return ANSWER(void *, &mock_platforms[OBJECT(device)->platform]);
    case CL_DEVICE_AVAILABLE: return ANSWER(cl_bool, CL_TRUE);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return ANSWER(cl_uint, 4);
    case CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS: return ANSWER(cl_uint, 3);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES: return ANSWER(size_t, 256, 128, 64);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return ANSWER(size_t, 256);
    case CL_DEVICE_GLOBAL_MEM_SIZE: return ANSWER(cl_ulong, 1ull << 32);
    case CL_DEVICE_PROFILING_TIMER_RESOLUTION: return ANSWER(size_t, 1);
    case CL_DEVICE_SINGLE_FP_CONFIG: return ANSWER(cl_device_fp_config, CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST);
    case CL_DEVICE_LOCAL_MEM_TYPE: return ANSWER(cl_device_local_mem_type, CL_GLOBAL);
    default: return CL_INVALID_VALUE;
    }
}

#define EXTENSIONS_OF(index)                                                  \
    static cl_int CL_API_CALL terminate_context_##index(cl_context context) { \
        mock_enter("clTerminateContextKHR");                                  \
        return MOCK_ANSWER(index);                                            \
    }                                                                         \
    static cl_int CL_API_CALL which_platform_##index(void) { return MOCK_ANSWER(index); }

EXTENSIONS_OF(0)
EXTENSIONS_OF(1)

static void *extension(int platform, const char *name) {
    if (!name) return NULL;
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return (void *)clGetPlatformIDs;
    if (!strcmp(name, "clGetPlatformInfo")) return (void *)clGetPlatformInfo;
    if (!strcmp(name, "clTerminateContextKHR")) return (void *)(platform ? terminate_context_1 : terminate_context_0);
    if (!strcmp(name, "clWhichPlatformMOCK")) return (void *)(platform ? which_platform_1 : which_platform_0);
    if (!strcmp(name, "clLiveObjectsMOCK")) return (void *)mock_live_objects;
    return strstr(name, "Command") ? mock_command_buffer_function(name) : mock_usm_function(name);
}

void *CL_API_CALL clGetExtensionFunctionAddress(const char *name) {
    ENTER();
    return extension(0, name);
}

void *CL_API_CALL clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name) {
    ENTER_WITH(platform, PLATFORM, NULL);
    return extension(OBJECT(platform)->platform, name);
}

/* The slots that cl_khr_icd gives these functions. All others are NULL. */
#define SLOT(index, function) [index] = (void (*)(void))function
void (*const mock_dispatch[DISPATCH_SLOTS])(void) = {
    SLOT(0, clGetPlatformIDs),
    SLOT(1, clGetPlatformInfo),
    SLOT(2, clGetDeviceIDs),
    SLOT(3, clGetDeviceInfo),
    SLOT(4, clCreateContext),
    SLOT(5, clCreateContextFromType),
    SLOT(6, clRetainContext),
    SLOT(7, clReleaseContext),
    SLOT(8, clGetContextInfo),
    SLOT(9, clCreateCommandQueue),
    SLOT(10, clRetainCommandQueue),
    SLOT(11, clReleaseCommandQueue),
    SLOT(12, clGetCommandQueueInfo),
    SLOT(14, clCreateBuffer),
    SLOT(17, clRetainMemObject),
    SLOT(18, clReleaseMemObject),
    SLOT(20, clGetMemObjectInfo),
    SLOT(26, clCreateProgramWithSource),
    SLOT(27, clCreateProgramWithBinary),
    SLOT(28, clRetainProgram),
    SLOT(29, clReleaseProgram),
    SLOT(30, clBuildProgram),
    SLOT(32, clGetProgramInfo),
    SLOT(33, clGetProgramBuildInfo),
    SLOT(34, clCreateKernel),
    SLOT(36, clRetainKernel),
    SLOT(37, clReleaseKernel),
    SLOT(38, clSetKernelArg),
    SLOT(39, clGetKernelInfo),
    SLOT(41, clWaitForEvents),
    SLOT(42, clGetEventInfo),
    SLOT(43, clRetainEvent),
    SLOT(44, clReleaseEvent),
#ifndef MOCK_NO_EVENTS
    SLOT(45, clGetEventProfilingInfo),
#endif
    SLOT(46, clFlush),
    SLOT(47, clFinish),
    SLOT(48, clEnqueueReadBuffer),
    SLOT(49, clEnqueueWriteBuffer),
    SLOT(50, clEnqueueCopyBuffer),
    SLOT(56, clEnqueueMapBuffer),
    SLOT(58, clEnqueueUnmapMemObject),
    SLOT(59, clEnqueueNDRangeKernel),
    SLOT(60, clEnqueueTask),
    SLOT(65, clGetExtensionFunctionAddress),
    SLOT(81, clSetEventCallback),
    SLOT(82, clCreateSubBuffer),
    SLOT(83, clSetMemObjectDestructorCallback),
    SLOT(84, clCreateUserEvent),
    SLOT(85, clSetUserEventStatus),
    SLOT(94, clRetainDevice),
    SLOT(95, clReleaseDevice),
    SLOT(101, clGetKernelArgInfo),
    SLOT(105, clEnqueueMarkerWithWaitList),
    SLOT(106, clEnqueueBarrierWithWaitList),
    SLOT(107, clGetExtensionFunctionAddressForPlatform),
    SLOT(123, clCreateCommandQueueWithProperties),
    SLOT(135, clSetKernelExecInfo),
    SLOT(138, clCreateProgramWithIL),
    SLOT(140, clGetDeviceAndHostTimer),
    SLOT(141, clGetHostTimer),
    SLOT(148, clSetContextDestructorCallback),
};
