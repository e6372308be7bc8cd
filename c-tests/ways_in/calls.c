/* A few calls that any driver answers. Prints the platform's name. */
#include "client.h"

int main(void) {
    const session s = open_session(0);
    char name[256];
    OK(clGetPlatformInfo(s.platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
    puts(name);

    cl_int sent = 42, received = 0;
    const cl_mem buffer = create_buffer(s, CL_MEM_COPY_HOST_PTR, sizeof sent, &sent);
    OK(clEnqueueReadBuffer(s.queue, buffer, CL_TRUE, 0, sizeof received, &received, 0, NULL, NULL));
    CHECK_EQUAL(received, sent);
    OK(clReleaseMemObject(buffer));
    close_session(s);
    return 0;
}
