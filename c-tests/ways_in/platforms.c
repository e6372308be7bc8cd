/* Prints the status of clGetPlatformIDs, then each platform's name. */
#include "client.h"

int main(void) {
    cl_platform_id platforms[8];
    cl_uint count = 0;
    printf("%d\n", clGetPlatformIDs(COUNT(platforms), platforms, &count));
    for (cl_uint i = 0; i < count; i++) {
        char name[256];
        OK(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL));
        puts(name);
    }
    return 0;
}
