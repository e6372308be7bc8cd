/* Prints the logs of two good builds, and of a bad one that quotes an option from its source. */
#include "client.h"

static void report(session s, const char *source, const char *options) {
    char text[200] = "";
    size_t size = 0;
    const cl_program program = clCreateProgramWithSource(s.context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, options, NULL, NULL);
    OK(clGetProgramBuildInfo(program, s.device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size));
    OK(clGetProgramBuildInfo(program, s.device, CL_PROGRAM_BUILD_LOG, size, text, NULL));
    printf("%zu \"%s\"\n", size, text);
    OK(clReleaseProgram(program));
}

int main(void) {
    const session s = open_session(0);
    report(s, "kernel void one(int a) {}", NULL);
    report(s, "kernel void one(int a) {}", "-DA=1 -w");
    report(s, "#error needs -cl-kernel-arg-info", NULL);
    close_session(s);
}
