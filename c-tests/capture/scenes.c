/* Programs to capture: `scenes NAME`. Each checks its own results, so it also shows that a capture does no harm. */
#include <client.h>

#include <CL/cl_gl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define N 256
#define NO_EVENTS 0, NULL, NULL

static const char SOURCE[] =
    "kernel void add(global int *x, int n) { x[get_global_id(0)] += n; }\n"
    "kernel void sum(global const int *a, global const int *b, global int *c) {\n"
    "    c[get_global_id(0)] = a[get_global_id(0)] + b[get_global_id(0)]; }\n"
    "kernel void scale(global float *x, float by) { x[get_global_id(0)] *= by; }\n"
    "kernel void root(global const float *x, global float *y) { y[get_global_id(0)] = sqrt(x[get_global_id(0)]); }\n"
    "typedef struct node { global struct node *next; long value; } node;\n"
    "kernel void walk(global node *at) { for (long n = 0; at; at = at->next) at->value = n += at->value; }\n"
    "typedef struct { int values[N]; } table;\n"
    "kernel void pick(global int *x, table from) { x[get_global_id(0)] = from.values[get_global_id(0)]; }\n"
    "kernel void flip(read_only image2d_t from, sampler_t how, write_only image2d_t to) {\n"
    "    int2 at = (int2)(get_global_id(0) % 8, get_global_id(0) / 8);\n"
    "    write_imageui(to, at, read_imageui(from, how, (int2)(7 - at.x, at.y))); }\n";

static session s;
static cl_program program;
static cl_int status;
static int numbers[N];

static cl_kernel kernel(const char *name) {
    if (!program) {
        program = clCreateProgramWithSource(s.context, 1, (const char *[]){SOURCE}, NULL, &status);
        OK(clBuildProgram(program, 0, NULL, "-DN=256", NULL, NULL));
    }
    const cl_kernel made = clCreateKernel(program, name, NULL);
    CHECK(made);
    return made;
}

static void launch(cl_command_queue queue, cl_kernel kernel, size_t items, cl_event after, cl_event *event) {
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, (size_t[]){1}, !!after, after ? &after : NULL, event));
}

#define SET(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof(value), &(value)))

static void add(cl_command_queue queue, cl_mem buffer, size_t items, int n, cl_event after) {
    const cl_kernel adding = kernel("add");
    SET(adding, 0, buffer);
    SET(adding, 1, n);
    launch(queue, adding, items, after, NULL);
    OK(clReleaseKernel(adding));
}

static cl_mem of_numbers(void) { return create_buffer(s, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers); }

static void expect(cl_command_queue queue, cl_mem buffer, int index, int value) {
    int found[N];
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof found, found, NO_EVENTS));
    CHECK_EQUAL(found[index], value);
}

/* Four launches, on floats: scale, scale, root, scale. A number after the name is the second factor. */
static void pipeline(const char *factor) {
    float x[N], by[] = {2, factor ? atof(factor) : 3, 0.5f};
    for (int i = 0; i < N; i++) x[i] = i;
    const cl_mem a = create_buffer(s, CL_MEM_COPY_HOST_PTR, sizeof x, x), b = create_buffer(s, 0, sizeof x, NULL);
    const cl_kernel scale = kernel("scale"), root = kernel("root");
    SET(root, 0, a);
    SET(root, 1, b);
    for (int step = 0; step < 3; step++) {
        if (step == 2) launch(s.queue, root, N, NULL, NULL);
        SET(scale, 0, *(step < 2 ? &a : &b));
        SET(scale, 1, by[step]);
        launch(s.queue, scale, N, NULL, NULL);
    }
    OK(clEnqueueReadBuffer(s.queue, b, CL_TRUE, 0, sizeof x, x, NO_EVENTS));
}

static void aliases(void) {
    const cl_mem whole = of_numbers();
    const cl_mem half = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){512, 512}, &status);
    const cl_kernel sum = kernel("sum"), pick = kernel("pick");
    SET(sum, 0, whole);
    SET(sum, 1, half);
    SET(sum, 2, half);
    launch(s.queue, sum, N / 2, NULL, NULL);
    expect(s.queue, whole, 129, 130);

    /* A released parent that a query gives back. */
    cl_mem again;
    OK(clReleaseMemObject(whole));
    OK(clGetMemObjectInfo(half, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof again, &again, NULL));
    OK(clRetainMemObject(again));
    SET(pick, 0, again);
    SET(pick, 1, numbers);
    launch(s.queue, pick, N, NULL, NULL);
    expect(s.queue, again, 255, 255);

    static int own[N];
    const cl_mem borrowed = create_buffer(s, CL_MEM_USE_HOST_PTR, sizeof own, memcpy(own, numbers, sizeof own));
    add(s.queue, borrowed, N, 5, NULL);
    CHECK(clEnqueueMapBuffer(s.queue, borrowed, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 8, 8, NO_EVENTS, NULL) == own + 2);
    own[2] *= 10;
    OK(clEnqueueUnmapMemObject(s.queue, borrowed, own + 2, NO_EVENTS));
    expect(s.queue, borrowed, 2, 70);
}

