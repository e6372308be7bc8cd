/* What the test programs share, in C and C++: checks that end the program, and the usual first objects. */
#ifndef CLIENT_H
#define CLIENT_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

#define CHECK_EQUAL(found, wanted) check_equal((long long)(found), (long long)(wanted), #found, __FILE__, __LINE__)
#define CHECK(condition) CHECK_EQUAL(!!(condition), 1)
#define OK(status) CHECK_EQUAL(status, CL_SUCCESS)

static inline void check_equal(long long found, long long wanted, const char *what, const char *file, int line) {
    if (found == wanted) return;
    fprintf(stderr, "%s:%d: %s is %lld, not %lld\n", file, line, what, found, wanted);
    exit(EXIT_FAILURE);
}

typedef struct {
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
} session;

/* Four calls: the first platform, its first device, a context and a queue. */
static inline session open_session(cl_command_queue_properties properties) {
    session s;
    cl_int status;
    OK(clGetPlatformIDs(1, &s.platform, NULL));
    OK(clGetDeviceIDs(s.platform, CL_DEVICE_TYPE_ALL, 1, &s.device, NULL));
    s.context = clCreateContext(NULL, 1, &s.device, NULL, NULL, &status);
    OK(status);
    s.queue = clCreateCommandQueue(s.context, s.device, properties, &status);
    OK(status);
    return s;
}

static inline void close_session(session s) {
    OK(clReleaseCommandQueue(s.queue));
    OK(clReleaseContext(s.context));
}

static inline cl_mem create_buffer(session s, cl_mem_flags flags, size_t size, void *host) {
    cl_int status;
    const cl_mem buffer = clCreateBuffer(s.context, flags, size, host, &status);
    OK(status);
    return buffer;
}

/* Four calls. The kernel keeps its program alive. */
static inline cl_kernel build_kernel(session s, const char *source, const char *name) {
    cl_int status;
    const cl_program program = clCreateProgramWithSource(s.context, 1, &source, NULL, &status);
    OK(status);
    OK(clBuildProgram(program, 1, &s.device, "-cl-kernel-arg-info", NULL, NULL));
    const cl_kernel kernel = clCreateKernel(program, name, &status);
    OK(status);
    OK(clReleaseProgram(program));
    return kernel;
}

#endif
