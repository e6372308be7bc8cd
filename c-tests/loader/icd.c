/* A driver with one platform, and whichever faults its traits ask for.
 *
 *   name=N        names the platform, and is the suffix of its extension function, clNameN
 *   devices=gca   a GPU, a CPU and an accelerator, named "N gpu0", "N cpu1" and so on
 *   version=1.2   what the platform reports; its table ends there, and another library's function follows
 *   tail=T        what follows instead: one function of its own (code), its `data`, or the `rest` of the table
 *   icd2          cl_khr_icd 2.0; with `half`, less one of its functions
 *   exports_only  its lookup function does not know clIcdGetPlatformIDsKHR
 *   bound         its slot for clFlush holds the process's clFlush, as the dynamic linker may bind it
 *   reenter       calls the process's cl* functions while it starts
 *   loud          says on standard output that it was loaded
 *   start=F       as it starts: crash, hang, exit, dawdle, or have no platform (none)
 *   beside=N      the fault at the start shows only if driver N was loaded before
 *   mute          does not tell its suffix
 *   kernel=F      its first device fails to build, computes a wrong result, or will crash or hang
 */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include <CL/cl.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "traits.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { SLOTS = 150, FIRST_SLOT_OF_2_0 = 123, UNLOAD_COMPILER = 31, FLUSH = 46, MOST_DEVICES = 8 };
enum { ICD_SUFFIX = 0x0920, NO_PLATFORM = -1001 };

typedef struct object {
    void **table;
    void *loaders_table;
    cl_device_type type;
    char name[64];
    const struct object *devices[MOST_DEVICES];
    size_t device_count;
} object;

static void *table[SLOTS];
static object platform, devices[MOST_DEVICES];

static void misbehave(const char *fault) {
    static int *volatile nowhere;
    if (!strcmp(fault, "crash")) *nowhere = 0;
    if (!strcmp(fault, "exit")) exit(7);
    if (!strcmp(fault, "dawdle")) usleep(100000);
    while (!strcmp(fault, "hang")) pause();
}

static cl_int answer(const void *data, size_t size, size_t room, void *out, size_t *size_ret) {
    if (out && room < size) return CL_INVALID_VALUE;
    if (out) memcpy(out, data, size);
    if (size_ret) *size_ret = size;
    return CL_SUCCESS;
}
#define QUERY cl_uint what, size_t room, void *out, size_t *size_ret
#define TEXT(text) answer(text, strlen(text) + 1, room, out, size_ret)

