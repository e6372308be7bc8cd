/* Mistakes, each with the finding that it must give, and correct programs that come close to one. */
#define CL_ENABLE_BETA_EXTENSIONS
#include "stage.h"

#include <CL/cl_ext.h>
#include <atomic>
#include <dlfcn.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* Takes the place of the C library's, so that a recording can come from another host. */
extern "C" int gethostname(char *name, size_t length) noexcept {
    const char *const wanted = getenv("HOST_NAME");
    if (!wanted) return ((int (*)(char *, size_t))dlsym(RTLD_NEXT, "gethostname"))(name, length);
    snprintf(name, length, "%s", wanted);
    return 0;
}

static cl_int launch(cl_command_queue on, cl_kernel kernel = saxpy, const size_t *local = NULL, cl_event *done = NULL) {
    return clEnqueueNDRangeKernel(on, kernel, 1, NULL, &n, local, 0, NULL, done);
}

static cl_int fill(cl_command_queue on, cl_mem buffer, size_t from, size_t to, cl_event after = NULL, cl_event *done = NULL) {
    return clEnqueueFillBuffer(on, buffer, host, 4, from, to - from, after != NULL, after ? &after : NULL, done);
}

static cl_mem buffer(cl_mem_flags flags = 0, size_t bytes = size) { return clCreateBuffer(context, flags, bytes, NULL, NULL); }

static cl_mem part(cl_mem whole, size_t from, size_t to, cl_mem_flags flags = 0) {
    const cl_buffer_region region = {from, to - from};
    return clCreateSubBuffer(whole, flags, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
}

static cl_command_queue unordered() { return clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL); }

static void close_queue(cl_command_queue it) { OK(clFinish(it)), OK(clReleaseCommandQueue(it)); }

static void release(std::initializer_list<cl_mem> objects) {
    for (cl_mem object : objects) OK(clReleaseMemObject(object));
}

/* Writes four rows of a buffer that has 32 bytes to a row. */
static cl_int write_columns(cl_command_queue on, size_t from, size_t to) {
    const size_t origin[] = {from, 0, 0}, zero[3] = {}, region[] = {to - from, 4, 1};
    return clEnqueueWriteBufferRect(on, x, CL_FALSE, origin, zero, region, 32, 0, 0, 0, host, 0, NULL, NULL);
}

SCENE(failed_launches) {
    const cl_kernel fixed = clCreateKernel(program, "fixed", NULL), bare = clCreateKernel(program, "saxpy", NULL);
    const size_t three = 3, four = 4, huge[] = {1 << 20, 1}, square[] = {1024, 1024};
    FINDS("error[unset-argument]: kernel \"saxpy\" was launched without argument 0 (float a) and argument 2 (global float *y)");
    OK(clSetKernelArg(bare, 1, sizeof x, &x));
    launch(queue, bare);
    FINDS("error[wrong-argument]: kernel \"saxpy\" has no argument 3; it has 3, counted from 0");
    clSetKernelArg(bare, 3, 4, host);
    FINDS("error[wrong-argument]: argument 0 (float a) of kernel \"saxpy\" takes 4 bytes, but was given 8");
    clSetKernelArg(bare, 0, 8, host);
    FINDS("error[wrong-argument]: argument 2 (global float *y) of * takes a buffer, whose handle has * bytes, but was given 256");
    clSetKernelArg(bare, 2, size, host);
    FINDS("error[wrong-argument]: argument 0 (local float *scratch) of kernel \"fixed\" is local memory: *");
    clSetKernelArg(fixed, 0, size, host);
    OK(clSetKernelArg(fixed, 0, size, NULL));
    FINDS("error[work-size]: * a local size of 4, but it was compiled for 8 x 1 x 1 (reqd_work_group_size)");
    launch(queue, fixed, &four);
    FINDS("error[work-size]: * but 3 does not divide the global size of 64 in dimension 0");
    launch(queue, saxpy, &three);
    FINDS("error[work-size]: * 1048576 x 1, but the device allows * in dimension 0 (CL_DEVICE_MAX_WORK_ITEM_SIZES)");
    clEnqueueNDRangeKernel(queue, saxpy, 2, NULL, huge, huge, 0, NULL, NULL);
    FINDS("error[work-size]: * 1048576 work-items, but its limit on this device is * (CL_KERNEL_WORK_GROUP_SIZE)");
    clEnqueueNDRangeKernel(queue, saxpy, 2, NULL, square, square, 0, NULL, NULL);
    FINDS("error[work-size]: * in 0 dimensions; work_dim must be 1, 2 or 3");
    clEnqueueNDRangeKernel(queue, saxpy, 0, NULL, &n, NULL, 0, NULL, NULL);
    FINDS("error[failed-call]: * CL_INVALID_KERNEL: kernel is NULL");
    launch(queue, NULL);
    FINDS("error[failed-call]: * the wait list is NULL, but its length is 2");
    clEnqueueNDRangeKernel(queue, saxpy, 1, NULL, &n, NULL, 2, NULL, NULL);
    OK(clReleaseKernel(fixed)), OK(clReleaseKernel(bare));
}

