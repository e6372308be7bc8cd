/* `edges WAY`: two launches in a range, and then something at the edge of a window. The ways are:
 *   argument   the range ends with calls that name a private buffer, which only a third launch uses
 *   clone      the third launch is of a clone, which is made after its argument is set
 *   replaced   a copy and a map overwrite two private buffers
 *   mapped     the program writes to the output through a map, which outlasts the range
 *   flag       the third launch waits for a flag that the host sets afterwards
 *   global     the kernel has a global variable
 *   blocked    a user event holds a marker back during five more launches
 *   gate       a user event holds all launches back
 *   idle       it waits for the file `go`, launches twice more, and waits for the file `stop` */
#include <client.h>
#include <clshim.h>
#include <unistd.h>

#define NO_EVENTS 0, NULL, NULL
#define SIZE 64
#define IS(name) !strcmp(argv[1], name)

static const char *SOURCE = "kernel void bump(global int *a) { a[0] += 1; }\n"
                            "kernel void spin(global volatile int *a) { while (!a[0]); }\n";
static const char *WITH_GLOBAL = "global int count = 0;\nkernel void bump(global int *a) { a[0] = ++count; }\n";

static session s;

static void launch(cl_kernel kernel) { OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, (size_t[]){1}, NULL, NO_EVENTS)); }
static void set(cl_kernel kernel, cl_mem buffer) { OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer)); }
static cl_mem holding(const char text[static SIZE]) { return create_buffer(s, CL_MEM_COPY_HOST_PTR, SIZE, (void *)text); }
static void *map(cl_mem buffer, cl_map_flags flags) { return clEnqueueMapBuffer(s.queue, buffer, CL_TRUE, flags, 0, SIZE, NO_EVENTS, NULL); }

static void await(const char *file) {
    printf("waiting for %s\n", file), fflush(stdout);
    while (access(file, F_OK)) usleep(1000);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    s = open_session(0);
    const cl_program program = clCreateProgramWithSource(s.context, 1, IS("global") ? &WITH_GLOBAL : &SOURCE, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, IS("global") ? "-cl-std=CL2.0" : NULL, NULL, NULL));
    const cl_mem plain = holding((char[SIZE]){0}), secret = holding((char[SIZE]){"....private"}), other = holding((char[SIZE]){"....private too"});
    const cl_kernel kernel = clCreateKernel(program, "bump", NULL), unused = clCreateKernel(program, "bump", NULL);
    const cl_event gate = IS("gate") || IS("blocked") ? clCreateUserEvent(s.context, NULL) : NULL;
    set(kernel, plain), set(unused, secret);
    if (IS("gate")) OK(clEnqueueMarkerWithWaitList(s.queue, 1, &gate, NULL));

    clshim_range_begin("part");
    launch(kernel), launch(kernel);
    if (IS("argument")) {
        CHECK(clCloneKernel(unused, NULL));
        CHECK(clCreateSubBuffer(other, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, SIZE}, NULL));
    }
    if (IS("argument") || IS("clone")) set(kernel, secret);
    if (IS("replaced")) {
        OK(clEnqueueCopyBuffer(s.queue, plain, secret, 0, 0, SIZE, NO_EVENTS));
        OK(clEnqueueUnmapMemObject(s.queue, other, memset(map(other, CL_MAP_WRITE_INVALIDATE_REGION), 1, SIZE), NO_EVENTS));
        set(kernel, other), launch(kernel), set(kernel, secret), launch(kernel);
    }
    if (IS("mapped")) memset(map(plain, CL_MAP_WRITE), 7, SIZE);
    clshim_range_end();

    if (IS("argument")) launch(kernel);
    if (IS("clone")) launch(clCloneKernel(kernel, NULL));
    if (IS("flag")) {
        volatile int *flag = clSVMAlloc(s.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, sizeof(int), 0);
        const cl_kernel spin = clCreateKernel(program, "spin", NULL);
        *flag = 0;
        OK(clSetKernelArgSVMPointer(spin, 0, (void *)flag));
        launch(spin);
        *flag = 1;
    }
    if (IS("blocked")) {
        OK(clEnqueueMarkerWithWaitList(s.queue, 1, &gate, NULL));
        for (int i = 0; i < 5; i++) launch(kernel);
    }
    if (gate) OK(clSetUserEventStatus(gate, CL_COMPLETE) | clEnqueueMarkerWithWaitList(s.queue, 0, NULL, NULL));
    if (IS("idle")) await("go"), launch(kernel), launch(kernel), await("stop");
    OK(clFinish(s.queue));
    return 0;
}
