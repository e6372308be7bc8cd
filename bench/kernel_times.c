/* kernel_times FILE SCALE [COUNT]: prints the device's name, and then a time in microseconds for each kernel of
 * kernels.cl, for CLBlast's SGEMM if it is installed, and for one launch in a loop of tiny ones. Each time runs from the
 * launch to the end of clFinish, so it includes all that clshim adds. It is the best of a few launches, or with COUNT
 * the mean of the first COUNT launches of that size. A COUNT of 1 is for slow tools, and times only the six kernels. */
#define _DEFAULT_SOURCE
#include "client.h"
#include "kernels.h"

#include <dlfcn.h>
#include <time.h>

enum { TINY_LAUNCHES = 20000, WARM_UPS = 4 };

static session s;
static int mean_of;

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

/* `work` uses `size`. Rounds at half the size build what the driver and clshim have put off, and do not count. */
#define PRINT_TIME(name, rounds, count, full_size, work)                         \
    do {                                                                         \
        double best = 1e30, total = 0;                                           \
        for (int round = rounds > 1 ? -WARM_UPS : -1; round < rounds; round++) { \
            const size_t size = (size_t)(full_size) / (round < 0 ? 2 : 1);       \
            const double start = microseconds();                                 \
            for (int done = 0; done < count; done++) work;                       \
            OK(clFinish(s.queue));                                               \
            const double time = (microseconds() - start) / count;                \
            if (round >= 0) best = time < best ? time : best, total += time;     \
        }                                                                        \
        printf("%s %.2f\n", name, mean_of ? total / rounds : best);              \
    } while (0)

static void gemm(size_t side, int rounds) {
    enum { ROW_MAJOR = 101, AS_IT_IS = 111 };
    void *library = dlopen("libclblast.so.1", RTLD_NOW);
    if (!library) return;
    int (*sgemm)(int, int, int, size_t, size_t, size_t, float, cl_mem, size_t, size_t, cl_mem, size_t, size_t, float, cl_mem,
                 size_t, size_t, cl_command_queue *, cl_event *);
    *(void **)&sgemm = dlsym(library, "CLBlastSgemm");
    const cl_mem a = zeros(side * side), b = zeros(side * side), c = zeros(side * side);
    PRINT_TIME("gemm", rounds, 1, side,
               OK(sgemm(ROW_MAJOR, AS_IT_IS, AS_IT_IS, size, size, size, 1, a, 0, size, b, 0, size, 1, c, 0, size, &s.queue, NULL)));
    OK(clReleaseMemObject(a) | clReleaseMemObject(b) | clReleaseMemObject(c));
}

int main(int count, char **words) {
    static char text[1 << 16], name[256];
    const char *source = text;
    CHECK(count == 3 || count == 4);
    mean_of = count == 4 ? atoi(words[3]) : 0;
    const int scale = atoi(words[2]), rounds = mean_of ? mean_of : LAUNCHES;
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
        PRINT_TIME(workloads[index].name, rounds, 1, workloads[index].sizes[scale],
                   launch(kernel, buffers, workloads[index].dimensions, size, (cl_int)size));
        OK(clReleaseKernel(kernel));
    }
    if (scale != SIMULATOR && mean_of != 1) {
        const cl_kernel kernel = clCreateKernel(program, "tiny", NULL);
        PRINT_TIME("tiny", LAUNCHES, TINY_LAUNCHES, 512, launch(kernel, buffers, 1, size, 0));
        OK(clReleaseKernel(kernel));
        gemm(scale == GPU ? 4096 : 512, rounds);
    }
    OK(clReleaseProgram(program) | clReleaseMemObject(buffers[0]) | clReleaseMemObject(buffers[1]));
    close_session(s);
    return 0;
}
