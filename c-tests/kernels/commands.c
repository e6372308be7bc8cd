/* commands SCENE N: bugs that show only across commands. The comment of each scene says what N is. */
#include "client.h"

static const char *source =
    "kernel void clear(global int *x, int n) { for (int i = get_global_id(0); i < n; i += get_global_size(0)) x[i] = 0; }\n"
    "kernel void add(global int *x, int n) { x[get_global_id(0)] += n; }\n"
    "kernel void every(global int *x, int n) { x[get_global_id(0) * n] = 1; }\n"
    "kernel void peek(global int *x, int n) { if (x[get_global_id(0) + 1] == n) x[0] = 1; }\n"
    "kernel void clash(global int *x, int n) { x[get_global_id(0) - (get_global_id(0) == n)] = get_global_id(0); }\n"
    "kernel void spin(volatile global int *x, int n) {\n"
    "    if (get_local_id(0) < n) barrier(CLK_GLOBAL_MEM_FENCE);\n"
    "    if (get_local_id(0) >= n) x[0] = 1;\n"
    "    barrier(CLK_GLOBAL_MEM_FENCE);\n"
    "    while (x[1] == 0) {}\n"
    "}\n"
    "kernel void skip(volatile global int *x, int n) { if (get_local_id(0) < n) barrier(CLK_GLOBAL_MEM_FENCE); while (!x[1]); }\n"
    "kernel void claim(global int *x, int n) { if (atomic_inc(x) == 0) x[1 + get_global_id(0)] = n; }\n";

enum { SMALL = 1024, LARGE = 1 << 16 };

static session s;
static cl_program program;
static cl_int host[LARGE];

static cl_mem unwritten(size_t count) {
    return create_buffer(s, CL_MEM_READ_WRITE, count * sizeof(cl_int), NULL);
}

static cl_mem zeros(size_t count) {
    return create_buffer(s, CL_MEM_COPY_HOST_PTR, count * sizeof(cl_int), host);
}

static void launch_on(cl_command_queue queue, const char *name, size_t global, cl_mem x, cl_int n) {
    const size_t local = 64;
    const cl_kernel kernel = clCreateKernel(program, name, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof x, &x) | clSetKernelArg(kernel, 1, sizeof n, &n));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    OK(clReleaseKernel(kernel));
}

static void launch(const char *name, size_t global, cl_mem x, cl_int n) {
    launch_on(s.queue, name, global, x, n);
}

static void read_and_release(cl_mem x, size_t count) {
    OK(clEnqueueReadBuffer(s.queue, x, CL_TRUE, 0, count * sizeof(cl_int), host, 0, NULL, NULL));
    OK(clReleaseMemObject(x));
    long sum = 0;
    for (size_t index = 0; index < count; index++) sum += host[index];
    printf("%ld\n", sum);
}

/* N elements are cleared. */
static void cleared(cl_int n) {
    const cl_mem x = unwritten(SMALL);
    launch("clear", 64, x, n);
    launch("add", SMALL, x, 1);
    read_and_release(x, SMALL);
}

/* The same, where only a sample of each launch is logged. */
static void cleared_large(cl_int n) {
    const cl_mem x = unwritten(LARGE);
    launch("clear", LARGE, x, n);
    launch("add", LARGE, x, 1);
    read_and_release(x, LARGE);
}

/* N elements are filled, and all are copied into a buffer that a kernel then gets as a sub-buffer. */
static void copied(cl_int n) {
    const cl_mem x = unwritten(SMALL), y = unwritten(2 * SMALL);
    const cl_buffer_region half = {SMALL * sizeof(cl_int), SMALL * sizeof(cl_int)};
    const cl_mem part = clCreateSubBuffer(y, 0, CL_BUFFER_CREATE_TYPE_REGION, &half, NULL);
    OK(clEnqueueFillBuffer(s.queue, x, host, sizeof(cl_int), 0, (size_t)n * sizeof(cl_int), 0, NULL, NULL));
    OK(clEnqueueCopyBuffer(s.queue, x, y, 0, half.origin, half.size, 0, NULL, NULL));
    launch("add", SMALL, part, 1);
    OK(clReleaseMemObject(x) | clReleaseMemObject(y));
    read_and_release(part, SMALL);
}

/* The kernel writes N elements, and the host reads all. */
static void tail(cl_int n) {
    const cl_mem x = unwritten(SMALL);
    launch("clear", 64, x, n);
    read_and_release(x, SMALL);
}

