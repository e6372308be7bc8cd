/* Prints all that a program can learn about its build options and its kernels' arguments. */
#include "client.h"

static void report(session s, cl_program program) {
    char text[200] = "";
    size_t size = 0;
    OK(clGetProgramBuildInfo(program, s.device, CL_PROGRAM_BUILD_OPTIONS, 0, NULL, &size));
    OK(clGetProgramBuildInfo(program, s.device, CL_PROGRAM_BUILD_OPTIONS, size, text, NULL));
    printf("%zu \"%s\"", size, text);

    const cl_kernel kernel = clCreateKernel(program, "scale", NULL);
    for (cl_uint index = 0; index < 2; index++) {
        text[0] = '\0';
        const cl_int status = clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_NAME, sizeof text, text, NULL);
        printf(" %d \"%s\"", status, text);
    }
    printf("\n");
    const float factor = 2;
    OK(clSetKernelArg(kernel, 0, sizeof factor, &factor));
    OK(clReleaseKernel(kernel));
    OK(clReleaseProgram(program));
}

int main(void) {
    const session s = open_session(0);
    const char *source = "kernel void scale(float factor) {}";
    const char *options[] = {NULL, "", "-DA=1 -w", "-w -cl-kernel-arg-info"};
    for (size_t index = 0; index < COUNT(options); index++) {
        const cl_program program = clCreateProgramWithSource(s.context, 1, &source, NULL, NULL);
        OK(clBuildProgram(program, 0, NULL, options[index], NULL, NULL));
        report(s, program);
    }
    const cl_program part = clCreateProgramWithSource(s.context, 1, &source, NULL, NULL);
    OK(clCompileProgram(part, 0, NULL, "-DA=1", 0, NULL, NULL, NULL, NULL));
    report(s, clLinkProgram(s.context, 0, NULL, NULL, 1, &part, NULL, NULL, NULL));
    OK(clReleaseProgram(part));
    close_session(s);
}
