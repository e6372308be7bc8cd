/* These programs hold several scenarios each, and run the one that their first argument names. */
#ifndef SCENARIO_H
#define SCENARIO_H

#define _GNU_SOURCE
#include "client.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    const char *name;
    void (*run)(void);
} scenario;

#define SCENARIO(function) {#function, function}

#define MAIN(...)                                                                         \
    int main(int argc, char **argv) {                                                     \
        const scenario all[] = {__VA_ARGS__};                                             \
        for (size_t i = 0; argc > 1 && i < COUNT(all); i++)                               \
            if (!strcmp(argv[1], all[i].name)) return all[i].run(), EXIT_SUCCESS;         \
        return fputs("no such scenario\n", stderr), EXIT_FAILURE;                         \
    }

static inline pthread_t start_thread(void *(*run)(void *), void *argument) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, run, argument));
    return thread;
}

static inline void await_child(pid_t child) {
    int status;
    CHECK_EQUAL(waitpid(child, &status, 0), child);
    CHECK_EQUAL(status, 0);
}

/* A little of everything that makes clshim work: a build that fails, a kernel, its argument, a launch, a query. */
static inline void exercise(session s) {
    const cl_program broken = clCreateProgramWithSource(s.context, 1, (const char *[]){"#error no"}, NULL, NULL);
    CHECK_EQUAL(clBuildProgram(broken, 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
    OK(clReleaseProgram(broken));

    const cl_kernel kernel = build_kernel(s, "kernel void k(float a) {}", "k");
    cl_event event;
    size_t sizes[3];
    OK(clSetKernelArg(kernel, 0, sizeof(cl_float), &(cl_float){1.5f}));
    OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, (size_t[]){8}, NULL, 0, NULL, &event));
    OK(clWaitForEvents(1, &event));
    OK(clGetDeviceInfo(s.device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof sizes, sizes, NULL));
    OK(clReleaseEvent(event));
    OK(clReleaseKernel(kernel));
}

#endif
