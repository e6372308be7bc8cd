/* Correct programs in which the driver calls back, or lets go of objects, while commands are under way. */
#include "scenario.h"

#include <semaphore.h>

enum { ITEMS = 64 };

static session s;
static cl_kernel kernel;
static cl_mem buffer;
static cl_int values[ITEMS];
static sem_t called;

/* Queues a launch and a read, and gives the event of each. */
static void begin(cl_event events[2]) {
    OK(sem_init(&called, 0, 0));
    s = open_session(0);
    kernel = build_kernel(s, "kernel void raise(global int *x) { x[get_global_id(0)] += 7; }", "raise");
    buffer = create_buffer(s, CL_MEM_COPY_HOST_PTR, sizeof values, values);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, (size_t[]){ITEMS}, NULL, 0, NULL, &events[0]));
    OK(clEnqueueReadBuffer(s.queue, buffer, CL_FALSE, 0, sizeof values, values, 0, NULL, &events[1]));
}

static void end(cl_event events[2]) {
    OK(clReleaseEvent(events[0]) | clReleaseEvent(events[1]) | clReleaseKernel(kernel));
    if (buffer) OK(clReleaseMemObject(buffer));
    if (s.queue) OK(clReleaseCommandQueue(s.queue));
    OK(clReleaseContext(s.context));
    printf("%d\n", values[ITEMS - 1]);
}

static void CL_CALLBACK post(cl_event event, cl_int status, void *unused) {
    (void)event, (void)status, (void)unused;
    sem_post(&called);
}

static void CL_CALLBACK post_for_buffer(cl_mem gone, void *unused) {
    (void)gone, (void)unused;
    sem_post(&called);
}

static void CL_CALLBACK flush_and_post(cl_event event, cl_int status, void *queue) {
    OK(clFlush(queue));
    post(event, status, NULL);
}

static void with_callbacks(cl_int status, void(CL_CALLBACK *notify)(cl_event, cl_int, void *)) {
    cl_event events[2];
    begin(events);
    const cl_command_queue other = clCreateCommandQueue(s.context, s.device, 0, NULL);
    for (int i = 0; i < 2; i++) OK(clSetEventCallback(events[i], status, notify, other));
    OK(clFinish(s.queue));
    for (int i = 0; i < 2; i++) OK(sem_wait(&called));
    OK(clReleaseCommandQueue(other));
    end(events);
}

static void completed(void) { with_callbacks(CL_COMPLETE, post); }
static void submitted(void) { with_callbacks(CL_SUBMITTED, post); }
static void call_in_callback(void) { with_callbacks(CL_COMPLETE, flush_and_post); }

static void destructor(void) {
    cl_event events[2];
    begin(events);
    OK(clSetMemObjectDestructorCallback(buffer, post_for_buffer, NULL));
    OK(clReleaseMemObject(buffer));
    buffer = NULL;
    OK(clFinish(s.queue));
    end(events);
    OK(sem_wait(&called));
}

static void released_queue(void) {
    cl_event events[2];
    begin(events);
    OK(clReleaseCommandQueue(s.queue));
    s.queue = NULL;
    OK(clWaitForEvents(2, events));
    end(events);
}

static void flushed(void) {
    cl_event events[2];
    begin(events);
    OK(clFlush(s.queue));
    OK(clFinish(s.queue));
    /* The clFinish of Mesa 22.3 does not wait for what was flushed. */
    OK(clWaitForEvents(2, events));
    end(events);
}

MAIN(SCENARIO(completed), SCENARIO(submitted), SCENARIO(call_in_callback), SCENARIO(destructor),
     SCENARIO(released_queue), SCENARIO(flushed))
