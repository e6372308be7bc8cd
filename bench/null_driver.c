/* An OpenCL driver (ICD) that does no work, so that a benchmark sees only the cost of what
 * stands in front of it. It answers just enough for storm.c and for a tracer's own queries;
 * every other entry of its dispatch table is NULL. It has no events. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdlib.h>
#include <string.h>

/* The driver ignores nearly all of its arguments on purpose. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

typedef struct {
    const cl_icd_dispatch *dispatch;
    const char *name;
} object;

static const cl_icd_dispatch table;
static object platform = {&table, NULL}, device = {&table, NULL}, context = {&table, NULL}, program = {&table, NULL};

static cl_int answer(const void *data, size_t size, size_t capacity, void *out, size_t *size_ret) {
    if (out && capacity < size) return CL_INVALID_VALUE;
    if (out) memcpy(out, data, size);
    if (size_ret) *size_ret = size;
    return CL_SUCCESS;
}
#define QUERY size_t capacity, void *out, size_t *size_ret
#define TEXT(s) return answer(s, strlen(s) + 1, capacity, out, size_ret)
#define VALUE(type, v) return answer(&(type){v}, sizeof(type), capacity, out, size_ret)

static void *created(void *handle, cl_int *error) {
    if (error) *error = handle ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    return handle;
}

static void *new_object(const char *name, cl_int *error) {
    object *o = malloc(sizeof *o);
    if (o) *o = (object){&table, name};
    return created(o, error);
}

static cl_int platform_ids(cl_uint n, cl_platform_id *out, cl_uint *count) {
    if (out && n) *out = (cl_platform_id)&platform;
    if (count) *count = 1;
    return CL_SUCCESS;
}

static cl_int platform_info(cl_platform_id p, cl_platform_info what, QUERY) {
    switch (what) {
    case CL_PLATFORM_PROFILE: TEXT("FULL_PROFILE");
    case CL_PLATFORM_VERSION: TEXT("OpenCL 3.0 null");
    case CL_PLATFORM_NAME: case CL_PLATFORM_VENDOR: TEXT("Null");
    case CL_PLATFORM_EXTENSIONS: TEXT("cl_khr_icd");
    case CL_PLATFORM_ICD_SUFFIX_KHR: TEXT("NULL");
    default: return CL_INVALID_VALUE;
    }
}

static cl_int device_ids(cl_platform_id p, cl_device_type type, cl_uint n, cl_device_id *out, cl_uint *count) {
    if (!(type & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_DEFAULT))) return CL_DEVICE_NOT_FOUND;
    if (out && n) *out = (cl_device_id)&device;
    if (count) *count = 1;
    return CL_SUCCESS;
}

static cl_int device_info(cl_device_id d, cl_device_info what, QUERY) {
    switch (what) {
    case CL_DEVICE_NAME: case CL_DEVICE_VENDOR: case CL_DRIVER_VERSION: TEXT("Null");
    case CL_DEVICE_VERSION: TEXT("OpenCL 3.0 null");
    case CL_DEVICE_EXTENSIONS: TEXT("");
    case CL_DEVICE_TYPE: VALUE(cl_device_type, CL_DEVICE_TYPE_CPU);
    case CL_DEVICE_PLATFORM: VALUE(void *, &platform);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int context_info(cl_context c, cl_context_info what, QUERY) {
    switch (what) {
    case CL_CONTEXT_NUM_DEVICES: VALUE(cl_uint, 1);
    case CL_CONTEXT_DEVICES: VALUE(void *, &device);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int queue_info(cl_command_queue q, cl_command_queue_info what, QUERY) {
    switch (what) {
    case CL_QUEUE_CONTEXT: VALUE(void *, &context);
    case CL_QUEUE_DEVICE: VALUE(void *, &device);
    case CL_QUEUE_PROPERTIES: VALUE(cl_command_queue_properties, 0);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int kernel_info(cl_kernel k, cl_kernel_info what, QUERY) {
    switch (what) {
    case CL_KERNEL_FUNCTION_NAME: TEXT(((object *)k)->name);
    case CL_KERNEL_NUM_ARGS: VALUE(cl_uint, 3);
    case CL_KERNEL_CONTEXT: VALUE(void *, &context);
    case CL_KERNEL_PROGRAM: VALUE(void *, &program);
    default: return CL_INVALID_VALUE;
    }
}

static cl_context new_context(const cl_context_properties *p, cl_uint n, const cl_device_id *d,
                              void (*notify)(const char *, const void *, size_t, void *),
                              void *user, cl_int *error) {
    return created(&context, error);
}

static cl_command_queue new_queue(cl_context c, cl_device_id d, cl_command_queue_properties p, cl_int *error) {
    return new_object(NULL, error);
}

static cl_mem new_buffer(cl_context c, cl_mem_flags f, size_t size, void *host, cl_int *error) {
    return new_object(NULL, error);
}

static cl_program new_program(cl_context c, cl_uint n, const char **text, const size_t *lengths, cl_int *error) {
    return created(&program, error);
}

static cl_kernel new_kernel(cl_program p, const char *name, cl_int *error) {
    return new_object(strdup(name), error);
}

static cl_int launch(cl_command_queue q, cl_kernel k, cl_uint dims, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint n, const cl_event *wait,
                     cl_event *event) {
    return event ? CL_INVALID_OPERATION : CL_SUCCESS;
}

static cl_int succeed(void) { return CL_SUCCESS; }
static cl_int unsupported(void) { return CL_INVALID_OPERATION; }
static void *no_extension(void) { return NULL; }

static const cl_icd_dispatch table = {
    .clGetPlatformIDs = platform_ids,
    .clGetPlatformInfo = platform_info,
    .clGetDeviceIDs = device_ids,
    .clGetDeviceInfo = device_info,
    .clCreateContext = new_context,
    .clGetContextInfo = context_info,
    .clCreateCommandQueue = new_queue,
    .clGetCommandQueueInfo = queue_info,
    .clCreateBuffer = new_buffer,
    .clCreateProgramWithSource = new_program,
    .clCreateKernel = new_kernel,
    .clGetKernelInfo = kernel_info,
    .clEnqueueNDRangeKernel = launch,
    .clGetExtensionFunctionAddressForPlatform = (void *)no_extension,
    .clGetHostTimer = (void *)unsupported,
    .clGetDeviceAndHostTimer = (void *)unsupported,
    .clBuildProgram = (void *)succeed,
    .clSetKernelArg = (void *)succeed,
    .clFlush = (void *)succeed,
    .clFinish = (void *)succeed,
    .clReleaseKernel = (void *)succeed,
    .clReleaseMemObject = (void *)succeed,
    .clReleaseCommandQueue = (void *)succeed,
    .clReleaseProgram = (void *)succeed,
    .clReleaseContext = (void *)succeed,
    .clReleaseDevice = (void *)succeed,
    .clRetainKernel = (void *)succeed,
    .clRetainMemObject = (void *)succeed,
    .clRetainCommandQueue = (void *)succeed,
    .clRetainProgram = (void *)succeed,
    .clRetainContext = (void *)succeed,
    .clRetainDevice = (void *)succeed,
};

void *clGetExtensionFunctionAddress(const char *name) {
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return (void *)platform_ids;
    if (!strcmp(name, "clGetPlatformInfo")) return (void *)platform_info;
    return NULL;
}
