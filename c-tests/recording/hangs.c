/* Programs that hang, or run until they are ended. Each prints "waiting" when it has come that far. */
#include "harmless/scenario.h"

static session s;
static cl_mem flag;
static cl_kernel quick, spin, after;

static cl_kernel kernel_named(cl_program program, const char *name) {
    cl_int status;
    const cl_kernel kernel = clCreateKernel(program, name, &status);
    OK(status);
    OK(clSetKernelArg(kernel, 0, sizeof flag, &flag));
    return kernel;
}

static cl_event launch(cl_command_queue queue, cl_kernel kernel, cl_event awaited) {
    const size_t one = 1;
    cl_event event;
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, !!awaited, awaited ? &awaited : NULL, &event));
    return event;
}

static void prepare(cl_command_queue_properties properties) {
    const char *source = "kernel void quick(global int *p) {}\n"
                         "kernel void spin(volatile global int *p) { while (!*p) continue; }\n"
                         "kernel void after(global int *p) {}";
    int zero = 0;
    cl_int status;
    s = open_session(properties);
    flag = create_buffer(s, CL_MEM_COPY_HOST_PTR, sizeof zero, &zero);
    const cl_program program = clCreateProgramWithSource(s.context, 1, &source, NULL, &status);
    OK(status);
    OK(clBuildProgram(program, 1, &s.device, NULL, NULL, NULL));
    quick = kernel_named(program, "quick"), spin = kernel_named(program, "spin"), after = kernel_named(program, "after");
    launch(s.queue, quick, NULL);
    OK(clFinish(s.queue));
}

static cl_command_queue another_queue(void) { return clCreateCommandQueue(s.context, s.device, 0, NULL); }

static void announce(void) { puts("waiting"), fflush(stdout); }

static void read_flag(void) {
    int value;
    OK(clEnqueueReadBuffer(s.queue, flag, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
}

static void get_stuck(void) {
    launch(s.queue, quick, NULL), launch(s.queue, spin, NULL), launch(s.queue, after, NULL);
    announce();
    read_flag();
}

static void stuck(void) { prepare(0), get_stuck(); }

static void alone(void) {
    prepare(0);
    launch(s.queue, spin, NULL);
    announce();
    read_flag();
}

/* It makes enough calls for a small ring to drop those that made the queue. */
static void late(void) {
    prepare(0);
    for (int i = 0; i < 30000; i++) OK(clSetKernelArg(quick, 0, sizeof flag, &flag));
    launch(s.queue, after, NULL);
    read_flag();
    get_stuck();
}

static void *exit_soon(void *unused) { return usleep(600000), exit(0), unused; }

static void wait_for_ever(void) {
    announce();
    for (;;) pause();
}

/* Another thread exits while this one is stuck, and an exit handler never returns. */
static void exiting(void) {
    atexit(wait_for_ever);
    prepare(0);
    start_thread(exit_soon, NULL);
    launch(s.queue, spin, NULL), launch(s.queue, after, NULL);
    read_flag();
}

/* The wait is for one command. An older one is not in its way. */
static void out_of_order(void) {
    prepare(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    launch(s.queue, quick, NULL);
    const cl_event last = launch(s.queue, after, launch(s.queue, spin, NULL));
    announce();
    clWaitForEvents(1, &last);
}

static void *finish(void *queue) { return clFinish(queue), NULL; }

static void gated(void) {
    prepare(0);
    const cl_command_queue other = another_queue();
    const cl_event opened = clCreateUserEvent(s.context, NULL), shut = clCreateUserEvent(s.context, NULL);
    launch(other, quick, opened);
    OK(clSetUserEventStatus(opened, CL_COMPLETE));
    launch(s.queue, after, launch(other, spin, shut));
    start_thread(finish, other);
    announce();
    clFinish(s.queue);
}

/* PoCL starts commands without a flush, so a kernel that runs on stands in for one that never starts. */
static void unflushed(void) {
    prepare(0);
    const cl_event event = launch(another_queue(), spin, NULL);
    OK(clEnqueueMarkerWithWaitList(s.queue, 1, &event, NULL));
    announce();
    clFinish(s.queue);
}

/* Nothing waits for the first kernel, so a recording cannot tell that it is not the one that occupies the device. */
static void crowded(void) {
    prepare(0);
    launch(another_queue(), after, NULL);
    launch(s.queue, spin, NULL);
    announce();
    clFinish(s.queue);
}

static void wait_across_queues(int flushes) {
    prepare(0);
    const cl_command_queue other = another_queue();
    launch(other, quick, NULL);
    const cl_event event = launch(other, spin, NULL);
    if (flushes) OK(clFlush(other));
    launch(s.queue, after, event);
    announce();
    read_flag();
}

static void across(void) { wait_across_queues(1); }

static void across_unflushed(void) { wait_across_queues(0); }

static void polling(void) {
    prepare(0);
    const cl_event event = launch(s.queue, after, clCreateUserEvent(s.context, NULL));
    announce();
    for (cl_int status = CL_QUEUED; status != CL_COMPLETE; usleep(1000))
        OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
}

/* Nothing is stuck. It launches more kernels than a reader keeps, and never waits for them. */
static void unwaited(void) {
    const size_t one = 1;
    prepare(0);
    for (int i = 0; i < 70000; i++) OK(clEnqueueNDRangeKernel(s.queue, quick, 1, NULL, &one, NULL, 0, NULL, NULL));
    announce();
    pause();
}

/* Each frame has three launches of one kernel, one of another, a read and a failure. It ends when "go" exists. */
static void service(void) {
    prepare(0);
    puts("\x1b[31mserving\x1b[0m"), fputs("to standard error\n", stderr);
    do {
        for (int i = 0; i < 4; i++) OK(clReleaseEvent(launch(s.queue, i ? quick : after, NULL)));
        read_flag();
        clRetainMemObject(NULL);
        usleep(10000);
    } while (access("go", F_OK));
    puts("finished");
    exit(3);
}

MAIN(SCENARIO(stuck), SCENARIO(alone), SCENARIO(late), SCENARIO(out_of_order), SCENARIO(gated), SCENARIO(unflushed),
     SCENARIO(polling), SCENARIO(unwaited), SCENARIO(service), SCENARIO(crowded), SCENARIO(across),
     SCENARIO(across_unflushed), SCENARIO(exiting))
