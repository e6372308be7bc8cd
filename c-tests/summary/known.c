/* A run whose counts and bytes are known: one transfer of each shape, and launches of two sizes inside a range. */
#include "client.h"

#include <clshim.h>

static char host[1 << 16];

int main(void) {
    cl_int status;
    const session s = open_session(0);
    const cl_kernel kernel = build_kernel(s, "kernel void count(global int *x) { x[get_global_id(0)] += 1; }", "count");

    /* 65536 + 32768 + 16 * 8 * 16 + 4096 bytes at the peak. */
    const cl_mem a = create_buffer(s, CL_MEM_COPY_HOST_PTR, sizeof host, host), b = create_buffer(s, 0, 32768, NULL);
    const cl_buffer_region part = {0, 1024};
    const cl_mem sub = clCreateSubBuffer(a, 0, CL_BUFFER_CREATE_TYPE_REGION, &part, &status);
    OK(status);
    const cl_image_format format = {CL_RGBA, CL_FLOAT};
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 8};
    const cl_mem image = clCreateImage(s.context, 0, &format, &shape, NULL, &status);
    OK(status);
    void *const shared = clSVMAlloc(s.context, CL_MEM_READ_WRITE, 4096, 0);
    CHECK(shared);

    const size_t origin[3] = {0, 0, 0}, rectangle[3] = {10, 5, 2}, pixels[3] = {4, 2, 1};
    OK(clEnqueueWriteBuffer(s.queue, b, CL_TRUE, 0, 20000, host, 0, NULL, NULL));
    OK(clEnqueueReadBufferRect(s.queue, a, CL_TRUE, origin, origin, rectangle, 64, 0, 0, 0, host, 0, NULL, NULL));
    OK(clEnqueueCopyBuffer(s.queue, a, b, 0, 0, 3000, 0, NULL, NULL));
    OK(clEnqueueFillBuffer(s.queue, b, host, 4, 0, 400, 0, NULL, NULL));
    OK(clEnqueueWriteImage(s.queue, image, CL_FALSE, origin, pixels, 0, 0, host, 0, NULL, NULL));
    OK(clReleaseMemObject(image));
    OK(clEnqueueSVMMemcpy(s.queue, CL_TRUE, host, (char *)shared + 100, 700, 0, NULL, NULL));
    void *const mapped = clEnqueueMapBuffer(s.queue, b, CL_TRUE, CL_MAP_WRITE, 0, 512, 0, NULL, NULL, &status);
    OK(status);
    OK(clEnqueueUnmapMemObject(s.queue, b, mapped, 0, NULL, NULL));
    CHECK_EQUAL(clEnqueueReadBuffer(s.queue, b, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL), CL_INVALID_VALUE);
    clSVMFree(s.context, shared);
    OK(clReleaseMemObject(create_buffer(s, 0, 5000, NULL)));

    const size_t wide[2] = {64, 2}, group[2] = {8, 1};
    OK(clSetKernelArg(kernel, 0, sizeof a, &a));
    clshim_range_begin("=1+1,\"x\";-2\n\033[2J");
    for (int i = 0; i < 5; i++) {
        clshim_range_begin("step");
        OK(clEnqueueNDRangeKernel(s.queue, kernel, i < 3 ? 1 : 2, NULL, wide, i < 3 ? NULL : group, 0, NULL, NULL));
        clshim_range_end();
    }
    OK(clFinish(s.queue));
    clshim_range_end();
    clshim_range_begin("left open");

    OK(clReleaseMemObject(sub));
    close_session(s);
    return EXIT_SUCCESS;
}
