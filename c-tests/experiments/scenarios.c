/* Programs to experiment on. The first argument names one; each prints what it sees, for the test to judge. */
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#include "client.h"
#include <stdatomic.h>
#include <time.h>

static session s;

static cl_mem try_buffer(size_t size) {
    cl_int status;
    const cl_mem buffer = clCreateBuffer(s.context, CL_MEM_READ_WRITE, size, NULL, &status);
    CHECK_EQUAL(buffer == NULL, status != CL_SUCCESS);
    printf("%d ", status);
    return buffer;
}

static void buffers(char **args) {
    for (int left = atoi(args[0]); left > 0; left--) {
        const cl_mem buffer = try_buffer(64);
        if (buffer) OK(clReleaseMemObject(buffer));
    }
}

static void timed_finish(char **args) {
    (void)args;
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    OK(clFinish(s.queue));
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%ld", (end.tv_sec - start.tv_sec) * 1000 + (end.tv_nsec - start.tv_nsec) / 1000000);
}

static cl_mem try_image(size_t side) {
    cl_int status;
    const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    const cl_mem image = clCreateImage2D(s.context, CL_MEM_READ_ONLY, &format, side, side, 0, NULL, &status);
    printf("%d ", status);
    return image;
}

/* For a limit of 4096 bytes. */
static void memory(char **args) {
    (void)args;
    const cl_mem whole = try_buffer(4096);
    const cl_buffer_region region = {0, 1024};
    const cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    OK(clRetainMemObject(part));
    OK(clReleaseMemObject(part));
    OK(clReleaseMemObject(whole));
    try_buffer(1);
    OK(clReleaseMemObject(part));

    printf("image ");
    try_image(64);
    const cl_mem image = try_image(32);
    try_buffer(1);
    OK(clReleaseMemObject(image));

    void *shared = clSVMAlloc(s.context, CL_MEM_READ_WRITE, 4000, 0);
    printf("svm %d %d ", !!shared, !!clSVMAlloc(s.context, CL_MEM_READ_WRITE, 100, 0));
    OK(clEnqueueSVMFree(s.queue, 1, &shared, NULL, NULL, 0, NULL, NULL));
    OK(clFinish(s.queue));
    clSVMFree(s.context, clSVMAlloc(s.context, CL_MEM_READ_WRITE, 4000, 0));
    try_buffer(4096);
}

static cl_program from_source(void) {
    /* In two strings, of which one is not terminated where it ends and one has its terminator counted. */
    static const char end[] = "{ *out = 1 + EXTRA; }\n";
    const char *strings[] = {"#ifndef EXTRA\n#define EXTRA 0\n#endif\nkernel void put(global int *out) unused", end};
    const size_t lengths[] = {strlen(strings[0]) - strlen("unused"), sizeof end};
    return clCreateProgramWithSource(s.context, 2, strings, lengths, NULL);
}

static void run(cl_program program) {
    cl_int value, status;
    const cl_kernel kernel = clCreateKernel(program, "put", &status);
    OK(status);
    const cl_mem out = create_buffer(s, CL_MEM_READ_WRITE, sizeof value, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof out, &out));
    OK(clEnqueueTask(s.queue, kernel, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(s.queue, out, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    printf("%d", value);
}

static void build_and_run(cl_program program, const char *options) {
    const cl_int status = clBuildProgram(program, 0, NULL, options, NULL, NULL);
    if (status == CL_SUCCESS) run(program);
    else printf("%d", status);
}

static void source(char **args) { build_and_run(from_source(), args[0]); }

/* More strings than a recording keeps of one call. */
static void many_strings(char **args) {
    (void)args;
    static const char *lines[5000];
    for (size_t i = 0; i < COUNT(lines); i++) lines[i] = "//\n";
    CHECK_EQUAL(clCreateProgramWithSource(s.context, COUNT(lines), lines, NULL, NULL) != NULL, 1);
}

/* Launches a kernel, and ends without a wait or any exit handler. */
static void abrupt_end(char **args) {
    (void)args;
    OK(clEnqueueTask(s.queue, build_kernel(s, "kernel void idle() {}", "idle"), 0, NULL, NULL));
    _Exit(0);
}

/* Reads its program's binary, as a kernel cache does. */
static void caching(char **args) {
    (void)args;
    static unsigned char bytes[1 << 20];
    unsigned char *start = bytes;
    const cl_program program = from_source();
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    size_t size;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    CHECK_EQUAL(size <= sizeof bytes, 1);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof start, &start, NULL));
}

