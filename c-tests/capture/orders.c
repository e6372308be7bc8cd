/* `orders NAME`: programs whose commands end in an unusual order, or whose results come a long way round. */
#include <client.h>

#define N 256
#define NO_EVENTS 0, NULL, NULL

static const char SOURCE[] =
    "#ifndef OFF\n#define OFF 1\n#endif\n"
    "kernel void slow(global uint *x) { uint n = *x; for (int i = 0; i < 100000000; i++) n = n * n + i; *x = n; }\n"
    "kernel void both(global float *x, global int *y) { x[get_global_id(0)] *= OFF; y[get_global_id(0)] = 7; }\n"
    "kernel void paint(write_only image2d_t to) { write_imagef(to, (int2)(get_global_id(0), 0), (float4)(OFF)); }\n";

static session s;
static float numbers[N], found[N];

static cl_mem of_numbers(void) { return create_buffer(s, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers); }

static cl_mem of_zeros(size_t size) { return create_buffer(s, CL_MEM_COPY_HOST_PTR, size, calloc(size, 1)); }

static void launch(const char *name, size_t items, cl_mem first, cl_mem second) {
    const cl_kernel kernel = build_kernel(s, SOURCE, name);
    OK(clSetKernelArg(kernel, 0, sizeof first, &first));
    if (second) OK(clSetKernelArg(kernel, 1, sizeof second, &second));
    OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &items, (size_t[]){1}, NO_EVENTS));
}

static void expect_numbers(cl_mem buffer) {
    OK(clEnqueueReadBuffer(s.queue, buffer, CL_TRUE, 0, sizeof found, found, NO_EVENTS));
    CHECK(!memcmp(found, numbers, sizeof found));
}

static void map_after_a_read(void) {
    static float aside[N];
    const cl_mem buffer = of_zeros(sizeof numbers);
    cl_event done;
    OK(clEnqueueReadBuffer(s.queue, of_numbers(), CL_FALSE, 0, sizeof aside, aside, NO_EVENTS));
    void *mapped =
        clEnqueueMapBuffer(s.queue, buffer, CL_FALSE, CL_MAP_WRITE_INVALIDATE_REGION, 0, sizeof numbers, 0, NULL, &done, NULL);
    OK(clWaitForEvents(1, &done));
    OK(clEnqueueUnmapMemObject(s.queue, buffer, memcpy(mapped, numbers, sizeof numbers), NO_EVENTS));
    expect_numbers(buffer);
}

static void read_into_an_unfinished_map(void) {
    const cl_mem from = of_numbers(), to = of_zeros(sizeof numbers);
    launch("slow", 1, of_numbers(), NULL);
    void *mapped = clEnqueueMapBuffer(s.queue, to, CL_FALSE, CL_MAP_WRITE, 0, sizeof numbers, NO_EVENTS, NULL);
    OK(clEnqueueReadBuffer(s.queue, from, CL_FALSE, 0, sizeof numbers, mapped, NO_EVENTS));
    OK(clEnqueueUnmapMemObject(s.queue, to, mapped, NO_EVENTS));
    expect_numbers(to);
}