/* Floats and integers in two parts of one buffer. */
static void mixed(void) {
    const char *source = "kernel void both(global float *x, global int *y) { *x = 1; *y = 5; }";
    program = clCreateProgramWithSource(s.context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    const cl_kernel both = kernel("both");
    const cl_mem whole = of_numbers();
    for (int i = 0; i < 2; i++) {
        const cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){512 * i, 512}, NULL);
        SET(both, i, part);
    }
    launch(s.queue, both, 1, NULL, NULL);
    expect(s.queue, whole, 128, 5);
}

/* What nothing wrote comes back too, and is other garbage in each process. */
static void unwritten(void) {
    int *litter[64], found[N];
    for (size_t i = 0; i < COUNT(litter) * N; i++) (i % N ? litter[i / N] : (litter[i / N] = malloc(sizeof found)))[i % N] = getpid();
    for (size_t i = 0; i < COUNT(litter); i++) free(litter[i]);
    const cl_mem a = of_numbers(), hidden = create_buffer(s, CL_MEM_HOST_NO_ACCESS, sizeof found, NULL);
    const cl_mem copy = create_buffer(s, 0, sizeof found, NULL);
    const cl_kernel sum = kernel("sum");
    SET(sum, 0, a);
    SET(sum, 1, a);
    SET(sum, 2, hidden);
    launch(s.queue, sum, 3, NULL, NULL);
    OK(clEnqueueCopyBuffer(s.queue, hidden, copy, 0, 0, sizeof found / 2, NO_EVENTS));
    expect(s.queue, copy, 2, 4);
}

enum { SIZE = 1 << 15 };

/* A CPU driver takes its next buffers from these blocks. */
static void free_secrets(void) {
    static const char SECRET[16] = "a-freed-password";
    char *litter[16];
    for (size_t i = 0; i < COUNT(litter); i++) {
        litter[i] = malloc(SIZE);
        for (size_t at = 0; at < SIZE; at++) ((volatile char *)litter[i])[at] = SECRET[at % sizeof SECRET];
    }
    for (size_t i = 0; i + 1 < COUNT(litter); i++) free(litter[i]);
}

/* Another queue reads two new buffers: one before its first write has run, and one whose first write is cancelled. */
static void overtaken(void) {
    static char given[SIZE], found[SIZE];
    const cl_command_queue other = clCreateCommandQueue(s.context, s.device, 0, NULL);
    for (cl_int outcome = CL_COMPLETE; outcome >= -1; outcome--) {
        free_secrets();
        const cl_mem buffer = create_buffer(s, 0, SIZE, NULL);
        const cl_event gate = clCreateUserEvent(s.context, NULL);
        cl_event write;
        OK(clEnqueueWriteBuffer(s.queue, buffer, CL_FALSE, 0, SIZE, given, 1, &gate, &write));
        if (outcome < 0) OK(clSetUserEventStatus(gate, outcome));
        OK(clEnqueueReadBuffer(other, buffer, CL_TRUE, 0, SIZE, found, NO_EVENTS));
        if (outcome == CL_COMPLETE) OK(clSetUserEventStatus(gate, outcome) | clFinish(s.queue));
    }
}

/* Uses memory of every kind that nothing has written all of, and that a CPU driver takes from the freed heap. */
static void heap(void) {
    static char found[SIZE];
    free_secrets();
    const cl_mem partly = create_buffer(s, 0, SIZE, NULL), mapped = create_buffer(s, 0, SIZE, NULL);
    const cl_mem covered = create_buffer(s, 0, sizeof numbers, NULL);
    char *coarse = clSVMAlloc(s.context, CL_MEM_READ_WRITE, SIZE, 0);
    char *fine = clSVMAlloc(s.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, SIZE, 0);
    const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 128, SIZE / 128 / 4, 0, 0, 0, 0, 0, 0, {NULL}};
    const cl_mem image = clCreateImage(s.context, 0, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8}, &shape, NULL, NULL);
    CHECK(coarse && fine && image);

    OK(clEnqueueWriteBuffer(s.queue, covered, CL_TRUE, 0, sizeof numbers, numbers, NO_EVENTS));
    OK(clEnqueueWriteBuffer(s.queue, partly, CL_TRUE, 0, sizeof numbers, numbers, NO_EVENTS));
    add(s.queue, partly, N, 1, NULL);
    expect(s.queue, partly, 7, 8);
    int *ints = clEnqueueMapBuffer(s.queue, mapped, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, SIZE, NO_EVENTS, NULL);
    ints[0] = 5;
    OK(clEnqueueUnmapMemObject(s.queue, mapped, ints, NO_EVENTS));
    expect(s.queue, mapped, 0, 5);
    fine[0] = 9;
    OK(clEnqueueSVMMemcpy(s.queue, CL_TRUE, coarse, fine, 1, NO_EVENTS));
    OK(clEnqueueSVMMemcpy(s.queue, CL_TRUE, found, coarse, SIZE, NO_EVENTS));
    CHECK_EQUAL(found[0], 9);
    OK(clEnqueueReadImage(s.queue, image, CL_TRUE, (size_t[3]){0}, (size_t[]){128, SIZE / 128 / 4, 1}, 0, 0, found, NO_EVENTS));
}

