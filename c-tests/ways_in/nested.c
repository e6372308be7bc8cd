/* Makes a call inside each kind of callback, which the mock driver runs while the call that caused it is under way. */
#include "client.h"

static void CL_CALLBACK built(cl_program program, void *queue) { (void)program, OK(clFlush(queue)); }

static void CL_CALLBACK destroyed(cl_mem buffer, void *queue) { (void)buffer, OK(clFlush(queue)); }

static void CL_CALLBACK completed(cl_event event, cl_int status, void *queue) {
    (void)event, OK(status), OK(clFlush(queue));
}

int main(void) {
    const session s = open_session(0);
    const cl_program program = clCreateProgramWithSource(s.context, 1, (const char *[]){""}, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, built, s.queue));

    const cl_mem buffer = create_buffer(s, 0, 4, NULL);
    OK(clSetMemObjectDestructorCallback(buffer, destroyed, s.queue));
    OK(clReleaseMemObject(buffer));

    const cl_event event = clCreateUserEvent(s.context, NULL);
    OK(clSetEventCallback(event, CL_COMPLETE, completed, s.queue));
    OK(clSetUserEventStatus(event, CL_COMPLETE));
    return 0;
}
