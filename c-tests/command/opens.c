/* Opens the library that its argument names, and counts the platforms. */
#include "client.h"
#include <dlfcn.h>

int main(int argc, char **argv) {
    CHECK_EQUAL(argc, 2);
    void *library = dlopen(argv[1], RTLD_NOW);
    CHECK(library);
    cl_int (*get_platforms)(cl_uint, cl_platform_id *, cl_uint *) = dlsym(library, "clGetPlatformIDs");
    cl_uint count = 0;
    OK(get_platforms(0, NULL, &count));
    CHECK_EQUAL(count, 1);
    return 0;
}
