/* `random SEED`: a random program over buffers, maps, queues and events, which checks each read against a model.
 * It prints a sum of all that it read. Each buffer's commands follow one another through events. */
#include <client.h>
#include <stdint.h>

#define BUFFERS 4
#define ROW 16
#define WORDS (ROW * 16)
#define STEPS 150

typedef struct {
    cl_mem memory;
    cl_event last;
    cl_uint model[WORDS];
} buffer;

/* Host memory that a command has, and what a read must leave there. */
typedef struct {
    cl_uint *words, *wanted;
} loan;

static session s;
static cl_command_queue queues[3];
static buffer buffers[BUFFERS];
static loan loans[2 * STEPS];
static size_t lent;
static cl_event gate;
static uint64_t state, sum;

static cl_uint below(cl_uint bound) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (cl_uint)(state >> 33) % bound;
}

static loan *borrow(void) {
    loan *it = &loans[lent++];
    *it = (loan){malloc(sizeof(cl_uint[WORDS])), NULL};
    for (size_t i = 0; i < WORDS; i++) it->words[i] = below(1u << 30);
    return it;
}

static cl_uint *copy_of(const cl_uint *words) { return memcpy(malloc(sizeof(cl_uint[WORDS])), words, sizeof(cl_uint[WORDS])); }

static void open_gate(void) {
    if (gate) OK(clSetUserEventStatus(gate, CL_COMPLETE) | clReleaseEvent(gate));
    gate = NULL;
    for (size_t i = 0; i < COUNT(queues); i++) OK(clFlush(queues[i]));
}

static void follow(buffer *it, cl_event event) {
    OK(clRetainEvent(event) | clReleaseEvent(it->last));
    it->last = event;
}

