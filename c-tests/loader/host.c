/* Opens a module and runs its `main`, as an interpreter that knows nothing of OpenCL imports a binding. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    void *module = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    int (*run)(int, char **) = module ? dlsym(module, "main") : NULL;
    if (run) return run(argc - 1, argv + 1);
    fprintf(stderr, "host: %s\n", argc > 1 ? dlerror() : "no module is named");
    return 2;
}
