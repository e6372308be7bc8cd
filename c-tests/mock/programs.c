/* Programs and kernels. */
#include "mock.h"

#include <stdio.h>

static void append(object *owner, const char *text, size_t length) {
    owner->bytes = realloc(owner->bytes, owner->size + length + 1);
    if (!owner->bytes) abort();
    owner->owns_bytes = 1;
    memcpy(owner->bytes + owner->size, text, length);
    owner->size += length;
    owner->bytes[owner->size] = '\0';
}

cl_program CL_API_CALL clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                                 const size_t *lengths, cl_int *error) {
    ENTER();
    if (!mock_is(context, CONTEXT)) return mock_fail(CL_INVALID_CONTEXT, error);
    if (!count || !strings) return mock_fail(CL_INVALID_VALUE, error);
    for (cl_uint i = 0; i < count; i++)
        if (!strings[i]) return mock_fail(CL_INVALID_VALUE, error);
    object *program = mock_create(PROGRAM, context, error);
    for (cl_uint i = 0; program && i < count; i++)
        append(program, strings[i], lengths && lengths[i] ? lengths[i] : strlen(strings[i]));
    return (cl_program)program;
}

/* The IL passes for the source. */
cl_program CL_API_CALL clCreateProgramWithIL(cl_context context, const void *il, size_t length, cl_int *error) {
    ENTER();
    if (!mock_is(context, CONTEXT)) return mock_fail(CL_INVALID_CONTEXT, error);
    if (!il || !length) return mock_fail(CL_INVALID_VALUE, error);
    object *program = mock_create(PROGRAM, context, error);
    if (program) append(program, il, length);
    return (cl_program)program;
}

/* Every binary is another driver's. */
cl_program CL_API_CALL clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                                 const size_t *lengths, const unsigned char **binaries,
                                                 cl_int *statuses, cl_int *error) {
    ENTER();
    return mock_fail(CL_INVALID_BINARY, error);
}

/* A source with "#error " does not build, and the rest of it is the build log. */
static const char *complaint(cl_program program) {
    const char *found = strstr(OBJECT(program)->bytes, "#error ");
    return found ? found + strlen("#error ") : NULL;
}

/* The log of the latest good build. */
static char echo[200];

static void run_build_callback(callback *built) {
    ((void(CL_CALLBACK *)(void *, void *))built->function)(built->subject, built->user_data);
}

cl_int CL_API_CALL clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                                  void(CL_CALLBACK *notify)(cl_program, void *), void *user) {
    ENTER_WITH(program, PROGRAM, CL_INVALID_PROGRAM);
    if (!notify && user) return CL_INVALID_VALUE;
    if (mock_setting("MOCK_ECHO_OPTIONS")) snprintf(echo, sizeof echo, "Options: %s\nDone.", options ? options : "");
    if (notify) mock_call_back(run_build_callback, &(callback){NULL, (void (*)(void))notify, user, OBJECT(program), 0});
    const int has_option = options && strstr(options, "-cl-kernel-arg-info");
    const int trips = mock_setting("MOCK_NVIDIA") && has_option && strstr(OBJECT(program)->bytes, "()");
    /* With a callback, success says only that the build began. */
    return (complaint(program) || trips) && !notify ? CL_BUILD_PROGRAM_FAILURE : CL_SUCCESS;
}

cl_int CL_API_CALL clGetProgramInfo(cl_program program, cl_program_info name, QUERY) {
    ENTER_WITH(program, PROGRAM, CL_INVALID_PROGRAM);
    switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT: return ANSWER(cl_uint, OBJECT(program)->references);
    case CL_PROGRAM_CONTEXT: return ANSWER(void *, OBJECT(program)->parent);
    case CL_PROGRAM_NUM_DEVICES: return ANSWER(cl_uint, 1);
    case CL_PROGRAM_DEVICES: return ANSWER(void *, OBJECT(program)->parent->parent);
    case CL_PROGRAM_SOURCE: return TEXT_ANSWER(OBJECT(program)->bytes);
    default: return CL_INVALID_VALUE;
    }
}