static void CL_CALLBACK write_seven(void *arguments) { **(int **)arguments = 7; }

/* A native kernel writes where a capture cannot follow, before the buffer's first use in any other command. */
static void native_write(void) {
    cl_mem buffer = create_buffer(s, 0, sizeof numbers, NULL), argument = buffer;
    OK(clEnqueueNativeKernel(s.queue, write_seven, &argument, sizeof argument, 1, &buffer, (const void *[]){&argument}, NO_EVENTS));
    OK(clFinish(s.queue));
    expect(s.queue, buffer, 0, 7);
}

/* Takes the roots of `first`, which the host writes behind CL_MEM_USE_HOST_PTR without a map, and then of 16. */
static void host_writes(float first) {
    static _Alignas(4096) float x[N];
    float y[N];
    const cl_mem from = create_buffer(s, CL_MEM_USE_HOST_PTR, sizeof x, x), to = create_buffer(s, 0, sizeof y, NULL);
    const cl_kernel root = kernel("root");
    SET(root, 0, from);
    SET(root, 1, to);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < N; i++) x[i] = round ? 16 : first;
        launch(s.queue, root, N, NULL, NULL);
        OK(clEnqueueReadBuffer(s.queue, to, CL_TRUE, 0, sizeof y, y, NO_EVENTS));
    }
    CHECK(y[0] == 4);
}

/* The host writes `value` behind CL_MEM_USE_HOST_PTR between two launches, and has not waited for the first. */
static void unwaited(float value, int waits_at_all) {
    static _Alignas(4096) float x[2];
    const char *source = "kernel void root(global float *x, int at) { ((volatile global float *)x)[at] = sqrt(x[at]); }";
    const cl_kernel root = build_kernel(s, source, "root");
    x[0] = x[1] = 16;
    const cl_mem buffer = create_buffer(s, CL_MEM_USE_HOST_PTR, sizeof x, x);
    SET(root, 0, buffer);
    SET(root, 1, numbers[0]);
    launch(s.queue, root, 1, NULL, NULL);
    OK(clFlush(s.queue));
    if (!waits_at_all) {
        while (*(volatile float *)x == 16) usleep(100);
        sleep(1);
    }
    x[1] = value;
    SET(root, 1, numbers[1]);
    launch(s.queue, root, 1, NULL, NULL);
    if (!waits_at_all) _exit(0);
}

/* Takes the root of -1, in a kernel that has its floats as bytes or in one that a user event holds back. */
static void hidden_nan(int is_in_bytes) {
    const char *source = "kernel void root(global char *x) { *(global float *)x = sqrt(*(global float *)x); }";
    const cl_kernel root = is_in_bytes ? build_kernel(s, source, "root") : kernel("root");
    float x = -1;
    const cl_mem buffer = create_buffer(s, CL_MEM_COPY_HOST_PTR, sizeof x, &x);
    const cl_event gate = is_in_bytes ? NULL : clCreateUserEvent(s.context, NULL);
    SET(root, 0, buffer);
    if (gate) SET(root, 1, buffer);
    launch(s.queue, root, 1, gate, NULL);
    if (gate) OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clEnqueueReadBuffer(s.queue, buffer, CL_TRUE, 0, sizeof x, &x, NO_EVENTS));
}

/* The program may use SVM on one queue while its free waits on another. */
static void queued_free(void) {
    const cl_command_queue other = clCreateCommandQueue(s.context, s.device, 0, NULL);
    void *svm = clSVMAlloc(s.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, sizeof numbers, 0);
    const cl_event gate = clCreateUserEvent(s.context, NULL);
    const cl_kernel adding = kernel("add");
    int found[N];
    OK(clEnqueueSVMFree(other, 1, &svm, NULL, NULL, 1, &gate, NULL));
    memcpy(svm, numbers, sizeof numbers);
    OK(clSetKernelArgSVMPointer(adding, 0, svm));
    SET(adding, 1, numbers[3]);
    launch(s.queue, adding, N, NULL, NULL);
    OK(clFinish(s.queue));
    OK(clEnqueueSVMMemcpy(s.queue, CL_TRUE, found, svm, sizeof found, NO_EVENTS));
    OK(clSetUserEventStatus(gate, CL_COMPLETE) | clFinish(other));
}

