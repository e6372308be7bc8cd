/* habits HABIT bad|good: the same work, done with one of the faults that the summary knows, or without. */
#include <unistd.h>

#include "client.h"

enum { ITEMS = 64, PIECES = 2000, LAUNCHES = 500, BUFFERS = 500, QUERIES = 50000, ROUNDS = 5 };

static const char *SOURCE = "kernel void count(global int *x) { x[get_global_id(0)] += 1; }";

static session s;
static cl_kernel kernel;
static cl_mem buffer;
static int values[PIECES], bad;

static void launch(cl_event after) {
    const size_t global = ITEMS;
    OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &global, NULL, after != NULL, after ? &after : NULL, NULL));
}

/* The good form queues all before any runs, so that no delay of the host's leaves the device without work. */
static void launches(int count, void (*after_each)(void)) {
    cl_int status;
    const cl_event gate = clCreateUserEvent(s.context, &status);
    OK(status);
    for (int i = 0; i < count; i++) {
        launch(bad ? NULL : gate);
        after_each();
    }
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(s.queue));
    OK(clReleaseEvent(gate));
}

static void wait_if_bad(void) {
    if (bad) OK(clFinish(s.queue));
}

static void work_on_host(void) {
    wait_if_bad();
    usleep(100000);
}

static void wait_after_launch(void) { launches(LAUNCHES, wait_if_bad); }

static void idle_device(void) {
    launches(10, work_on_host);
}

/* The queries overfill a small ring. */
static void idle_after_queries(void) {
    size_t size;
    for (int i = 0; i < QUERIES; i++) OK(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL));
    idle_device();
}

static void repeated_builds(void) {
    const char *options[] = {"-DA", bad ? "-DA" : "-DB"};
    for (size_t i = 0; i < COUNT(options); i++) {
        cl_int status;
        const cl_program program = clCreateProgramWithSource(s.context, 1, &SOURCE, NULL, &status);
        OK(status);
        OK(clBuildProgram(program, 0, NULL, options[i], NULL, NULL));
        OK(clReleaseProgram(program));
    }
}

static void tiny_transfers(void) {
    const size_t size = bad ? sizeof *values : sizeof values;
    values[0] = 1;
    for (size_t at = 0; at < sizeof values; at += size)
        OK(clEnqueueWriteBuffer(s.queue, buffer, CL_TRUE, at, size, (char *)values + at, 0, NULL, NULL));
}

/* The good form makes many too, but needs them all at once. */
static void buffers_in_loop(void) {
    static cl_mem made[BUFFERS];
    for (int i = 0; i < BUFFERS; i++) {
        made[i] = create_buffer(s, CL_MEM_READ_WRITE, 256, NULL);
        if (bad) OK(clReleaseMemObject(made[i]));
    }
    for (int i = 0; i < (bad ? 0 : 100); i++) OK(clReleaseMemObject(made[i]));
}

static void write_values(cl_bool blocks) {
    OK(clEnqueueWriteBuffer(s.queue, buffer, blocks, 0, sizeof values, values, 0, NULL, NULL));
}

/* The good form changes one value, in a place that no sample of the bytes covers. */
static void repeated_uploads(void) {
    for (int i = 0; i < ROUNDS; i++) {
        values[100] += !bad;
        write_values(CL_TRUE);
    }
}

/* The reads are awaited in each of the three ways. */
static void round_trips(void) {
    for (int i = 0; i < 3; i++) {
        cl_event read;
        OK(clEnqueueReadBuffer(s.queue, buffer, i == 0, 0, sizeof values, values, 0, NULL, &read));
        if (i > 0) OK(i == 1 ? clFinish(s.queue) : clWaitForEvents(1, &read));
        values[100] += !bad;
        write_values(CL_FALSE);
        OK(clFinish(s.queue));
    }
}

static void unread_buffers(void) {
    for (int i = 0; i < ROUNDS; i++) {
        const cl_mem probe = create_buffer(s, CL_MEM_READ_WRITE, sizeof values, NULL);
        OK(clEnqueueWriteBuffer(s.queue, probe, CL_TRUE, 0, sizeof i, &i, 0, NULL, NULL));
        if (!bad) OK(clEnqueueCopyBuffer(s.queue, probe, buffer, 0, 0, sizeof values, 0, NULL, NULL));
        /* The last one lasts until the exit. */
        if (i < ROUNDS - 1) OK(clReleaseMemObject(probe));
    }
    OK(clFinish(s.queue));
}

#define HABIT(name) {#name, name}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*run)(void);
    } habits[] = {HABIT(repeated_builds), HABIT(tiny_transfers), HABIT(wait_after_launch), HABIT(buffers_in_loop),
                  HABIT(idle_device), HABIT(idle_after_queries), HABIT(repeated_uploads), HABIT(round_trips),
                  HABIT(unread_buffers)};
    CHECK_EQUAL(argc, 3);
    bad = !strcmp(argv[2], "bad");
    s = open_session(0);
    kernel = build_kernel(s, SOURCE, "count");
    buffer = create_buffer(s, CL_MEM_COPY_HOST_PTR, sizeof values, values);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    for (size_t i = 0; i < COUNT(habits); i++) {
        if (strcmp(argv[1], habits[i].name)) continue;
        habits[i].run();
        return EXIT_SUCCESS;
    }
    return EXIT_FAILURE;
}
