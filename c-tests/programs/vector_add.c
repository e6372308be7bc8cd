/* Adds two vectors. */
#include "expect.h"

enum { ITEMS = 1024 };

static const char *const source = "kernel void add(global const int *a, global const int *b, global int *sum) {"
                                  " size_t i = get_global_id(0); sum[i] = a[i] + b[i]; }";

int main(void) {
    static cl_int a[ITEMS], b[ITEMS], sum[ITEMS];
    for (int i = 0; i < ITEMS; i++) a[i] = i, b[i] = i * i;

    skip_log();
    const session s = open_session(0);
    const cl_kernel kernel = build_kernel(s, source, "add");
    const cl_mem buffers[] = {create_buffer(s, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof a, a),
                              create_buffer(s, CL_MEM_READ_ONLY, sizeof b, NULL),
                              create_buffer(s, CL_MEM_WRITE_ONLY, sizeof sum, NULL)};
    OK(clEnqueueWriteBuffer(s.queue, buffers[1], CL_FALSE, 0, sizeof b, b, 0, NULL, NULL));
    for (cl_uint i = 0; i < COUNT(buffers); i++) OK(clSetKernelArg(kernel, i, sizeof buffers[i], &buffers[i]));
    OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, (size_t[]){ITEMS}, (size_t[]){64}, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(s.queue, buffers[2], CL_TRUE, 0, sizeof sum, sum, 0, NULL, NULL));
    for (int i = 0; i < ITEMS; i++) CHECK_EQUAL(sum[i], i + i * i);

    for (size_t i = 0; i < COUNT(buffers); i++) OK(clReleaseMemObject(buffers[i]));
    OK(clReleaseKernel(kernel));
    close_session(s);

    LATER_LINE("clCreateBuffer(context#1, flags=CL_MEM_READ_ONLY|CL_MEM_COPY_HOST_PTR, size=4096, host_ptr=0x%llx)"
               " = buffer#1", ADDRESS(a));
    LATER_LINE("clSetKernelArg(kernel#1 \"add\", ~2 \"global int *sum\", ~buffer#3) = CL_SUCCESS");
    NEXT_LINE("clEnqueueNDRangeKernel(queue#1, kernel#1 \"add\", global=[1024], local=[64]) = CL_SUCCESS");
    LATER_LINE("clReleaseContext(context#1) = CL_SUCCESS");
    NO_MORE_LINES();
    return 0;
}
