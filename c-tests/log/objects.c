/* On the mock driver: names, callbacks and hostile text. A call, then its exact lines. */
#include "expect.h"

static session s;

static void reused_addresses(void) {
    const cl_mem first = create_buffer(s, 0, 4, NULL);
    NEXT_LINE("clCreateBuffer(context#1, flags=0, size=4) = buffer#1");
    clRetainMemObject(first);
    clReleaseMemObject(first);
    skip_log();
    clReleaseMemObject(first);
    NEXT_LINE("clReleaseMemObject(buffer#1) = CL_SUCCESS");
    clReleaseMemObject(first);
    NEXT_LINE("clReleaseMemObject(buffer#1) = CL_INVALID_MEM_OBJECT");
    const cl_mem second = create_buffer(s, 0, 4, NULL);
    CHECK(second == first);
    NEXT_LINE("clCreateBuffer(context#1, flags=0, size=4) = buffer#2");
    clReleaseMemObject(second);
    NEXT_LINE("clReleaseMemObject(buffer#2) = CL_SUCCESS");
    const cl_event event = clCreateUserEvent(s.context, NULL);
    CHECK((void *)event == first);
    NEXT_LINE("clCreateUserEvent(context#1) = event#1");
}

static void released_parent(void) {
    cl_program program;
    const cl_kernel kernel = build_kernel(s, "", "k");
    skip_log();
    clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    NEXT_LINE("clGetKernelInfo(kernel#1 \"k\", CL_KERNEL_PROGRAM) -> program#1 = CL_SUCCESS");
}

/* The driver tells nothing about these arguments. */
static void undeclared_arguments(void) {
    const cl_kernel kernel = build_kernel(s, "", "k");
    const cl_mem buffer = create_buffer(s, 0, 4, NULL);
    skip_log();
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    NEXT_LINE("clSetKernelArg(kernel#2 \"k\", index=0, size=8, value=buffer#3) = CL_SUCCESS");
    clSetKernelArg(kernel, 1, sizeof(cl_float), &(cl_float){1});
    NEXT_LINE("clSetKernelArg(kernel#2 \"k\", index=1, size=4, value=0x3f800000) = CL_SUCCESS");
    clSetKernelArg(kernel, 2, 6, "abcde");
    NEXT_LINE("clSetKernelArg(kernel#2 \"k\", index=2, size=6, value=<61626364 6500>) = CL_SUCCESS");
}

static void CL_CALLBACK on_event(cl_event event, cl_int status, void *user) {
    (void)event, (void)status, (void)user;
    clFlush(s.queue);
}

static void failed_event(void) {
    const cl_event event = clCreateUserEvent(s.context, NULL);
    skip_log();
    clSetEventCallback(event, CL_COMPLETE, on_event, (void *)0x1234);
    NEXT_LINE("clSetEventCallback(event#2, status=CL_COMPLETE, callback=0x~, user_data=0x1234) = CL_SUCCESS");
    clSetUserEventStatus(event, CL_OUT_OF_RESOURCES);
    NEXT_LINE("event_callback(event#2, CL_OUT_OF_RESOURCES, user_data=0x1234)");
    NEXT_LINE("clFlush(queue#1) = CL_SUCCESS");
    NEXT_LINE("clSetUserEventStatus(event#2, status=CL_OUT_OF_RESOURCES) = CL_SUCCESS");
}

static void CL_CALLBACK on_error(const char *text, const void *details, size_t size, void *calls) {
    CHECK(!strcmp(text, "too many devices") && size == 2 && !memcmp(details, "\1\2", size));
    ++*(int *)calls;
}

static void context_error(void) {
    int calls = 0;
    CHECK(clCreateContext(NULL, 2, (cl_device_id[]){s.device, s.device}, on_error, &calls, NULL));
    CHECK_EQUAL(calls, 1);
    NEXT_LINE("context_error_callback(~\"too many devices\", ~<0102>, user_data=0x%llx)", ADDRESS(&calls));
    NEXT_LINE("clCreateContext(devices=[device#1, device#1], callback=0x%llx, user_data=0x%llx) = context#2",
              ADDRESS(on_error), ADDRESS(&calls));
}

/* The new event takes the place of one in the list. */
static void overwritten_wait_list(void) {
    cl_event event;
    OK(clEnqueueMarkerWithWaitList(s.queue, 0, NULL, &event));
    skip_log();
    clEnqueueMarkerWithWaitList(s.queue, 1, &event, &event);
    NEXT_LINE("clEnqueueMarkerWithWaitList(queue#1, wait=[event#3]) -> event=event#4 = CL_SUCCESS");
}

static void hostile_text(void) {
    const char *source = "#error one\nclFinish(queue#1) = CL_SUCCESS\n\033[2J";
    const cl_program program = clCreateProgramWithSource(s.context, 1, &source, NULL, NULL);
    NEXT_LINE("clCreateProgramWithSource(context#1, source=[\"#error one\\nclFinish(queue#1)"
              " = CL_SUCCESS\\n\\x1b[2J\"]) = program#3");
    clBuildProgram(program, 0, NULL, "-DA=\"\\\"\r\n", NULL, NULL);
    NEXT_LINE("clBuildProgram(program#3, options=\"-DA=\\\"\\\\\\\"\\r\\n\") = CL_BUILD_PROGRAM_FAILURE");
    NEXT_LINE("  build log of device#1:");
    NEXT_LINE("  | one");
    NEXT_LINE("  | clFinish(queue#1) = CL_SUCCESS");
    NEXT_LINE("  | \\x1b[2J");
    const cl_kernel kernel = clCreateKernel(program, "k\") = 0\n\033[31m\xff\xc3\xa9", NULL);
    NEXT_LINE("clCreateKernel(program#3, \"k\\\") = 0\\n\\x1b[31m\\xff\u00e9\") = kernel#3 \"k\\\")"
              " = 0\\n\\x1b[31m\ufffd\u00e9\"");
    clEnqueueTask(s.queue, kernel, 0, NULL, NULL);
    NEXT_LINE("clEnqueueTask(queue#1, kernel#3 \"k\\\") = 0\\n\\x1b[31m\ufffd\u00e9\") = CL_SUCCESS");
}

static void long_source(void) {
    static char source[100001];
    memset(source, 'x', sizeof source - 1);
    clCreateProgramWithSource(s.context, 1, (const char *[]){source}, NULL, NULL);
    NEXT_LINE("clCreateProgramWithSource(context#1, source=[\"x~x\"... (100000 bytes)]) = program#4");
}

int main(void) {
    s = open_session(0);
    skip_log();
    reused_addresses();
    released_parent();
    undeclared_arguments();
    failed_event();
    context_error();
    overwritten_wait_list();
    hostile_text();
    long_source();
    NO_MORE_LINES();
    return 0;
}
