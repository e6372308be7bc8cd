/* Programs to time. Each prints what it could learn of being timed. */
#include "harmless/scenario.h"

#include <semaphore.h>

static session s;
static cl_kernel kernel;

static cl_kernel ready_kernel(const char *name) {
    const cl_kernel made = build_kernel(s, "kernel void often(int n) {} kernel void seldom(int n) {}", name);
    OK(clSetKernelArg(made, 0, sizeof(cl_int), &(cl_int){0}));
    return made;
}

static void prepare(void) {
    s = open_session(0);
    kernel = ready_kernel("often");
}

static void launch(cl_command_queue queue, cl_event wait, cl_event *event) {
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){1}, NULL, !!wait, wait ? &wait : NULL, event));
}

static void print_queue_answer(cl_command_queue queue, cl_command_queue_info name, size_t room) {
    cl_ulong answer[8] = {0};
    size_t size = 99;
    const cl_int status = clGetCommandQueueInfo(queue, name, room, room ? answer : NULL, &size);
    printf(" [%d", status);
    if (status == CL_SUCCESS) printf(", %zu bytes", size);
    for (size_t i = 0; status == CL_SUCCESS && i < COUNT(answer); i++) printf(" %llx", (unsigned long long)answer[i]);
    printf("]");
}

/* Seven queues, two launches on each. */
static void questions(void) {
    const cl_queue_properties any_order = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, profiling = CL_QUEUE_PROFILING_ENABLE;
    const cl_queue_properties *lists[] = {NULL, (cl_queue_properties[]){0}, (cl_queue_properties[]){CL_QUEUE_PROPERTIES, 0, 0},
                                          (cl_queue_properties[]){CL_QUEUE_PROPERTIES, any_order, 0},
                                          (cl_queue_properties[]){CL_QUEUE_PROPERTIES, profiling, 0}};
    prepare();
    for (size_t i = 0; i < COUNT(lists) + 2; i++) {
        const cl_command_queue queue = i < COUNT(lists)
                                           ? clCreateCommandQueueWithProperties(s.context, s.device, lists[i], NULL)
                                           : clCreateCommandQueue(s.context, s.device, i % 2 ? profiling : 0, NULL);
        cl_event event;
        cl_ulong time;
        launch(queue, NULL, NULL);
        launch(queue, NULL, &event);
        OK(clFinish(queue));
        print_queue_answer(queue, CL_QUEUE_PROPERTIES, sizeof(cl_command_queue_properties));
        for (size_t room = 0; room <= 64; room = room ? room * 8 : 1) print_queue_answer(queue, CL_QUEUE_PROPERTIES_ARRAY, room);
        printf(" %d", clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL));
        OK(clReleaseCommandQueue(queue));
        printf(" %d\n", clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, 0, NULL, NULL));
        OK(clReleaseEvent(event));
    }
    cl_int status;
    clCreateCommandQueueWithProperties(s.context, s.device, (cl_queue_properties[]){0x7777, 1, 0}, &status);
    printf("%d %d\n", status, clGetEventProfilingInfo(NULL, CL_PROFILING_COMMAND_END, 0, NULL, NULL));
}

/* On the mock, whose counts are exact. */
static void counts(void) {
    cl_event event;
    cl_uint of_event, of_queue;
    prepare();
    launch(s.queue, NULL, NULL);
    OK(clGetCommandQueueInfo(s.queue, CL_QUEUE_REFERENCE_COUNT, sizeof of_queue, &of_queue, NULL));
    launch(s.queue, NULL, &event);
    OK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof of_event, &of_event, NULL));
    printf("%u %u\n", of_queue, of_event);
}

static void *enqueue_and_drop(void *own_queue) {
    const cl_command_queue queue = own_queue ? clCreateCommandQueue(s.context, s.device, 0, NULL) : s.queue;
    for (int i = 1; i <= 100; i++) {
        cl_event event = NULL;
        launch(queue, NULL, i % 2 ? &event : NULL);
        if (event) OK(clReleaseEvent(event));
        if (i % 20 == 0) OK(clFinish(queue));
    }
    if (own_queue) OK(clReleaseCommandQueue(queue));
    return NULL;
}

