/* Mirrors an image with a kernel and a sampler. */
#include "expect.h"

enum { WIDTH = 8, HEIGHT = 4, CHANNELS = 4 };

static const char *const source = "kernel void mirror(read_only image2d_t in, sampler_t how, write_only image2d_t out) {"
                                  " int x = get_global_id(0), y = get_global_id(1);"
                                  " write_imageui(out, (int2)(x, y), read_imageui(in, how, (int2)(7 - x, y))); }";

int main(void) {
    cl_uchar pixels[HEIGHT][WIDTH][CHANNELS], mirrored[HEIGHT][WIDTH][CHANNELS];
    for (size_t i = 0; i < sizeof pixels; i++) ((cl_uchar *)pixels)[i] = (cl_uchar)i;

    skip_log();
    const session s = open_session(0);
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = WIDTH, .image_height = HEIGHT};
    cl_int status;
    const cl_mem in = clCreateImage(s.context, CL_MEM_COPY_HOST_PTR, &format, &shape, pixels, &status);
    OK(status);
    const cl_mem out = clCreateImage(s.context, CL_MEM_WRITE_ONLY, &format, &shape, NULL, &status);
    OK(status);
    const cl_sampler sampler = clCreateSampler(s.context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, &status);
    OK(status);

    const cl_kernel kernel = build_kernel(s, source, "mirror");
    const size_t origin[] = {0, 0, 0}, region[] = {WIDTH, HEIGHT, 1};
    OK(clSetKernelArg(kernel, 0, sizeof in, &in));
    OK(clSetKernelArg(kernel, 1, sizeof sampler, &sampler));
    OK(clSetKernelArg(kernel, 2, sizeof out, &out));
    OK(clEnqueueNDRangeKernel(s.queue, kernel, 2, NULL, region, NULL, 0, NULL, NULL));
    OK(clEnqueueReadImage(s.queue, out, CL_TRUE, origin, region, 0, 0, mirrored, 0, NULL, NULL));
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) CHECK(!memcmp(mirrored[y][x], pixels[y][WIDTH - 1 - x], CHANNELS));

    OK(clReleaseKernel(kernel));
    OK(clReleaseSampler(sampler));
    OK(clReleaseMemObject(in));
    OK(clReleaseMemObject(out));
    close_session(s);

    LATER_LINE("clCreateImage(context#1, ~CL_RGBA, ~CL_UNSIGNED_INT8}, ~CL_MEM_OBJECT_IMAGE2D, ~) = image#1");
    LATER_LINE("clCreateSampler(context#1, ~CL_FALSE, ~CL_ADDRESS_CLAMP, ~CL_FILTER_NEAREST) = sampler#1");
    LATER_LINE("clSetKernelArg(kernel#1 \"mirror\", ~\"sampler_t how\", ~sampler#1) = CL_SUCCESS");
    NEXT_LINE("clSetKernelArg(kernel#1 \"mirror\", ~image2d_t out\", ~image#2) = CL_SUCCESS");
    LATER_LINE("clEnqueueReadImage(queue#1, image#2, ~origin=[0, 0, 0], region=[8, 4, 1], ~) = CL_SUCCESS");
    return 0;
}
