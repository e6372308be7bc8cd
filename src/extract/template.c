/*@ always */
/* Runs one kernel as a program did: `TITLE`.
 *
 *     cc *.c -lOpenCL
 *     ./a.out [DEVICE]
 *
 * DEVICE is an index, PLATFORM:INDEX, cpu, gpu, or part of the name of a device or a platform. The status is 0 if the
 * outputs are as expected, 1 if they differ, and 2 if the kernel could not be run. What is special to this kernel is
 * in main(), at the end. */
#define _CRT_SECURE_NO_WARNINGS
#define CL_TARGET_OPENCL_VERSION `VERSION`
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef _WIN32
#include <direct.h>
#define chdir _chdir
#else
#include <unistd.h>
#endif

#define CHECK(...) check(__VA_ARGS__, __LINE__)

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_int status;

static void fail(const char *problem, const char *subject) {
    fprintf(stderr, "%s %s\n", problem, subject);
    exit(2);
}

static void check(cl_int result, int line) {
    if (result == CL_SUCCESS) return;
    fprintf(stderr, "OpenCL gives error %d in line %d\n", (int)result, line);
    exit(2);
}

static void *allocate(size_t size) {
    void *memory = calloc(size + 1, 1);
    if (!memory) fail("out of", "memory");
    return memory;
}

static char *load(const char *name, size_t *size) {
    size_t room = 1 << 16;
    char *bytes = allocate(room);
    FILE *file = fopen(name, "rb");
    if (!file) fail("cannot open", name);
    for (*size = 0; (*size += fread(bytes + *size, 1, room - *size, file)) == room;)
        if (!(bytes = realloc(bytes, room *= 2))) fail("no memory for", name);
    if (ferror(file)) fail("cannot read", name);
    fclose(file);
    return bytes;
}

static int holds(const char *text, const char *part) {
    for (; *text; text++) {
        size_t at = 0;
        while (part[at] && tolower((unsigned char)text[at]) == tolower((unsigned char)part[at])) at++;
        if (!part[at]) return 1;
    }
    return 0;
}

/* Goes to the data files, and opens the device that is asked for; else the one of the usual name; else the first.
 * A platform's name counts before part of a device's, since every CPU driver names its device after the processor. */
static void start(int argc, char **argv, const char *usual) {
    const char *wanted = argc > 1 ? argv[1] : usual;
    const int is_index = argc > 1 && strlen(wanted) <= 2 && isdigit((unsigned char)*wanted);
    const int is_cpu = strlen(wanted) == 3 && holds(wanted, "cpu"), is_gpu = strlen(wanted) == 3 && holds(wanted, "gpu");
    cl_platform_id platforms[32];
    cl_device_id devices[64], first = NULL;
    cl_uint platform_count = 0, count;
    char name[1024] = "", platform[1024] = "", vendor[1024] = "", place[32], all[4096] = "";
    int index = 0, best = 0;

    clGetPlatformIDs(32, platforms, &platform_count);
    for (cl_uint p = 0; p < platform_count && p < 32; p++) {
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 64, devices, &count)) continue;
        clGetPlatformInfo(platforms[p], CL_PLATFORM_NAME, sizeof platform, platform, NULL);
        clGetPlatformInfo(platforms[p], CL_PLATFORM_VENDOR, sizeof vendor, vendor, NULL);
        for (cl_uint d = 0; d < count && d < 64; d++, index++) {
            clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof name, name, NULL);
            if (!first) first = devices[d];
            const int is_platforms = holds(platform, wanted) || holds(vendor, wanted);
            const int by_name = !strcmp(name, wanted) ? 3 : is_platforms ? 2 : holds(name, wanted);
            cl_device_type type = 0;
            clGetDeviceInfo(devices[d], CL_DEVICE_TYPE, sizeof type, &type, NULL);
            snprintf(place, sizeof place, "%u:%u", p, d);
            const int fit = is_index                 ? index == atoi(wanted)
                            : is_cpu || is_gpu       ? (type & (is_cpu ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU)) != 0
                            : !strcmp(place, wanted) ? 4
                                                     : by_name;
            if (fit > best) best = fit, device = devices[d];
            snprintf(all + strlen(all), sizeof all - strlen(all), "\n  %d %.100s (%.100s)", index, name, platform);
        }
    }
    if (!device && argc == 1) device = first;
    if (!device) fail("no device matches; there are:", *all ? all : "none");
    CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    printf("running on %s\n", name);
    fflush(stdout);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    CHECK(status);
    queue = clCreateCommandQueue(context, device, 0, &status);
    CHECK(status);

