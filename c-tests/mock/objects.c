/* The life of objects; contexts and queues. */
#include "mock.h"

enum { CAPACITY = 1 << 16 };

static object pool[CAPACITY];
static atomic_int live;

int mock_is(const void *handle, object_kind kind) { return handle && OBJECT(handle)->kind == kind; }

cl_int CL_API_CALL mock_live_objects(void) { return live; }

void *mock_fail(cl_int code, cl_int *error) {
    if (error) *error = code;
    return NULL;
}

void *mock_create(object_kind kind, void *parent, cl_int *error) {
    for (object *made = pool; made < pool + CAPACITY; made++) {
        if (made->taken || atomic_exchange(&made->taken, 1)) continue;
        made->dispatch = mock_dispatch;
        made->references = 1;
        made->parent = parent;
        made->parent->references++;
        made->platform = made->parent->platform;
        made->flags = made->size = made->owns_bytes = 0;
        made->bytes = NULL;
        made->kind = kind;
        live++;
        if (error) *error = CL_SUCCESS;
        return made;
    }
    return mock_fail(CL_OUT_OF_HOST_MEMORY, error);
}

void mock_add_callback(void *handle, void (*function)(void), void *user_data, cl_int status) {
    callback *added = malloc(sizeof *added);
    if (!added) abort();
    *added = (callback){OBJECT(handle)->callbacks, function, user_data, handle, status};
    while (!atomic_compare_exchange_weak(&OBJECT(handle)->callbacks, &added->next, added)) continue;
}

static void run_destructor(callback *destructor) {
    ((void(CL_CALLBACK *)(void *, void *))destructor->function)(destructor->subject, destructor->user_data);
}

static void release(object *gone) {
    if (--gone->references > 0 || gone->kind == DEVICE) return;
    for (callback *each = atomic_exchange(&gone->callbacks, NULL), *next; each; each = next) {
        if (gone->kind != EVENT) mock_call_back(run_destructor, each);
        next = each->next;
        free(each);
    }
    object *parent = gone->parent;
    if (gone->owns_bytes) free(gone->bytes);
    gone->kind = 0;
    live--;
    gone->taken = 0;
    release(parent);
}

#define COUNTED(Name, type, kind, invalid)           \
    cl_int CL_API_CALL clRetain##Name(type handle) { \
        ENTER_WITH(handle, kind, invalid);           \
        OBJECT(handle)->references++;                \
        return CL_SUCCESS;                           \
    }                                                \
    cl_int CL_API_CALL clRelease##Name(type handle) { \
        ENTER_WITH(handle, kind, invalid);           \
        release(OBJECT(handle));                     \
        return CL_SUCCESS;                           \
    }

COUNTED(Device, cl_device_id, DEVICE, CL_INVALID_DEVICE)
COUNTED(Context, cl_context, CONTEXT, CL_INVALID_CONTEXT)
COUNTED(CommandQueue, cl_command_queue, QUEUE, CL_INVALID_COMMAND_QUEUE)
COUNTED(MemObject, cl_mem, MEMORY, CL_INVALID_MEM_OBJECT)
COUNTED(Program, cl_program, PROGRAM, CL_INVALID_PROGRAM)
COUNTED(Kernel, cl_kernel, KERNEL, CL_INVALID_KERNEL)
COUNTED(Event, cl_event, EVENT, CL_INVALID_EVENT)

typedef void(CL_CALLBACK *context_notify)(const char *, const void *, size_t, void *);

cl_context CL_API_CALL clCreateContext(const cl_context_properties *properties, cl_uint count,
                                       const cl_device_id *devices, context_notify notify, void *user, cl_int *error) {
    ENTER();
    if (!count || !devices) return mock_fail(CL_INVALID_VALUE, error);
    if (!mock_is(devices[0], DEVICE)) return mock_fail(CL_INVALID_DEVICE, error);
    if (count > 1 && notify) notify("too many devices", "\1\2", 2, user);
    return mock_create(CONTEXT, devices[0], error);
}

