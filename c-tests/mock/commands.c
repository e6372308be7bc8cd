/* Enough of cl_khr_command_buffer to hand out a command's handle. Its types are in no stable header yet. */
#include "mock.h"

static void *CL_API_CALL create(cl_uint count, const cl_command_queue *queues, const void *properties, cl_int *error) {
    if (error) *error = CL_SUCCESS;
    return malloc(2 * sizeof(void *));
}

static cl_int CL_API_CALL add_barrier(void **commands, cl_command_queue queue, const void *properties, cl_uint count,
                                      const cl_uint *waits, cl_uint *point, void **command) {
    if (command) *command = commands + 1;
    return CL_SUCCESS;
}

static cl_int CL_API_CALL release(void *commands) {
    free(commands);
    return CL_SUCCESS;
}

void *mock_command_buffer_function(const char *name) {
    if (!strcmp(name, "clCreateCommandBufferKHR")) return (void *)create;
    if (!strcmp(name, "clCommandBarrierWithWaitListKHR")) return (void *)add_barrier;
    if (!strcmp(name, "clReleaseCommandBufferKHR")) return (void *)release;
    return NULL;
}