/* Builds the source with `-I headers`, and prints the names of its kernels. */
static void build(const char *source) {
    char names[64] = "none";
    program = clCreateProgramWithSource(s.context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 0, NULL, "-I headers", NULL, NULL) == CL_SUCCESS)
        OK(clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, sizeof names, names, NULL));
    puts(names);
}

/* Gives a result that depends on a buffer's address, which is another in each process. */
static void unrepeatable(void) {
    const char *source = "kernel void locate(global ulong *y) { *y = (ulong)y; }";
    program = clCreateProgramWithSource(s.context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_ulong y;
    const cl_mem to = create_buffer(s, 0, sizeof y, NULL);
    const cl_kernel locate = kernel("locate");
    SET(locate, 0, to);
    launch(s.queue, locate, 1, NULL, NULL);
    OK(clEnqueueReadBuffer(s.queue, to, CL_TRUE, 0, sizeof y, &y, NO_EVENTS));
}

/* Scales the first half of a buffer, and reads all of it. Nothing wrote it, unless `value` is given for each element. */
static void scaled(const char *value, float by) {
    float x[N];
    for (int i = 0; i < N; i++) x[i] = value ? atof(value) : 0;
    const cl_mem buffer = create_buffer(s, value ? CL_MEM_COPY_HOST_PTR : 0, sizeof x, value ? x : NULL);
    const cl_kernel scale = kernel("scale");
    SET(scale, 0, buffer);
    SET(scale, 1, by);
    launch(s.queue, scale, N / 2, NULL, NULL);
    OK(clEnqueueReadBuffer(s.queue, buffer, CL_TRUE, 0, sizeof x, x, NO_EVENTS));
}

/* Of the headers that the source names, the compiler reads outer.h and what that includes. */
static void conditions(void) {
    const char *source = "/*\n#include \"private.h\"\n*/\n#ifndef __OPENCL_VERSION__\n#include \"private.h\"\n#include NAME\n#endif\n"
                         "#if WANTED > 1\n#include \"outer.h\"\n#endif\n#if SEVEN != 7\n#include \"private.h\"\n#endif\n"
                         "kernel void add(global int *x, int n) { x[get_global_id(0)] += SEVEN * n; }";
    program = clCreateProgramWithSource(s.context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, "-DWANTED=2 -I headers -I headers/later", NULL, NULL));
    const cl_mem buffer = of_numbers();
    add(s.queue, buffer, N, 1, NULL);
    expect(s.queue, buffer, 1, 8);
}