cl_context CL_API_CALL clCreateContextFromType(const cl_context_properties *properties, cl_device_type type,
                                               context_notify notify, void *user, cl_int *error) {
    ENTER();
    const int platform = properties && properties[0] == CL_CONTEXT_PLATFORM ? OBJECT(properties[1])->platform : 0;
    if (!(type & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_DEFAULT))) return mock_fail(CL_DEVICE_NOT_FOUND, error);
    return mock_create(CONTEXT, &mock_devices[platform], error);
}

cl_int CL_API_CALL clGetContextInfo(cl_context context, cl_context_info name, QUERY) {
    ENTER_WITH(context, CONTEXT, CL_INVALID_CONTEXT);
    switch (name) {
    case CL_CONTEXT_REFERENCE_COUNT: return ANSWER(cl_uint, OBJECT(context)->references);
    case CL_CONTEXT_NUM_DEVICES: return ANSWER(cl_uint, 1);
    case CL_CONTEXT_DEVICES: return ANSWER(void *, OBJECT(context)->parent);
    default: return CL_INVALID_VALUE;
    }
}

cl_int CL_API_CALL clSetContextDestructorCallback(cl_context context, void(CL_CALLBACK *notify)(cl_context, void *),
                                                  void *user) {
    ENTER_WITH(context, CONTEXT, CL_INVALID_CONTEXT);
    if (!notify) return CL_INVALID_VALUE;
    mock_add_callback(context, (void (*)(void))notify, user, 0);
    return CL_SUCCESS;
}

static cl_command_queue create_queue(cl_context context, cl_command_queue_properties flags, cl_int *error) {
    if (!mock_is(context, CONTEXT)) return mock_fail(CL_INVALID_CONTEXT, error);
    if (flags & CL_QUEUE_PROFILING_ENABLE && mock_setting("MOCK_NO_PROFILING"))
        return mock_fail(CL_INVALID_QUEUE_PROPERTIES, error);
    object *queue = mock_create(QUEUE, context, error);
    if (queue) queue->flags = flags;
    return (cl_command_queue)queue;
}

cl_command_queue CL_API_CALL clCreateCommandQueue(cl_context context, cl_device_id device,
                                                  cl_command_queue_properties flags, cl_int *error) {
    ENTER();
    return create_queue(context, flags, error);
}

cl_command_queue CL_API_CALL clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                                const cl_queue_properties *properties, cl_int *error) {
    ENTER();
    cl_command_queue_properties flags = 0;
    const size_t size = properties && properties[0] ? 3 * sizeof *properties : 0;
    for (; properties && properties[0]; properties += 2) {
        if (properties[0] != CL_QUEUE_PROPERTIES) return mock_fail(CL_INVALID_VALUE, error);
        flags = properties[1];
    }
    const cl_command_queue queue = create_queue(context, flags, error);
    if (queue) OBJECT(queue)->size = size;
    return queue;
}

cl_int CL_API_CALL clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info name, QUERY) {
    ENTER_WITH(queue, QUEUE, CL_INVALID_COMMAND_QUEUE);
    switch (name) {
    case CL_QUEUE_REFERENCE_COUNT: return ANSWER(cl_uint, OBJECT(queue)->references);
    case CL_QUEUE_CONTEXT: return ANSWER(void *, OBJECT(queue)->parent);
    case CL_QUEUE_DEVICE: return ANSWER(void *, OBJECT(queue)->parent->parent);
    case CL_QUEUE_PROPERTIES: return ANSWER(cl_command_queue_properties, OBJECT(queue)->flags);
    case CL_QUEUE_PROPERTIES_ARRAY: /* As NVIDIA's driver, it takes an empty list for none. */
        return mock_answer((cl_queue_properties[]){CL_QUEUE_PROPERTIES, OBJECT(queue)->flags, 0}, OBJECT(queue)->size, room,
                           value, size_ret);
    default: return CL_INVALID_VALUE;
    }
}

cl_int CL_API_CALL clFlush(cl_command_queue queue) {
    ENTER_WITH(queue, QUEUE, CL_INVALID_COMMAND_QUEUE);
    return CL_SUCCESS;
}

cl_int CL_API_CALL clFinish(cl_command_queue queue) {
    ENTER_WITH(queue, QUEUE, CL_INVALID_COMMAND_QUEUE);
    mock_finish_launches();
    return CL_SUCCESS;
}
