/* The program of the README and of scripts/demo. It rounds its work size up, and its kernel does not allow for that. */
#include "client.h"

enum { COUNT_USED = 200, COUNT_LAUNCHED = 256 };

static const char *const source = "#line 1 \"blas.cl\"\n"
                                  "kernel void axpy(global const float *x, global float *y) {\n"
                                  "    size_t i = get_global_id(0);\n"
                                  "    y[i] += 2 * x[i];\n"
                                  "}\n";

int main(void) {
    static cl_float values[COUNT_LAUNCHED];
    const session s = open_session(0);
    const cl_kernel axpy = build_kernel(s, source, "axpy");
    const cl_mem x = clCreateBuffer(s.context, CL_MEM_COPY_HOST_PTR, COUNT_LAUNCHED * sizeof *values, values, NULL);
    const cl_mem y = clCreateBuffer(s.context, CL_MEM_COPY_HOST_PTR, COUNT_USED * sizeof *values, values, NULL);
    OK(clSetKernelArg(axpy, 0, sizeof x, &x));
    OK(clSetKernelArg(axpy, 1, sizeof y, &y));
    OK(clEnqueueNDRangeKernel(s.queue, axpy, 1, NULL, &(size_t){COUNT_LAUNCHED}, &(size_t){COUNT_LAUNCHED}, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(s.queue, y, CL_TRUE, 0, COUNT_USED * sizeof *values, values, 0, NULL, NULL));
    OK(clReleaseMemObject(x) | clReleaseMemObject(y) | clReleaseKernel(axpy));
    close_session(s);
    return 0;
}