SCENE(failed_programs) {
    FINDS("error[failed-call]: * has no kernel \"sax\\npy\"; its kernels are *saxpy*");
    clCreateKernel(program, "sax\npy", NULL);
    FINDS("error[failed-call]: * cannot be built again while it has 1 kernel");
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    const char *source = kernels;
    const cl_program fresh = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    FINDS("error[failed-call]: * program#2 has not been built successfully");
    clCreateKernel(fresh, "saxpy", NULL);
    FINDS("error[build-failure]: * refuses the options \"-no-such\"");
    clBuildProgram(fresh, 0, NULL, "-no-such", NULL, NULL);
    OK(clReleaseProgram(fresh));
    FINDS("note[failed-call]: * no device of that type");
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    clCreateContextFromType(properties, CL_DEVICE_TYPE_GPU, NULL, NULL, NULL);
    CHECK(clGetDeviceInfo(device, 1, 0, NULL, NULL) != CL_SUCCESS);
}

SCENE(failed_memory) {
    FINDS("error[failed-call]: * bytes exceed the device's limit of * (CL_DEVICE_MAX_MEM_ALLOC_SIZE)");
    buffer(0, SIZE_MAX / 2);
    FINDS("error[failed-call]: * the flags CL_MEM_WRITE_ONLY|CL_MEM_READ_ONLY cannot be combined");
    buffer(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY);
    FINDS("error[failed-call]: * the origin, 4, is not a multiple of * bytes (CL_DEVICE_MEM_BASE_ADDR_ALIGN)");
    part(x, 4, 8);
    FINDS("error[out-of-bounds]: bytes 128..512 reach outside buffer#*, which has 256 bytes");
    part(x, 128, 512);
    FINDS("error[failed-call]: * the source, bytes 0..32, and the destination, bytes 16..48, overlap");
    clEnqueueCopyBuffer(queue, x, x, 0, 16, 32, 0, NULL, NULL);
    FINDS("error[failed-call]: * the offset, 2, is not a multiple of the pattern's 4 bytes");
    fill(queue, x, 2, 10);
    FINDS("error[failed-call]: * is not mapped at 0x*");
    clEnqueueUnmapMemObject(queue, x, host, 0, NULL, NULL);

    const cl_mem closed = buffer(CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS), half = part(closed, 0, 128);
    FINDS("error[forbidden-access]: * cannot be mapped for reading: it was created with CL_MEM_HOST_NO_ACCESS");
    clEnqueueMapBuffer(queue, half, CL_TRUE, CL_MAP_READ, 0, 4, 0, NULL, NULL, NULL);
    FINDS("error[forbidden-access]: * has CL_MEM_READ_ONLY, so its sub-buffers cannot have CL_MEM_READ_WRITE");
    part(closed, 0, 128, CL_MEM_READ_WRITE);

    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    const cl_mem image = clCreateImage2D(context, 0, &format, 4, 4, 0, NULL, NULL);
    const size_t origin[] = {0, 2, 0}, region[] = {4, 4, 1};
    FINDS("error[out-of-bounds]: 4 x 4 x 1 pixels at [0, 2, 0] reach outside image#1, which has 4 x 4 x 1");
    clEnqueueWriteImage(queue, image, CL_TRUE, origin, region, 0, 0, host, 0, NULL, NULL);
    release({closed, half, image});
}

/* PoCL accepts all of these. */
SCENE(accepted) {
    const float *const pointer = host + 1;
    FINDS("error[wrong-argument]: argument 1 (global const float *x) of * but arg_value points to a value that is not a handle");
    OK(clSetKernelArg(saxpy, 1, sizeof pointer, &pointer));

    void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, size / 2, 0);
    FINDS("error[out-of-bounds]: bytes 0..256 reach outside the SVM at * (128 bytes)");
    CHECK_EQUAL(clEnqueueSVMMemcpy(queue, CL_TRUE, shared, host, size, 0, NULL, NULL), CL_INVALID_VALUE);
    clSVMFree(context, shared);

    const cl_context second = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    const cl_mem foreign = clCreateBuffer(second, CL_MEM_COPY_HOST_PTR, size, host, NULL);
    OK(clSetKernelArg(saxpy, 1, sizeof foreign, &foreign));
    FINDS("error[context-mismatch]: buffer#* belongs to context#2, but queue#1 belongs to context#1");
    OK(launch(queue)), OK(clFinish(queue));
    release({foreign}), OK(clReleaseContext(second));
}

SCENE(stray_handle) {
    const cl_event never_set = (cl_event)host;
    FINDS("error[wrong-argument]: clWaitForEvents was given 0x* in event_list, but no call has returned that handle");
    clWaitForEvents(1, &never_set);
}

