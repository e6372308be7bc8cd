/* A few calls of different classes, for the log's options to choose from. Two fail; the kernel's name is argv[1]. */
#include "client.h"

int main(int argc, char **argv) {
    const session s = open_session(0);
    const cl_program program = clCreateProgramWithSource(s.context, 1, (const char *[]){"#error no"}, NULL, NULL);
    CHECK_EQUAL(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
    const cl_kernel kernel = clCreateKernel(program, argc > 1 ? argv[1] : "k", NULL);
    cl_event event;
    CHECK(!clCreateBuffer(s.context, CL_MEM_READ_ONLY, 0, NULL, NULL));
    OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, (size_t[]){8}, NULL, 0, NULL, &event));
    OK(clFinish(s.queue));
    return 0;
}
