/* Commands, events and their times. */
#include "mock.h"

enum { QUEUED, SUBMIT, START, END, COMPLETE };

/* Those that MOCK_UNTIL_FINISH holds back, each retained. Only one thread may launch then. */
static object *unfinished[4096];
static size_t unfinished_count;

static cl_ulong device_now(void) { return mock_device_time(mock_host_time()); }

cl_int mock_command(cl_command_queue queue, cl_command_type type, WAITS) {
    if (!mock_is(queue, QUEUE)) return CL_INVALID_COMMAND_QUEUE;
    if (!count != !waits) return CL_INVALID_EVENT_WAIT_LIST;
    for (cl_uint i = 0; i < count; i++)
        if (!mock_is(waits[i], EVENT)) return CL_INVALID_EVENT_WAIT_LIST;

    cl_ulong times[COMPLETE + 1];
    for (int stage = QUEUED; stage <= START; stage++) times[stage] = device_now();
    const int is_launch = type == CL_COMMAND_NDRANGE_KERNEL || type == CL_COMMAND_TASK;
    const cl_ulong duration = is_launch ? mock_setting("MOCK_KERNEL_NS") : 0;
    times[END] = times[COMPLETE] = times[START] + duration;
    while (device_now() < times[END]) continue;
    if (!event) return CL_SUCCESS;
    const cl_ulong cost = mock_setting("MOCK_EVENT_NS");
    for (const cl_ulong end = cost ? mock_host_time() + cost : 0; end && mock_host_time() < end;) continue;
    static atomic_long launches;
    const long untimed = is_launch ? mock_setting("MOCK_UNTIMED_LAUNCH") : 0;
    if (untimed && ++launches == untimed) memset(times, 0, sizeof times);

    cl_int status;
    object *made = mock_create(EVENT, queue, &status);
    if (!made) return status;
    made->status = is_launch ? mock_setting("MOCK_KERNEL_STATUS") : CL_COMPLETE;
    made->command = type;
    made->in_callback = 0;
    if (is_launch && mock_setting("MOCK_UNTIL_FINISH") && unfinished_count < sizeof unfinished / sizeof *unfinished) {
        made->status = CL_SUBMITTED;
        made->references++;
        unfinished[unfinished_count++] = made;
    }
    memcpy(made->times, times, sizeof times);
    *event = (cl_event)made;
    return CL_SUCCESS;
}

cl_int CL_API_CALL clEnqueueMarkerWithWaitList(cl_command_queue queue, WAITS) {
    ENTER();
    return mock_command(queue, CL_COMMAND_MARKER, count, waits, event);
}

cl_int CL_API_CALL clEnqueueBarrierWithWaitList(cl_command_queue queue, WAITS) {
    ENTER();
    return mock_command(queue, CL_COMMAND_BARRIER, count, waits, event);
}

cl_event CL_API_CALL clCreateUserEvent(cl_context context, cl_int *error) {
    ENTER();
    if (!mock_is(context, CONTEXT)) return mock_fail(CL_INVALID_CONTEXT, error);
    object *event = mock_create(EVENT, context, error);
    if (!event) return NULL;
    event->status = CL_SUBMITTED;
    event->command = CL_COMMAND_USER;
    return (cl_event)event;
}

static void run_event_callback(callback *due) {
    ((void(CL_CALLBACK *)(cl_event, cl_int, void *))due->function)((cl_event)due->subject, due->status, due->user_data);
}

static void fire_if_finished(object *event) {
    const cl_int status = event->status;
    if (status > CL_COMPLETE) return;
    for (callback *each = atomic_exchange(&event->callbacks, NULL), *next; each; each = next) {
        if (status < 0) each->status = status;
        const int is_locked = !!mock_setting("MOCK_RUSTICL");
        if (is_locked) event->in_callback = 1;
        mock_call_back(run_event_callback, each);
        if (is_locked) event->in_callback = 0;
        next = each->next;
        free(each);
    }
}

void mock_finish_launches(void) {
    for (size_t i = 0; i < unfinished_count; i++) {
        unfinished[i]->status = CL_COMPLETE;
        fire_if_finished(unfinished[i]);
        clReleaseEvent((cl_event)unfinished[i]);
    }
    if (unfinished_count) unfinished_count = 0;
}

