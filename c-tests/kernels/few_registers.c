/* A layer that refuses to launch a twin that keeps its faults in registers, as a GPU does if it has too few. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdio.h>
#include <string.h>

static const cl_icd_dispatch *below;
static cl_icd_dispatch table;

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint count, const cl_event *waits, cl_event *event) {
    static char source[1 << 20];
    cl_program program;
    below->clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    below->clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof source, source, NULL);
    if (strstr(source, "#define CLSHIM_DEFERRED 1\n")) return puts("refused"), CL_OUT_OF_RESOURCES;
    return below->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, waits, event);
}

cl_int clGetLayerInfo(cl_uint what, size_t room, cl_uint *version, size_t *size) {
    if (what != 0x4240 || room < sizeof *version) return CL_INVALID_VALUE;
    if (size) *size = sizeof *version;
    *version = 100;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint offered, const cl_icd_dispatch *target, cl_uint *length, const cl_icd_dispatch **own) {
    below = target, table.clEnqueueNDRangeKernel = launch;
    *length = offered < sizeof table / sizeof(void *) ? offered : sizeof table / sizeof(void *);
    *own = &table;
    return CL_SUCCESS;
}
