/* For each kind of a profile's advice, the same work with that fault and with the advice followed.
 *
 *     advice KIND bad|good
 *
 * Prints the device's name, and the wall time of the work in nanoseconds. */
#include <unistd.h>

#include "bench.h"
#include "client.h"

enum { ITEMS = 1 << 22, BYTES = ITEMS * sizeof(float), ROUNDS = 40, SMALL = 64, MANY = 20000 };

static const char *SOURCE = "kernel void add(global const float *x, global float *y, int steps) {\n"
                            "    float sum = y[get_global_id(0)];\n"
                            "    for (int i = 0; i < steps; i++) sum = sum * 0.5f + x[get_global_id(0)];\n"
                            "    y[get_global_id(0)] = sum + 1;\n"
                            "}\n";

static session s;
static cl_kernel kernel;
static cl_mem x, y;
static float *host;
static int bad;

static void launch(size_t items, cl_int steps) {
    OK(clSetKernelArg(kernel, 0, sizeof x, &x));
    OK(clSetKernelArg(kernel, 1, sizeof y, &y));
    OK(clSetKernelArg(kernel, 2, sizeof steps, &steps));
    OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &items, &(size_t){SMALL}, 0, NULL, NULL));
}

/* No cache has seen this source. */
static cl_program build_new(int variant) {
    char source[512];
    cl_int status;
    snprintf(source, sizeof source, "%s kernel void unique(global long *x) { *x = %.0f + %d; }", SOURCE, now_ns(), variant);
    const cl_program program = clCreateProgramWithSource(s.context, 1, &(const char *){source}, NULL, &status);
    OK(status);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    return program;
}

static void repeated_builds(void) {
    for (int i = 0; i < (bad ? 10 : 0); i++) OK(clReleaseKernel(build_kernel(s, SOURCE, "add")));
}

static void tiny_transfers(void) {
    const size_t all = MANY * sizeof *host, size = bad ? sizeof *host : all;
    for (size_t at = 0; at < all; at += size)
        OK(clEnqueueWriteBuffer(s.queue, y, CL_TRUE, at, size, (char *)host + at, 0, NULL, NULL));
}

static void wait_after_launch(void) {
    for (int i = 0; i < MANY; i++) {
        launch(SMALL, 1);
        if (bad) OK(clFinish(s.queue));
    }
}

static void buffers_in_loop(void) {
    for (int i = 0; i < (bad ? MANY : 0); i++) OK(clReleaseMemObject(create_buffer(s, CL_MEM_READ_WRITE, BYTES, NULL)));
}

/* The host's own work takes a little longer than the kernel does. A sleep is too coarse for a short kernel on a GPU. */
static void idle_device(void) {
    cl_device_type type;
    OK(clGetDeviceInfo(s.device, CL_DEVICE_TYPE, sizeof type, &type, NULL));
    const cl_int steps = type & CL_DEVICE_TYPE_GPU ? 20000 : 20;
    const double start = now_ns();
    launch(ITEMS, steps);
    OK(clFinish(s.queue));
    const useconds_t work = 1.25 * (now_ns() - start) / 1000;
    for (int i = 0; i < ROUNDS / 2; i++) {
        launch(ITEMS, steps);
        OK(bad ? clFinish(s.queue) : clFlush(s.queue));
        usleep(work);
        OK(clFinish(s.queue));
    }
}

static void repeated_uploads(void) {
    for (int i = 0; i < 5 * ROUNDS; i++) {
        if (bad) OK(clEnqueueWriteBuffer(s.queue, x, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
        launch(SMALL, 1);
    }
}

static void round_trips(void) {
    for (int i = 0; i < 5 * ROUNDS; i++) {
        launch(SMALL, 1);
        if (bad) OK(clEnqueueReadBuffer(s.queue, y, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
        if (bad) OK(clEnqueueWriteBuffer(s.queue, y, CL_TRUE, 0, BYTES, host, 0, NULL, NULL));
    }
}

static void unread_buffers(void) {
    for (int i = 0; i < (bad ? ROUNDS : 0); i++) {
        const cl_mem probe = create_buffer(s, CL_MEM_READ_WRITE, 3 * BYTES, NULL);
        OK(clEnqueueFillBuffer(s.queue, probe, &i, sizeof i, 0, 3 * BYTES, 0, NULL, NULL));
        OK(clFinish(s.queue));
        OK(clReleaseMemObject(probe));
    }
}

static void hidden_compilation(void) {
    for (int i = 0; i < 4; i++) {
        const cl_program program = build_new(i);
        size_t size;
        if (bad) OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
        OK(clReleaseProgram(program));
    }
}

static void compilation_at_launch(void) {
    cl_int status;
    kernel = clCreateKernel(build_new(0), "add", &status);
    OK(status);
    launch(SMALL, 1);
    for (size_t local = 2; local < SMALL; local *= 2)
        OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &(size_t){SMALL}, &(size_t){bad ? local : SMALL}, 0, NULL, NULL));
}

/* Both forms are the same. The benchmark chooses the device. */
static void slow_device(void) {
    launch(256 * SMALL, 20);
}

#define KIND(name) {#name, name}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {KIND(repeated_builds), KIND(tiny_transfers),     KIND(wait_after_launch),     KIND(buffers_in_loop),
                 KIND(idle_device),     KIND(repeated_uploads),   KIND(round_trips),           KIND(unread_buffers),
                 KIND(slow_device),     KIND(hidden_compilation), KIND(compilation_at_launch)};
    size_t kind = 0;
    while (argc == 3 && kind < COUNT(kinds) && strcmp(argv[1], kinds[kind].name)) kind++;
    if (argc != 3 || kind == COUNT(kinds)) fail("usage: advice KIND bad|good");
    if (!(host = malloc(BYTES))) fail("advice: out of memory");
    bad = !strcmp(argv[2], "bad");

    s = open_session(0);
    kernel = build_kernel(s, SOURCE, "add");
    for (int i = 0; i < ITEMS; i++) host[i] = -i;
    y = create_buffer(s, CL_MEM_COPY_HOST_PTR, BYTES, host);
    for (int i = 0; i < ITEMS; i++) host[i] = i;
    x = create_buffer(s, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, BYTES, host);
    launch(SMALL, 1);
    OK(clFinish(s.queue));

    char name[256];
    OK(clGetDeviceInfo(s.device, CL_DEVICE_NAME, sizeof name, name, NULL));
    const double start = now_ns();
    kinds[kind].run();
    OK(clFinish(s.queue));
    printf("%s\n%.0f\n", name, now_ns() - start);
}
