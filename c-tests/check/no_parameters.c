/* Builds a kernel that has no parameters, with no options. */
#include "client.h"

int main(void) {
    const session s = open_session(0);
    const char *source = "kernel void nothing() {}";
    const cl_program program = clCreateProgramWithSource(s.context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    OK(clReleaseProgram(program));
    close_session(s);
}