static void images(void) {
    const cl_mem_flags accesses[] = {0, CL_MEM_HOST_NO_ACCESS, CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY};
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    const size_t zero[3] = {0};
    const struct {
        cl_image_desc desc;
        size_t region[3];
    } shapes[] = {
        {{CL_MEM_OBJECT_IMAGE1D, 8, 0, 0, 0, 0, 0, 0, 0, {NULL}}, {8, 1, 1}},
        {{CL_MEM_OBJECT_IMAGE1D_BUFFER, 8, 0, 0, 0, 0, 0, 0, 0, {of_numbers()}}, {8, 1, 1}},
        {{CL_MEM_OBJECT_IMAGE1D_ARRAY, 8, 0, 0, 3, 0, 0, 0, 0, {NULL}}, {8, 3, 1}},
        {{CL_MEM_OBJECT_IMAGE2D, 8, 4, 0, 0, 0, 0, 0, 0, {NULL}}, {8, 4, 1}},
        {{CL_MEM_OBJECT_IMAGE2D_ARRAY, 8, 4, 0, 2, 0, 0, 0, 0, {NULL}}, {8, 4, 2}},
        {{CL_MEM_OBJECT_IMAGE3D, 8, 4, 2, 0, 0, 0, 0, 0, {NULL}}, {8, 4, 2}},
    };
    const cl_mem from = of_numbers(), to = of_numbers();
    for (size_t i = 0; i < COUNT(shapes) * COUNT(accesses); i++) {
        const cl_mem_flags flags = CL_MEM_READ_WRITE | accesses[i % COUNT(accesses)];
        const size_t *region = shapes[i / COUNT(accesses)].region;
        const cl_mem image = clCreateImage(s.context, flags, &format, &shapes[i / COUNT(accesses)].desc, NULL, &status);
        OK(status);
        cl_mem_flags told;
        OK(clGetMemObjectInfo(image, CL_MEM_FLAGS, sizeof told, &told, NULL));
        CHECK_EQUAL(told & ~CL_MEM_COPY_HOST_PTR, flags);
        OK(clEnqueueCopyBufferToImage(s.queue, from, image, 4 * i, zero, (size_t[]){4, 1, 1}, NO_EVENTS));
        /* PoCL 3.1 crashes in a copy from an image that has a buffer behind it. */
        const cl_mem behind = shapes[i / COUNT(accesses)].desc.buffer;
        if (!behind) OK(clEnqueueCopyImageToBuffer(s.queue, image, to, zero, region, 0, NO_EVENTS));
        expect(s.queue, behind ? behind : to, 3, i + 3);
        OK(clReleaseMemObject(image));
    }

    cl_image_desc padded = shapes[3].desc;
    padded.image_row_pitch = 48;
    const cl_mem source = clCreateImage(s.context, CL_MEM_COPY_HOST_PTR, &format, &padded, numbers, NULL);
    const cl_mem flipped = clCreateImage(s.context, 0, &format, &shapes[3].desc, NULL, NULL);
    const cl_sampler sampler = clCreateSampler(s.context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, NULL);
    const cl_kernel flip = kernel("flip");
    size_t pitch;
    int found[N];
    OK(clEnqueueWriteImage(s.queue, source, CL_FALSE, (size_t[]){0, 2, 0}, (size_t[]){2, 2, 1}, 64, 0, numbers, NO_EVENTS));
    OK(clEnqueueFillImage(s.queue, source, (cl_uint[]){9, 0, 0, 0}, zero, (size_t[]){1, 1, 1}, NO_EVENTS));
    char *mapped = clEnqueueMapImage(s.queue, source, CL_TRUE, CL_MAP_WRITE, (size_t[]){2, 0, 0}, (size_t[]){3, 2, 1},
                                     &pitch, NULL, NO_EVENTS, NULL);
    mapped[pitch] = 77;
    OK(clEnqueueUnmapMemObject(s.queue, source, mapped, NO_EVENTS));
    SET(flip, 0, source);
    SET(flip, 1, sampler);
    SET(flip, 2, flipped);
    launch(s.queue, flip, 32, NULL, NULL);
    OK(clEnqueueReadImage(s.queue, flipped, CL_TRUE, zero, shapes[3].region, 40, 0, found, NO_EVENTS));
    CHECK(found[7] == 9 && found[15] == 77 && found[10] == 19 && found[37] == 16);
}

static atomic_int told;

/* The program owns the memory again, and spoils it at once. */
static void CL_CALLBACK spoil(cl_event event, cl_int state, void *memory) {
    CHECK(event && state == CL_COMPLETE && ((int *)memory)[1] == 4);
    memset(memory, 0xEE, sizeof numbers);
    told = 1;
}

static void unblocked(void) {
    static int relay[N], polled[N], called[N];
    const cl_mem a = of_numbers(), b = of_numbers();
    cl_event gate = clCreateUserEvent(s.context, NULL), event;

    /* Twice through the same host memory, before the first read can have run. */
    OK(clEnqueueReadBuffer(s.queue, a, CL_FALSE, 0, sizeof relay, relay, 1, &gate, NULL));
    OK(clEnqueueWriteBuffer(s.queue, b, CL_FALSE, 0, 64, relay + 8, NO_EVENTS));
    add(s.queue, a, N, 3, NULL);
    OK(clEnqueueReadBuffer(s.queue, a, CL_FALSE, 0, sizeof relay, relay, NO_EVENTS));
    OK(clEnqueueWriteBuffer(s.queue, b, CL_FALSE, 64, 64, relay, NO_EVENTS));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    expect(s.queue, b, 0, 8);
    expect(s.queue, b, 16, 3);

    OK(clEnqueueReadBuffer(s.queue, a, CL_FALSE, 0, sizeof polled, polled, 0, NULL, &event));
    OK(clFlush(s.queue));
    do OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    while (status != CL_COMPLETE);
    memset(polled, 0xEE, sizeof polled);

    gate = clCreateUserEvent(s.context, NULL);
    OK(clEnqueueReadBuffer(s.queue, a, CL_FALSE, 0, sizeof called, called, 1, &gate, &event));
    OK(clSetEventCallback(event, CL_COMPLETE, spoil, called));
    OK(clReleaseEvent(event));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFlush(s.queue));
    while (!told) usleep(100);
}

/* The host puts inputs in place after it has queued the commands that take them. */
static void late(void) {
    static int source[N];
    int *staging = clSVMAlloc(s.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, sizeof source, 0);
    const cl_mem a = of_numbers(), b = of_numbers();
    const cl_event gate = clCreateUserEvent(s.context, NULL);
    OK(clEnqueueWriteBuffer(s.queue, a, CL_FALSE, 0, sizeof source, source, 1, &gate, NULL));
    OK(clEnqueueWriteBuffer(s.queue, b, CL_FALSE, 0, sizeof(int), staging, NO_EVENTS));
    source[5] = staging[0] = 50;
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    for (int i = 1; i < 4; i++) {
        staging[i] = 50 + i;
        OK(clEnqueueWriteBuffer(s.queue, b, CL_FALSE, i * sizeof(int), sizeof(int), staging + i, NO_EVENTS));
    }
    expect(s.queue, a, 5, 50);
    expect(s.queue, b, 3, 53);
}