cl_int CL_API_CALL clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info name, QUERY) {
    ENTER_WITH(program, PROGRAM, CL_INVALID_PROGRAM);
    const char *log = complaint(program) ? complaint(program) : echo;
    switch (name) {
    case CL_PROGRAM_BUILD_STATUS: return ANSWER(cl_build_status, complaint(program) ? CL_BUILD_ERROR : CL_BUILD_SUCCESS);
    case CL_PROGRAM_BUILD_LOG: return TEXT_ANSWER(log);
    case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE: return ANSWER(size_t, mock_setting("MOCK_GLOBAL_BYTES"));
    default: return CL_INVALID_VALUE;
    }
}

cl_kernel CL_API_CALL clCreateKernel(cl_program program, const char *name, cl_int *error) {
    ENTER();
    if (!mock_is(program, PROGRAM)) return mock_fail(CL_INVALID_PROGRAM, error);
    if (!name) return mock_fail(CL_INVALID_VALUE, error);
    object *kernel = mock_create(KERNEL, program, error);
    if (kernel) append(kernel, name, strlen(name));
    return (cl_kernel)kernel;
}

cl_int CL_API_CALL clGetKernelInfo(cl_kernel kernel, cl_kernel_info name, QUERY) {
    ENTER_WITH(kernel, KERNEL, CL_INVALID_KERNEL);
    switch (name) {
    case CL_KERNEL_REFERENCE_COUNT: return ANSWER(cl_uint, OBJECT(kernel)->references);
    case CL_KERNEL_FUNCTION_NAME: return TEXT_ANSWER(OBJECT(kernel)->bytes);
    case CL_KERNEL_NUM_ARGS: return getenv("MOCK_ARGUMENT_TYPE") ? ANSWER(cl_uint, 1) : CL_INVALID_VALUE;
    case CL_KERNEL_PROGRAM: return ANSWER(void *, OBJECT(kernel)->parent);
    case CL_KERNEL_CONTEXT: return ANSWER(void *, OBJECT(kernel)->parent->parent);
    default: return CL_INVALID_VALUE;
    }
}

cl_int CL_API_CALL clGetKernelArgInfo(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, QUERY) {
    ENTER_WITH(kernel, KERNEL, CL_INVALID_KERNEL);
    const char *type = getenv("MOCK_ARGUMENT_TYPE");
    switch (type ? name : 0) {
    case CL_KERNEL_ARG_NAME: return TEXT_ANSWER("arg0");
    case CL_KERNEL_ARG_TYPE_NAME: return TEXT_ANSWER(type);
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER: return ANSWER(cl_uint, CL_KERNEL_ARG_ADDRESS_GLOBAL);
    default: return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
    }
}

static object *last_buffer;
static atomic_int launches;

cl_int CL_API_CALL clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    ENTER_WITH(kernel, KERNEL, CL_INVALID_KERNEL);
    if (mock_setting("MOCK_CORRUPT_LAUNCH") && value && size == sizeof(cl_mem)) last_buffer = *(object *const *)value;
    return size && size <= 1 << 16 ? CL_SUCCESS : CL_INVALID_ARG_SIZE;
}

cl_int CL_API_CALL clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                          const size_t *offset, const size_t *global, const size_t *local, WAITS) {
    ENTER_WITH(kernel, KERNEL, CL_INVALID_KERNEL);
    if (dimensions < 1 || dimensions > 3) return CL_INVALID_WORK_DIMENSION;
    for (cl_uint i = 0; global && local && i < dimensions; i++)
        if (!local[i] || global[i] % local[i]) return CL_INVALID_WORK_GROUP_SIZE;
    if (OBJECT(kernel)->platform == 1 && ++launches == mock_setting("MOCK_CORRUPT_LAUNCH")) last_buffer->bytes[42] ^= 1;
    return mock_command(queue, CL_COMMAND_NDRANGE_KERNEL, count, waits, event);
}

cl_int CL_API_CALL clEnqueueTask(cl_command_queue queue, cl_kernel kernel, WAITS) {
    ENTER_WITH(kernel, KERNEL, CL_INVALID_KERNEL);
    return mock_command(queue, CL_COMMAND_TASK, count, waits, event);
}