cl_int CL_API_CALL clSetUserEventStatus(cl_event event, cl_int status) {
    ENTER_WITH(event, EVENT, CL_INVALID_EVENT);
    if (status > CL_COMPLETE) return CL_INVALID_VALUE;
    if (!atomic_compare_exchange_strong(&OBJECT(event)->status, &(int){CL_SUBMITTED}, status))
        return CL_INVALID_OPERATION;
    fire_if_finished(OBJECT(event));
    return CL_SUCCESS;
}

cl_int CL_API_CALL clSetEventCallback(cl_event event, cl_int status, void(CL_CALLBACK *notify)(cl_event, cl_int, void *),
                                      void *user) {
    ENTER_WITH(event, EVENT, CL_INVALID_EVENT);
    if (!notify || status < CL_COMPLETE || status > CL_SUBMITTED) return CL_INVALID_VALUE;
    mock_add_callback(event, (void (*)(void))notify, user, status);
    fire_if_finished(OBJECT(event));
    return CL_SUCCESS;
}

cl_int CL_API_CALL clWaitForEvents(cl_uint count, const cl_event *events) {
    ENTER();
    if (!count || !events) return CL_INVALID_VALUE;
    for (cl_uint i = 0; i < count; i++) {
        if (!mock_is(events[i], EVENT)) return CL_INVALID_EVENT;
        while (OBJECT(events[i])->status > CL_COMPLETE) mock_pause();
        if (OBJECT(events[i])->status < 0) return CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    }
    return CL_SUCCESS;
}

cl_int CL_API_CALL clGetEventInfo(cl_event event, cl_event_info name, QUERY) {
    ENTER_WITH(event, EVENT, CL_INVALID_EVENT);
    if (OBJECT(event)->in_callback) abort();
    object *parent = OBJECT(event)->parent;
    switch (name) {
    case CL_EVENT_REFERENCE_COUNT: return ANSWER(cl_uint, OBJECT(event)->references);
    case CL_EVENT_COMMAND_TYPE: return ANSWER(cl_command_type, OBJECT(event)->command);
    case CL_EVENT_COMMAND_EXECUTION_STATUS:
        if (OBJECT(event)->command == CL_COMMAND_READ_BUFFER && mock_setting("MOCK_READS_LAG"))
            return ANSWER(cl_int, CL_SUBMITTED);
        return ANSWER(cl_int, OBJECT(event)->status);
    case CL_EVENT_COMMAND_QUEUE: return ANSWER(void *, parent->kind == QUEUE ? parent : NULL);
    case CL_EVENT_CONTEXT: return ANSWER(void *, parent->kind == QUEUE ? parent->parent : parent);
    default: return CL_INVALID_VALUE;
    }
}

cl_int CL_API_CALL clGetEventProfilingInfo(cl_event event, cl_profiling_info name, QUERY) {
    ENTER_WITH(event, EVENT, CL_INVALID_EVENT);
    if (OBJECT(event)->in_callback) abort();
    const object *parent = OBJECT(event)->parent;
    if (parent->kind != QUEUE) return CL_PROFILING_INFO_NOT_AVAILABLE;
    if (!(parent->flags & CL_QUEUE_PROFILING_ENABLE) && !getenv("MOCK_OCLGRIND")) return CL_PROFILING_INFO_NOT_AVAILABLE;
    if (name < CL_PROFILING_COMMAND_QUEUED || name > CL_PROFILING_COMMAND_COMPLETE) return CL_INVALID_VALUE;
    const cl_ulong time = OBJECT(event)->times[name - CL_PROFILING_COMMAND_QUEUED], tick = mock_setting("MOCK_TICK_PS");
    return ANSWER(cl_ulong, tick ? (cl_ulong)(time * 1000.0 / tick) : time);
}

cl_int CL_API_CALL clGetDeviceAndHostTimer(cl_device_id device, cl_ulong *device_time, cl_ulong *host_time) {
    ENTER_WITH(device, DEVICE, CL_INVALID_DEVICE);
    if (mock_setting("MOCK_NO_TIMER")) return CL_INVALID_OPERATION;
    if (!device_time || !host_time) return CL_INVALID_VALUE;
    *host_time = mock_host_time();
    *device_time = mock_device_time(*host_time);
    return CL_SUCCESS;
}

cl_int CL_API_CALL clGetHostTimer(cl_device_id device, cl_ulong *host_time) {
    ENTER_WITH(device, DEVICE, CL_INVALID_DEVICE);
    if (mock_setting("MOCK_NO_TIMER")) return CL_INVALID_OPERATION;
    if (!host_time) return CL_INVALID_VALUE;
    *host_time = mock_host_time();
    return CL_SUCCESS;
}
