/* The program of docs/guide.md. Its argument chooses a mistake: uninitialized, nan, slow or crash. */
#include "client.h"

enum { ITEMS = 256 };

static const char *const source =
    "kernel void add(global float *y, float a) { y[get_global_id(0)] += a; }\n"
    "kernel void root(global float *y) { y[get_global_id(0)] = sqrt(y[get_global_id(0)]); }\n"
    "kernel void scatter(global float *y) { y[(long)y[0] << 44] = 0; }\n";

static void launch(session s, cl_kernel kernel, cl_mem y) {
    OK(clSetKernelArg(kernel, 0, sizeof y, &y));
    OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &(size_t){ITEMS}, NULL, 0, NULL, NULL));
}

int main(int argc, char **argv) {
    const char *const mistake = argc > 1 ? argv[1] : "";
    cl_float values[ITEMS];
    for (int i = 0; i < ITEMS; i++) values[i] = (cl_float)i;

    const session s = open_session(0);
    const cl_kernel add = build_kernel(s, source, "add");
    const cl_mem y = create_buffer(s, CL_MEM_COPY_HOST_PTR, sizeof values, values);
    OK(clSetKernelArg(add, 1, sizeof(cl_float), &(cl_float){-2}));
    launch(s, add, y);

    if (strcmp(mistake, "uninitialized") == 0) {
        /* The results are in y, and not in this buffer. */
        const cl_mem result = create_buffer(s, CL_MEM_READ_WRITE, sizeof values, NULL);
        OK(clEnqueueReadBuffer(s.queue, result, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
        OK(clReleaseMemObject(result));
    } else if (strcmp(mistake, "slow") == 0) {
        /* The kernel could be built once, before the loop. */
        for (int step = 0; step < 5; step++) {
            const cl_kernel again = build_kernel(s, source, "add");
            OK(clSetKernelArg(again, 1, sizeof(cl_float), &(cl_float){1}));
            launch(s, again, y);
            OK(clReleaseKernel(again));
        }
    } else if (strcmp(mistake, "nan") == 0 || strcmp(mistake, "crash") == 0) {
        /* Neither kernel expects negative values. */
        const cl_kernel second = build_kernel(s, source, strcmp(mistake, "nan") == 0 ? "root" : "scatter");
        launch(s, second, y);
        OK(clReleaseKernel(second));
    }
    OK(clEnqueueReadBuffer(s.queue, y, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));

    OK(clReleaseMemObject(y));
    OK(clReleaseKernel(add));
    close_session(s);
    return 0;
}