/* 1600 launches. On the mock, prints how many objects are left. */
static void threads(void) {
    pthread_t all[16];
    prepare();
    for (size_t i = 0; i < COUNT(all); i++) all[i] = start_thread(enqueue_and_drop, (void *)(i % 2));
    for (size_t i = 0; i < COUNT(all); i++) OK(pthread_join(all[i], NULL));
    OK(clReleaseKernel(kernel));
    close_session(s);
    cl_int(CL_API_CALL * live)(void) = clGetExtensionFunctionAddressForPlatform(s.platform, "clLiveObjectsMOCK");
    if (live) printf("%d objects\n", live());
}

static sem_t called;

static void CL_CALLBACK post(cl_event event, cl_int status, void *unused) {
    (void)event, (void)unused;
    OK(status);
    sem_post(&called);
}

/* Ten launches, and an end that gives no further chance to look at them. */
static void ten_and(void (*wait)(cl_event last)) {
    cl_event last;
    prepare();
    for (int i = 1; i <= 10; i++) launch(s.queue, NULL, i == 10 ? &last : NULL);
    OK(clFlush(s.queue));
    wait(last);
    _exit(0);
}

static void for_callback(cl_event last) {
    OK(sem_init(&called, 0, 0));
    OK(clSetEventCallback(last, CL_COMPLETE, post, NULL));
    OK(sem_wait(&called));
}

