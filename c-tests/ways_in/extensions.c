/* On the mock driver with two platforms: each extension pointer reaches the platform that it came from. */
#include "client.h"

typedef cl_int(CL_API_CALL *terminate_context)(cl_context);
typedef cl_int(CL_API_CALL *which_platform)(void);

int main(void) {
    cl_platform_id platforms[2];
    cl_uint count;
    OK(clGetPlatformIDs(2, platforms, &count));
    CHECK_EQUAL(count, 2);

    /* Both are looked up before either is called, so that one shared slot would show. */
    terminate_context known[2];
    which_platform unknown[2];
    for (int i = 0; i < 2; i++) {
        known[i] = (terminate_context)clGetExtensionFunctionAddressForPlatform(platforms[i], "clTerminateContextKHR");
        unknown[i] = (which_platform)clGetExtensionFunctionAddressForPlatform(platforms[i], "clWhichPlatformMOCK");
        CHECK(known[i] && unknown[i]);
        CHECK(!clGetExtensionFunctionAddressForPlatform(platforms[i], "clHostMemAllocINTEL"));
        CHECK(!clGetExtensionFunctionAddressForPlatform(platforms[i], "clNoSuchFunction"));
    }
    for (int i = 0; i < 2; i++) {
        char name[16];
        OK(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL));
        const cl_int answer = strcmp(name, "Mock 0") ? -7001 : -7000;
        /* No handle tells which platform is meant: only the pointer does. */
        CHECK_EQUAL(known[i](NULL), answer);
        CHECK_EQUAL(unknown[i](), answer);
    }
    return 0;
}
