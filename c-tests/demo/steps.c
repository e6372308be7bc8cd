/* A correct program of twenty launches, which stands for the reader's own in the manual's examples.
 * It makes each call that an example overrides or injects into, since a change that matches nothing fails the run. */
#include "client.h"

enum { ITEMS = 64, STEPS = 20 };

static const char *const source = "kernel void saxpy(float a, global const float *x, global float *y) {"
                                  " size_t i = get_global_id(0); y[i] += a * x[i]; }";

int main(void) {
    cl_float values[ITEMS];
    for (int i = 0; i < ITEMS; i++) values[i] = 1;

    const session s = open_session(0);
    cl_device_type type;
    char name[256];
    OK(clGetDeviceInfo(s.device, CL_DEVICE_TYPE, sizeof type, &type, NULL));
    OK(clGetDeviceInfo(s.device, CL_DEVICE_NAME, sizeof name, name, NULL));

    const cl_kernel kernel = build_kernel(s, source, "saxpy");
    const cl_mem x = create_buffer(s, CL_MEM_COPY_HOST_PTR, sizeof values, values);
    const cl_mem y = create_buffer(s, CL_MEM_COPY_HOST_PTR, sizeof values, values);
    const cl_mem spare = clCreateBuffer(s.context, CL_MEM_READ_WRITE, sizeof values, NULL, NULL);
    if (spare) OK(clReleaseMemObject(spare));
    OK(clSetKernelArg(kernel, 0, sizeof(cl_float), &(cl_float){2}));
    OK(clSetKernelArg(kernel, 1, sizeof x, &x));
    OK(clSetKernelArg(kernel, 2, sizeof y, &y));
    for (int step = 0; step < STEPS; step++)
        OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &(size_t){ITEMS}, NULL, 0, NULL, NULL));
    OK(clFinish(s.queue));
    OK(clEnqueueReadBuffer(s.queue, y, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    CHECK_EQUAL(values[ITEMS - 1], 1 + 2 * STEPS);

    OK(clReleaseMemObject(x));
    OK(clReleaseMemObject(y));
    OK(clReleaseKernel(kernel));
    close_session(s);
    return 0;
}