#ifdef FOLDER
    if (chdir(FOLDER)) fail("cannot go to", FOLDER);
#else
    char *slash = strrchr(argv[0], '/');
    FILE *here = fopen("main.c", "r");
    if (here) fclose(here);
    if (!here && slash && (*slash = 0, chdir(argv[0]))) fail("cannot go to", argv[0]);
#endif
}

static void built(cl_program program, cl_int result) {
    size_t size = 0;
    if (result == CL_SUCCESS) return;
    if (program) clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = allocate(size);
    if (size) clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    fail("the program does not build:\n", log);
}

/*@ source */
static cl_program from_source(const char *file) {
    size_t size;
    const char *text = load(file, &size);
    const cl_program program = clCreateProgramWithSource(context, 1, &text, &size, &status);
    CHECK(status);
    return program;
}

/*@ il */
static cl_program from_il(const char *file) {
    size_t size;
    const char *il = load(file, &size);
    const cl_program program = clCreateProgramWithIL(context, il, size, &status);
    CHECK(status);
    return program;
}

/*@ binary */
static cl_program from_binary(const char *file) {
    size_t size;
    const unsigned char *binary = (const unsigned char *)load(file, &size);
    const cl_program program = clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, &status);
    CHECK(status);
    return program;
}

/*@ buffer */
static cl_mem make_buffer(cl_mem_flags access, const char *file) {
    size_t size;
    char *bytes = load(file, &size);
    const cl_mem buffer = clCreateBuffer(context, access | CL_MEM_COPY_HOST_PTR, size, bytes, &status);
    CHECK(status);
    free(bytes);
    return buffer;
}

/*@ read_buffer */
static char *read_buffer(cl_mem buffer, size_t size) {
    char *bytes = allocate(size);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, bytes, 0, NULL, NULL));
    return bytes;
}

/*@ image */
static cl_mem make_image(cl_mem_flags access, cl_mem_object_type kind, cl_image_format format, const size_t region[3],
                         const char *file) {
    size_t size;
    char *bytes = load(file, &size);
    cl_image_desc shape = {.image_type = kind, .image_width = region[0]};
    *(kind == CL_MEM_OBJECT_IMAGE1D_ARRAY ? &shape.image_array_size : &shape.image_height) = region[1];
    *(kind == CL_MEM_OBJECT_IMAGE2D_ARRAY ? &shape.image_array_size : &shape.image_depth) = region[2];
    if (kind == CL_MEM_OBJECT_IMAGE1D_BUFFER) shape.buffer = clCreateBuffer(context, access, size, NULL, NULL);
    const cl_mem image = clCreateImage(context, access, &format, &shape, NULL, &status);
    CHECK(status);
    CHECK(clEnqueueWriteImage(queue, image, CL_TRUE, (size_t[]){0, 0, 0}, region, 0, 0, bytes, 0, NULL, NULL));
    free(bytes);
    return image;
}

/*@ read_image */
static char *read_image(cl_mem image, const size_t region[3], size_t size) {
    char *bytes = allocate(size);
    CHECK(clEnqueueReadImage(queue, image, CL_TRUE, (size_t[]){0, 0, 0}, region, 0, 0, bytes, 0, NULL, NULL));
    return bytes;
}

