/* The launch loop of a typical OpenCL program. In each round, each thread calls clSetKernelArg three times and
 * clEnqueueNDRangeKernel once. It calls clFinish every 1,000 rounds.
 *
 *     launch_loop ROUNDS [THREADS [timed]]
 *
 * Prints the loop's wall time in nanoseconds per call on one thread. With `timed`, the program reads the device times
 * of every launch itself, which is the least that a tool that does so can cost. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

#include "bench.h"

enum { MAX_THREADS = 64, ITEMS = 64, ROUNDS_PER_FINISH = 1000, CALLS_PER_ROUND = 4 };

typedef struct {
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem x, y;
    long rounds;
} worker;

static bool timed;

static void check(cl_int status, const char *function) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "launch_loop: %s failed with %d\n", function, status);
    exit(EXIT_FAILURE);
}

static void read_times(const cl_event *events, int count) {
    for (int i = 0; i < count; i++) {
        cl_ulong time;
        for (cl_uint name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_END; name++)
            check(clGetEventProfilingInfo(events[i], name, sizeof time, &time, NULL), "clGetEventProfilingInfo");
        clReleaseEvent(events[i]);
    }
}

static void *run(void *argument) {
    const worker *w = argument;
    const size_t global = ITEMS;
    cl_event events[ROUNDS_PER_FINISH];
    int pending = 0;
    for (long round = 1; round <= w->rounds; round++) {
        const cl_float a = (cl_float)(round & 1023);
        check(clSetKernelArg(w->kernel, 0, sizeof a, &a), "clSetKernelArg");
        check(clSetKernelArg(w->kernel, 1, sizeof w->x, &w->x), "clSetKernelArg");
        check(clSetKernelArg(w->kernel, 2, sizeof w->y, &w->y), "clSetKernelArg");
        cl_event *event = timed ? &events[pending++] : NULL;
        check(clEnqueueNDRangeKernel(w->queue, w->kernel, 1, NULL, &global, NULL, 0, NULL, event),
              "clEnqueueNDRangeKernel");
        if (round % ROUNDS_PER_FINISH == 0 || round == w->rounds) {
            check(clFinish(w->queue), "clFinish");
            read_times(events, pending);
            pending = 0;
        }
    }
    return NULL;
}

static worker create_worker(cl_context context, cl_device_id device, cl_program program, long rounds) {
    static cl_float zeros[ITEMS];
    cl_int status;
    worker w = {.rounds = 1};
    w.queue = clCreateCommandQueue(context, device, timed ? CL_QUEUE_PROFILING_ENABLE : 0, &status);
    check(status, "clCreateCommandQueue");
    w.kernel = clCreateKernel(program, "saxpy", &status);
    check(status, "clCreateKernel");
    w.x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, &status);
    check(status, "clCreateBuffer");
    w.y = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, &status);
    check(status, "clCreateBuffer");
    /* One round to warm up, because drivers compile at the first launch. */
    run(&w);
    w.rounds = rounds;
    return w;
}

static void release_worker(const worker *w) {
    clReleaseMemObject(w->x);
    clReleaseMemObject(w->y);
    clReleaseKernel(w->kernel);
    clReleaseCommandQueue(w->queue);
}

int main(int argc, char **argv) {
    const long rounds = argc > 1 ? atol(argv[1]) : 0;
    const int threads = argc > 2 ? atoi(argv[2]) : 1;
    timed = argc > 3 && !strcmp(argv[3], "timed");
    if (rounds < 1 || threads < 1 || threads > MAX_THREADS || argc > 3 + timed)
        fail("usage: launch_loop ROUNDS [THREADS [timed]], with at most 64 threads");

    const char *source = "kernel void saxpy(float a, global const float *x, global float *y)"
                         "{ size_t i = get_global_id(0); y[i] += a * x[i]; }";
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
    const cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    const cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "clCreateProgramWithSource");
    check(clBuildProgram(program, 1, &device, NULL, NULL, NULL), "clBuildProgram");

    worker workers[MAX_THREADS];
    for (int i = 0; i < threads; i++) workers[i] = create_worker(context, device, program, rounds);

    pthread_t ids[MAX_THREADS];
    const double start = now_ns();
    for (int i = 0; i < threads; i++) check(pthread_create(&ids[i], NULL, run, &workers[i]), "pthread_create");
    for (int i = 0; i < threads; i++) pthread_join(ids[i], NULL);
    printf("%.2f\n", (now_ns() - start) / ((double)CALLS_PER_ROUND * rounds));
    fflush(stdout);

    for (int i = 0; i < threads; i++) release_worker(&workers[i]);
    clReleaseProgram(program);
    clReleaseContext(context);
    return 0;
}