/* Mapped memory serves as the host's side of transfers, which may end at any moment of the unmap. */
static void pinned(void) {
    const cl_mem pin = create_buffer(s, CL_MEM_ALLOC_HOST_PTR, sizeof numbers, NULL), buffer = of_numbers();
    for (int round = 0; round < 100; round++) {
        int *host = clEnqueueMapBuffer(s.queue, pin, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, sizeof numbers, NO_EVENTS, NULL);
        host[0] = round;
        OK(clEnqueueWriteBuffer(s.queue, buffer, CL_FALSE, 8, sizeof(int), host, NO_EVENTS));
        add(s.queue, buffer, N, 1, NULL);
        OK(clEnqueueReadBuffer(s.queue, buffer, CL_FALSE, 0, sizeof numbers, host, NO_EVENTS));
        OK(clEnqueueUnmapMemObject(s.queue, pin, host, NO_EVENTS));
        expect(s.queue, pin, 2, round + 1);
    }
}

/* The less usual ways to come by a device, a context, a queue and a kernel. */
static void objects(void) {
    const cl_context_properties on_platform[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)s.platform, 0};
    cl_device_id part;
    cl_kernel all[8];
    OK(clReleaseContext(clCreateContextFromType(on_platform, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL)));
    OK(clCreateSubDevices(s.device, (cl_device_partition_property[]){CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0}, 1, &part, NULL));
    s.context = clCreateContext(on_platform, 1, &part, NULL, NULL, NULL);
    s.queue = clCreateCommandQueueWithProperties(s.context, part, (cl_queue_properties[]){CL_QUEUE_PROPERTIES, 2, 0}, NULL);
    const cl_mem buffer = of_numbers();
    const cl_kernel adding = kernel("add");
    OK(clCreateKernelsInProgram(program, COUNT(all), all, NULL));
    for (size_t i = 0; i < 6; i++) OK(clReleaseKernel(all[i]));
    SET(adding, 0, buffer);
    SET(adding, 1, numbers[4]);
    const cl_kernel clone = clCloneKernel(adding, NULL);
    SET(adding, 1, numbers[9]);
    OK(clEnqueueMigrateMemObjects(s.queue, 1, &buffer, 0, NO_EVENTS));
    launch(s.queue, clone, N, NULL, NULL);
    expect(s.queue, buffer, 1, 5);
}

static cl_event gates[8];
static atomic_int waiting;

static void *worker(void *gate) {
    const cl_command_queue queue = clCreateCommandQueue(s.context, s.device, 0, NULL);
    const cl_mem buffer = of_numbers();
    add(queue, buffer, N, 1, *(cl_event *)gate);
    waiting++;
    if (((cl_event *)gate - gates) % 2) OK(clFinish(queue));
    for (int round = 1; round < 20; round++) {
        expect(queue, buffer, 7, 7 + round);
        add(queue, buffer, N, 1, NULL);
    }
    OK(clFinish(queue));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(queue));
    return NULL;
}

/* Each thread blocks on what only this one can set. */
static void threads(void) {
    pthread_t workers[COUNT(gates)];
    kernel("add");
    for (size_t i = 0; i < COUNT(gates); i++) {
        gates[i] = clCreateUserEvent(s.context, NULL);
        OK(pthread_create(workers + i, NULL, worker, gates + i));
    }
    while (waiting < (int)COUNT(gates)) usleep(100);
    usleep(50000);
    for (size_t i = COUNT(gates); i--;) OK(clSetUserEventStatus(gates[i], CL_COMPLETE));
    for (size_t i = 0; i < COUNT(gates); i++) OK(pthread_join(workers[i], NULL));
}

static void *sharer(void *unused) {
    for (int round = 0; round < 100; round++) {
        int found[N];
        cl_event read;
        const cl_mem buffer = of_numbers();
        add(s.queue, buffer, N, round, NULL);
        OK(clEnqueueReadBuffer(s.queue, buffer, CL_FALSE, 0, sizeof found, found, 0, NULL, &read));
        OK(clWaitForEvents(1, &read) | clReleaseEvent(read) | clReleaseMemObject(buffer));
        CHECK_EQUAL(found[1], 1 + round);
        memset(found, 0xEE, sizeof found);
    }
    return unused;
}

