/* Calls functions of each result shape that the mock driver lacks. */
#include "client.h"

int main(void) {
    const session s = open_session(0);
    cl_int status;
    CHECK_EQUAL(clEnqueueBarrier(s.queue), CL_INVALID_OPERATION);
    CHECK(!clCreateSampler(s.context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, &status));
    CHECK_EQUAL(status, CL_INVALID_OPERATION);
    CHECK(!clCreateSampler(s.context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, NULL));
    CHECK(!clSVMAlloc(s.context, CL_MEM_READ_WRITE, 16, 0));
    clSVMFree(s.context, NULL);
    close_session(s);
    return 0;
}
