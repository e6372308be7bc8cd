// Throws from a callback, through the driver, and goes on making calls.
#include "client.h"

static void CL_CALLBACK built(cl_program, void *) { throw 42; }

int main() {
    const session s = open_session(0);
    const char *source = "";
    const cl_program program = clCreateProgramWithSource(s.context, 1, &source, nullptr, nullptr);
    int caught = 0;
    try {
        clBuildProgram(program, 0, nullptr, nullptr, built, nullptr);
    } catch (int thrown) {
        caught = thrown;
    }
    CHECK_EQUAL(caught, 42);
    OK(clFinish(s.queue));
    return 0;
}