/* Threads that queue reads on one queue at once. */
static void sharing(void) {
    pthread_t sharers[8];
    kernel("add");
    for (size_t i = 0; i < COUNT(sharers); i++) OK(pthread_create(sharers + i, NULL, sharer, NULL));
    for (size_t i = 0; i < COUNT(sharers); i++) OK(pthread_join(sharers[i], NULL));
}

/* Where commands end at once, each callback runs inside the one before. */
static void CL_CALLBACK read_again(cl_event event, cl_int state, void *buffer) {
    static int found, rounds;
    if (state != CL_COMPLETE || rounds++ == 40) return;
    OK(clEnqueueReadBuffer(s.queue, buffer, CL_FALSE, rounds * sizeof found, sizeof found, &found, 0, NULL, &event));
    OK(clSetEventCallback(event, CL_COMPLETE, read_again, buffer));
}

static void chain(void) { read_again(NULL, CL_COMPLETE, of_numbers()); }

typedef struct node {
    struct node *next;
    cl_long value;
} node;

static void svm(void) {
    const cl_kernel adding = kernel("add"), walk = kernel("walk");
    int *coarse = clSVMAlloc(s.context, CL_MEM_READ_WRITE, sizeof numbers, 0), found[N];
    OK(clEnqueueSVMMemcpy(s.queue, CL_FALSE, coarse, numbers, sizeof numbers / 2, NO_EVENTS));
    OK(clEnqueueSVMMap(s.queue, CL_TRUE, CL_MAP_WRITE, coarse + 64, 64, NO_EVENTS));
    coarse[65] = 1000;
    OK(clEnqueueSVMUnmap(s.queue, coarse + 64, NO_EVENTS));
    OK(clSetKernelArgSVMPointer(adding, 0, coarse + 64));
    SET(adding, 1, numbers[5]);
    launch(s.queue, adding, 32, NULL, NULL);
    OK(clEnqueueSVMMemcpy(s.queue, CL_TRUE, found, coarse, sizeof found, NO_EVENTS));
    CHECK(found[63] == 63 && found[64] == 69 && found[65] == 1005);

    /* A list that winds through two allocations, which the host writes without a map. */
    node *halves[2];
    for (int i = 0; i < 2; i++) halves[i] = clSVMAlloc(s.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, 8 * sizeof(node), 0);
    for (int i = 0; i < 16; i++) halves[i % 2][i / 2] = (node){i < 15 ? &halves[(i + 1) % 2][(i + 1) / 2] : NULL, 1};
    OK(clSetKernelArgSVMPointer(walk, 0, halves[0]));
    OK(clSetKernelExecInfo(walk, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof *halves, &halves[1]));
    for (int round = 0; round < 2; round++) {
        launch(s.queue, walk, 1, NULL, NULL);
        OK(clFinish(s.queue));
        CHECK_EQUAL(halves[1][7].value, round ? 120 : 16);
        halves[1][7].value = 0;
    }
    clSVMFree(s.context, coarse);
    OK(clEnqueueSVMFree(s.queue, 2, (void **)halves, NULL, NULL, NO_EVENTS));
    OK(clFinish(s.queue));
}