/* PoCL crashes in the last call. */
SCENE(crossed_arguments) {
    const char *source = "typedef struct { int w, h; } image_size;"
                         "kernel void blend(read_only image2d_t in, global float *out, image_size size) {}";
    const cl_program blending = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(blending, 0, NULL, NULL, NULL, NULL));
    const cl_kernel blend = clCreateKernel(blending, "blend", NULL);
    const cl_image_format format = {CL_RGBA, CL_FLOAT};
    const cl_mem image = clCreateImage2D(context, 0, &format, 4, 4, 0, NULL, NULL);
    const int extent[] = {4, 4};
    OK(clSetKernelArg(blend, 2, sizeof extent, extent));
    FINDS("error[wrong-argument]: argument 0 (*image2d_t in) * takes an image, but arg_value points to buffer#*");
    clSetKernelArg(blend, 0, sizeof x, &x);
    FINDS("error[wrong-argument]: argument 1 (global float *out) * takes a buffer, but arg_value points to image#1");
    clSetKernelArg(blend, 1, sizeof image, &image);
    const float numbers[] = {1, 2};
    FINDS("error[wrong-argument]: argument 1 (global float *out) * but arg_value points to a value that is not a handle");
    clSetKernelArg(blend, 1, sizeof(cl_mem), numbers);
    raise(SIGSEGV);
}

SCENE(staging) {
    const cl_mem pinned = buffer(CL_MEM_ALLOC_HOST_PTR);
    FINDS("note[uninitialized-read]: clEnqueueMapBuffer reads *");
    void *landing = clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_READ, 0, size, 0, NULL, NULL, NULL);
    OK(clEnqueueReadBuffer(queue, x, CL_TRUE, 0, size, landing, 0, NULL, NULL));
    OK(clEnqueueUnmapMemObject(queue, pinned, landing, 0, NULL, NULL));
    release({pinned});
}

SCENE(empty_transfers) {
    const cl_mem fresh = buffer();
    OK(fill(other, x, 0, size));
    FINDS("note[empty-transfer]: clEnqueueReadBuffer transfers 0 bytes; * some drivers refuse it *");
    OK(clEnqueueReadBuffer(queue, fresh, CL_TRUE, 0, 0, host, 0, NULL, NULL));
    FINDS("note[empty-transfer]: clEnqueueWriteBuffer transfers 0 bytes; *");
    OK(clEnqueueWriteBuffer(queue, x, CL_TRUE, 4, 0, host, 0, NULL, NULL));
    release({fresh});
}

SCENE(failed_property_lists) {
    const cl_queue_properties flag[] = {CL_QUEUE_PROFILING_ENABLE, 0, 0}, stray[] = {0x7777, 1, 0};
    FINDS("error[failed-call]: * 0x2 is not the name of a property, but the flag CL_QUEUE_PROFILING_ENABLE. * a list *");
    clCreateCommandQueueWithProperties(context, device, flag, NULL);
    FINDS("error[failed-call]: * 0x7777 is not the name of any property *");
    clCreateCommandQueueWithProperties(context, device, stray, NULL);
}

/* The driver crashes. */
SCENE(flag_for_a_list) {
    FINDS("error[wrong-argument]: * takes the address of a list of properties, but was given 0x2 (CL_QUEUE_PROFILING_ENABLE)*");
    clCreateCommandQueueWithProperties(context, device, (const cl_queue_properties *)CL_QUEUE_PROFILING_ENABLE, NULL);
}

SCENE(error_path) {
    if (const cl_mem spare = buffer()) release({spare});
}

SCENE(thread_from_a_callback) {
    static std::thread opener;
    const cl_event gate = clCreateUserEvent(context, NULL), start = clCreateUserEvent(context, NULL);
    const auto begin = [](cl_event, cl_int, void *gate) {
        opener = std::thread([gate] { usleep(50000), OK(clSetUserEventStatus((cl_event)gate, CL_COMPLETE)); });
    };
    OK(clSetEventCallback(start, CL_COMPLETE, begin, gate)), OK(clSetUserEventStatus(start, CL_COMPLETE));
    OK(clWaitForEvents(1, &gate));
    opener.join();
    OK(clReleaseEvent(gate)), OK(clReleaseEvent(start));
}

SCENE(two_readers_of_an_image) {
    const char *source = "kernel void look(read_only image2d_t image) {}";
    const cl_program own = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(own, 0, NULL, NULL, NULL, NULL));
    const cl_kernel look = clCreateKernel(own, "look", NULL);
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    const cl_mem image = clCreateImage2D(context, CL_MEM_COPY_HOST_PTR, &format, 4, 4, 0, host, NULL);
    OK(clSetKernelArg(look, 0, sizeof image, &image));
    OK(launch(queue, look)), OK(launch(other, look));
    release({image}), OK(clReleaseKernel(look)), OK(clReleaseProgram(own));
}

SCENE(dead_objects) {
    const cl_mem stale = buffer();
    release({stale});
    std::vector<cl_mem> newer;
    for (int count = 0; count < 50; count++) newer.push_back(buffer()), CHECK(newer.back() != stale);
    FINDS("error[use-after-release]: buffer#* was passed to clSetKernelArg after its last release");
    CHECK_EQUAL(clSetKernelArg(saxpy, 1, sizeof stale, &stale), CL_INVALID_MEM_OBJECT);
    FINDS("error[double-release]: buffer#* was released again after its last release");
    CHECK_EQUAL(clReleaseMemObject(stale), CL_INVALID_MEM_OBJECT);
    FINDS("error[use-after-release]: buffer#* was passed to clCreateSubBuffer *");
    CHECK(!part(stale, 0, 128));
    for (cl_mem each : newer) release({each});

    cl_event done;
    const cl_command_queue gone = unordered();
    OK(fill(gone, x, 0, 4, NULL, &done));
    close_queue(gone), OK(clReleaseEvent(done));
    FINDS("error[use-after-release]: event#* was passed to clEnqueueFillBuffer *");
    CHECK_EQUAL(fill(queue, x, 0, 4, done), CL_INVALID_EVENT_WAIT_LIST);
    FINDS("error[use-after-release]: queue#* was passed to clFinish *");
    CHECK_EQUAL(clFinish(gone), CL_INVALID_COMMAND_QUEUE);
}

