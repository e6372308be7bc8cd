/* The calls of clshim.h. */
#include "expect.h"

#include <clshim.h>

int main(void) {
    unsigned major, minor, patch;
    CHECK_EQUAL(sscanf(clshim_version(), "%u.%u.%u", &major, &minor, &patch), 3);

    /* A marker may come before any OpenCL call. */
    skip_log();
    clshim_marker("start \"here\"");
    NEXT_LINE("clshim_marker(\"start \\\"here\\\"\")");

    const session s = open_session(0);
    skip_log();
    clshim_range_begin("frame");
    OK(clFlush(s.queue));
    clshim_range_end();
    clshim_marker(NULL);
    NEXT_LINE("clshim_range_begin(\"frame\")");
    NEXT_LINE("clFlush(queue#1) = CL_SUCCESS");
    NEXT_LINE("clshim_range_end()");
    NEXT_LINE("clshim_marker(NULL)");

    /* An object that is made during a pause still has its name afterwards. */
    clshim_pause();
    const cl_mem buffer = create_buffer(s, CL_MEM_READ_WRITE, 4, NULL);
    NO_MORE_LINES();
    clshim_resume();
    OK(clReleaseMemObject(buffer));
    NEXT_LINE("clReleaseMemObject(buffer#1) = CL_SUCCESS");
    close_session(s);
    return 0;
}