/*@ svm */
static char *make_svm(const char *file) {
    size_t size;
    char *bytes = load(file, &size), *svm = clSVMAlloc(context, CL_MEM_READ_WRITE, size, 0);
    if (!svm) fail("the device has no SVM for", file);
    CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, svm, bytes, size, 0, NULL, NULL));
    free(bytes);
    return svm;
}

/*@ read_svm */
static char *read_svm(const char *svm, size_t size) {
    char *bytes = allocate(size);
    CHECK(clEnqueueSVMMemcpy(queue, CL_TRUE, bytes, svm, size, 0, NULL, NULL));
    return bytes;
}

/*@ compare */
/* With it on, two floating-point numbers agree within any one of the bounds. With it off, their bits must be equal. */
static const struct {
    int on;
    double absolute, relative;
    cl_ulong ulps;
} tolerance = `TOLERANCE`;

/* An element of an output. In vectors of three, every fourth is padding. */
typedef struct {
    enum { UNSIGNED, SIGNED, REAL } kind;
    size_t size;
    int is_padded;
} type;

static double real(cl_ulong bits, size_t size) {
    const union { cl_ulong bits; double value; } wide = {bits};
    const union { cl_uint bits; float value; } narrow = {(cl_uint)bits};
    if (size != 2) return size == 8 ? wide.value : narrow.value;
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double steps = exponent ? (double)(1024 + fraction) * (1 << (exponent - 1)) : fraction;
    return (bits >> 15 ? -1 : 1) * (exponent < 31 ? steps / (1 << 24) : fraction ? NAN : INFINITY);
}

static int agree(cl_ulong a, cl_ulong b, type of) {
    if (a == b || !tolerance.on || of.kind != REAL) return a == b;
    const double x = real(a, of.size), y = real(b, of.size);
    if (!isfinite(x) || !isfinite(y)) return isnan(x) && isnan(y);
    const cl_ulong sign = (cl_ulong)1 << (8 * of.size - 1);
    const cl_ulong ulps = (a ^ b) & sign ? (a & ~sign) + (b & ~sign) : a > b ? a - b : b - a;
    const double apart = x > y ? x - y : y - x, larger = real((a & ~sign) > (b & ~sign) ? a & ~sign : b & ~sign, of.size);
    return apart <= tolerance.absolute || apart <= tolerance.relative * larger || ulps <= tolerance.ulps;
}

static void show(const char *before, cl_ulong bits, type of) {
    const int spare = 64 - 8 * (int)of.size;
    if (of.kind == REAL) printf("%s%.*g", before, of.size == 8 ? 17 : 9, real(bits, of.size));
    if (of.kind == SIGNED) printf("%s%lld", before, (long long)(bits << spare) >> spare);
    if (of.kind == UNSIGNED) printf("%s%llu", before, (unsigned long long)bits);
}

/* Returns whether any element differs, and prints the first few that do. */
static int compare(const char *title, char *found, const char *file, type of) {
    size_t size, count = 0;
    char *expected = load(file, &size);
    for (size_t at = 0; at * of.size < size; at++) {
        const size_t rest = size - at * of.size;
        cl_ulong a = 0, b = 0;
        memcpy(&a, found + at * of.size, rest < of.size ? rest : of.size);
        memcpy(&b, expected + at * of.size, rest < of.size ? rest : of.size);
        if (agree(a, b, of) || (of.is_padded && at % 4 == 3) || count++ >= 5) continue;
        printf("  [%zu]", at);
        show(" is ", a, of);
        show(", not ", b, of);
        printf("\n");
    }
    printf("%s: %zu of %zu elements differ\n", title, count, size / of.size);
    free(found);
    free(expected);
    return count > 0;
}

/*@ always */
int main(int argc, char **argv) {
`BODY`
    int wrong = 0;
`COMPARISONS`    return wrong > 0;
}