/* Waits for everything in one of three ways, then checks the host memory, spoils it and frees it. */
static void settle(void) {
    const cl_uint way = below(3);
    open_gate();
    for (size_t i = 0; i < BUFFERS; i++) {
        cl_int status = CL_QUEUED;
        if (way == 0) OK(clFinish(queues[i % COUNT(queues)]));
        if (way == 1) OK(clWaitForEvents(1, &buffers[i].last));
        while (way == 2 && status != CL_COMPLETE)
            OK(clGetEventInfo(buffers[i].last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    }
    for (; lent; lent--) {
        const loan it = loans[lent - 1];
        for (size_t i = 0; it.wanted && i < WORDS; i++) {
            CHECK_EQUAL(it.words[i], it.wanted[i]);
            sum = sum * 31 + it.words[i];
        }
        free(memset(it.words, 0xEE, sizeof(cl_uint[WORDS])));
        free(it.wanted);
    }
}

static void step(cl_kernel mix) {
    buffer *a = &buffers[below(BUFFERS)], *b = &buffers[(a - buffers + 1 + below(BUFFERS - 1)) % BUFFERS];
    const cl_command_queue queue = queues[below(COUNT(queues))];
    const size_t first = below(WORDS), count = 1 + below(WORDS - first), at = 4 * first, size = 4 * count;
    const cl_uint kind = below(9), blocks = kind == 7 || !below(4), value = below(1000);
    if (blocks) open_gate();
    if (!blocks && !gate && !below(8)) gate = clCreateUserEvent(s.context, NULL);
    cl_event waits[] = {a->last, b->last, gate}, done;
#define AFTER gate ? 3 : 2, waits, &done
    loan *host = borrow();

    if (kind == 0) {
        memcpy(a->model + first, host->words, size);
        OK(clEnqueueWriteBuffer(queue, a->memory, blocks, at, size, host->words, AFTER));
    } else if (kind == 1 || kind == 2) {
        host->wanted = memcpy(copy_of(host->words), a->model + first, size);
        OK(clEnqueueReadBuffer(queue, a->memory, blocks, at, size, host->words, AFTER));
        if (kind == 2) {
            const cl_event read = done;
            memcpy(b->model, host->wanted, size);
            OK(clEnqueueWriteBuffer(queue, b->memory, CL_FALSE, 0, size, host->words, 1, &read, &done) | clReleaseEvent(read));
        }
    } else if (kind == 3) {
        memcpy(b->model, a->model + first, size);
        OK(clEnqueueCopyBuffer(queue, a->memory, b->memory, at, 0, size, AFTER));
    } else if (kind == 4) {
        for (size_t i = 0; i < count; i++) a->model[first + i] = value;
        OK(clEnqueueFillBuffer(queue, a->memory, &value, 4, at, size, AFTER));
    } else if (kind == 5 || kind == 6) {
        const size_t x = below(8), y = below(8), width = 1 + below(8), height = 1 + below(8), pitch = 10 + below(8);
        const size_t origin[] = {4 * x, y, 0}, skip[] = {8, 1, 0}, region[] = {4 * width, height, 1};
        if (kind == 5) host->wanted = copy_of(host->words);
        for (size_t i = 0; i < width * height; i++) {
            cl_uint *there = &a->model[(y + i / width) * ROW + x + i % width];
            const size_t here = (1 + i / width) * pitch + 2 + i % width;
            if (kind == 5) host->wanted[here] = *there;
            if (kind == 6) *there = host->words[here];
        }
#define RECTANGLE queue, a->memory, blocks, origin, skip, region, 4 * ROW, 0, 4 * pitch, 0, host->words, AFTER
        OK(kind == 5 ? clEnqueueReadBufferRect(RECTANGLE) : clEnqueueWriteBufferRect(RECTANGLE));
    } else if (kind == 7) {
        const cl_map_flags flags = (cl_map_flags[]){CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION}[below(3)];
        cl_uint *mapped = clEnqueueMapBuffer(queue, a->memory, below(2), flags, at, size, AFTER, NULL);
        OK(clWaitForEvents(1, &done) | clReleaseEvent(done));
        if (flags != CL_MAP_WRITE_INVALIDATE_REGION) CHECK(!memcmp(mapped, a->model + first, size));
        const size_t written = flags == CL_MAP_READ ? 0 : flags == CL_MAP_WRITE ? 4 : size;
        memcpy(mapped, memcpy(a->model + first, host->words, written), written);
        OK(clEnqueueUnmapMemObject(queue, a->memory, mapped, 0, NULL, &done));
    } else {
        for (size_t i = 0; i < WORDS; i++) a->model[i] = a->model[i] * 3 + b->model[i] + value;
        OK(clSetKernelArg(mix, 0, sizeof(cl_mem), &a->memory) | clSetKernelArg(mix, 1, sizeof(cl_mem), &b->memory));
        OK(clSetKernelArg(mix, 2, sizeof value, &value));
        OK(clEnqueueNDRangeKernel(queue, mix, 1, NULL, (size_t[]){WORDS}, (size_t[]){16}, AFTER));
    }
    follow(a, done);
    follow(b, done);
    OK(clReleaseEvent(done));
}

int main(int argc, char **argv) {
    static cl_uint own[WORDS];
    CHECK(argc == 2);
    state = strtoull(argv[1], NULL, 10);
    s = open_session(0);
    queues[0] = s.queue;
    queues[1] = clCreateCommandQueue(s.context, s.device, 0, NULL);
    queues[2] = clCreateCommandQueue(s.context, s.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    const cl_kernel mix = build_kernel(s,
                                       "kernel void mix_in(global uint *a, global const uint *b, uint n) {"
                                       "size_t i = get_global_id(0); a[i] = a[i] * 3 + b[i] + n; }",
                                       "mix_in");
    for (size_t i = 0; i < BUFFERS; i++) {
        const cl_mem_flags flags = i == 0 ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR | (i == 1 ? CL_MEM_ALLOC_HOST_PTR : 0);
        buffers[i].memory = create_buffer(s, flags, sizeof own, own);
        OK(clEnqueueMarkerWithWaitList(s.queue, 0, NULL, &buffers[i].last));
    }
    for (int i = 0; i < STEPS; i++) {
        step(mix);
        if (!below(10)) settle();
    }
    settle();
    printf("%llx\n", (unsigned long long)sum);
    return 0;
}