static void linked(char **args) {
    const cl_program part = from_source();
    OK(clCompileProgram(part, 0, NULL, args[0], 0, NULL, NULL, NULL, NULL));
    run(clLinkProgram(s.context, 1, &s.device, NULL, 1, &part, NULL, NULL, NULL));
}

static void binary(char **args) {
    static unsigned char bytes[1 << 20];
    const unsigned char *start = bytes;
    const size_t size = fread(bytes, 1, sizeof bytes, fopen(args[0], "rb"));
    build_and_run(clCreateProgramWithBinary(s.context, 1, &s.device, &size, &start, NULL, NULL), NULL);
}

static void intermediate(char **args) {
    char text[64];
    const cl_program program = clCreateProgramWithIL(s.context, args[0], strlen(args[0]), NULL);
    OK(clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof text, text, NULL));
    printf("%s", text);
}

static void devices(char **args) {
    (void)args;
    const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_DEFAULT};
    for (size_t i = 0; i < COUNT(types); i++) {
        cl_uint count = 0;
        cl_int status;
        clGetDeviceIDs(s.platform, types[i], 0, NULL, &count);
        const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)s.platform, 0};
        clCreateContextFromType(properties, types[i], NULL, NULL, &status);
        printf("%u/%d ", count, status);
    }
    CHECK_EQUAL(clGetDeviceIDs(s.platform, CL_DEVICE_TYPE_CPU, 0, NULL, NULL), CL_INVALID_VALUE);
}

static void answers(char **args) {
    (void)args;
    char name[64], vendor[64];
    size_t size, sizes[3];
    cl_ulong bytes;
    cl_device_type type;
    OK(clGetDeviceInfo(s.device, CL_DEVICE_NAME, 0, NULL, &size));
    CHECK_EQUAL(clGetDeviceInfo(s.device, CL_DEVICE_NAME, size - 1, name, NULL), CL_INVALID_VALUE);
    CHECK_EQUAL(clGetDeviceInfo(NULL, CL_DEVICE_NAME, size, name, NULL), CL_INVALID_DEVICE);
    OK(clGetDeviceInfo(s.device, CL_DEVICE_NAME, size, name, NULL));
    OK(clGetPlatformInfo(s.platform, CL_PLATFORM_VENDOR, sizeof vendor, vendor, NULL));
    OK(clGetDeviceInfo(s.device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof sizes, sizes, NULL));
    OK(clGetDeviceInfo(s.device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof bytes, &bytes, NULL));
    OK(clGetDeviceInfo(s.device, CL_DEVICE_TYPE, sizeof type, &type, NULL));
    printf("%s|%s|%zu %zu %zu|%lu|%lu", name, vendor, sizes[0], sizes[1], sizes[2], bytes, type);
}

static cl_int status_of(cl_event event) {
    cl_int status;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status;
}

static cl_event fill_after(cl_command_queue queue, cl_mem buffer, cl_event before) {
    cl_event event;
    OK(clEnqueueFillBuffer(queue, buffer, "x", 1, 0, 1 << 24, !!before, before ? &before : NULL, &event));
    return event;
}

static cl_mem large_buffer(void) { return create_buffer(s, CL_MEM_READ_WRITE, 1 << 24, NULL); }