/* The kernel writes every Nth element. */
static void gaps(cl_int n) {
    const cl_mem x = unwritten(64 * (size_t)n);
    launch("every", 64, x, n);
    read_and_release(x, 64 * (size_t)n);
}

/* The upload comes later in the program, but the kernel waits for it. */
static void gated(cl_int n) {
    const cl_mem x = unwritten(SMALL);
    const cl_command_queue other = clCreateCommandQueue(s.context, s.device, 0, NULL);
    const cl_event gate = clCreateUserEvent(s.context, NULL);
    OK(clEnqueueBarrierWithWaitList(s.queue, 1, &gate, NULL));
    launch("add", SMALL, x, n);
    OK(clEnqueueWriteBuffer(other, x, CL_TRUE, 0, SMALL * sizeof(cl_int), host, 0, NULL, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE) | clReleaseEvent(gate) | clReleaseCommandQueue(other));
    read_and_release(x, SMALL);
}

/* Another queue reads while a kernel may write. It does write if N is 0. */
static void unordered(cl_int n) {
    const cl_mem x = zeros(SMALL);
    const cl_command_queue other = clCreateCommandQueue(s.context, s.device, 0, NULL);
    launch("peek", 64, x, n);
    OK(clEnqueueReadBuffer(other, x, CL_TRUE, 0, sizeof(cl_int), host, 0, NULL, NULL));
    OK(clFinish(s.queue) | clReleaseCommandQueue(other) | clReleaseMemObject(x));
}

/* Of 20 launches, only the tenth has a race, between work-item N and the one before it. */
static void rare(cl_int n) {
    const cl_mem x = zeros(LARGE);
    for (int number = 1; number <= 20; number++) launch("clash", LARGE, x, number == 10 ? n : -1);
    read_and_release(x, LARGE);
}

/* After a correct launch, N work-items reach the first barrier, and the kernel never ends. */
static void hang(cl_int n) {
    launch("spin", 64, create_buffer(s, CL_MEM_COPY_HOST_PTR, 2 * sizeof(cl_int), (cl_int[]){0, 1}), 64);
    OK(clFinish(s.queue));
    launch("spin", 64, zeros(2), n);
    OK(clFinish(s.queue));
}

/* The work-items from N on never get as far as a barrier. */
static void skip(cl_int n) {
    launch("skip", 64, zeros(2), n);
    OK(clFinish(s.queue));
}

/* Which element is written depends on the order of the work-items. The host reads the Nth. */
static void claim(cl_int n) {
    const cl_mem x = unwritten(SMALL);
    OK(clEnqueueWriteBuffer(s.queue, x, CL_TRUE, 0, sizeof *host, host, 0, NULL, NULL));
    launch("claim", 128, x, 1);
    OK(clEnqueueReadBuffer(s.queue, x, CL_TRUE, (size_t)n * sizeof *host, sizeof *host, host, 0, NULL, NULL));
    OK(clReleaseMemObject(x));
}

/* A launch waits for a user event, which fails. */
static void cancelled(cl_int n) {
    const cl_mem x = zeros(64);
    const cl_kernel kernel = clCreateKernel(program, "add", NULL);
    const cl_event gate = clCreateUserEvent(s.context, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof x, &x) | clSetKernelArg(kernel, 1, sizeof n, &n));
    OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &(size_t){64}, NULL, 1, &gate, NULL));
    OK(clSetUserEventStatus(gate, -1) | clFinish(s.queue));
    puts("cancelled");
}

/* Of 200 writes, the events of the latest N are kept. */
static void ring(cl_int n) {
    static cl_event events[200];
    const cl_mem x = zeros(1);
    for (int at = 0; at < (int)COUNT(events); at++) {
        if (at >= n) OK(clReleaseEvent(events[at - n]));
        OK(clEnqueueWriteBuffer(s.queue, x, CL_TRUE, 0, sizeof *host, host, 0, NULL, &events[at]));
    }
}

#define SCENE(name) {#name, name}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(cl_int);
    } scenes[] = {SCENE(cleared), SCENE(cleared_large), SCENE(copied), SCENE(tail), SCENE(gaps),
                  SCENE(gated),   SCENE(unordered),     SCENE(rare),   SCENE(hang), SCENE(skip),
                  SCENE(claim),   SCENE(cancelled),     SCENE(ring)};
    size_t index = 0;
    CHECK(count == 3);
    while (strcmp(scenes[index].name, words[1]) != 0) CHECK(++index < COUNT(scenes));
    s = open_session(0);
    program = clCreateProgramWithSource(s.context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    scenes[index].run(atoi(words[2]));
    OK(clReleaseProgram(program));
    close_session(s);
    return 0;
}
