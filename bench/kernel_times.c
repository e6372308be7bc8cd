/* kernel_times FILE SCALE: prints the device's name, and then the best time in microseconds of each kernel of
 * kernels.cl, of CLBlast's SGEMM if it is installed, and of one launch in a loop of tiny ones. Each time runs from the
 * launch to the end of clFinish, so it includes all that clshim adds. */
#define _DEFAULT_SOURCE
#include "client.h"
#include "kernels.h"

#include <dlfcn.h>
#include <time.h>

enum { TINY_LAUNCHES = 20000 };

static session s;

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static cl_mem zeros(size_t floats) {
    const cl_mem buffer = create_buffer(s, CL_MEM_READ_WRITE, floats * sizeof(float), NULL);
    OK(clEnqueueFillBuffer(s.queue, buffer, &(float){0}, sizeof(float), 0, floats * sizeof(float), 0, NULL, NULL));
    return buffer;
}

static void launch(cl_kernel kernel, const cl_mem buffers[2], cl_uint dimensions, size_t size, cl_int n) {
    const size_t global[] = {size, size}, local[] = {dimensions == 1 ? 256 : 16, 16};
    OK(clSetKernelArg(kernel, 0, sizeof *buffers, &buffers[0]) | clSetKernelArg(kernel, 1, sizeof *buffers, &buffers[1]));
    OK(clSetKernelArg(kernel, 2, sizeof n, &n));
    OK(clEnqueueNDRangeKernel(s.queue, kernel, dimensions, NULL, global, local, 0, NULL, NULL));
}

/* The first round builds what the driver and clshim have put off, and does not count. */
#define PRINT_BEST(name, rounds, count, work)                  \
    do {                                                       \
        double best = 1e30;                                    \
        for (int round = 0; round <= rounds; round++) {        \
            const double start = microseconds();               \
            for (int done = 0; done < count; done++) work;     \
            OK(clFinish(s.queue));                             \
            const double time = (microseconds() - start) / count; \
            if (round > 0 && time < best) best = time;         \
        }                                                      \
        printf("%s %.2f\n", name, best);                       \
    } while (0)

static void gemm(size_t size) {
    enum { ROW_MAJOR = 101, AS_IT_IS = 111 };
    void *library = dlopen("libclblast.so.1", RTLD_NOW);
    if (!library) return;
    int (*sgemm)(int, int, int, size_t, size_t, size_t, float, cl_mem, size_t, size_t, cl_mem, size_t, size_t, float, cl_mem,
                 size_t, size_t, cl_command_queue *, cl_event *);
    *(void **)&sgemm = dlsym(library, "CLBlastSgemm");
    const cl_mem a = zeros(size * size), b = zeros(size * size), c = zeros(size * size);
    PRINT_BEST("gemm", LAUNCHES, 1,
               OK(sgemm(ROW_MAJOR, AS_IT_IS, AS_IT_IS, size, size, size, 1, a, 0, size, b, 0, size, 1, c, 0, size, &s.queue, NULL)));
    OK(clReleaseMemObject(a) | clReleaseMemObject(b) | clReleaseMemObject(c));
}

int main(int count, char **words) {
    static char text[1 << 16], name[256];
    const char *source = text;
    CHECK(count == 3);
    const int scale = atoi(words[2]);
    FILE *file = fopen(words[1], "rb");
    CHECK(file && fread(text, 1, sizeof text - 1, file) > 0 && scale >= 0 && scale < SCALES);
    fclose(file);
    s = open_session(0);
    OK(clGetDeviceInfo(s.device, CL_DEVICE_NAME, sizeof name, name, NULL));
    puts(name);
    const cl_program program = clCreateProgramWithSource(s.context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 1, &s.device, NULL, NULL, NULL));
    const cl_mem buffers[] = {zeros((size_t)workloads[0].sizes[scale]), zeros((size_t)workloads[0].sizes[scale])};
    for (size_t index = 0; index < COUNT(workloads); index++) {
        const cl_kernel kernel = clCreateKernel(program, workloads[index].name, NULL);
        const int size = workloads[index].sizes[scale];
        PRINT_BEST(workloads[index].name, (scale == SIMULATOR ? 1 : LAUNCHES), 1,
                   launch(kernel, buffers, workloads[index].dimensions, (size_t)size, size));
        OK(clReleaseKernel(kernel));
    }
    if (scale != SIMULATOR) {
        const cl_kernel kernel = clCreateKernel(program, "tiny", NULL);
        PRINT_BEST("tiny", LAUNCHES, TINY_LAUNCHES, launch(kernel, buffers, 1, 256, 0));
        OK(clReleaseKernel(kernel));
        gemm(scale == GPU ? 4096 : 512);
    }
    OK(clReleaseProgram(program) | clReleaseMemObject(buffers[0]) | clReleaseMemObject(buffers[1]));
    close_session(s);
    return 0;
}
