/* A little of cl_intel_unified_shared_memory. */
#include "mock.h"

#include <CL/cl_ext.h>

static void *CL_API_CALL allocate(cl_context context, cl_device_id device, const cl_ulong *properties, size_t size,
                                  cl_uint alignment, cl_int *error) {
    mock_enter("clDeviceMemAllocINTEL");
    if (error) *error = CL_SUCCESS;
    return malloc(size);
}

static void *CL_API_CALL allocate_on_host(cl_context context, const cl_ulong *properties, size_t size,
                                          cl_uint alignment, cl_int *error) {
    return allocate(context, NULL, properties, size, alignment, error);
}

static cl_int CL_API_CALL give_back(cl_context context, void *memory) {
    mock_enter("clMemFreeINTEL");
    free(memory);
    return CL_SUCCESS;
}

static cl_int CL_API_CALL copy(cl_command_queue queue, cl_bool blocks, void *to, const void *from, size_t size, WAITS) {
    mock_enter("clEnqueueMemcpyINTEL");
    memcpy(to, from, size);
    return mock_command(queue, CL_COMMAND_MEMCPY_INTEL, count, waits, event);
}

static cl_int CL_API_CALL fill(cl_command_queue queue, char *to, const void *pattern, size_t step, size_t size, WAITS) {
    for (size_t at = 0; at < size; at += step) memcpy(to + at, pattern, step);
    return mock_command(queue, CL_COMMAND_MEMFILL_INTEL, count, waits, event);
}

cl_int CL_API_CALL clSetKernelExecInfo(cl_kernel kernel, cl_kernel_exec_info name, size_t size, const void *value) {
    ENTER_WITH(kernel, KERNEL, CL_INVALID_KERNEL);
    return CL_SUCCESS;
}

static cl_int CL_API_CALL set_argument(cl_kernel kernel, cl_uint index, const void *memory) {
    mock_enter("clSetKernelArgMemPointerINTEL");
    return mock_is(kernel, KERNEL) ? CL_SUCCESS : CL_INVALID_KERNEL;
}

void *mock_usm_function(const char *name) {
    if (!strcmp(name, "clDeviceMemAllocINTEL")) return (void *)allocate;
    if (!strcmp(name, "clMemFreeINTEL")) return (void *)give_back;
    if (!strcmp(name, "clEnqueueMemcpyINTEL")) return (void *)copy;
    if (!strcmp(name, "clSetKernelArgMemPointerINTEL")) return (void *)set_argument;
    if (!mock_setting("MOCK_MORE_USM")) return NULL;
    if (!strcmp(name, "clHostMemAllocINTEL")) return (void *)allocate_on_host;
    if (!strcmp(name, "clSharedMemAllocINTEL")) return (void *)allocate;
    if (!strcmp(name, "clMemBlockingFreeINTEL")) return (void *)give_back;
    if (!strcmp(name, "clEnqueueMemFillINTEL")) return (void *)fill;
    return NULL;
}