static void for_status(cl_event last) {
    for (cl_int status = CL_QUEUED; status != CL_COMPLETE; usleep(100))
        OK(clGetEventInfo(last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
}

static void for_event(cl_event last) { OK(clWaitForEvents(1, &last)); }

static void for_map_elsewhere(cl_event last) {
    const cl_command_queue other = clCreateCommandQueue(s.context, s.device, 0, NULL);
    const cl_mem buffer = create_buffer(s, 0, 64, NULL);
    cl_event untouched = (cl_event)0x1230;
    CHECK_EQUAL(clEnqueueReadBuffer(other, buffer, CL_TRUE, 0, 999, &last, 0, NULL, &untouched), CL_INVALID_VALUE);
    CHECK_EQUAL(untouched, 0x1230);
    CHECK(!clEnqueueMapBuffer(other, buffer, CL_TRUE, CL_MAP_READ, 0, 999, 0, NULL, NULL, NULL));
    CHECK(clEnqueueMapBuffer(other, buffer, CL_TRUE, CL_MAP_READ, 0, 64, 1, &last, NULL, NULL));
}

static void by_callback(void) { ten_and(for_callback); }
static void by_polling(void) { ten_and(for_status); }
static void by_event(void) { ten_and(for_event); }
static void by_map(void) { ten_and(for_map_elsewhere); }

static void CL_CALLBACK post_for_context(cl_context context, void *unused) {
    (void)context, (void)unused;
    sem_post(&called);
}

/* One launch stays behind a user event while another overtakes it and the program lets go of everything. */
static void gated(void) {
    cl_event overtaking, held;
    cl_uint references;
    prepare();
    OK(sem_init(&called, 0, 0));
    OK(clSetContextDestructorCallback(s.context, post_for_context, NULL));
    const cl_command_queue queue = clCreateCommandQueue(s.context, s.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    const cl_event gate = clCreateUserEvent(s.context, NULL);
    launch(queue, gate, &held);
    launch(queue, NULL, &overtaking);
    OK(clWaitForEvents(1, &overtaking));
    OK(clGetEventInfo(held, CL_EVENT_REFERENCE_COUNT, sizeof references, &references, NULL));
    printf("%u\n", references);
    OK(clReleaseEvent(held) | clReleaseEvent(overtaking) | clReleaseCommandQueue(queue) | clReleaseKernel(kernel));
    close_session(s);
    OK(clSetUserEventStatus(gate, CL_COMPLETE) | clReleaseEvent(gate));
    OK(sem_wait(&called));
}

/* 4000 launches of one kernel and, always just before a wait, 40 of another. */
static void rhythm(void) {
    prepare();
    const cl_kernel often = kernel, seldom = ready_kernel("seldom");
    for (int i = 1; i <= 4040; i++) {
        kernel = i % 101 ? often : seldom;
        launch(s.queue, NULL, NULL);
        if (kernel == seldom) OK(clFinish(s.queue));
    }
}

/* One kernel and one function, whose work is large once in 500 times. */
static void lopsided(void) {
    static char bytes[4096];
    prepare();
    const cl_mem buffer = create_buffer(s, 0, sizeof bytes, NULL);
    for (int i = 1; i <= 3000; i++) {
        const size_t size = i % 500 ? 4 : sizeof bytes;
        OK(clEnqueueNDRangeKernel(s.queue, kernel, 2, NULL, (size_t[]){1, size}, NULL, 0, NULL, NULL));
        OK(clEnqueueWriteBuffer(s.queue, buffer, CL_TRUE, 0, size, bytes, 0, NULL, NULL));
    }
}

/* Never waits, and gives no chance to look at its end. */
static void no_wait(void) {
    prepare();
    for (int i = 0; i < 10000; i++) launch(s.queue, NULL, NULL);
    _exit(0);
}

/* Ten launches whose end the program sees only in memory that they write. The driver then gets time to notice. */
static void unwaited(int flushes) {
    static volatile cl_int count;
    s = open_session(0);
    kernel = build_kernel(s, "kernel void tally(global int *count) { ++*count; }", "tally");
    const cl_mem buffer = create_buffer(s, CL_MEM_USE_HOST_PTR, sizeof count, (void *)&count);
    const cl_event gate = clCreateUserEvent(s.context, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    for (int i = 0; i < 10; i++) launch(s.queue, gate, NULL);
    if (flushes) OK(clFlush(s.queue));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    while (count < 10) usleep(1000);
    usleep(500000);
}

static void unwaited_at_exit(void) { unwaited(0); }

static void unwaited_but_flushed(void) {
    unwaited(1);
    _exit(0);
}

/* One launch is waited for, and ten more are not. With MOCK_UNTIL_FINISH, those never finish. */
static void left_behind(void) {
    prepare();
    launch(s.queue, NULL, NULL);
    OK(clFinish(s.queue));
    for (int i = 0; i < 10; i++) launch(s.queue, NULL, NULL);
}

/* On the mock: more kernels than a summary has rows. The last is launched most. */
static void many_kernels(void) {
    s = open_session(0);
    for (int i = 0; i < 2500; i++) {
        char name[16], source[64];
        sprintf(name, "k%d", i);
        sprintf(source, "kernel void %s() {}", name);
        kernel = build_kernel(s, source, name);
        for (int j = 0; j < (i == 2499 ? 100 : 1); j++) launch(s.queue, NULL, NULL);
        OK(clReleaseKernel(kernel));
    }
}

/* On the mock: a flush after each launch. */
static void flushes(void) {
    prepare();
    for (int i = 0; i < 4000; i++) {
        launch(s.queue, NULL, NULL);
        OK(clFlush(s.queue));
    }
    OK(clFinish(s.queue));
}

MAIN(SCENARIO(questions), SCENARIO(counts), SCENARIO(threads), SCENARIO(by_callback), SCENARIO(by_polling),
     SCENARIO(by_event), SCENARIO(by_map), SCENARIO(gated), SCENARIO(rhythm), SCENARIO(lopsided), SCENARIO(no_wait),
     SCENARIO(unwaited_at_exit), SCENARIO(unwaited_but_flushed), SCENARIO(left_behind), SCENARIO(flushes),
     SCENARIO(many_kernels))
