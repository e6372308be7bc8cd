/* own_copy LIBRARY: makes its objects through the library that it is linked to, and uses them through a copy of clshim. */
#include "client.h"

#include <clshim.h>
#include <dlfcn.h>

#define FIND(name) ((__typeof__(name) *)dlsym(copy, #name))

int main(int argc, char **argv) {
    CHECK_EQUAL(argc, 2);
    const session s = open_session(0);
    void *copy = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    CHECK(copy && FIND(clFinish) != dlsym(dlopen(NULL, RTLD_NOW), "clFinish"));
    FIND(clshim_pause)();
    OK(clFlush(s.queue));
    FIND(clshim_resume)();
    FIND(clshim_marker)("mine");
    OK(FIND(clFinish)(s.queue));
    return 0;
}
