/* `state SEED`: a random program whose launches depend on every kind of earlier state, for the tests of windows.
 * Each launch prints its number and a sum of all that it can reach. All commands follow one another through events. */
#include <client.h>
#include <stdint.h>

#define LAUNCHES 24
#define WORDS 64
#define SLOTS 3
#define NODES 4

static const char *HEADER = "typedef struct node { global struct node *next; ulong value; } node;\n"
                            "uint stir(uint sum, uint word);\n";
static const char *HELPER = "uint stir(uint sum, uint word) { return sum * FACTOR + word; }\n";
static const char *SOURCE =
    "kernel void visit(global uint *a, global uint *b, read_only image2d_t picture, sampler_t how, global node *at,\n"
    "                  local uint *spare, uint salt, uint number) {\n"
    "    uint sum = *spare = salt;\n"
    "    for (int i = 0; i < 64; i++) sum = stir(stir(sum, a[i]), b[i]);\n"
    "    for (int i = -1; i < 9; i++) sum = stir(sum, read_imageui(picture, how, (int2)(i, i)).x);\n"
    "    for (; at; at = at->next) at->value = sum = stir(sum, at->value);\n"
    "    a[sum % 64] = sum;\n"
    "    printf(\"%u %u\\n\", number, sum); }\n";

typedef struct node {
    struct node *next;
    cl_ulong value;
} node;

/* A kernel, and the slots that its two buffers come from. */
typedef struct {
    cl_kernel kernel;
    cl_uint slots[2];
} launcher;

static session s;
static uint64_t state;
static cl_command_queue queues[3];
static cl_event last, gate;
static launcher launchers[2];
static cl_mem slots[SLOTS], picture, staging;
static cl_sampler sampler;
static node *nodes[NODES];
static cl_uint *mapped, launches;

#define AFTER_LAST gate ? 2 : 1, (cl_event[]){last, gate}, &done
#define COMMAND(call) do { cl_event done; OK(call); OK(clReleaseEvent(last)); last = done; } while (0)
#define SET(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof(value), &(value)))
#define EACH_KERNEL for (launcher *it = launchers; it < launchers + COUNT(launchers); it++)

static cl_uint below(cl_uint bound) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (cl_uint)(state >> 33) % bound;
}

static cl_command_queue any_queue(void) { return queues[below(COUNT(queues))]; }

/* Room for sixteen times a slot's words. It is never freed, since a command may still be using it. */
static cl_uint *noise(void) {
    cl_uint *words = aligned_alloc(4096, 16 * WORDS * 4);
    for (int i = 0; i < 16 * WORDS; i++) words[i] = below(1u << 30);
    return words;
}

static void open_gate(void) {
    if (gate) OK(clSetUserEventStatus(gate, CL_COMPLETE) | clReleaseEvent(gate));
    gate = NULL;
}

static void settle(void) {
    open_gate();
    for (size_t i = 0; i < COUNT(queues); i++) OK(clFlush(queues[i]));
    OK(clWaitForEvents(1, &last));
}

static cl_program from(const char *source) { return clCreateProgramWithSource(s.context, 1, &source, NULL, NULL); }

static cl_kernel kernel_of(cl_program program) {
    cl_kernel made;
    OK(clCreateKernelsInProgram(program, 1, &made, NULL) | clReleaseProgram(program));
    return made;
}

static cl_kernel built(void) {
    const cl_program program = clCreateProgramWithSource(s.context, 3, (const char *[]){HEADER, HELPER, SOURCE}, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, "-DFACTOR=31", NULL, NULL));
    return kernel_of(program);
}

/* By the time that it is launched, one of its parts is released, and the other is compiled in another way. */
static cl_kernel linked(void) {
    const cl_program header = from(HEADER), helper = from(HELPER);
    const cl_program main = clCreateProgramWithSource(s.context, 2, (const char *[]){"#include \"node.h\"\n", SOURCE}, NULL, NULL);
    OK(clCompileProgram(main, 0, NULL, NULL, 1, &header, (const char *[]){"node.h"}, NULL, NULL));
    OK(clCompileProgram(helper, 0, NULL, "-DFACTOR=33", 0, NULL, NULL, NULL, NULL));
    const cl_program program = clLinkProgram(s.context, 0, NULL, NULL, 2, (cl_program[]){main, helper}, NULL, NULL, NULL);
    OK(clCompileProgram(helper, 0, NULL, "-DFACTOR=35", 0, NULL, NULL, NULL, NULL));
    OK(clReleaseProgram(header) | clReleaseProgram(main));
    return kernel_of(program);
}

static void renew_slot(cl_uint slot) {
    const cl_mem_flags kinds[] = {CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR | CL_MEM_HOST_NO_ACCESS, 0};
    const cl_mem_flags flags = kinds[below(COUNT(kinds))];
    const cl_mem old = slots[slot];
    slots[slot] = create_buffer(s, flags, 16 * WORDS * 4, flags ? noise() : NULL);
    if (below(2)) {
        const cl_mem whole = slots[slot];
        slots[slot] = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){2048, WORDS * 4}, NULL);
        OK(clReleaseMemObject(whole));
    }
    if (!flags) COMMAND(clEnqueueWriteBuffer(any_queue(), slots[slot], CL_FALSE, 0, WORDS * 4, noise(), AFTER_LAST));
    EACH_KERNEL for (cl_uint i = 0; i < 2; i++) if (it->slots[i] == slot) SET(it->kernel, i, slots[slot]);
    if (old) OK(clReleaseMemObject(old));
}

