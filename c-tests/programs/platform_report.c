/* Reports on every platform and device. The log must show the very answers that the program got. */
#include "expect.h"

enum { MOST = 16 };

#define NAMED(constant) constant, #constant

static void platform_text(cl_platform_id platform, cl_uint number, cl_platform_info query, const char *name) {
    size_t size;
    OK(clGetPlatformInfo(platform, query, 0, NULL, &size));
    char *text = malloc(size);
    OK(clGetPlatformInfo(platform, query, size, text, NULL));
    CHECK_EQUAL(strlen(text) + 1, size);
    printf("%s: %s\n", name, text);
    LATER_LINE("clGetPlatformInfo(platform#%u, %s) -> ~%u = CL_SUCCESS", number, name, (unsigned)size);
    NEXT_LINE("clGetPlatformInfo(platform#%u, %s) -> \"%s\" = CL_SUCCESS", number, name, text);
    free(text);
}

static void report_device(cl_device_id device, cl_uint number) {
    char name[256];
    cl_uint units;
    cl_ulong memory;
    size_t sizes[3];
    OK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    OK(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
    OK(clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, NULL));
    OK(clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof sizes, sizes, NULL));
    CHECK(units > 0 && memory > 0);
    printf("  %s: %u compute units, %llu bytes\n", name, (unsigned)units, (unsigned long long)memory);

    LATER_LINE("clGetDeviceInfo(device#%u, CL_DEVICE_NAME) -> \"%s\" = CL_SUCCESS", number, name);
    NEXT_LINE("clGetDeviceInfo(device#%u, CL_DEVICE_MAX_COMPUTE_UNITS) -> %u = CL_SUCCESS", number, (unsigned)units);
    NEXT_LINE("clGetDeviceInfo(device#%u, CL_DEVICE_GLOBAL_MEM_SIZE) -> %llu = CL_SUCCESS", number,
              (unsigned long long)memory);
    NEXT_LINE("clGetDeviceInfo(device#%u, CL_DEVICE_MAX_WORK_ITEM_SIZES) -> [%u, %u, %u] = CL_SUCCESS", number,
              (unsigned)sizes[0], (unsigned)sizes[1], (unsigned)sizes[2]);
}

int main(void) {
    skip_log();
    cl_platform_id platforms[MOST];
    cl_uint platform_count, devices_seen = 0;
    OK(clGetPlatformIDs(MOST, platforms, &platform_count));
    for (cl_uint p = 0; p < platform_count && p < MOST; p++) {
        platform_text(platforms[p], p + 1, NAMED(CL_PLATFORM_NAME));
        platform_text(platforms[p], p + 1, NAMED(CL_PLATFORM_VERSION));

        cl_device_id devices[MOST];
        cl_uint count;
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST, devices, &count) == CL_DEVICE_NOT_FOUND) continue;
        for (cl_uint d = 0; d < count && d < MOST; d++) report_device(devices[d], ++devices_seen);
    }
    CHECK(devices_seen > 0);
    return 0;
}
