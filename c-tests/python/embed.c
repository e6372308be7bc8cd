/* embed LIBPYTHON ARGUMENT...: calls OpenCL, and only then loads Python and runs it. */
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **words) {
    cl_uint platforms;
    clGetPlatformIDs(0, NULL, &platforms);

    void *python = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL);
    if (!python) return fprintf(stderr, "%s\n", dlerror()), 2;
    int (*run)(int, char **) = (int (*)(int, char **))dlsym(python, "Py_BytesMain");
    return run(count - 2, words + 2);
}
