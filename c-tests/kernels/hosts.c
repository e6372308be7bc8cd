/* Ways in which a host builds, launches and waits. Each scene's kernel writes one element past its buffer. */
#define _DEFAULT_SOURCE
#include "client.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

static const char *source = "__kernel void k(__global int *x, int by) { x[x[1] + by] = 1; }";
static const size_t one = 1;
enum { GOOD = 2, BAD = 4 };

static session s;
static cl_mem buffer;

static cl_program from_source(const char *text) {
    cl_int status;
    const cl_program program = clCreateProgramWithSource(s.context, 1, &text, NULL, &status);
    OK(status);
    return program;
}

static void set(cl_kernel kernel, cl_mem memory, cl_int by) {
    OK(clSetKernelArg(kernel, 0, sizeof memory, &memory));
    OK(clSetKernelArg(kernel, 1, sizeof by, &by));
}

/* The kernel keeps the program. */
static cl_kernel kernel_of(cl_program program, cl_int by) {
    cl_int status;
    const cl_kernel kernel = clCreateKernel(program, "k", &status);
    OK(status);
    OK(clReleaseProgram(program));
    set(kernel, buffer, by);
    return kernel;
}

static cl_kernel usual(cl_int by) {
    const cl_program program = from_source(source);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    return kernel_of(program, by);
}

static void launch(cl_command_queue queue, cl_kernel kernel, cl_event after, cl_event *event) {
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, after != NULL, after ? &after : NULL, event));
}

static void run_once(cl_kernel kernel) {
    launch(s.queue, kernel, NULL, NULL);
    OK(clFinish(s.queue));
    OK(clReleaseKernel(kernel));
}

static void linked(void) {
    const char *name = "tools/put.h";
    const cl_program header = from_source("typedef struct { int at; } place;\nvoid put(__global int *all, place p);\n");
    const cl_program units[] = {
        from_source("#include \"tools/put.h\"\nstatic int own(void) { return 0; }\n"
                    "__kernel void k(__global int *x, int by) { place p = {x[1] + by + own()}; put(x, p); }"),
        from_source("#include \"tools/put.h\"\nstatic int own(void) { return ONE; }\n\n"
                    "void put(__global int *all, place p) { all[p.at] = own(); }"),
    };
    cl_int status;
    OK(clCompileProgram(units[0], 0, NULL, NULL, 1, &header, &name, NULL, NULL));
    OK(clCompileProgram(units[1], 0, NULL, "-DONE=1", 1, &header, &name, NULL, NULL));
    const cl_program program = clLinkProgram(s.context, 0, NULL, NULL, 2, units, NULL, NULL, &status);
    OK(status);
    OK(clReleaseProgram(header) | clReleaseProgram(units[0]) | clReleaseProgram(units[1]));
    run_once(kernel_of(program, BAD));
}

static void cloned(void) {
    cl_int status;
    const cl_kernel first = usual(BAD), clone = clCloneKernel(first, &status);
    OK(status);
    set(first, buffer, GOOD);
    run_once(first);
    run_once(clone);
}

/* Each device gets its own options, and only the second's kernel is wrong. */
static void two_devices(void) {
    cl_device_id devices[2];
    cl_int status, zeros[4] = {0};
    OK(clGetDeviceIDs(s.platform, CL_DEVICE_TYPE_ALL, 2, devices, NULL));
    session both = {.context = clCreateContext(NULL, 2, devices, NULL, NULL, &status)};
    OK(status);
    const cl_mem memory = create_buffer(both, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros);
    const cl_program program = clCreateProgramWithSource(both.context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    const cl_kernel kernel = clCreateKernel(program, "k", NULL);
    for (int index = 0; index < 2; index++) {
        const cl_command_queue queue = clCreateCommandQueue(both.context, devices[index], 0, NULL);
        set(kernel, memory, index ? BAD : GOOD);
        launch(queue, kernel, NULL, NULL);
        OK(clFinish(queue));
        OK(clReleaseCommandQueue(queue));
    }
    OK(clReleaseKernel(kernel) | clReleaseProgram(program) | clReleaseMemObject(memory) | clReleaseContext(both.context));
}

/* Keeps the binary in a file, as programs with a cache of kernels do. */
static void cached(void) {
    static unsigned char binary[1 << 22], *start = binary;
    FILE *file = fopen(getenv("KERNEL_CACHE"), "rb");
    size_t size = file ? fread(binary, 1, sizeof binary, file) : 0;
    cl_program program = size ? clCreateProgramWithBinary(s.context, 1, &s.device, &size, (const unsigned char **)&start, NULL, NULL) : NULL;
    const int is_cold = !program;
    if (is_cold) program = from_source("__kernel void k(__global int *x, int by) { x[0] = x[x[1] + by]; }");
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    if (is_cold) {
        OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
        CHECK(size <= sizeof binary);
        OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof start, &start, NULL));
        CHECK((file = fopen(getenv("KERNEL_CACHE"), "wb")) && fwrite(binary, 1, size, file) == size);
    }
    CHECK(fclose(file) == 0);
    puts(is_cold ? "cold" : "warm");
    run_once(kernel_of(program, BAD));
}

