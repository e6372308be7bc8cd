/* opens LIBRARY [ROUNDS]: opens an OpenCL library itself, prints its first platform's name, and closes it again. */
#include "client.h"

#include <dlfcn.h>

#define FIND(library, name) ((__typeof__(name) *)dlsym(library, #name))

int main(int argc, char **argv) {
    for (int rounds = argc > 2 ? atoi(argv[2]) : 1; rounds > 0; rounds--) {
        void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
        if (!library) return fprintf(stderr, "%s\n", dlerror()), 1;
        cl_platform_id platform;
        char name[256];
        OK(FIND(library, clGetPlatformIDs)(1, &platform, NULL));
        OK(FIND(library, clGetPlatformInfo)(platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
        puts(name);
        OK(dlclose(library));
    }
    return 0;
}
