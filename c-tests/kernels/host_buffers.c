/* A layer that adds NVIDIA's extension for buffers in the host's memory. On a processor, every buffer lies there. */
#include "layer.h"

static cl_mem create(cl_context context, cl_mem_flags flags, cl_bitfield location, size_t size, void *host, cl_int *status) {
    if (location != 1 || flags != CL_MEM_ALLOC_HOST_PTR) return *status = CL_INVALID_VALUE, NULL;
    puts("made a buffer on the host"), fflush(stdout);
    return below->clCreateBuffer(context, flags, size, host, status);
}

static void *find(cl_platform_id platform, const char *name) {
    if (strcmp(name, "clCreateBufferNV") == 0) return (void *)(size_t)create;
    return below->clGetExtensionFunctionAddressForPlatform(platform, name);
}

static cl_int describe(cl_device_id device, cl_device_info what, size_t room, void *value, size_t *size) {
    static const char extensions[] = "cl_khr_byte_addressable_store cl_nv_create_buffer";
    if (what != CL_DEVICE_EXTENSIONS) return below->clGetDeviceInfo(device, what, room, value, size);
    if (value && room < sizeof extensions) return CL_INVALID_VALUE;
    if (value) memcpy(value, extensions, sizeof extensions);
    if (size) *size = sizeof extensions;
    return CL_SUCCESS;
}

static void install(void) { table.clGetExtensionFunctionAddressForPlatform = find, table.clGetDeviceInfo = describe; }
