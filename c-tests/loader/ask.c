/* Asks the OpenCL library what each of its arguments says, and prints the answers. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>

#include "client.h"

enum { MOST = 16, NO_PLATFORM = -1001 };

static cl_platform_id platforms[MOST];

static cl_uint find_platforms(void) {
    cl_uint count = 99;
    const cl_int status = clGetPlatformIDs(MOST, platforms, &count);
    CHECK_EQUAL(status, count ? CL_SUCCESS : NO_PLATFORM);
    return count;
}

static void print_platform(cl_platform_id platform) {
    char name[256];
    const cl_int status = clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
    if (status) printf("%d", status);
    else printf("%s", name);
}

static void print_devices(cl_int status, const cl_device_id *devices, size_t count) {
    char name[256];
    if (status) printf("%d", status);
    for (size_t i = 0; !status && i < count; i++) {
        OK(clGetDeviceInfo(devices[i], CL_DEVICE_NAME, sizeof name, name, NULL));
        printf("%s%s", i ? ", " : "", name);
    }
    puts("");
}

static void print_devices_of(cl_platform_id platform, cl_device_type type) {
    cl_device_id devices[MOST];
    cl_uint count = 0;
    const cl_int status = clGetDeviceIDs(platform, type, MOST, devices, &count);
    print_devices(status, devices, count);
}

static void print_context_with(const cl_context_properties *properties, cl_device_type type) {
    cl_device_id devices[MOST];
    size_t size = 0;
    cl_int status;
    const cl_context context = clCreateContextFromType(properties, type, NULL, NULL, &status);
    if (context) OK(clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof devices, devices, &size));
    print_devices(status, devices, size / sizeof *devices);
}

static void print_context(cl_platform_id platform, cl_device_type type) {
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    print_context_with(platform ? properties : NULL, type);
}

static void no_properties(void) { print_context_with((cl_context_properties[]){0}, CL_DEVICE_TYPE_ALL); }

static void names(void) {
    const cl_uint count = find_platforms();
    for (cl_uint i = 0; i < count; i++) print_platform(platforms[i]), puts("");
}

static void devices(void) {
    const cl_uint count = find_platforms();
    for (cl_uint i = 0; i < count; i++) print_devices_of(platforms[i], CL_DEVICE_TYPE_ALL);
}

static void contexts(void) {
    const cl_uint count = find_platforms();
    for (cl_uint i = 0; i < count; i++) print_context(platforms[i], CL_DEVICE_TYPE_ALL);
}

/* What a program gets that never lists the platforms. */
static void defaults(void) {
    print_context(NULL, CL_DEVICE_TYPE_DEFAULT);
    print_devices_of(NULL, CL_DEVICE_TYPE_DEFAULT);
    print_platform(NULL), puts("");
}

static void by_type(void) {
    const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU, 0};
    find_platforms();
    for (size_t i = 0; i < COUNT(types); i++) print_devices_of(platforms[0], types[i]), print_context(NULL, types[i]);
}

static void loader(void) {
    cl_int (*info)(cl_uint, size_t, void *, size_t *) = clGetExtensionFunctionAddress("clGetICDLoaderInfoOCLICD");
    char name[256];
    size_t size;
    OK(info(3, sizeof name, name, &size));
    CHECK_EQUAL(size, strlen(name) + 1);
    CHECK_EQUAL(info(3, size - 1, name, NULL), CL_INVALID_VALUE);
    CHECK_EQUAL(info(5, sizeof name, name, NULL), CL_INVALID_VALUE);
    puts(name);
}

static cl_context context_of(cl_platform_id platform, cl_device_id *device) {
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, device, NULL));
    return clCreateContext(NULL, 1, device, NULL, NULL, NULL);
}

/* For each platform, the status of a 1.0 function, a 2.0 function, and one that no mock has. */
static void slots(void) {
    const cl_uint count = find_platforms();
    for (cl_uint i = 0; i < count; i++) {
        cl_device_id device;
        cl_int status = 1;
        const cl_context context = context_of(platforms[i], &device);
        const cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
        const cl_command_queue newer = clCreateCommandQueueWithProperties(context, device, NULL, &status);
        CHECK_EQUAL(newer == NULL, status != CL_SUCCESS);
        printf("%d %d %d\n", clFlush(queue), status, clFinish(queue));
    }
}

static void extensions(void) {
    const cl_uint count = find_platforms();
    for (cl_uint i = 0; i < count; i++) {
        char name[256] = "clName";
        OK(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, 200, name + strlen(name), NULL));
        const char *(*by_suffix)(void) = clGetExtensionFunctionAddress(name);
        const char *(*by_platform)(void) = clGetExtensionFunctionAddressForPlatform(platforms[i], "clName");
        printf("%s %s\n", by_suffix(), by_platform());
        CHECK(!clGetExtensionFunctionAddressForPlatform(platforms[i], "clIcdGetPlatformIDsKHR"));
        CHECK(!clGetExtensionFunctionAddressForPlatform(platforms[i], NULL));
    }
    CHECK(!clGetExtensionFunctionAddress("clNameOfNoVendor") && !clGetExtensionFunctionAddress(NULL));
    cl_int (*retain)(cl_device_id) = clGetExtensionFunctionAddress("clRetainDeviceEXT");
    CHECK_EQUAL(retain(NULL), CL_INVALID_DEVICE);
}

