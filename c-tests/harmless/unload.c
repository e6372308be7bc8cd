/* Closes the OpenCL library, then does all that could still lead into it: ends a thread that used it, forks, exits. */
#include "scenario.h"

#include <dlfcn.h>

static pthread_barrier_t barrier;

static void *call_and_linger(void *library) {
    cl_uint count;
    OK(((__typeof__(clGetPlatformIDs) *)dlsym(library, "clGetPlatformIDs"))(0, NULL, &count));
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return NULL;
}

static void unload(void) {
    OK(pthread_barrier_init(&barrier, NULL, 2));
    for (int round = 0; round < 3; round++) {
        void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
        CHECK(library);
        const pthread_t user = start_thread(call_and_linger, library);
        pthread_barrier_wait(&barrier);
        OK(dlclose(library));
        pthread_barrier_wait(&barrier);
        OK(pthread_join(user, NULL));

        const pid_t child = fork();
        if (!child) exit(EXIT_SUCCESS);
        await_child(child);
    }
}

MAIN(SCENARIO(unload))
