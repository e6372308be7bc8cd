/* Calls that go past clshim's limits, for the mock driver. */
#include "harmless/scenario.h"

#include <CL/cl_ext.h>

static char *repeated(char letter, size_t length) {
    char *text = calloc(length + 1, 1);
    CHECK(text);
    return memset(text, letter, length);
}

static void build(session s, size_t length) {
    cl_int status;
    char *source = repeated('x', length);
    OK(clReleaseProgram(clCreateProgramWithSource(s.context, 1, (const char *[]){source}, NULL, &status)));
    free(source);
}

static void queue_with_properties(session s, size_t pairs) {
    static cl_queue_properties list[5001];
    for (size_t i = 0; i < COUNT(list); i++) list[i] = i % 2 || i >= 2 * pairs ? 0 : CL_QUEUE_PROPERTIES;
    OK(clReleaseCommandQueue(clCreateCommandQueueWithProperties(s.context, s.device, list, NULL)));
}

static void long_values(void) {
    static cl_event waits[5000];
    const session s = open_session(0);
    const cl_kernel kernel = build_kernel(s, "kernel void k() {}", "k");
    OK(clEnqueueMarkerWithWaitList(s.queue, 0, NULL, waits));
    for (size_t i = 0; i < COUNT(waits); i++) waits[i] = waits[0];
    OK(clWaitForEvents(COUNT(waits), waits));
    OK(clSetKernelArg(kernel, 0, 2000, repeated('a', 2000)));
    build(s, 2 << 20);
    queue_with_properties(s, 40);
}

static void longer_values(void) {
    const session s = open_session(0);
    queue_with_properties(s, 2500);
    build(s, 65 << 20);
}

static void CL_CALLBACK descend(cl_event event, cl_int status, void *depth) {
    if (--*(int *)depth > 0) OK(clSetEventCallback(event, status, descend, depth));
}

/* DEPTH callbacks, each inside the one before. */
static void *nest(void *unused) {
    const session s = open_session(0);
    cl_event event;
    OK(clEnqueueMarkerWithWaitList(s.queue, 0, NULL, &event));
    OK(clSetEventCallback(event, CL_COMPLETE, descend, &(int){atoi(getenv("DEPTH"))}));
    return unused;
}

static void nested(void) {
    pthread_attr_t roomy;
    pthread_t thread;
    OK(pthread_attr_init(&roomy) || pthread_attr_setstacksize(&roomy, 256 << 20));
    OK(pthread_create(&thread, &roomy, nest, NULL) || pthread_join(thread, NULL));
}

/* Each of the 2,048 failures has a stack of its own. */
static void fail_below(int depth) {
    if (!depth) {
        CHECK_EQUAL(clRetainKernel(NULL), CL_INVALID_KERNEL);
        return;
    }
    fail_below(depth - 1);
    fail_below(depth - 1);
}

static void findings(void) { open_session(0), fail_below(11); }

/* More than the quarantine holds. */
static void frees(void) {
    const session s = open_session(0);
    const clDeviceMemAllocINTEL_fn allocate = clGetExtensionFunctionAddressForPlatform(s.platform, "clDeviceMemAllocINTEL");
    const clMemFreeINTEL_fn give_back = clGetExtensionFunctionAddressForPlatform(s.platform, "clMemFreeINTEL");
    for (int i = 0; i < 1100; i++) OK(give_back(s.context, allocate(s.context, s.device, NULL, 16, 0, NULL)));
    OK(clFlush(s.queue));
    close_session(s);
}

MAIN(SCENARIO(frees), SCENARIO(long_values), SCENARIO(longer_values), SCENARIO(nested), SCENARIO(findings))