#define REFUSED(call, wanted) (status = 1, CHECK(!(call)), CHECK_EQUAL(status, wanted))

static void bad_arguments(void) {
    cl_platform_id spare[MOST] = {[MOST - 1] = (cl_platform_id)spare};
    cl_device_id device = NULL;
    cl_event event = NULL;
    cl_uint count;
    cl_int status;
    CHECK_EQUAL(clGetPlatformIDs(0, spare, &count), CL_INVALID_VALUE);
    CHECK_EQUAL(clGetPlatformIDs(1, NULL, NULL), CL_INVALID_VALUE);
    OK(clGetPlatformIDs(MOST, spare, NULL));
    CHECK(spare[MOST - 1] == (cl_platform_id)spare);
    CHECK_EQUAL(clGetDeviceIDs(spare[0], CL_DEVICE_TYPE_CPU, 0, &device, NULL), CL_INVALID_VALUE);
    CHECK_EQUAL(clGetDeviceIDs(spare[0], CL_DEVICE_TYPE_CPU, 1, NULL, NULL), CL_INVALID_VALUE);

    CHECK_EQUAL(clRetainDevice(NULL), CL_INVALID_DEVICE);
    CHECK_EQUAL(clRetainContext(NULL), CL_INVALID_CONTEXT);
    CHECK_EQUAL(clFinish(NULL), CL_INVALID_COMMAND_QUEUE);
    CHECK_EQUAL(clRetainMemObject(NULL), CL_INVALID_MEM_OBJECT);
    CHECK_EQUAL(clRetainProgram(NULL), CL_INVALID_PROGRAM);
    CHECK_EQUAL(clRetainKernel(NULL), CL_INVALID_KERNEL);
    CHECK_EQUAL(clRetainEvent(NULL), CL_INVALID_EVENT);
    CHECK_EQUAL(clRetainSampler(NULL), CL_INVALID_SAMPLER);
    REFUSED(clCreateBuffer(NULL, 0, 1, NULL, &status), CL_INVALID_CONTEXT);
    CHECK(!clCreateBuffer(NULL, 0, 1, NULL, NULL) && !clSVMAlloc(NULL, 0, 1, 0));
    clSVMFree(NULL, NULL);
    CHECK_EQUAL(clWaitForEvents(0, &event), CL_INVALID_VALUE);
    CHECK_EQUAL(clWaitForEvents(1, NULL), CL_INVALID_VALUE);
    CHECK_EQUAL(clWaitForEvents(1, &event), CL_INVALID_EVENT);
    OK(clUnloadCompiler());

    const cl_context_properties none[] = {0}, null[] = {CL_CONTEXT_PLATFORM, 0, 0};
    const cl_context_properties unknown[] = {CL_CONTEXT_PLATFORM, 8, 0};
    REFUSED(clCreateContext(NULL, 0, &device, NULL, NULL, &status), CL_INVALID_VALUE);
    REFUSED(clCreateContext(none, 1, NULL, NULL, NULL, &status), CL_INVALID_VALUE);
    REFUSED(clCreateContext(NULL, 1, &device, NULL, NULL, &status), CL_INVALID_DEVICE);
    REFUSED(clCreateContext(unknown, 1, &device, NULL, NULL, &status), CL_INVALID_PLATFORM);
    REFUSED(clCreateContextFromType(null, CL_DEVICE_TYPE_ALL, NULL, NULL, &status), CL_INVALID_PLATFORM);
    REFUSED(clCreateContextFromType(unknown, CL_DEVICE_TYPE_ALL, NULL, NULL, &status), CL_INVALID_PLATFORM);
    puts("refused");
}

static void *count_platforms(void *count) {
    clGetPlatformIDs(0, NULL, count);
    return NULL;
}

/* Threads with small stacks make the first call at once. */
static void race(void) {
    pthread_t threads[8];
    cl_uint counts[COUNT(threads)];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 64 << 10);
    for (size_t i = 0; i < COUNT(threads); i++) OK(pthread_create(&threads[i], &small, count_platforms, &counts[i]));
    for (size_t i = 0; i < COUNT(threads); i++) pthread_join(threads[i], NULL), printf("%u", counts[i]);
    puts("");
}

static void slots_at_exit(void) { atexit(slots); }

/* Starts the drivers through the loader whose path is in OTHER_LOADER. */
static void other_loader(void) {
    void *library = dlopen(getenv("OTHER_LOADER"), RTLD_LAZY | RTLD_DEEPBIND);
    cl_int (*platform_ids)(cl_uint, void *, cl_uint *) = dlsym(library, "clGetPlatformIDs");
    cl_uint count;
    OK(platform_ids(0, NULL, &count));
}

#define ACTION(name) {#name, name}
static const struct {
    const char *name;
    void (*run)(void);
} actions[] = {ACTION(names),  ACTION(devices), ACTION(contexts),   ACTION(defaults),      ACTION(by_type),
               ACTION(loader), ACTION(slots),   ACTION(extensions), ACTION(bad_arguments), ACTION(race),
               ACTION(slots_at_exit), ACTION(other_loader), ACTION(no_properties)};

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        size_t found = 0;
        while (strcmp(argv[i], actions[found].name)) CHECK(++found < COUNT(actions));
        actions[found].run();
    }
    return 0;
}