SCENE(dead_pointers) {
    float *shared = (float *)clSVMAlloc(context, CL_MEM_READ_WRITE, size, 0);
    OK(clSetKernelArgSVMPointer(saxpy, 2, shared));
    OK(clEnqueueSVMMemFill(queue, shared, host, 4, size, 0, NULL, NULL));
    FINDS("error[use-after-release]: the SVM at 0x* (256 bytes) was freed while a command that uses it may still be running");
    clSVMFree(context, shared);
    FINDS("error[released-argument]: kernel \"saxpy\" was launched with the SVM at *");
    CHECK_EQUAL(launch(queue), CL_INVALID_KERNEL_ARGS);
    FINDS("error[use-after-release]: the SVM at * was passed to clEnqueueSVMMemcpy after it was freed");
    CHECK_EQUAL(clEnqueueSVMMemcpy(queue, CL_TRUE, host, shared + 4, 4, 0, NULL, NULL), CL_INVALID_VALUE);
    FINDS("error[double-release]: the SVM at * was freed twice");
    clSVMFree(context, shared);
}

/* The free waits for a user event, and the memory is in use when that is set. */
SCENE(dead_after_a_queued_free) {
    void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, size, 0);
    const cl_event gate = clCreateUserEvent(context, NULL), never = clCreateUserEvent(context, NULL);
    const cl_command_queue stuck = unordered();
    OK(clEnqueueSVMFree(other, 1, &shared, NULL, NULL, 1, &gate, NULL));
    FINDS("error[double-release]: the SVM at * was freed twice");
    clSVMFree(context, shared);
    OK(clEnqueueSVMMemFill(stuck, shared, host, 4, size, 1, &never, NULL));
    FINDS("error[use-after-release]: the SVM at * was freed while a command that uses it may still be running");
    OK(clSetUserEventStatus(gate, CL_COMPLETE)), OK(clFinish(other));
    FINDS("error[use-after-release]: the SVM at * was passed to clSetKernelArgSVMPointer after it was freed");
    CHECK_EQUAL(clSetKernelArgSVMPointer(saxpy, 2, shared), CL_INVALID_ARG_VALUE);
    OK(clReleaseEvent(gate)), OK(clReleaseEvent(never)), OK(clReleaseCommandQueue(stuck));
}

#define EXTENSION(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(platform, #name))

SCENE(command_buffers) {
    const auto record = [] {
        const cl_command_buffer_khr commands = EXTENSION(clCreateCommandBufferKHR)(1, &queue, NULL, NULL);
        cl_mutable_command_khr command = NULL;
        OK(EXTENSION(clCommandBarrierWithWaitListKHR)(commands, NULL, NULL, 0, NULL, NULL, &command));
        CHECK(command != NULL);
        return commands;
    };
    OK(EXTENSION(clReleaseCommandBufferKHR)(record()));
    FINDS("note[leak]: the program still held 1 command*buffer at exit*");
    record();
}

SCENE(usm) {
    const auto allocate = [] { return EXTENSION(clDeviceMemAllocINTEL)(context, device, NULL, size, 0, NULL); };
    const auto copy = [](cl_command_queue on, void *to, const void *from) {
        return EXTENSION(clEnqueueMemcpyINTEL)(on, CL_FALSE, to, from, size, 0, NULL, NULL);
    };
    const auto give_back = [](void *memory) { return EXTENSION(clMemFreeINTEL)(context, memory); };
    void *const stale = allocate();
    FINDS("error[uninitialized-read]: clEnqueueMemcpyINTEL reads bytes 0..256 of the USM at *");
    OK(copy(queue, host, stale)), OK(clFinish(queue));
    OK(copy(queue, stale, host));
    FINDS("error[race]: clEnqueueMemcpyINTEL writes bytes 0..256 of the USM at *");
    OK(copy(other, stale, host)), OK(clFinish(queue)), OK(clFinish(other));
    OK(EXTENSION(clSetKernelArgMemPointerINTEL)(saxpy, 2, stale));
    OK(give_back(stale));
    CHECK(allocate() != stale);
    FINDS("error[released-argument]: kernel \"saxpy\" was launched with the USM at *");
    CHECK_EQUAL(launch(queue), CL_INVALID_KERNEL_ARGS);
    FINDS("error[use-after-release]: the USM at * was passed to clEnqueueMemcpyINTEL after it was freed");
    CHECK_EQUAL(copy(queue, stale, host), CL_INVALID_VALUE);
    FINDS("error[double-release]: the USM at * was freed twice");
    CHECK_EQUAL(give_back(stale), CL_INVALID_VALUE);
    FINDS("note[leak]: the program still held 1 allocation at exit*");
}