/* Nothing may wait for a launch that waits for the host. */
static void gated(void) {
    const cl_kernel kernel = usual(BAD);
    const cl_event gate = clCreateUserEvent(s.context, NULL);
    const cl_command_queue other = clCreateCommandQueue(s.context, s.device, 0, NULL);
    cl_event last;
    cl_int status;
    launch(s.queue, kernel, gate, NULL);
    for (int round = 0; round < 70; round++) launch(s.queue, kernel, NULL, round == 69 ? &last : NULL);
    OK(clFlush(s.queue) | clFinish(other) | clReleaseCommandQueue(other));
    OK(clGetEventInfo(last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    CHECK(status > CL_COMPLETE);
    OK(clSetUserEventStatus(gate, CL_COMPLETE) | clWaitForEvents(1, &last));
    OK(clReleaseEvent(gate) | clReleaseEvent(last) | clReleaseKernel(kernel));
}

static void out_of_order(void) {
    const cl_kernel kernel = usual(BAD);
    const cl_command_queue queue = clCreateCommandQueue(s.context, s.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_event event;
    launch(queue, kernel, NULL, &event);
    OK(clWaitForEvents(1, &event));
    OK(clReleaseEvent(event) | clReleaseKernel(kernel) | clReleaseCommandQueue(queue));
}

static void CL_CALLBACK launch_when_built(cl_program program, void *done) {
    OK(clRetainProgram(program));
    const cl_kernel kernel = kernel_of(program, BAD);
    launch(s.queue, kernel, NULL, NULL);
    OK(clReleaseKernel(kernel));
    __atomic_store_n((int *)done, 1, __ATOMIC_RELEASE);
}

static void in_callback(void) {
    int done = 0;
    const cl_program program = from_source(source);
    OK(clBuildProgram(program, 0, NULL, NULL, launch_when_built, &done));
    while (!__atomic_load_n(&done, __ATOMIC_ACQUIRE)) usleep(1000);
    OK(clFinish(s.queue) | clReleaseProgram(program));
}

static void never_waited(void) {
    const cl_kernel kernel = usual(GOOD);
    launch(s.queue, kernel, NULL, NULL);
    OK(clFinish(s.queue));
    set(kernel, buffer, BAD);
    launch(s.queue, kernel, NULL, NULL);
    OK(clFlush(s.queue) | clReleaseKernel(kernel));
}

static void *launch_many(void *program) {
    cl_int zeros[4] = {0};
    const cl_command_queue queue = clCreateCommandQueue(s.context, s.device, 0, NULL);
    const cl_mem own = create_buffer(s, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros);
    const cl_kernel kernel = clCreateKernel(program, "k", NULL);
    for (int round = 0; round < 500; round++) {
        set(kernel, own, round == 333 ? BAD : GOOD);
        launch(queue, kernel, NULL, NULL);
        if (round % 50 == 49) OK(clFinish(queue));
    }
    OK(clReleaseKernel(kernel) | clReleaseMemObject(own) | clReleaseCommandQueue(queue));
    return NULL;
}

static void threads(void) {
    pthread_t all[3];
    const cl_program program = from_source(source);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    for (size_t index = 0; index < COUNT(all); index++) CHECK(!pthread_create(&all[index], NULL, launch_many, program));
    for (size_t index = 0; index < COUNT(all); index++) CHECK(!pthread_join(all[index], NULL));
    OK(clReleaseProgram(program));
}

/* Prints what the program can learn of its own objects after a launch. */
static void queries(void) {
    const cl_kernel kernel = usual(GOOD);
    cl_program program;
    cl_event event;
    cl_uint numbers[5];
    char text[256];
    size_t size = 3;
    launch(s.queue, kernel, NULL, &event);
    OK(clFinish(s.queue));
    OK(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof *numbers, &numbers[0], NULL));
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof *numbers, &numbers[1], NULL) | clReleaseEvent(event));
    OK(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL));
    OK(clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof text, text, NULL));
    printf("%u %x %s %d\n", numbers[0], numbers[1], text, clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &one, &size, 0, NULL, NULL));
    OK(clReleaseKernel(kernel));
}

static long peak_after(cl_kernel kernel, int launches) {
    struct rusage usage;
    for (int round = 1; round <= launches; round++) {
        launch(s.queue, kernel, NULL, NULL);
        if (round % 100 == 0) OK(clFinish(s.queue));
    }
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    return usage.ru_maxrss;
}

static void many(void) {
    const cl_kernel kernel = usual(BAD);
    const long early = peak_after(kernel, 2000);
    printf("%ld\n", peak_after(kernel, 20000) - early);
    OK(clReleaseKernel(kernel));
}

#define SCENE(name) {#name, name}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {SCENE(linked),      SCENE(cloned),       SCENE(two_devices), SCENE(cached),  SCENE(gated), SCENE(out_of_order),
                  SCENE(in_callback), SCENE(never_waited), SCENE(threads),     SCENE(queries), SCENE(many)};
    cl_int zeros[4] = {0};
    size_t index = 0;
    CHECK(count == 2);
    while (strcmp(scenes[index].name, words[1]) != 0) CHECK(++index < COUNT(scenes));
    s = open_session(0);
    buffer = create_buffer(s, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros);
    scenes[index].run();
    OK(clReleaseMemObject(buffer));
    close_session(s);
    return 0;
}
