/* Runs a kernel once with clEnqueueTask, and asks for no error codes, as simple bindings do. */
#include "expect.h"

static const char *const source = "kernel void greet(global char *text) { text[0] = 'h'; text[1] = 'i'; text[2] = 0; }";

int main(void) {
    skip_log();
    const session s = open_session(0);
    const cl_kernel kernel = build_kernel(s, source, "greet");
    char text[3];
    CHECK(!clCreateBuffer(s.context, CL_MEM_WRITE_ONLY, 0, NULL, NULL));
    const cl_mem buffer = clCreateBuffer(s.context, CL_MEM_WRITE_ONLY, sizeof text, NULL, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clEnqueueTask(s.queue, kernel, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(s.queue, buffer, CL_TRUE, 0, sizeof text, text, 0, NULL, NULL));
    CHECK(!strcmp(text, "hi"));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
    close_session(s);

    LATER_LINE("clCreateBuffer(context#1, flags=CL_MEM_WRITE_ONLY, size=0~) = CL_INVALID_BUFFER_SIZE");
    LATER_LINE("clEnqueueTask(queue#1, kernel#1 \"greet\") = CL_SUCCESS");
    return 0;
}
