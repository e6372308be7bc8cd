/* The work that is done under stress: rounds of correct calls, each counted as it completes. */
#ifndef WORK_H
#define WORK_H

#define _GNU_SOURCE
#include "client.h"

#include <CL/cl_ext.h>
#include <stdatomic.h>
#include <stdint.h>

/* One thread's, in a mapped file that outlives the process. `launches` and `faults` are among the `calls`. */
typedef struct {
    volatile uint64_t thread, calls, launches, faults;
} tally;

static _Thread_local tally *mine;

#define CALL(call) (OK(call), mine->calls++)
/* For a call that gives its status in `status`. */
#define MAKE(result, call) (result = (call), CALL(status))

static session s;
static cl_program program;
static const char *source = "kernel void add(global uint *p, uint n) { p[1] = p[0] + n; }";
static int is_mock;
static clDeviceMemAllocINTEL_fn allocate;
static clMemFreeINTEL_fn give_back;
static atomic_long callbacks_due;

typedef struct {
    cl_command_queue queue;
    cl_kernel kernel;
} worker;

static inline cl_program built_program(void) {
    cl_int status;
    cl_program made;
    MAKE(made, clCreateProgramWithSource(s.context, 1, &source, NULL, &status));
    CALL(clBuildProgram(made, 1, &s.device, NULL, NULL, NULL));
    return made;
}

static inline void begin(void) {
    cl_int status;
    char name[64];
    CALL(clGetPlatformIDs(1, &s.platform, NULL));
    CALL(clGetPlatformInfo(s.platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
    CALL(clGetDeviceIDs(s.platform, CL_DEVICE_TYPE_ALL, 1, &s.device, NULL));
    MAKE(s.context, clCreateContext(NULL, 1, &s.device, NULL, NULL, &status));
    program = built_program();
    is_mock = !strncmp(name, "Mock", 4);
    CHECK(is_mock || !strcmp(name, "Portable Computing Language"));
    if (!is_mock) return;
    allocate = clGetExtensionFunctionAddressForPlatform(s.platform, "clDeviceMemAllocINTEL"), mine->calls++;
    give_back = clGetExtensionFunctionAddressForPlatform(s.platform, "clMemFreeINTEL"), mine->calls++;
}

static inline void end(void) {
    CALL(clReleaseProgram(program));
    CALL(clReleaseContext(s.context));
}

/* The one wrong call, which shows that the checks are still awake. */
#define FAULT() (CHECK_EQUAL(clRetainKernel(NULL), CL_INVALID_KERNEL), mine->calls++, mine->faults++)

static inline worker hire(cl_program of) {
    cl_int status;
    worker w;
    MAKE(w.queue, clCreateCommandQueue(s.context, s.device, 0, &status));
    MAKE(w.kernel, clCreateKernel(of, "add", &status));
    return w;
}

static inline void dismiss(worker w) {
    CALL(clReleaseKernel(w.kernel));
    CALL(clReleaseCommandQueue(w.queue));
}

static inline cl_mem filled_buffer(void) {
    cl_int status;
    cl_mem buffer;
    MAKE(buffer, clCreateBuffer(s.context, CL_MEM_COPY_HOST_PTR, 16, (cl_uint[4]){0}, &status));
    return buffer;
}

static inline void CL_CALLBACK on_event(cl_event event, cl_int status, void *data) {
    (void)event, (void)status, (void)data;
    callbacks_due--;
}

/* Twelve calls. A thread's launches show their numbers, from 1, as "offset=[N]". */
static inline void common_round(worker w) {
    const size_t number = mine->launches + 1, one = 1;
    /* A capture's table of blocks takes millions of calls to fill, which only the mock has time for. */
    cl_uint in[4] = {(cl_uint)(is_mock ? number : number % 1024), 0, (cl_uint)mine->thread, 0}, out[4];
    cl_event written, ran;
    const cl_mem buffer = filled_buffer();
    CALL(clEnqueueWriteBuffer(w.queue, buffer, CL_FALSE, 0, sizeof in, in, 0, NULL, &written));
    CALL(clSetKernelArg(w.kernel, 0, sizeof buffer, &buffer));
    CALL(clSetKernelArg(w.kernel, 1, sizeof(cl_uint), &(cl_uint){7}));
    CALL(clEnqueueNDRangeKernel(w.queue, w.kernel, 1, &number, &one, &one, 1, &written, &ran));
    mine->launches++;
    CALL(clEnqueueReadBuffer(w.queue, buffer, CL_FALSE, 0, sizeof out, out, 0, NULL, NULL));
    CALL(clFlush(w.queue));
    CALL(clWaitForEvents(1, &ran));
    CALL(clFinish(w.queue));
    CHECK(out[0] == in[0] && out[1] == (is_mock ? 0 : in[0] + 7) && out[2] == in[2]);
    CALL(clReleaseEvent(written));
    CALL(clReleaseEvent(ran));
    CALL(clReleaseMemObject(buffer));
}

/* Makes and ends every other kind of thing that clshim keeps track of. A real driver's builds would take all the time. */
static inline void rare_round(void) {
    cl_int status;
    cl_mem part;
    cl_event gate, marker;
    cl_uint *mapped;
    const cl_program own = is_mock ? built_program() : program;
    const worker w = hire(own);
    const cl_mem whole = filled_buffer();
    MAKE(part, clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 8}, &status));
    MAKE(mapped, clEnqueueMapBuffer(w.queue, part, CL_TRUE, CL_MAP_WRITE, 0, 8, 0, NULL, NULL, &status));
    *mapped = 1;
    CALL(clEnqueueUnmapMemObject(w.queue, part, mapped, 0, NULL, NULL));
    MAKE(gate, clCreateUserEvent(s.context, &status));
    CALL(clEnqueueMarkerWithWaitList(w.queue, 1, &gate, &marker));
    callbacks_due++;
    CALL(clSetEventCallback(marker, CL_COMPLETE, on_event, NULL));
    CALL(clSetUserEventStatus(gate, CL_COMPLETE));
    CALL(clFinish(w.queue));
    CALL(clReleaseEvent(gate));
    CALL(clReleaseEvent(marker));
    CALL(clReleaseMemObject(part));
    CALL(clReleaseMemObject(whole));
    dismiss(w);
    if (!is_mock) return;
    CALL(clReleaseProgram(own));
    MAKE(mapped, allocate(s.context, s.device, NULL, 16, 0, &status));
    CALL(give_back(s.context, mapped));
}

static inline void one_round(worker w) {
    common_round(w);
    if (mine->launches % 32 == 2) rare_round();
}

#endif