static void renew_picture(void) {
    const cl_mem old = picture;
    const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 8, 8, .image_row_pitch = below(2) * 64};
    picture = clCreateImage(s.context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8}, &shape, noise(), NULL);
    EACH_KERNEL SET(it->kernel, 2, picture);
    if (old) OK(clReleaseMemObject(old));
}

static void renew_sampler(void) {
    const cl_sampler old = sampler;
    settle();
    sampler = clCreateSampler(s.context, CL_FALSE, below(2) ? CL_ADDRESS_CLAMP : CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, NULL);
    EACH_KERNEL SET(it->kernel, 3, sampler);
    if (old) OK(clReleaseSampler(old));
}

/* Odd nodes are fine-grained, and the host writes them without a map. */
static void link_node(int index, cl_ulong value) {
    const node wanted = {index + 1 < NODES ? nodes[index + 1] : NULL, value};
    if (index % 2) *nodes[index] = wanted;
    else OK(clEnqueueSVMMemcpy(queues[0], CL_TRUE, nodes[index], &wanted, sizeof wanted, 0, NULL, NULL));
}

static void renew_node(int index) {
    node *old = nodes[index];
    settle();
    nodes[index] = clSVMAlloc(s.context, CL_MEM_READ_WRITE | (index % 2 ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0), sizeof(node), 0);
    link_node(index, below(1000));
    if (!nodes[0]) return;
    if (index > 0) link_node(index - 1, below(1000));
    EACH_KERNEL OK(clSetKernelArgSVMPointer(it->kernel, 4, nodes[0]));
    EACH_KERNEL OK(clSetKernelExecInfo(it->kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof nodes, nodes));
    clSVMFree(s.context, old);
}

/* The staging buffer stays mapped across launches, and then goes into a slot. */
static void map_or_unmap(void) {
    if (mapped) {
        mapped[below(WORDS)] = below(1000);
        COMMAND(clEnqueueUnmapMemObject(any_queue(), staging, mapped, AFTER_LAST));
        COMMAND(clEnqueueCopyBuffer(any_queue(), staging, slots[below(SLOTS)], 0, 0, WORDS * 4, AFTER_LAST));
        mapped = NULL;
        return;
    }
    settle();
    mapped = clEnqueueMapBuffer(any_queue(), staging, CL_TRUE, CL_MAP_WRITE, 0, WORDS * 4, 0, NULL, NULL, NULL);
    mapped[below(WORDS)] = below(1000);
}

static void step(void) {
    launcher *it = &launchers[below(2)];
    const cl_uint kind = below(22), value = below(1000), slot = below(SLOTS);
    if (kind == 0) renew_slot(slot);
    if (kind == 1) renew_picture();
    if (kind == 2) renew_sampler();
    if (kind == 3) renew_node(below(NODES));
    if (kind == 4 || kind == 5) map_or_unmap();
    if (kind == 6) SET(it->kernel, 6, value);
    if (kind == 7) SET(it->kernel, value % 2, slots[it->slots[value % 2] = slot]);
    if (kind == 8) COMMAND(clEnqueueFillBuffer(any_queue(), slots[slot], &value, 4, 4 * below(32), 4 + 4 * below(32), AFTER_LAST));
    if (kind == 9) COMMAND(clEnqueueFillImage(any_queue(), picture, (cl_uint[4]){value % 256}, (size_t[3]){0}, (size_t[]){8, 1 + slot, 1}, AFTER_LAST));
    if (kind == 10 && !gate) gate = clCreateUserEvent(s.context, NULL);
    if (kind == 11 || kind == 12) open_gate();
    if (kind == 13) {
        const cl_kernel clone = clCloneKernel(it->kernel, NULL);
        OK(clReleaseKernel(it->kernel) | clSetKernelExecInfo(clone, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof nodes, nodes));
        it->kernel = clone;
    }
    if (kind == 14) {
        open_gate();
        OK(clReleaseCommandQueue(queues[1]));
        queues[1] = clCreateCommandQueue(s.context, s.device, 0, NULL);
    }
    if (kind == 15) {
        /* Holds a second reference until the next time. */
        static cl_mem held;
        OK(clRetainMemObject(slots[slot]));
        if (held) OK(clReleaseMemObject(held));
        held = slots[slot];
    }
    if (kind >= 16) {
        launches++;
        SET(it->kernel, 7, launches);
        COMMAND(clEnqueueNDRangeKernel(any_queue(), it->kernel, 1, NULL, (size_t[]){1}, (size_t[]){1}, AFTER_LAST));
    }
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    state = strtoull(argv[1], NULL, 10);
    s = open_session(0);
    queues[0] = s.queue;
    queues[1] = clCreateCommandQueue(s.context, s.device, 0, NULL);
    queues[2] = clCreateCommandQueue(s.context, s.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    OK(clEnqueueMarkerWithWaitList(s.queue, 0, NULL, &last));
    launchers[0] = (launcher){built(), {0, 1}};
    launchers[1] = (launcher){state % 4 ? built() : linked(), {2, 0}};
    EACH_KERNEL OK(clSetKernelArg(it->kernel, 5, 4, NULL) | clSetKernelArg(it->kernel, 6, 4, &launches));
    staging = create_buffer(s, CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR, WORDS * 4, noise());
    for (cl_uint slot = 0; slot < SLOTS; slot++) renew_slot(slot);
    for (int index = NODES - 1; index >= 0; index--) renew_node(index);
    renew_picture();
    renew_sampler();
    while (launches < LAUNCHES) step();
    settle();
    return 0;
}