static void write_from_an_unfinished_read(void) {
    const cl_mem buffer = of_numbers();
    const cl_event gate = clCreateUserEvent(s.context, NULL);
    OK(clEnqueueReadBuffer(s.queue, buffer, CL_FALSE, 0, sizeof found, found, 1, &gate, NULL));
    OK(clEnqueueWriteBuffer(s.queue, buffer, CL_FALSE, 0, sizeof found, found, NO_EVENTS));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

static void launch_beside_a_held_command(void) {
    s.queue = clCreateCommandQueue(s.context, s.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    const cl_event gate = clCreateUserEvent(s.context, NULL);
    OK(clEnqueueCopyBuffer(s.queue, of_numbers(), of_numbers(), 0, 0, sizeof numbers, 1, &gate, NULL));
    launch("both", N, of_numbers(), of_numbers());
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

/* Floats come back from a sub-buffer that lies beside integers, through a staging buffer, by a map, and in an image. */
static void detours(void) {
    const cl_mem pool = of_zeros(2 * sizeof numbers), stage = of_zeros(sizeof numbers);
    cl_mem parts[2];
    for (size_t i = 0; i < COUNT(parts); i++) {
        const cl_buffer_region region = {i * sizeof numbers, sizeof numbers};
        parts[i] = clCreateSubBuffer(pool, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    }
    OK(clEnqueueWriteBuffer(s.queue, parts[0], CL_TRUE, 0, sizeof numbers, numbers, NO_EVENTS));
    launch("both", N, parts[0], parts[1]);
    OK(clEnqueueReadBuffer(s.queue, parts[0], CL_TRUE, 0, sizeof found, found, NO_EVENTS));
    OK(clEnqueueCopyBuffer(s.queue, parts[0], stage, 0, 0, sizeof numbers, NO_EVENTS));
    void *mapped = clEnqueueMapBuffer(s.queue, stage, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, sizeof numbers, NO_EVENTS, NULL);
    OK(clEnqueueUnmapMemObject(s.queue, stage, mapped, NO_EVENTS));

    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = N / 4, .image_height = 1};
    const cl_mem image = clCreateImage(s.context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_RGBA, CL_FLOAT}, &shape, numbers, NULL);
    launch("paint", N / 4, image, NULL);
    OK(clEnqueueReadImage(s.queue, image, CL_TRUE, (size_t[]){0, 0, 0}, (size_t[]){N / 4, 1, 1}, 0, 0, found, NO_EVENTS));
}

/* One argument points just past the end of its allocation. A list that is longer than a record keeps names the others,
 * newest first, and leaves out the oldest. */
static void many_pointers(void) {
    static void *listed[5000];
    float *all[4];
    for (size_t i = 0; i < COUNT(all); i++) all[i] = clSVMAlloc(s.context, 0, sizeof numbers << 4 * i, 0);
    for (size_t i = 0; i < COUNT(listed); i++) listed[i] = all[i < 4500 ? 3 : 2];
    const cl_kernel kernel = build_kernel(s, "kernel void ends(global float *first, global float *end) { end[-1] = 5; }", "ends");
    OK(clSetKernelArgSVMPointer(kernel, 0, all[1]));
    OK(clSetKernelArgSVMPointer(kernel, 1, all[1] + 16 * N));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof listed, listed));
    clSVMFree(s.context, clSVMAlloc(s.context, 0, 64, 0));
    OK(clEnqueueTask(s.queue, kernel, NO_EVENTS));
}

static void freed_argument(void) {
    const cl_kernel kernel = build_kernel(s, SOURCE, "slow");
    void *pointer = clSVMAlloc(s.context, 0, 64, 0);
    OK(clSetKernelArgSVMPointer(kernel, 0, pointer));
    clSVMFree(s.context, pointer);
    /* The event is never set, so the kernel never touches the freed memory. */
    const cl_event gate = clCreateUserEvent(s.context, NULL);
    OK(clEnqueueTask(s.queue, kernel, 1, &gate, NULL));
    _Exit(EXIT_SUCCESS);
}

/* The source is longer than a record keeps, and its last line comes from the environment. */
static void long_source(void) {
    static char blank_lines[2000001];
    const char *strings[] = {memset(blank_lines, '\n', sizeof blank_lines - 1), getenv("LAST_LINE")};
    CHECK(clCreateProgramWithSource(s.context, 2, strings, NULL, NULL));
}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"map_after_a_read", map_after_a_read},
                  {"read_into_an_unfinished_map", read_into_an_unfinished_map},
                  {"write_from_an_unfinished_read", write_from_an_unfinished_read},
                  {"launch_beside_a_held_command", launch_beside_a_held_command},
                  {"many_pointers", many_pointers},
                  {"freed_argument", freed_argument},
                  {"long_source", long_source},
                  {"detours", detours}};
    CHECK(argc == 2);
    s = open_session(0);
    for (int i = 0; i < N; i++) numbers[i] = i;
    size_t at = 0;
    while (strcmp(scenes[at].name, argv[1])) CHECK(++at < COUNT(scenes));
    scenes[at].play();
    OK(clFinish(s.queue));
    return 0;
}
