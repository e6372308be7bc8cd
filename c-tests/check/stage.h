/* What the examples of docs/check.md and the cases beside this file run with. A program runs the scenes that its
 * arguments name, each with objects of its own; a name stands for all that begin with it. */
#pragma once

#include "client.h"

#include <string>
#include <thread>
#include <vector>

static const size_t n = 64, size = n * sizeof(float);
static float host[n];
static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue, other;
static cl_program program;
static cl_kernel saxpy;
static cl_mem x, y;

static std::vector<std::pair<std::string, void (*)()>> scenes;

#define SCENE(name)                                                                                                    \
    static void name();                                                                                                \
    static const bool name##_is_listed = (scenes.emplace_back(#name, name), true);                                     \
    static void name()

/* States the first line of the next finding, with `*` for any text. */
#define FINDS(pattern) (puts("finds " pattern), fflush(stdout))

static const char *const kernels =
    "kernel void saxpy(float a, global const float *x, global float *y) { y[get_global_id(0)] += a * *x; }"
    "__attribute__((reqd_work_group_size(8, 1, 1))) kernel void fixed(local float *scratch) {}";

int main(int argc, char **argv) {
    const session s = open_session(0);
    platform = s.platform, device = s.device, context = s.context, queue = s.queue;
    other = clCreateCommandQueue(context, device, 0, NULL);
    const char *source = kernels;
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, "-cl-std=CL1.2", NULL, NULL));

    for (int index = 1; index < argc; index++) {
        for (const auto &scene : scenes) {
            if (scene.first.rfind(argv[index], 0) != 0) continue;
            const float a = 2;
            x = create_buffer(s, CL_MEM_COPY_HOST_PTR, size, host);
            y = create_buffer(s, CL_MEM_COPY_HOST_PTR, size, host);
            saxpy = clCreateKernel(program, "saxpy", NULL);
            OK(clSetKernelArg(saxpy, 0, sizeof a, &a));
            OK(clSetKernelArg(saxpy, 1, sizeof x, &x));
            OK(clSetKernelArg(saxpy, 2, sizeof y, &y));
            scene.second();
            OK(clFinish(queue));
            OK(clFinish(other));
            OK(clReleaseKernel(saxpy));
            OK(clReleaseMemObject(x));
            OK(clReleaseMemObject(y));
            printf("ran %s\n", scene.first.c_str());
        }
    }
    OK(clReleaseProgram(program));
    OK(clReleaseCommandQueue(other));
    close_session(s);
}