static cl_int platform_info(const object *asked, QUERY) {
    char version[32];
    snprintf(version, sizeof version, "OpenCL %s mock", trait("version", "3.0"));
    if (asked != &platform) return CL_INVALID_PLATFORM;
    switch (what) {
    case CL_PLATFORM_VERSION: return TEXT(version);
    case CL_PLATFORM_NAME: return TEXT(platform.name);
    case CL_PLATFORM_VENDOR: return TEXT(trait("vendor", "Mocks"));
    case CL_PLATFORM_EXTENSIONS: return TEXT("cl_khr_icd");
    case ICD_SUFFIX: return is("mute") ? CL_INVALID_VALUE : TEXT(platform.name);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int device_ids(const object *asked, cl_device_type type, cl_uint room, const object **out, cl_uint *count) {
    cl_uint found = 0;
    if (asked != &platform) return CL_INVALID_PLATFORM;
    if ((type != CL_DEVICE_TYPE_ALL && (!type || type > 31)) || (out ? !room : !count))
        return type && type <= 31 ? CL_INVALID_VALUE : CL_INVALID_DEVICE_TYPE;
    for (size_t i = 0; i < platform.device_count; i++) {
        if (!(type & devices[i].type) && !(type == CL_DEVICE_TYPE_DEFAULT && i == 0)) continue;
        if (out && found < room) out[found] = &devices[i];
        found++;
    }
    if (count) *count = found;
    return found ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static cl_int device_info(const object *device, QUERY) {
    switch (what) {
    case CL_DEVICE_NAME: return TEXT(device->name);
    case CL_DEVICE_TYPE: return answer(&device->type, sizeof device->type, room, out, size_ret);
    default: return CL_INVALID_VALUE;
    }
}

/* An object on the same devices as its parent. Nothing is ever freed. */
static object *child(const object *parent, cl_int *status) {
    object *made = malloc(sizeof *made);
    *made = *parent;
    if (status) *status = CL_SUCCESS;
    return made;
}

static object *context(const void *properties, cl_uint count, const object **list, void *notify, void *user,
                       cl_int *status) {
    object *made = child(&platform, status);
    made->device_count = count;
    for (cl_uint i = 0; i < count; i++) made->devices[i] = list[i];
    return made;
}

static object *context_from_type(const void *properties, cl_device_type type, void *notify, void *user,
                                 cl_int *status) {
    const object *list[MOST_DEVICES];
    cl_uint count;
    *status = device_ids(&platform, type, MOST_DEVICES, list, &count);
    return *status ? NULL : context(properties, count, list, notify, user, status);
}

static cl_int context_info(const object *asked, QUERY) {
    if (what != CL_CONTEXT_DEVICES) return CL_INVALID_VALUE;
    return answer(asked->devices, asked->device_count * sizeof(void *), room, out, size_ret);
}

static const char *kernel_fault(const object *on) { return on->devices[0] == devices ? trait("kernel", "") : ""; }

static object *queue(object *parent, void *device, cl_ulong flags, cl_int *status) { return child(parent, status); }
static object *queue_2_0(object *parent, void *device, void *list, cl_int *status) { return child(parent, status); }
static object *kernel(object *parent, const char *name, cl_int *status) { return child(parent, status); }
static object *buffer(object *parent, cl_ulong flags, size_t size, void *host, cl_int *status) {
    return child(parent, status);
}
static object *program(object *parent, cl_uint count, void *text, void *lengths, cl_int *status) {
    return child(parent, status);
}
static cl_int build(object *built) { return strcmp(kernel_fault(built), "build") ? 0 : CL_BUILD_PROGRAM_FAILURE; }
static cl_int build_info(object *built, void *device, QUERY) { return TEXT("no compiler here"); }
static cl_int succeed(void) { return CL_SUCCESS; }

/* Whatever the kernel, it has computed squares, as that of `clshim doctor` does. */
static cl_int read_buffer(object *from, void *memory, cl_bool wait, size_t offset, size_t size, cl_uint *out) {
    misbehave(kernel_fault(from));
    for (cl_uint i = 0; i < size / sizeof *out; i++) out[i] = strcmp(kernel_fault(from), "wrong") ? i * i : i;
    return CL_SUCCESS;
}

static const char *own_name(void) { return platform.name; }
void *clGetExtensionFunctionAddress(const char *name);
static void *lookup_for_platform(void *asked, const char *name) { return clGetExtensionFunctionAddress(name); }

static const struct {
    int slot;
    const char *name;
    void *address;
} functions[] = {
    {1, "clGetPlatformInfo", platform_info},
    {2, "clGetDeviceIDs", device_ids},
    {3, "clGetDeviceInfo", device_info},
    {4, "clCreateContext", context},
    {5, "clCreateContextFromType", context_from_type},
    {7, "clReleaseContext", succeed},
    {8, "clGetContextInfo", context_info},
    {9, "clCreateCommandQueue", queue},
    {11, "clReleaseCommandQueue", succeed},
    {14, "clCreateBuffer", buffer},
    {18, "clReleaseMemObject", succeed},
    {26, "clCreateProgramWithSource", program},
    {29, "clReleaseProgram", succeed},
    {30, "clBuildProgram", build},
    {33, "clGetProgramBuildInfo", build_info},
    {34, "clCreateKernel", kernel},
    {37, "clReleaseKernel", succeed},
    {38, "clSetKernelArg", succeed},
    {FLUSH, "clFlush", succeed},
    {48, "clEnqueueReadBuffer", read_buffer},
    {59, "clEnqueueNDRangeKernel", succeed},
    {107, "clGetExtensionFunctionAddressForPlatform", lookup_for_platform},
    {FIRST_SLOT_OF_2_0, "clCreateCommandQueueWithProperties", queue_2_0},
};
#define FUNCTIONS (sizeof functions / sizeof *functions)

static void *function_for_platform(void *asked, const char *name) {
    for (size_t i = 0; i < FUNCTIONS; i++)
        if (!strcmp(name, functions[i].name)) return functions[i].address;
    return NULL;
}

static cl_int set_dispatch_data(void *asked, void *data) {
    platform.loaders_table = data;
    for (int i = 0; i < MOST_DEVICES; i++) devices[i].loaders_table = data;
    return CL_SUCCESS;
}

static void call_the_loader(void) {
    cl_int (*platform_ids)(cl_uint, void *, cl_uint *) = dlsym(RTLD_DEFAULT, "clGetPlatformIDs");
    cl_int (*info)(const object *, QUERY) = dlsym(RTLD_DEFAULT, "clGetDeviceInfo");
    cl_uint count;
    char name[64];
    if (platform_ids(0, NULL, &count) != NO_PLATFORM || info(devices, CL_DEVICE_NAME, sizeof name, name, NULL)) abort();
}

static const char *start_fault = "";

cl_int clIcdGetPlatformIDsKHR(cl_uint room, object **out, cl_uint *count) {
    if (is("reenter")) call_the_loader();
    if (!strcmp(start_fault, "none")) return NO_PLATFORM;
    if (out && room) *out = &platform;
    if (count) *count = 1;
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return is("exports_only") ? NULL : clIcdGetPlatformIDsKHR;
    if (!strcmp(name, "clGetPlatformInfo")) return platform_info;
    if (!strcmp(name, "clIcdGetFunctionAddressForPlatformKHR") && is("icd2")) return function_for_platform;
    if (!strcmp(name, "clIcdSetPlatformDispatchDataKHR") && is("icd2") && !is("half")) return set_dispatch_data;
    return strncmp(name, "clName", strlen("clName")) ? NULL : own_name;
}

static void fill_table(void) {
    for (size_t i = 0; i < FUNCTIONS; i++) table[functions[i].slot] = functions[i].address;
    if (is("bound")) table[FLUSH] = dlsym(RTLD_DEFAULT, "clFlush");
    const char *tail = trait("tail", "");
    const int is_short = !strcmp(trait("version", ""), "1.2") && strcmp(tail, "rest");
    for (int slot = is("icd2") ? 0 : is_short ? FIRST_SLOT_OF_2_0 : SLOTS - 1; slot < SLOTS; slot++) {
        table[slot] = abort;
        if (!strcmp(tail, "code")) table[slot] = own_name;
        if (!strcmp(tail, "data")) table[slot] = traits + slot;
    }
    if (is("icd2")) table[0] = table[UNLOAD_COMPILER] = (void *)(uintptr_t)0x4F50454E434C3331;
}

__attribute__((constructor)) static void start(void) {
    read_traits();
    fill_table();
    platform.table = table;
    snprintf(platform.name, sizeof platform.name, "%s", trait("name", "Mock"));
    for (const char *kind = trait("devices", "c"); *kind; kind++) {
        object *device = &devices[platform.device_count];
        const char *word = *kind == 'g' ? "gpu" : *kind == 'c' ? "cpu" : "accelerator";
        device->table = table;
        device->type =
            *kind == 'g' ? CL_DEVICE_TYPE_GPU : *kind == 'c' ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_ACCELERATOR;
        snprintf(device->name, sizeof device->name, "%.20s %s%zu", platform.name, word, platform.device_count++);
    }
    if (is("loud")) printf("loaded %s\n", platform.name);
    if (is("reenter")) call_the_loader();

    char mark[80];
    snprintf(mark, sizeof mark, "LOADED_%s", trait("beside", ""));
    if (!is("beside") || getenv(mark)) start_fault = trait("start", "");
    snprintf(mark, sizeof mark, "LOADED_%s", platform.name);
    setenv(mark, "1", 1);
    misbehave(start_fault);
}