SCENE(dead_wait) {
    const cl_command_queue stuck = unordered();
    const cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueMarkerWithWaitList(stuck, 1, &gate, NULL));
    OK(clReleaseEvent(gate));
    FINDS("error[endless-wait]: clFinish waits for the user event *, which was released without being set");
    std::thread([&] { CHECK_EQUAL(clFinish(stuck), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST); }).join();
    OK(clReleaseCommandQueue(stuck));
}

SCENE(racing_after_user_events_are_set) {
    const cl_event first = clCreateUserEvent(context, NULL), second = clCreateUserEvent(context, NULL);
    OK(fill(queue, x, 0, 8, first));
    OK(fill(other, x, 4, 12, second));
    OK(clSetUserEventStatus(first, CL_COMPLETE));
    FINDS("error[race]: clEnqueueFillBuffer writes bytes 4..12 of buffer#* while * bytes 0..8 of *");
    OK(clSetUserEventStatus(second, CL_COMPLETE));
    OK(clReleaseEvent(first)), OK(clReleaseEvent(second));
}

SCENE(racing_parts) {
    const cl_mem whole = buffer(0, 1024), low = part(whole, 0, 512), high = part(whole, 256, 1024);
    OK(fill(queue, low, 256, 512));
    FINDS("error[race]: clEnqueueFillBuffer writes bytes 0..4 of buffer#* (a view of *) while * bytes 256..512 of *");
    OK(fill(other, high, 0, 4));
    release({whole, low, high});
    OK(write_columns(queue, 0, 16));
    FINDS("error[race]: clEnqueueWriteBufferRect writes *");
    OK(write_columns(other, 12, 32));
}

SCENE(racing_out_of_order) {
    const cl_command_queue loose = unordered();
    const cl_event gate = clCreateUserEvent(context, NULL);
    OK(fill(loose, x, 0, 8, gate));
    OK(clEnqueueMarkerWithWaitList(loose, 0, NULL, NULL));
    FINDS("error[race]: clEnqueueFillBuffer writes bytes 4..12 of * while clEnqueueFillBuffer writes bytes 0..8 of *");
    OK(fill(loose, x, 4, 12, gate));
    OK(clSetUserEventStatus(gate, CL_COMPLETE)), OK(clReleaseEvent(gate));
    close_queue(loose);
}

SCENE(racing_kernels) {
    OK(launch(queue));
    FINDS("note[race]: clEnqueueReadBuffer reads * while kernel \"saxpy\" may write *");
    OK(clEnqueueReadBuffer(other, y, CL_TRUE, 0, size, host, 0, NULL, NULL));
    const cl_mem output = buffer(CL_MEM_WRITE_ONLY), input = buffer();
    OK(clSetKernelArg(saxpy, 1, sizeof input, &input)), OK(clSetKernelArg(saxpy, 2, sizeof output, &output));
    FINDS("note[uninitialized-read]: kernel \"saxpy\" reads buffer#* as argument 1 (global const float *x), which *");
    OK(launch(queue));
    /* The kernel may have cast `const` away. */
    OK(clEnqueueCopyBuffer(queue, input, x, 0, 0, size, 0, NULL, NULL));
    FINDS("error[race]: clEnqueueReadBuffer reads * while kernel \"saxpy\" writes buffer#* as argument 2 *");
    OK(clEnqueueReadBuffer(other, output, CL_TRUE, 0, size, host, 0, NULL, NULL));
    release({output, input});
}

SCENE(racing_map) {
    OK(clEnqueueCopyBuffer(other, x, y, 0, 0, size, 0, NULL, NULL));
    FINDS("error[race]: clEnqueueMapBuffer writes bytes 0..4 of * while clEnqueueCopyBuffer reads *");
    void *mapped = clEnqueueMapBuffer(queue, x, CL_TRUE, CL_MAP_WRITE, 0, 4, 0, NULL, NULL, NULL);
    OK(clFinish(other)), OK(clEnqueueUnmapMemObject(queue, x, mapped, 0, NULL, NULL));
}

SCENE(racing_on_the_host) {
    OK(clEnqueueReadBuffer(queue, x, CL_FALSE, 0, size, host, 0, NULL, NULL));
    FINDS("error[race]: clEnqueueWriteBuffer reads host memory at * while clEnqueueReadBuffer writes *");
    OK(clEnqueueWriteBuffer(other, y, CL_FALSE, 0, size, host, 0, NULL, NULL));
}

/* Once two threads have set arguments, a long row of launches moves its objects to the calling thread's shard. */
static void launch_many(cl_command_queue on = queue, cl_kernel kernel = saxpy) {
    const auto set = [=] { OK(clSetKernelArg(kernel, 0, sizeof(float), host)); };
    std::thread(set).join();
    for (int count = 0; count < 150; count++) set(), OK(launch(on, kernel));
}

static cl_kernel saxpy_of(cl_mem input, cl_mem output) {
    const cl_kernel kernel = clCreateKernel(program, "saxpy", NULL);
    OK(clSetKernelArg(kernel, 0, sizeof(float), host));
    OK(clSetKernelArg(kernel, 1, sizeof input, &input)), OK(clSetKernelArg(kernel, 2, sizeof output, &output));
    return kernel;
}

