/* memory_access FILE SIDE COUNT: launches each kernel of memory_access.cl COUNT times on SIDE * SIDE floats, and checks
 * its result. Prints the device's name, and then each kernel's name with its best time on the device in microseconds. */
#include "client.h"

enum { TILE = 32, ROWS = 8, MEMBERS = 8, TRANSPOSES = 3 };

static const char *const names[] = {"naive", "tiled", "padded", "array_of_structs", "struct_of_arrays"};

static double microseconds(cl_event event) {
    cl_ulong start, end;
    OK(clWaitForEvents(1, &event));
    OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    OK(clReleaseEvent(event));
    return (double)(end - start) / 1e3;
}

static void check_result(size_t kernel, const float *in, const float *out, size_t side) {
    const size_t step = kernel == TRANSPOSES ? MEMBERS : 1;
    for (size_t at = 0; at < side * side && kernel < TRANSPOSES; at++) CHECK(out[at] == in[at % side * side + at / side]);
    for (size_t at = 0; at < side * side / MEMBERS && kernel >= TRANSPOSES; at++) CHECK(out[at * step] == in[at * step] + 1);
}

int main(int count, char **words) {
    static char text[1 << 16], name[256];
    const char *source = text;
    CHECK(count == 4);
    const size_t side = (size_t)atoi(words[2]), bytes = side * side * sizeof(float);
    FILE *file = fopen(words[1], "rb");
    CHECK(file && fread(text, 1, sizeof text - 1, file) > 0 && side > 0 && side % (2 * TILE) == 0);
    fclose(file);
    float *in = malloc(bytes), *out = malloc(bytes);
    CHECK(in && out);
    for (size_t at = 0; at < side * side; at++) in[at] = (float)(at % 1000003);

    const session s = open_session(CL_QUEUE_PROFILING_ENABLE);
    OK(clGetDeviceInfo(s.device, CL_DEVICE_NAME, sizeof name, name, NULL));
    puts(name);
    const cl_program program = clCreateProgramWithSource(s.context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 1, &s.device, NULL, NULL, NULL));
    const cl_mem to = create_buffer(s, CL_MEM_READ_WRITE, bytes, NULL), from = create_buffer(s, CL_MEM_COPY_HOST_PTR, bytes, in);
    for (size_t index = 0; index < COUNT(names); index++) {
        const cl_uint dimensions = index < TRANSPOSES ? 2 : 1;
        const cl_int n = (cl_int)(dimensions == 2 ? side : side * side / MEMBERS);
        const size_t global[] = {(size_t)n, side / TILE * ROWS}, local[] = {dimensions == 2 ? TILE : TILE * ROWS, ROWS};
        const cl_kernel kernel = clCreateKernel(program, names[index], NULL);
        OK(clSetKernelArg(kernel, 0, sizeof to, &to) | clSetKernelArg(kernel, 1, sizeof from, &from));
        OK(clSetKernelArg(kernel, 2, sizeof n, &n));
        OK(clEnqueueFillBuffer(s.queue, to, &(float){-1}, sizeof(float), 0, bytes, 0, NULL, NULL));
        double best = 1e30;
        for (int left = atoi(words[3]); left > 0; left--) {
            cl_event event;
            OK(clEnqueueNDRangeKernel(s.queue, kernel, dimensions, NULL, global, local, 0, NULL, &event));
            const double time = microseconds(event);
            best = time < best ? time : best;
        }
        OK(clEnqueueReadBuffer(s.queue, to, CL_TRUE, 0, bytes, out, 0, NULL, NULL));
        check_result(index, in, out, side);
        printf("%s %.2f\n", names[index], best);
        OK(clReleaseKernel(kernel));
    }
    OK(clReleaseProgram(program) | clReleaseMemObject(to) | clReleaseMemObject(from));
    close_session(s);
    free(in);
    free(out);
    return 0;
}
