/* Uses the three kinds of Intel's USM, and prints what comes of it. On a driver that runs kernels: 63 69 7 | 10 20 | 6 */
#include <client.h>

#include <CL/cl_ext.h>

#define N 256
#define NO_EVENTS 0, NULL, NULL
#define LOAD(name)                                                                            \
    const name##_fn name = (name##_fn)clGetExtensionFunctionAddressForPlatform(s.platform, #name); \
    CHECK(name)

typedef struct node {
    struct node *next;
    cl_long value;
} node;

static const char SOURCE[] =
    "kernel void add(global int *x, int n) { x[get_global_id(0)] += n; }\n"
    "typedef struct node { global struct node *next; long value; } node;\n"
    "kernel void walk(ulong first) {\n"
    "    long sum = 0;\n"
    "    for (global node *at = (global node *)first; at; at = at->next) at->value = sum += at->value; }";

int main(void) {
    const session s = open_session(0);
    LOAD(clHostMemAllocINTEL);
    LOAD(clDeviceMemAllocINTEL);
    LOAD(clSharedMemAllocINTEL);
    LOAD(clMemFreeINTEL);
    LOAD(clMemBlockingFreeINTEL);
    LOAD(clEnqueueMemcpyINTEL);
    LOAD(clEnqueueMemFillINTEL);
    LOAD(clSetKernelArgMemPointerINTEL);
    const cl_kernel add = build_kernel(s, SOURCE, "add"), walk = build_kernel(s, SOURCE, "walk");
    int found[N], *host = clHostMemAllocINTEL(s.context, NULL, sizeof found, 0, NULL);
    int *device = clDeviceMemAllocINTEL(s.context, s.device, NULL, sizeof found, 64, NULL);
    node *shared = clSharedMemAllocINTEL(s.context, s.device, NULL, 4 * sizeof(node), 0, NULL);
    node *last = clDeviceMemAllocINTEL(s.context, s.device, NULL, sizeof(node), 0, NULL);
    CHECK(host && device && shared && last);

    /* The host fills each part while the one before is on its way. */
    OK(clEnqueueMemFillINTEL(s.queue, device, &(int){7}, sizeof(int), sizeof found, NO_EVENTS));
    for (int at = 0; at < N / 2; at += 32) {
        for (int i = at; i < at + 32; i++) host[i] = i;
        OK(clEnqueueMemcpyINTEL(s.queue, CL_FALSE, device + at, host + at, 32 * sizeof(int), NO_EVENTS));
    }
    OK(clSetKernelArgMemPointerINTEL(add, 0, device + 64));
    OK(clSetKernelArg(add, 1, sizeof(int), &(int){5}));
    OK(clEnqueueNDRangeKernel(s.queue, add, 1, NULL, (size_t[]){32}, NULL, NO_EVENTS));
    OK(clEnqueueMemcpyINTEL(s.queue, CL_TRUE, found, device, sizeof found, NO_EVENTS));
    printf("%d %d %d |", found[63], found[64], found[N - 1]);

    /* A list that a number among the arguments leads into, and that goes on in device memory. */
    node end = {NULL, 2};
    for (int i = 0; i < 4; i++) shared[i] = (node){i < 3 ? &shared[i + 1] : last, i + 1};
    OK(clEnqueueMemcpyINTEL(s.queue, CL_TRUE, last, &end, sizeof end, NO_EVENTS));
    OK(clSetKernelArg(walk, 0, sizeof(cl_ulong), &(cl_ulong){(size_t)shared}));
    OK(clSetKernelExecInfo(walk, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, sizeof(cl_bool), &(cl_bool){CL_TRUE}));
    OK(clSetKernelExecInfo(walk, CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL, sizeof(cl_bool), &(cl_bool){CL_TRUE}));
    for (int round = 0; round < 2; round++) {
        OK(clEnqueueTask(s.queue, walk, NO_EVENTS));
        OK(clEnqueueMemcpyINTEL(s.queue, CL_TRUE, &end, last, sizeof end, NO_EVENTS));
        printf(" %d", (int)shared[3].value);
    }

    OK(clSetKernelArgMemPointerINTEL(add, 0, host + 1));
    OK(clEnqueueTask(s.queue, add, NO_EVENTS));
    OK(clFinish(s.queue));
    printf(" | %d\n", host[1]);
    OK(clMemFreeINTEL(s.context, host) | clMemFreeINTEL(s.context, shared));
    OK(clMemBlockingFreeINTEL(s.context, device) | clMemBlockingFreeINTEL(s.context, last));
    close_session(s);
    return 0;
}