SCENE(sharded_races) {
    const cl_mem output = buffer(CL_MEM_WRITE_ONLY), half = part(output, 0, 128);
    const cl_kernel second = saxpy_of(x, output), third = saxpy_of(half, y);
    OK(clSetKernelArg(saxpy, 2, sizeof output, &output));
    launch_many();
    FINDS("note[race]: kernel \"saxpy\" writes buffer#* as argument 2 (global float *y) while kernel \"saxpy\" writes *");
    std::thread([&] { OK(launch(other, second)); }).join();
    OK(clFinish(other));
    launch_many();
    FINDS("note[race]: kernel \"saxpy\" reads buffer#* (a view of *) as argument 1 * while kernel \"saxpy\" writes *");
    OK(launch(other, third)), OK(clFinish(other));
    launch_many();
    FINDS("error[race]: clEnqueueReadBuffer reads * while kernel \"saxpy\" writes *");
    OK(clEnqueueReadBuffer(other, output, CL_TRUE, 0, size, host, 0, NULL, NULL));
    release({output, half}), OK(clReleaseKernel(second)), OK(clReleaseKernel(third));
}

SCENE(sharded_arguments) {
    const auto set = [](float a) { OK(clSetKernelArg(saxpy, 0, sizeof a, &a)); };
    launch_many(), set(3);
    std::thread([&] { set(4), OK(launch(queue)); }).join();
    FINDS("error[argument-race]: kernel \"saxpy\" was launched after another thread had replaced *");
    OK(launch(queue));

    launch_many();
    FINDS("error[wrong-argument]: argument 0 (float a) of kernel \"saxpy\" takes 4 bytes, but was given 8");
    clSetKernelArg(saxpy, 0, 8, host);

    const cl_mem output = buffer();
    OK(clSetKernelArg(saxpy, 2, sizeof output, &output));
    launch_many();
    std::thread([&] { release({output}); }).join();
    FINDS("error[released-argument]: kernel \"saxpy\" was launched with buffer#* as argument 2 *");
    CHECK_EQUAL(launch(queue), CL_INVALID_MEM_OBJECT);
}

/* PoCL crashes on the address of the global size. */
SCENE(fault_in_a_shard) {
    launch_many();
    clEnqueueNDRangeKernel(queue, saxpy, 1, NULL, (const size_t *)8, NULL, 0, NULL, NULL);
}

SCENE(parallel_launches) {
    const auto run = [] {
        const cl_command_queue own = clCreateCommandQueue(context, device, 0, NULL);
        const cl_mem input = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, host, NULL), output = buffer();
        const cl_kernel kernel = saxpy_of(input, output);
        for (int round = 0; round < 10; round++) launch_many(own, kernel), OK(clFinish(own));
        release({input, output}), OK(clReleaseKernel(kernel)), close_queue(own);
    };
    std::thread threads[] = {std::thread(run), std::thread(run), std::thread(run)};
    for (std::thread &thread : threads) thread.join();
    launch_many();
    fflush(stdout);
    if (fork() == 0) exit(0);
    wait(NULL);
}

static void launch_once() { OK(clEnqueueNDRangeKernel(queue, saxpy, 1, nullptr, &n, nullptr, 0, nullptr, nullptr)); }

// Buffers that are filled one by one as the program starts, and a cache that gains one of each size.
SCENE(kept_until_exit) {
    for (int count = 0; count < 8; count++) OK(clEnqueueFillBuffer(queue, buffer(), host, 1, 0, 1, 0, nullptr, nullptr));
    for (size_t bytes = 1; bytes <= 8; bytes++) {
        clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, nullptr);
        launch_once();
    }
    OK(clFinish(queue));
}

SCENE(leaks) {
    FINDS("error[leak]: 5 buffers of 1280 bytes in total were never released, and their number grew as the program ran: "
          "buffer#3, buffer#4, buffer#5, ...");
    FINDS("error[leak]: 5 allocations of 500 bytes in total were never released, *: the SVM at *");
    for (int count = 0; count < 5; count++) {
        buffer();
        clSVMAlloc(context, CL_MEM_READ_WRITE, 100, 0);
        launch_once();
    }
    OK(clFinish(queue));
}

SCENE(crash) {
    FINDS("error[out-of-bounds]: *");
    for (size_t offset = 1; offset <= 7; offset++) fill(queue, x, size, size + 4 * offset);
    raise(SIGKILL);
}

/* PoCL runs the kernel on a thread of its own. */
SCENE(wild_kernel) {
    const char *source = "kernel void wild(long address) { *(global volatile int *)address = 1; }";
    const cl_program own = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(own, 0, NULL, NULL, NULL, NULL));
    const cl_kernel wild = clCreateKernel(own, "wild", NULL);
    const cl_long address = 8;
    OK(clSetKernelArg(wild, 0, sizeof address, &address));
    OK(launch(queue)), OK(clFinish(queue));
    const cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueNDRangeKernel(queue, wild, 1, NULL, &n, NULL, 1, &gate, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    clFinish(queue);
}