/* Prints for each command whether it is complete as soon as it is queued. */
static void gated(char **args) {
    (void)args;
    const cl_command_queue second = clCreateCommandQueue(s.context, s.device, 0, NULL);
    const cl_command_queue third = clCreateCommandQueue(s.context, s.device, 0, NULL);
    const cl_mem first_buffer = large_buffer();
    cl_event event;
#define TELL(command) printf("%d", status_of(event = (command)) == CL_COMPLETE)
    TELL(fill_after(s.queue, first_buffer, NULL));
    const cl_event gate = clCreateUserEvent(s.context, NULL);
    TELL(fill_after(s.queue, first_buffer, gate));
    TELL(fill_after(s.queue, large_buffer(), NULL));
    TELL(fill_after(second, large_buffer(), event));
    fill_after(third, large_buffer(), NULL);
    /* PoCL orders this behind the other queue's use of the buffer, though no call says so. */
    fill_after(third, first_buffer, NULL);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(third));
    OK(clFinish(second));
    TELL(fill_after(second, first_buffer, NULL));
}

static atomic_int called_back;

static void CL_CALLBACK enqueue_more(cl_event event, cl_int status, void *gate) {
    (void)event, (void)status;
    OK(clEnqueueMarkerWithWaitList(s.queue, 0, NULL, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    called_back = 1;
}

/* The callback queues behind a command that only the callback lets go. */
static void callback(char **args) {
    (void)args;
    const cl_event trigger = clCreateUserEvent(s.context, NULL), gate = clCreateUserEvent(s.context, NULL);
    const cl_mem buffer = large_buffer();
    fill_after(s.queue, buffer, gate);
    OK(clSetEventCallback(trigger, CL_COMPLETE, enqueue_more, gate));
    OK(clSetUserEventStatus(trigger, CL_COMPLETE));
    while (!called_back) nanosleep(&(struct timespec){0, 1000000}, NULL);
    OK(clFinish(s.queue));
    printf("%d", status_of(fill_after(s.queue, buffer, NULL)) == CL_COMPLETE);
}

/* Prints whether a command overtakes one that is held up, on a queue from each of the two functions. */
static void overtaking(char **args) {
    const cl_queue_properties wanted = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, list[] = {CL_QUEUE_PROPERTIES, wanted, 0};
    const cl_command_queue queues[] = {clCreateCommandQueue(s.context, s.device, wanted, NULL),
                                       clCreateCommandQueueWithProperties(s.context, s.device, list, NULL)};
    for (size_t i = 0; i < COUNT(queues); i++) {
        cl_queue_properties flags;
        OK(clGetCommandQueueInfo(queues[i], CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
        CHECK_EQUAL(flags, wanted);
        const cl_event gate = clCreateUserEvent(s.context, NULL);
        fill_after(queues[i], large_buffer(), gate);
        const cl_event later = fill_after(queues[i], large_buffer(), NULL);
        OK(clFlush(queues[i]));
        for (int left = atoi(args[0]); left > 0 && status_of(later) != CL_COMPLETE; left--)
            nanosleep(&(struct timespec){0, 1000000}, NULL);
        printf("%d", status_of(later) == CL_COMPLETE);
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        OK(clFinish(queues[i]));
    }
    cl_queue_properties echo[COUNT(list)];
    OK(clGetCommandQueueInfo(queues[1], CL_QUEUE_PROPERTIES_ARRAY, sizeof echo, echo, NULL));
    CHECK(memcmp(echo, list, sizeof list) == 0);
}

static void print_ends(const unsigned char *bytes, size_t size) { printf("%02x%02x ", bytes[0], bytes[size - 1]); }

static void fresh_memory(char **args) {
    (void)args;
    unsigned char bytes[1001] = {0};
    const cl_mem visible = create_buffer(s, CL_MEM_READ_WRITE, sizeof bytes, NULL);
    const cl_mem_flags all_flags[] = {CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS,
                                      CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR};
    for (size_t i = 0; i < COUNT(all_flags); i++) {
        const cl_mem buffer = create_buffer(s, all_flags[i], sizeof bytes, i == 0 ? bytes : NULL);
        const cl_mem part = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 8}, NULL);
        cl_mem_flags flags;
        OK(clGetMemObjectInfo(buffer, CL_MEM_FLAGS, sizeof flags, &flags, NULL));
        CHECK_EQUAL(flags, all_flags[i]);
        OK(clGetMemObjectInfo(part, CL_MEM_FLAGS, sizeof flags, &flags, NULL));
        CHECK_EQUAL(flags & CL_MEM_COPY_HOST_PTR, all_flags[i] & CL_MEM_COPY_HOST_PTR);
        OK(clEnqueueCopyBuffer(s.queue, buffer, visible, 0, 0, sizeof bytes, 0, NULL, NULL));
        OK(clEnqueueReadBuffer(s.queue, visible, CL_TRUE, 0, sizeof bytes, bytes, 0, NULL, NULL));
        print_ends(bytes, sizeof bytes);
    }
    for (int is_fine = 0; is_fine < 2; is_fine++) {
        void *shared = clSVMAlloc(s.context, CL_MEM_READ_WRITE | is_fine * CL_MEM_SVM_FINE_GRAIN_BUFFER, sizeof bytes, 0);
        OK(clEnqueueSVMMap(s.queue, CL_TRUE, CL_MAP_READ, shared, sizeof bytes, 0, NULL, NULL));
        print_ends(shared, sizeof bytes);
    }
    try_buffer(0);
    try_buffer((size_t)1 << 46);
}

/* Prints the first and the last byte of an image of each shape. */
static void fresh_images(char **args) {
    (void)args;
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT16};
    const struct {
        cl_mem_object_type type;
        size_t region[3];
    } shapes[] = {{CL_MEM_OBJECT_IMAGE1D, {7, 1, 1}},
                  {CL_MEM_OBJECT_IMAGE1D_ARRAY, {7, 2, 1}},
                  {CL_MEM_OBJECT_IMAGE2D, {7, 5, 1}},
                  {CL_MEM_OBJECT_IMAGE2D_ARRAY, {7, 5, 2}},
                  {CL_MEM_OBJECT_IMAGE3D, {7, 5, 3}}};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        const cl_image_desc description = {
            .image_type = shapes[i].type, .image_width = 7, .image_height = 5, .image_depth = 3, .image_array_size = 2};
        const cl_mem image = clCreateImage(s.context, CL_MEM_READ_WRITE, &format, &description, NULL, NULL);
        const size_t origin[3] = {0}, *region = shapes[i].region;
        unsigned char bytes[7 * 5 * 3 * 8] = {0};
        cl_mem_flags flags;
        OK(clGetMemObjectInfo(image, CL_MEM_FLAGS, sizeof flags, &flags, NULL));
        CHECK_EQUAL(flags, CL_MEM_READ_WRITE);
        OK(clEnqueueReadImage(s.queue, image, CL_TRUE, origin, region, 0, 0, bytes, 0, NULL, NULL));
        print_ends(bytes, region[0] * region[1] * region[2] * 8);
    }
}

int main(int argc, char **argv) {
#define SCENARIO(name) {#name, name}
    static const struct {
        const char *name;
        void (*run)(char **args);
    } scenarios[] = {SCENARIO(buffers),    SCENARIO(timed_finish), SCENARIO(memory),       SCENARIO(source),
                     SCENARIO(linked),     SCENARIO(binary),       SCENARIO(intermediate), SCENARIO(devices),
                     SCENARIO(answers),    SCENARIO(gated),        SCENARIO(callback),     SCENARIO(overtaking),
                     SCENARIO(caching),    SCENARIO(fresh_memory), SCENARIO(fresh_images), SCENARIO(many_strings),
                     SCENARIO(abrupt_end)};
    for (size_t i = 0; argc > 1 && i < COUNT(scenarios); i++) {
        if (strcmp(argv[1], scenarios[i].name) != 0) continue;
        s = open_session(0);
        scenarios[i].run(argv + 2);
        return EXIT_SUCCESS;
    }
    return EXIT_FAILURE;
}
