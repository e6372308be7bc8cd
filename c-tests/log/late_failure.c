/* Two builds with a callback, of which the second fails. */
#include "client.h"

static void CL_CALLBACK built(cl_program program, void *noted) { *(cl_program *)noted = program; }

int main(void) {
    const session s = open_session(0);
    const char *sources[] = {"kernel void k() {}", "#error too late"};
    for (int i = 0; i < 2; i++) {
        cl_program program = clCreateProgramWithSource(s.context, 1, &sources[i], NULL, NULL), noted = NULL;
        OK(clBuildProgram(program, 0, NULL, NULL, built, &noted));
        CHECK(noted == program);
    }
    return 0;
}
