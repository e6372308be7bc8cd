/* Native code for scripts to call. */
#include <CL/cl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_int callers;

int descend(int depth) {
    return depth ? descend(depth - 1) + 1 : clFinish(NULL);
}

static void ask(void) {
    cl_uint count;
    clGetPlatformIDs(0, NULL, &count);
}

void call_forever(void) {
    for (int calls = 0;; calls++) {
        ask();
        callers += calls == 0;
        usleep(100);
    }
}

/* Gives the threads time to go on after the interpreter has shut down. */
static void linger(void) {
    usleep(50000);
}

void await_calls(int count) {
    while (callers < count) sched_yield();
    atexit(linger);
}
