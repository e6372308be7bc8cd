/* `frames COUNT [WAY]`: each frame is a range, in which it writes a few numbers, launches two kernels and reads the result.
 * With a COUNT of 0 it runs until the file `stop` exists. The ways are:
 *   calls     frame 3 lies between clshim_capture_begin and clshim_capture_end
 *   gate      a user event holds the first two frames back
 *   callback  an event's callback makes all frames
 *   threads   four threads make COUNT frames each, with objects of their own
 *   twice     it makes all frames again, with new objects
 *   crash     the program aborts in its last frame */
#include <client.h>
#include <clshim.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define N 8192
#define NO_EVENTS 0, NULL, NULL

static const char *SOURCE = "kernel void add(global const int *in, global int *sum) { sum[get_global_id(0)] += in[get_global_id(0)]; }\n"
                            "kernel void twice(global const int *sum, global int *out) { out[get_global_id(0)] = 2 * sum[get_global_id(0)]; }\n";

static session s;
static cl_program program;
static const char *way = "";
static int count;
static atomic_int has_ended;

static cl_kernel kernel_for(const char *name, cl_mem from, cl_mem to) {
    const cl_kernel kernel = clCreateKernel(program, name, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof from, &from) | clSetKernelArg(kernel, 1, sizeof to, &to));
    return kernel;
}

/* Only its first four numbers are ever written. On a CPU driver, the rest is what the program has freed. */
static cl_mem over_a_secret(void) {
    char *blocks[16];
    for (size_t i = 0; i < COUNT(blocks); i++) {
        volatile char *block = blocks[i] = malloc(2 * N * sizeof(int));
        for (size_t at = 0; at < 2 * N * sizeof(int); at++) block[at] = "a-freed-password"[at % 16];
    }
    for (size_t i = 0; i + 1 < COUNT(blocks); i++) free(blocks[i]);
    return create_buffer(s, 0, N * sizeof(int), NULL);
}

static void *run(void *unused) {
    static const int ones[4] = {1, 1, 1, 1}, zeros[N];
    static const char UNUSED[] = "an-unused-buffer";
    const cl_command_queue queue = clCreateCommandQueue(s.context, s.device, 0, NULL);
    const cl_mem sum = create_buffer(s, CL_MEM_COPY_HOST_PTR, sizeof zeros, (void *)zeros), in = over_a_secret(), out = over_a_secret();
    const cl_kernel kernels[] = {kernel_for("add", in, sum), kernel_for("twice", sum, out)};
    const cl_mem other = create_buffer(s, CL_MEM_COPY_HOST_PTR, sizeof UNUSED, (void *)UNUSED);
    const cl_event gate = strcmp(way, "gate") ? NULL : clCreateUserEvent(s.context, NULL);
    if (gate) OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL));

    for (int frame = 1; count ? frame <= count : access("stop", F_OK); frame++) {
        const int is_chosen = frame == 3 && !strcmp(way, "calls"), waits = strcmp(way, "callback") && (!gate || frame > 2);
        int result = 2 * frame;
        if (gate && frame == 3) OK(clSetUserEventStatus(gate, CL_COMPLETE));
        if (is_chosen) clshim_capture_begin();
        clshim_range_begin("frame");
        OK(clRetainMemObject(other) | clReleaseMemObject(other));
        OK(clEnqueueWriteBuffer(queue, in, CL_FALSE, 0, sizeof ones, ones, NO_EVENTS));
        for (size_t i = 0; i < COUNT(kernels); i++)
            OK(clEnqueueNDRangeKernel(queue, kernels[i], 1, NULL, (size_t[]){4}, (size_t[]){1}, NO_EVENTS));
        if (waits) OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof result, &result, NO_EVENTS));
        CHECK_EQUAL(result, 2 * frame);
        if (frame == count && !strcmp(way, "crash")) abort();
        clshim_range_end();
        if (is_chosen) clshim_capture_end();
        if (frame == 1 && !count) puts("running"), fflush(stdout);
        if (!count) usleep(2000);
    }
    has_ended = 1;
    return unused;
}

static void CL_CALLBACK run_in_callback(cl_event event, cl_int status, void *unused) {
    (void)event, (void)status, run(unused);
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    count = atoi(argv[1]);
    if (argc > 2) way = argv[2];
    s = open_session(0);
    program = clCreateProgramWithSource(s.context, 1, &SOURCE, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    if (!strcmp(way, "threads")) {
        pthread_t threads[4];
        for (size_t i = 0; i < COUNT(threads); i++) OK(pthread_create(&threads[i], NULL, run, NULL));
        for (size_t i = 0; i < COUNT(threads); i++) OK(pthread_join(threads[i], NULL));
    } else if (!strcmp(way, "callback")) {
        const cl_event event = clCreateUserEvent(s.context, NULL);
        OK(clSetEventCallback(event, CL_COMPLETE, run_in_callback, NULL) | clSetUserEventStatus(event, CL_COMPLETE));
        while (!has_ended) usleep(1000);
    } else {
        run(NULL);
        if (!strcmp(way, "twice")) run(NULL);
    }
    return 0;
}
