/* A layer that refuses to launch a twin that keeps its faults in registers, as a GPU does if it has too few. */
#include "layer.h"

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint count, const cl_event *waits, cl_event *event) {
    static char source[1 << 20];
    cl_program program;
    below->clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    below->clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof source, source, NULL);
    if (strstr(source, "#define CLSHIM_DEFERRED 1\n")) return puts("refused"), CL_OUT_OF_RESOURCES;
    return below->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, waits, event);
}

static void install(void) { table.clEnqueueNDRangeKernel = launch; }
