/* One of two runs to compare: `differing OPTIONS STEPS`. Each letter of the steps is one action. */
#include <client.h>

static const char SOURCE[] = "kernel void scale(global int *x) { x[get_global_id(0)] *= FACTOR; }";

int main(int argc, char **argv) {
    static _Alignas(4096) int host[4] = {1, 2, 3, 4};
    int seen[4];
    const size_t items = 4;
    CHECK(argc == 3);
    const session s = open_session(0);
    const cl_program program = clCreateProgramWithSource(s.context, 1, (const char *[]){SOURCE}, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, argv[1], NULL, NULL));
    const cl_kernel scale = clCreateKernel(program, "scale", NULL);
    const cl_mem_flags flags = strchr(argv[2], 'H') ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR;
    const cl_mem x = create_buffer(s, flags, sizeof host, host);
    const cl_mem y = create_buffer(s, CL_MEM_COPY_HOST_PTR, sizeof host, host);
    OK(clSetKernelArg(scale, 0, sizeof x, &x));
    for (const char *step = argv[2]; *step; step++) {
        if (*step == 'l') OK(clEnqueueNDRangeKernel(s.queue, scale, 1, NULL, &items, NULL, 0, NULL, NULL));
        if (*step == 'c') OK(clEnqueueCopyBuffer(s.queue, x, y, 0, 0, sizeof host, 0, NULL, NULL));
        if (*step == 'w') OK(clEnqueueWriteBuffer(s.queue, x, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL));
        if (*step == 'x' || *step == 'y')
            OK(clEnqueueReadBuffer(s.queue, *step == 'x' ? x : y, CL_TRUE, 0, sizeof seen, seen, 0, NULL, NULL));
        if (*step == 'h') host[1] = 1000;
        OK(clFinish(s.queue));
    }
    close_session(s);
    return 0;
}
