/* A mock OpenCL driver, for what a real one cannot show. It is an ICD, and it exports its functions too, so it also
 * serves as a whole OpenCL library. On ELF systems, link it with -Bsymbolic.
 *
 * Buffers hold real bytes. Any kernel name exists, and a launch does nothing. Any source builds, unless it holds
 * "#error ": what follows that is the build log. Commands are complete at once; only user events wait.
 * A context keeps its first device, and tells its error callback if there were more.
 * A new object always takes the lowest free address, so addresses are reused at once.
 * A released object gives its CL_INVALID_* code until then. The driver takes no lock, so it is safe across fork.
 *
 *   MOCK_PLATFORMS=N        N platforms (1 or 2), "Mock 0" and "Mock 1", with one CPU device each
 *   MOCK_GPU=1              the second platform's device is a GPU
 *   MOCK_OPENCL_1_2=1       the platforms say that they support only OpenCL 1.2
 *   MOCK_CALLS=FILE         appends the name of every call that arrives to FILE
 *   MOCK_ERRNO=N            every call sets errno to N; otherwise none changes it
 *   MOCK_CRASH_IN=clName    that call dies of SIGSEGV
 *   MOCK_BLOCK_IN=clName    that call prints "blocked" on standard output and never returns
 *   MOCK_EVENT_NS=NS        a command with an event takes at least that long
 *   MOCK_CALL_NS=NS         every call takes at least that long
 *   MOCK_CALLBACK_THREAD=1  callbacks run on another thread, while the call that caused them waits
 *   MOCK_CLOCK_OFFSET=NS    the device's clock is that far ahead of the host's monotonic one
 *   MOCK_CLOCK_DRIFT=PPM    and runs that much faster
 *   MOCK_TICK_PS=PS         it counts ticks of that many picoseconds, and not nanoseconds
 *   MOCK_NO_PROFILING=1     the device refuses queues with profiling
 *   MOCK_RUSTICL=1          as Mesa 23's rusticl: its platform's name, and a question about an event deadlocks (here,
 *                           aborts) inside that event's callback
 *   MOCK_UNTIL_FINISH=1     a launch stays CL_SUBMITTED until the next clFinish
 *   MOCK_NO_TIMER=1         clGetDeviceAndHostTimer and clGetHostTimer fail, as on many real drivers
 *   MOCK_NVIDIA=1           as NVIDIA's driver: its vendor id, and -cl-kernel-arg-info fails a source that holds "()"
 *   MOCK_ARGUMENT_TYPE=T    every kernel tells of one global argument, named arg0, of this type
 *   MOCK_READS_LAG=1        a read's status stays CL_SUBMITTED while later commands end, as NVIDIA's can
 *   MOCK_GLOBAL_BYTES=N     every program has N bytes of global variables
 *   MOCK_ECHO_OPTIONS=1     the log of a good build repeats its options, as on Intel's CPU runtime
 *   MOCK_KERNEL_NS=NS       a launch takes that long; otherwise no time
 *   MOCK_UNTIMED_LAUNCH=N   the Nth launch that has an event gives 0 for all its times
 *   MOCK_KERNEL_STATUS=N    a launch is accepted, and its event ends with that error
 *   MOCK_MORE_USM=1         it has host and shared USM too, a fill and a blocking free
 *   MOCK_CORRUPT_LAUNCH=N   on the second platform, launch N flips a bit in byte 42 of the buffer that was set last
 *
 * Built with -DMOCK_NO_EVENTS, its table has a gap for clGetEventProfilingInfo.
 *
 * Extension functions, a separate one for each platform:
 *   cl_int clTerminateContextKHR(cl_context)   returns MOCK_ANSWER(index of the platform that the pointer came from)
 *   cl_int clWhichPlatformMOCK(void)           the same, under a name that no tool knows
 *   cl_int clLiveObjectsMOCK(void)             how many objects are not yet released
 * For all platforms, there are also the few of Intel's USM that usm.c names, and those of commands.c.
 */
#ifndef MOCK_H
#define MOCK_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Signatures are given, and a mock has no use for most of their parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define MOCK_ANSWER(platform) (-7000 - (platform))

typedef enum { PLATFORM = 1, DEVICE, CONTEXT, QUEUE, MEMORY, PROGRAM, KERNEL, EVENT } object_kind;

typedef struct object object;

typedef struct callback {
    struct callback *next;
    void (*function)(void);
    void *user_data;
    object *subject;
    cl_int status; /* for an event: the status that it waits for */
} callback;

struct object {
    const void *dispatch;
    atomic_int taken, references;
    _Atomic(object_kind) kind;
    int platform;
    object *parent; /* retained */
    cl_bitfield flags;
    char *bytes; /* a buffer's contents, a program's source or a kernel's name */
    size_t size;
    int owns_bytes;
    _Atomic(callback *) callbacks; /* an event's, or destructors */
    atomic_int status, in_callback;
    cl_command_type command;
    cl_ulong times[5]; /* CL_PROFILING_COMMAND_QUEUED and onwards */
};

/* behaviour.c */
long long mock_setting(const char *name);
void mock_enter(const char *function);
void mock_pause(void);
void mock_call_back(void (*run)(callback *), callback *argument);
cl_ulong mock_host_time(void);
cl_ulong mock_device_time(cl_ulong host_time);

/* objects.c */
int mock_is(const void *handle, object_kind kind);
void *mock_create(object_kind kind, void *parent, cl_int *error);
void *mock_fail(cl_int code, cl_int *error);
void mock_add_callback(void *handle, void (*function)(void), void *user_data, cl_int status);
cl_int CL_API_CALL mock_live_objects(void);

/* platform.c */
extern void (*const mock_dispatch[])(void);
extern object mock_platforms[], mock_devices[];
cl_int mock_answer(const void *data, size_t size, size_t room, void *value, size_t *size_ret);

/* events.c */
cl_int mock_command(cl_command_queue queue, cl_command_type type, cl_uint count, const cl_event *waits, cl_event *event);
void mock_finish_launches(void);

/* commands.c */
void *mock_command_buffer_function(const char *name);

/* usm.c */
void *mock_usm_function(const char *name);

#define ENTER() mock_enter(__func__)
#define OBJECT(handle) ((object *)(handle))

/* Starts a function that returns a status, and whose first argument is `handle`. */
#define ENTER_WITH(handle, kind, invalid) \
    ENTER();                              \
    if (!mock_is(handle, kind)) return invalid

/* The last parameters of an info query, and its answers. */
#define QUERY size_t room, void *value, size_t *size_ret
#define TEXT_ANSWER(text) mock_answer(text, strlen(text) + 1, room, value, size_ret)
#define ANSWER(type, ...) mock_answer((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), room, value, size_ret)

/* The last parameters of a command. */
#define WAITS cl_uint count, const cl_event *waits, cl_event *event

#endif
