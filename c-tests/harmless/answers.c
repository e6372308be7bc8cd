/* Prints what the program gets back from its calls, to be compared with a run without clshim. */
#include "scenario.h"

#include <sys/mman.h>

enum { CALLERS_ERRNO = 4242 };

#define SHOW_ERRNO(call)                     \
    do {                                     \
        errno = CALLERS_ERRNO;               \
        call;                                \
        printf("%d after %s\n", errno, #call); \
    } while (0)

static void CL_CALLBACK destroyed(cl_mem buffer, void *unused) {
    (void)buffer, (void)unused;
    printf("%d in the callback\n", errno);
    errno = CALLERS_ERRNO + 1;
}

static void errno_values(void) {
    session s;
    cl_program program;
    cl_kernel kernel;
    cl_mem buffer;
    SHOW_ERRNO(clGetPlatformIDs(1, &s.platform, NULL));
    SHOW_ERRNO(s = open_session(0));
    SHOW_ERRNO(program = clCreateProgramWithSource(s.context, 1, (const char *[]){"#error no"}, NULL, NULL));
    SHOW_ERRNO(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    SHOW_ERRNO(kernel = clCreateKernel(program, "k", NULL));
    SHOW_ERRNO(clSetKernelArg(kernel, 0, 1 << 20, (void *)8));
    SHOW_ERRNO(clFinish(NULL));
    SHOW_ERRNO(clGetExtensionFunctionAddressForPlatform(s.platform, "clTerminateContextKHR"));
    SHOW_ERRNO(buffer = create_buffer(s, 0, 4, NULL));
    SHOW_ERRNO(clSetMemObjectDestructorCallback(buffer, destroyed, NULL));
    SHOW_ERRNO(clReleaseMemObject(buffer));
}

#define SHOW(call) printf("%d from %s\n", call, #call)
#define SHOW_CREATED(call) (status = 1, made = (call) != NULL, printf("%d %d from %s\n", made, status, #call))

static void null_arguments(void) {
    const session s = open_session(0);
    const cl_kernel kernel = build_kernel(s, "kernel void k(global int *a) {}", "k");
    const cl_mem buffer = create_buffer(s, 0, 4096, NULL);
    cl_program program;
    OK(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL));
    cl_int status, made;

    SHOW_CREATED(clCreateKernel(program, NULL, &status));
    SHOW_CREATED(clCreateKernel(NULL, "k", &status));
    SHOW_CREATED(clCreateKernel(program, NULL, NULL));
    SHOW_CREATED(clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, NULL, &status));
    SHOW_CREATED(clCreateProgramWithSource(s.context, 1, (const char *[]){NULL}, NULL, &status));
    SHOW_CREATED(clCreateProgramWithSource(s.context, 0, NULL, NULL, &status));
    SHOW_CREATED(clCreateContext(NULL, 1, NULL, NULL, NULL, &status));
    SHOW_CREATED(clCreateBuffer(s.context, CL_MEM_COPY_HOST_PTR, 16, NULL, &status));
    SHOW(clGetPlatformIDs(0, NULL, NULL));
    SHOW(clWaitForEvents(3, NULL));
    SHOW(clEnqueueMarkerWithWaitList(s.queue, 2, NULL, NULL));
    SHOW(clEnqueueReadBuffer(s.queue, buffer, CL_TRUE, 0, 4, NULL, 0, NULL, NULL));
    SHOW(clSetKernelArg(kernel, 0, sizeof(cl_mem), NULL));
    SHOW(clSetKernelArg(kernel, 0xFFFFFFFF, 4, &status));
    SHOW(clSetMemObjectDestructorCallback(buffer, NULL, NULL));
    SHOW(clBuildProgram(program, 0, NULL, NULL, NULL, &status));
    SHOW(clReleaseMemObject(NULL));
}

/* A copy of `data` that ends where readable memory does. */
static void *at_the_edge(const void *data, size_t size) {
    const size_t page = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    OK(mprotect(pages + page, page, PROT_NONE));
    return memcpy(pages + page - size, data, size);
}