SCENE(many_independent_commands) {
    const cl_command_queue loose = unordered();
    const cl_mem wide = buffer(0, 4 * 1100);
    for (size_t at = 0; at < 4 * 1100; at += 4) OK(fill(loose, wide, at, at + 4));
    close_queue(loose);
    release({wide});
}

SCENE(three_launches) {
    for (int count = 0; count < 3; count++) OK(launch(queue));
}

SCENE(quick_exit_when_idle) { OK(launch(queue)), OK(clFinish(queue)), _exit(0); }

SCENE(waiting_for_a_thread) {
    const cl_event gate = clCreateUserEvent(context, NULL);
    std::thread([] { sleep(180); }).detach();
    clWaitForEvents(1, &gate);
}

SCENE(hang) {
    const cl_event gate = clCreateUserEvent(context, NULL);
    alarm(1);
    clWaitForEvents(1, &gate);
}

SCENE(paused) {
    const cl_mem kept = buffer();
    ((void (*)())dlsym(RTLD_DEFAULT, "clshim_pause"))();
    release({kept});
    ((void (*)())dlsym(RTLD_DEFAULT, "clshim_resume"))();
}

SCENE(sound_disjoint_memory) {
    const cl_mem low = part(y, 0, 128), high = part(y, 128, 256);
    OK(fill(queue, low, 0, 128)), OK(fill(other, high, 0, 128));
    OK(write_columns(queue, 0, 16)), OK(write_columns(other, 16, 32));
    release({low, high});
}

SCENE(sound_barriers_and_markers) {
    const cl_command_queue loose = unordered();
    cl_event all;
    OK(fill(loose, x, 0, size)), OK(fill(loose, y, 0, size));
    OK(clEnqueueBarrierWithWaitList(loose, 0, NULL, NULL));
    OK(launch(loose));
    OK(clEnqueueMarkerWithWaitList(loose, 0, NULL, &all)), OK(clFlush(loose));
    OK(fill(queue, x, 0, size, all));
    OK(clReleaseEvent(all)), close_queue(loose);
}

SCENE(sound_ways_to_learn_of_an_end) {
    static std::atomic<bool> has_ended;
    cl_event done;
    cl_int status = CL_QUEUED;
    OK(fill(queue, x, 0, size, NULL, &done)), OK(clFlush(queue));
    while (status != CL_COMPLETE) OK(clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    OK(clReleaseEvent(done));

    OK(fill(other, x, 0, size, NULL, &done));
    const auto ended = [](cl_event event, cl_int, void *) {
        OK(clRetainEvent(event)), OK(clReleaseEvent(event));
        has_ended = true;
    };
    OK(clSetEventCallback(done, CL_COMPLETE, ended, NULL));
    OK(clReleaseEvent(done)), OK(clFlush(other));
    while (!has_ended) std::this_thread::yield();

    OK(fill(queue, x, 0, size));
    std::thread([] { OK(clFinish(queue)); }).join();
    OK(fill(other, x, 0, size));
}

SCENE(sound_user_events) {
    const cl_mem late = buffer();
    const cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueCopyBuffer(queue, late, y, 0, 0, size, 1, &gate, NULL));
    OK(fill(other, late, 0, size)), OK(clFinish(other));
    std::thread opener([&] { usleep(50000), OK(clSetUserEventStatus(gate, CL_COMPLETE)); });
    OK(clFinish(queue));
    opener.join();
    OK(clReleaseEvent(gate)), release({late});
}

SCENE(sound_parents_that_outlive_their_handles) {
    const cl_mem whole = buffer(), half = part(whole, 0, 128);
    cl_mem parent;
    release({whole});
    OK(clGetMemObjectInfo(half, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof parent, &parent, NULL));
    OK(fill(queue, parent, 0, size));
    OK(clRetainMemObject(parent));
    OK(clEnqueueReadBuffer(queue, half, CL_TRUE, 0, 128, host, 0, NULL, NULL));
    release({half, parent});
}

SCENE(sound_frees_that_the_program_can_see) {
    static int ends;
    const cl_context own = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    const cl_mem watched = clCreateBuffer(own, 0, size, NULL, NULL);
    OK(clSetMemObjectDestructorCallback(watched, [](cl_mem, void *) { ends++; }, NULL));
    release({watched});
    CHECK_EQUAL(ends, 1);

    cl_uint references;
    release({clCreateBuffer(own, 0, size, NULL, NULL)});
    OK(clGetContextInfo(own, CL_CONTEXT_REFERENCE_COUNT, sizeof references, &references, NULL));
    CHECK_EQUAL(references, 1);
    OK(clSetContextDestructorCallback(own, [](cl_context, void *) { ends++; }, NULL));
    release({clCreateBuffer(own, 0, size, NULL, NULL)});
    OK(clReleaseContext(own));
    CHECK_EQUAL(ends, 2);
}

SCENE(sound_pinned_memory) {
    const cl_mem pinned = buffer(CL_MEM_ALLOC_HOST_PTR);
    void *staging = clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, NULL, NULL, NULL);
    OK(clEnqueueReadBuffer(queue, x, CL_TRUE, 0, size, staging, 0, NULL, NULL));
    OK(clEnqueueUnmapMemObject(queue, pinned, staging, 0, NULL, NULL));
    OK(clEnqueueCopyBuffer(queue, pinned, y, 0, 0, size, 0, NULL, NULL));
    release({pinned});
}