/* Needs `headers/outer.h`, which defines SEVEN through files of its own. */
static void programs(void) {
    static char comment[(1 << 20) + 100];
    memset(comment, '/', sizeof comment - 1);
    const char *texts[] = {comment, "\n#include \"outer.h\"\n#include \"given.h\"\nkernel void add(global int *x, int n) {",
                           "x[get_global_id(0)] += twice(SEVEN * n); }CUT", "int twice(int x);", "int twice(int x) { return 2 * x; }"};
    cl_program parts[] = {clCreateProgramWithSource(s.context, 3, texts, (size_t[]){0, 0, strlen(texts[2]) - 3}, NULL),
                          clCreateProgramWithSource(s.context, 1, texts + 4, NULL, NULL)};
    const cl_program header = clCreateProgramWithSource(s.context, 1, texts + 3, NULL, NULL);
    OK(clCompileProgram(parts[0], 0, NULL, "-I headers", 1, &header, (const char *[]){"given.h"}, NULL, NULL));
    OK(clCompileProgram(parts[1], 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    program = clLinkProgram(s.context, 0, NULL, NULL, 2, parts, NULL, NULL, NULL);
    const cl_mem buffer = of_numbers();
    add(s.queue, buffer, N, 1, NULL);
    expect(s.queue, buffer, 1, 15);
}

static void binary(void) {
    size_t size;
    program = clCreateProgramWithSource(s.context, 1, (const char *[]){SOURCE}, (size_t[]){strchr(SOURCE, '\n') - SOURCE}, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    const unsigned char *code = malloc(size);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof code, &code, NULL));
    program = clCreateProgramWithBinary(s.context, 1, &s.device, &size, &code, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    const cl_mem buffer = of_numbers();
    add(s.queue, buffer, N, 2, NULL);
    expect(s.queue, buffer, 1, 3);
}

static void mistakes(void) {
    const cl_mem buffer = of_numbers();
    CHECK_EQUAL(clEnqueueWriteBuffer(s.queue, buffer, CL_TRUE, 4, sizeof numbers, numbers, NO_EVENTS), CL_INVALID_VALUE);
    CHECK_EQUAL(clEnqueueWriteBuffer(s.queue, buffer, CL_TRUE, 0, SIZE_MAX >> 8, numbers, NO_EVENTS), CL_INVALID_VALUE);
    CHECK_EQUAL(clEnqueueReadBuffer(s.queue, buffer, CL_FALSE, 0, SIZE_MAX, numbers, NO_EVENTS), CL_INVALID_VALUE);
    CHECK_EQUAL(clEnqueueReadBuffer(s.queue, NULL, CL_TRUE, 0, 4, numbers, NO_EVENTS), CL_INVALID_MEM_OBJECT);
    CHECK(!clCreateBuffer(s.context, 0, 64, (void *)8, NULL));
    /* PoCL gives a context although the call fails, and may abort at its last release. */
    const cl_context empty = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ACCELERATOR, NULL, NULL, NULL);
    if (empty) OK(clRetainContext(empty) | clReleaseContext(empty));
    expect(s.queue, buffer, 9, 9);
}

static void CL_CALLBACK nothing(void *arguments) { (void)arguments; }

/* `count` uploads of `size` bytes, each to a buffer of its own. They differ if `step` is not 0. */
static void uploads(size_t count, size_t size, cl_ulong step) {
    cl_ulong *bytes = calloc(size, 1);
    for (size_t i = 0; i < count; i++) {
        for (size_t at = 0; at < size / sizeof *bytes; at += 512) bytes[at] = at + (i * step << 32);
        const cl_mem buffer = create_buffer(s, 0, size, NULL);
        OK(clEnqueueWriteBuffer(s.queue, buffer, CL_TRUE, 0, size, bytes, NO_EVENTS));
        OK(clReleaseMemObject(buffer));
    }
}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"aliases", aliases}, {"unwritten", unwritten}, {"images", images}, {"unblocked", unblocked}, {"threads", threads},
                  {"svm", svm}, {"programs", programs}, {"binary", binary}, {"mistakes", mistakes}, {"late", late},
                  {"pinned", pinned}, {"objects", objects}, {"sharing", sharing}, {"chain", chain}, {"mixed", mixed},
                  {"heap", heap}, {"native-write", native_write}, {"conditions", conditions}, {"unrepeatable", unrepeatable},
                  {"overtaken", overtaken}, {"queued-free", queued_free}};
    CHECK(argc > 1);
    s = open_session(0);
    for (int i = 0; i < N; i++) numbers[i] = i;
    if (!strcmp(argv[1], "pipeline")) {
        pipeline(argv[2]);
    } else if (!strcmp(argv[1], "uploads") && argc == 5) {
        uploads(atol(argv[2]), atol(argv[3]), atol(argv[4]));
    } else if (!strcmp(argv[1], "host-writes") && argc == 3) {
        host_writes(atof(argv[2]));
    } else if (!strcmp(argv[1], "unwaited") && argc > 2) {
        unwaited(atof(argv[2]), argc == 3);
    } else if (!strcmp(argv[1], "hidden-nan") && argc == 3) {
        hidden_nan(!strcmp(argv[2], "bytes"));
    } else if (!strcmp(argv[1], "build") && argc == 3) {
        build(argv[2]);
    } else if (!strcmp(argv[1], "scaled") && argc > 2) {
        scaled(argv[3], atof(argv[2]));
    } else if (!strcmp(argv[1], "native")) {
        OK(clEnqueueNativeKernel(s.queue, nothing, NULL, 0, 0, NULL, NULL, NO_EVENTS));
    } else if (!strcmp(argv[1], "system")) {
        OK(clSetKernelArgSVMPointer(kernel("add"), 0, numbers));
    } else if (!strcmp(argv[1], "gl")) {
        CHECK(clCreateContext((cl_context_properties[]){CL_GL_CONTEXT_KHR, 0x1000, 0}, 1, &s.device, NULL, NULL, NULL));
    } else if (!strcmp(argv[1], "il")) {
        program = clCreateProgramWithIL(s.context, "\3\2#\7\0 and so on", 15, NULL);
        OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
        add(s.queue, of_numbers(), N, 1, NULL);
    } else if (!strcmp(argv[1], "unknown")) {
        CHECK(clGetExtensionFunctionAddressForPlatform(s.platform, "clWhichPlatformMOCK"));
    } else {
        size_t at = 0;
        while (strcmp(scenes[at].name, argv[1])) CHECK(++at < COUNT(scenes));
        scenes[at].play();
    }
    OK(clFinish(s.queue));
    close_session(s);
    return 0;
}