/* The mock driver reads none of what is unreadable here: it needs no more, or it refuses the call first. */
static void unreadable_arguments(void) {
    const session s = open_session(0);
    const cl_kernel kernel = build_kernel(s, "", "k");
    const cl_mem buffer = create_buffer(s, 0, 16, NULL);
    void *const wild = at_the_edge("", 0);
    const char *unterminated = at_the_edge("kernel", 6);
    const size_t *one_size = at_the_edge(&(size_t){1}, sizeof(size_t));
    const cl_queue_properties *no_end = at_the_edge((cl_queue_properties[]){0x7777, 1}, 2 * sizeof *no_end);
    cl_int status, made;

    SHOW_CREATED(clCreateProgramWithSource(s.context, 1, &unterminated, (size_t[]){6}, &status));
    SHOW_CREATED(clCreateCommandQueueWithProperties(s.context, s.device, no_end, &status));
    SHOW_CREATED(clCreateBuffer(s.context, CL_MEM_COPY_HOST_PTR, (size_t)-1, wild, &status));
    SHOW_CREATED(clCreateSubBuffer(buffer, 0, 0x7777, wild, &status));
    SHOW_CREATED(clCreateKernel(NULL, wild, &status));
    SHOW_CREATED(clCreateKernel(NULL, unterminated, &status));
    SHOW_CREATED(clCreateProgramWithSource(NULL, 0xFFFFFFFF, wild, wild, &status));
    SHOW_CREATED(clCreateImage(NULL, 0, wild, wild, NULL, &status));
    SHOW(clEnqueueNDRangeKernel(s.queue, kernel, 1, one_size, one_size, one_size, 0, NULL, NULL));
    SHOW(clEnqueueNDRangeKernel(s.queue, kernel, 99, one_size, one_size, one_size, 0, NULL, wild));
    SHOW(clEnqueueMarkerWithWaitList(NULL, 0xFFFFFFFF, wild, wild));
    SHOW(clEnqueueWriteBuffer(s.queue, buffer, CL_TRUE, 0, 1 << 30, wild, 0, NULL, NULL));
    SHOW(clSetKernelArg(kernel, 0, (size_t)-1, one_size));
    SHOW(clSetKernelArg(NULL, 0, sizeof(cl_mem), wild));
    SHOW(clGetDeviceInfo(s.device, 0x7777, 100, wild, wild));
    SHOW(clBuildProgram(NULL, 5, wild, wild, NULL, NULL));
    /* The room is overstated, but the answer fits. */
    SHOW(clGetDeviceInfo(s.device, CL_DEVICE_NAME, 4096, at_the_edge("Mock device", 12), NULL));
    SHOW(clGetDeviceIDs(s.platform, CL_DEVICE_TYPE_ALL, 64, at_the_edge(&s.device, sizeof s.device), NULL));
}

/* A failed call leaves its outputs as the driver left them, whatever clshim put in their place. */
static void untouched_outputs(void) {
    const session s = open_session(0);
    cl_event event = (cl_event)0x1234;
    size_t size = 77;
    cl_uint count = 88;
    char name[4] = "abc";
    SHOW(clEnqueueMarkerWithWaitList(s.queue, 1, NULL, &event));
    SHOW(clGetDeviceInfo(s.device, CL_DEVICE_NAME, sizeof name, name, &size));
    SHOW(clGetDeviceIDs(s.platform, CL_DEVICE_TYPE_GPU, 0, NULL, &count));
    SHOW(clGetDeviceIDs(s.platform, CL_DEVICE_TYPE_ALL, 0, NULL, NULL));
    printf("%p %zu %u %s\n", (void *)event, size, count, name);
}

/* clshim holds no reference of its own, and adds no build option. */
static void references(void) {
    const session s = open_session(0);
    exercise(s);
    cl_int status;
    const cl_program program = clCreateProgramWithSource(s.context, 1, (const char *[]){"kernel void k(int a) {}"}, NULL, &status);
    OK(status);
    OK(clBuildProgram(program, 0, NULL, "-DMINE", NULL, NULL));
    const cl_kernel kernel = clCreateKernel(program, "k", NULL);
    char text[256] = "";
    cl_uint count;
    SHOW(clGetProgramBuildInfo(program, s.device, CL_PROGRAM_BUILD_OPTIONS, sizeof text, text, NULL));
    SHOW(clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, 0, NULL, NULL));
    OK(clGetKernelInfo(kernel, CL_KERNEL_REFERENCE_COUNT, sizeof count, &count, NULL));
    printf("%s, %u\n", text, count);
    OK(clReleaseKernel(kernel));
    /* This fails while any kernel is alive. */
    OK(clBuildProgram(program, 0, NULL, "-DMINE", NULL, NULL));
}

MAIN(SCENARIO(errno_values), SCENARIO(null_arguments), SCENARIO(unreadable_arguments), SCENARIO(untouched_outputs),
     SCENARIO(references))