SCENE(sound_transfers_with_mapped_svm) {
    void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, size, 0);
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, shared, size, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(queue, x, CL_TRUE, 0, size, shared, 0, NULL, NULL));
    OK(clEnqueueWriteBuffer(queue, y, CL_TRUE, 0, size, shared, 0, NULL, NULL));
    OK(clEnqueueSVMUnmap(queue, shared, 0, NULL, NULL)), OK(clFinish(queue));
    clSVMFree(context, shared);
}

SCENE(sound_map_behind_a_user_event) {
    const cl_event gate = clCreateUserEvent(context, NULL);
    void *mapped = clEnqueueMapBuffer(other, x, CL_FALSE, CL_MAP_READ, 0, size, 1, &gate, NULL, NULL);
    OK(fill(queue, x, 0, size)), OK(clFinish(queue));
    OK(clSetUserEventStatus(gate, CL_COMPLETE)), OK(clReleaseEvent(gate));
    OK(clEnqueueUnmapMemObject(other, x, mapped, 0, NULL, NULL));
}

SCENE(sound_wait_between_two_user_events) {
    const cl_event first = clCreateUserEvent(context, NULL), second = clCreateUserEvent(context, NULL);
    OK(fill(queue, x, 0, 8, first));
    for (int count = 0; count < 300; count++) OK(fill(other, x, 4, 12, second));
    OK(clSetUserEventStatus(first, CL_COMPLETE)), OK(clFinish(queue));
    OK(clSetUserEventStatus(second, CL_COMPLETE));
    OK(clReleaseEvent(first)), OK(clReleaseEvent(second));
}

/* Each queue goes over its own half twice, with more commands than clshim keeps the details of. */
SCENE(sound_long_backlogs_on_two_queues) {
    const cl_mem wide = buffer(0, 800);
    for (size_t step = 0; step < 200; step++) {
        const size_t at = step % 100 * 4;
        OK(fill(queue, wide, at, at + 4)), OK(fill(other, wide, 400 + at, 404 + at));
    }
    OK(clFinish(queue)), OK(clFinish(other));
    release({wide});
}

SCENE(sound_use_before_a_queued_free) {
    for (const bool is_direct : {true, false}) {
        void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, size, 0);
        const cl_event gate = clCreateUserEvent(context, NULL);
        if (!is_direct) OK(clEnqueueMarkerWithWaitList(other, 1, &gate, NULL));
        OK(clEnqueueSVMFree(other, 1, &shared, NULL, NULL, is_direct, is_direct ? &gate : NULL, NULL));
        OK(clEnqueueSVMMemFill(queue, shared, host, 4, size, 0, NULL, NULL));
        OK(clSetKernelArgSVMPointer(saxpy, 2, shared));
        OK(launch(queue)), OK(clFinish(queue));
        OK(clSetUserEventStatus(gate, CL_COMPLETE)), OK(clReleaseEvent(gate)), OK(clFinish(other));
    }
}

SCENE(sound_queued_free_behind_its_last_use) {
    void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, size, 0);
    cl_event filled;
    OK(clEnqueueSVMMemFill(queue, shared, host, 4, size, 0, NULL, &filled)), OK(clFlush(queue));
    OK(clEnqueueSVMFree(other, 1, &shared, NULL, NULL, 1, &filled, NULL));
    OK(clReleaseEvent(filled));
}

SCENE(sound_handing_a_kernel_over) {
    const float a = 5;
    std::thread([&] { OK(clSetKernelArg(saxpy, 0, sizeof a, &a)); }).join();
    OK(launch(queue));
}

SCENE(sound_launches_of_nothing) {
    const size_t none[] = {n, 0};
    OK(fill(other, y, 0, size));
    OK(clEnqueueNDRangeKernel(queue, saxpy, 2, NULL, none, NULL, 0, NULL, NULL));
    OK(clFinish(other));
}

SCENE(sound_fork) {
    fflush(stdout);
    if (fork() == 0) exit(0);
    wait(NULL);
}

/* Prints the growth of the process, in KiB, over rounds that never wait for all that they have queued. */
SCENE(long_run) {
    const cl_command_queue loose = unordered();
    const auto resident = [] {
        long pages = 0;
        FILE *file = fopen("/proc/self/statm", "r");
        CHECK_EQUAL(fscanf(file, "%*d %ld", &pages), 1);
        fclose(file);
        return pages * (sysconf(_SC_PAGESIZE) / 1024);
    };
    long before = 0;
    for (int round = 0; round < 45000; round++) {
        if (round == 25000) before = resident();
        const cl_mem scratch = buffer();
        cl_event done;
        OK(clEnqueueWriteBuffer(loose, scratch, CL_FALSE, 0, 4, host, 0, NULL, &done));
        OK(clEnqueueCopyBuffer(queue, x, y, 0, 0, 4, 1, &done, NULL));
        OK(clReleaseEvent(done)), release({scratch});
    }
    printf("grew %ld\n", resident() - before);
    close_queue(loose);
}
