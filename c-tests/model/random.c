/* Makes, retains and releases objects at random on the mock driver: `random SEED STEPS`.
 * Each step ends with clGetPlatformIDs, and prints how many objects the driver then has. */
#include "../client.h"

enum { CONTEXT, QUEUE, MEMORY, PROGRAM, KERNEL, EVENT, KINDS, MAX_HELD = 12 };

/* One entry for each reference that the program has. */
static void *held[KINDS][MAX_HELD];
static unsigned held_count[KINDS];
static unsigned long long state;

static unsigned below(unsigned bound) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (unsigned)(state >> 33) % bound;
}

static void *any(int kind) { return held_count[kind] ? held[kind][below(held_count[kind])] : NULL; }

/* A parent that the program lacks is NULL, and makes the call fail. */
static void *create(int kind, cl_device_id device) {
    const char *source = "kernel void k(global int *x, int n) {}";
    cl_event event = NULL;
    void *program;
    switch (kind) {
    case CONTEXT: return clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    case QUEUE: return clCreateCommandQueue(any(CONTEXT), device, below(2) * CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    case MEMORY:
        if (below(2)) return clCreateBuffer(any(CONTEXT), 0, 1 + below(4096), NULL, NULL);
        return clCreateSubBuffer(any(MEMORY), 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){below(64), 1 + below(512)}, NULL);
    case PROGRAM:
        if ((program = clCreateProgramWithSource(any(CONTEXT), 1, &source, NULL, NULL))) clBuildProgram(program, 0, NULL, "-DN=1", NULL, NULL);
        return program;
    case KERNEL: return clCreateKernel(any(PROGRAM), "k", NULL);
    default:
        if (below(2)) return clCreateUserEvent(any(CONTEXT), NULL);
        clEnqueueMarkerWithWaitList(any(QUEUE), 0, NULL, &event);
        return event;
    }
}

#define BY_KIND(verb, kind, handle)                          \
    ((kind) == CONTEXT   ? cl##verb##Context(handle)         \
     : (kind) == QUEUE   ? cl##verb##CommandQueue(handle)    \
     : (kind) == MEMORY  ? cl##verb##MemObject(handle)       \
     : (kind) == PROGRAM ? cl##verb##Program(handle)         \
     : (kind) == KERNEL  ? cl##verb##Kernel(handle)          \
                         : cl##verb##Event(handle))

/* The test makes some releases fail. */
static void release_one(int kind) {
    const unsigned place = below(held_count[kind]);
    if (BY_KIND(Release, kind, held[kind][place]) == CL_SUCCESS) held[kind][place] = held[kind][--held_count[kind]];
}

static void ask(int kind, void *handle) {
    cl_uint count;
    size_t size;
    if (kind == CONTEXT) OK(clGetContextInfo(handle, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, NULL));
    if (kind == QUEUE) OK(clGetCommandQueueInfo(handle, CL_QUEUE_REFERENCE_COUNT, sizeof count, &count, NULL));
    if (kind == MEMORY) OK(clGetMemObjectInfo(handle, CL_MEM_REFERENCE_COUNT, sizeof count, &count, NULL));
    if (kind == MEMORY) OK(clGetMemObjectInfo(handle, CL_MEM_SIZE, sizeof size, &size, NULL));
    if (kind == PROGRAM) OK(clGetProgramInfo(handle, CL_PROGRAM_REFERENCE_COUNT, sizeof count, &count, NULL));
    if (kind == KERNEL) OK(clGetKernelInfo(handle, CL_KERNEL_REFERENCE_COUNT, sizeof count, &count, NULL));
    if (kind == EVENT) OK(clGetEventInfo(handle, CL_EVENT_REFERENCE_COUNT, sizeof count, &count, NULL));
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    state = strtoull(argv[1], NULL, 10);
    cl_platform_id platform;
    cl_device_id device;
    OK(clGetPlatformIDs(1, &platform, NULL));
    puts("0");
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_int(CL_API_CALL * live_objects)(void);
    *(void **)&live_objects = clGetExtensionFunctionAddressForPlatform(platform, "clLiveObjectsMOCK");
    CHECK(live_objects);
    /* After the last step it only releases, until nothing is left. */
    for (int steps = atoi(argv[2]); steps > 0 || live_objects() > 0; steps--) {
        const int kind = below(KINDS), action = steps > 0 ? below(5) : 0;
        void *const handle = any(kind);
        if (action < 2 && handle) release_one(kind);
        else if (action == 2 && handle) ask(kind, handle);
        else if (action > 2 && held_count[kind] < MAX_HELD) {
            void *const gained = handle && !below(3) ? (BY_KIND(Retain, kind, handle) ? NULL : handle) : create(kind, device);
            if (gained) held[kind][held_count[kind]++] = gained;
        }
        OK(clGetPlatformIDs(1, &platform, NULL));
        printf("%d\n", live_objects());
    }
    return 0;
}
