/* An ordinary OpenCL program that knows nothing of clshim: y += a * x, with one mistake on the way. */
#include "client.h"

enum { ITEMS = 1000 };

static const char *const source = "kernel void saxpy(float a, global const float *x, global float *y) {"
                                  " size_t i = get_global_id(0); y[i] += a * x[i]; }";

int main(void) {
    static cl_float x[ITEMS], y[ITEMS];
    for (int i = 0; i < ITEMS; i++) x[i] = y[i] = (cl_float)i;

    const session s = open_session(0);
    char device_name[256];
    OK(clGetDeviceInfo(s.device, CL_DEVICE_NAME, sizeof device_name, device_name, NULL));
    const cl_kernel kernel = build_kernel(s, source, "saxpy");
    const cl_mem x_buffer = create_buffer(s, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof x, x);
    const cl_mem y_buffer = create_buffer(s, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof y, y);
    const cl_float a = 2.5f;
    OK(clSetKernelArg(kernel, 0, sizeof a, &a));
    OK(clSetKernelArg(kernel, 1, sizeof x_buffer, &x_buffer));
    OK(clSetKernelArg(kernel, 2, sizeof y_buffer, &y_buffer));

    /* 64 does not divide 1000, which most drivers refuse. */
    const size_t global = ITEMS, local = 64;
    if (clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL) != CL_SUCCESS)
        OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(s.queue, y_buffer, CL_TRUE, 0, sizeof y, y, 0, NULL, NULL));

    OK(clReleaseMemObject(x_buffer));
    OK(clReleaseMemObject(y_buffer));
    OK(clReleaseKernel(kernel));
    close_session(s);
    printf("y[999] = %g on %s\n", y[ITEMS - 1], device_name);
    return 0;
}
