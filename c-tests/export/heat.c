/* Spreads heat over a plate for a few frames, while a second thread reads each frame back on a queue of its own. */
#include "client.h"

#include <clshim.h>
#include <pthread.h>

enum { SIDE = 1024, FRAMES = 4, STEPS = 4 };
#define BYTES (sizeof(float) * SIDE * SIDE)

static const char *const SOURCE = "kernel void diffuse(global const float *from, global float *to) {\n"
                                  "    int side = get_global_size(0), x = get_global_id(0), y = get_global_id(1);\n"
                                  "    int at = y * side + x, inside = x && y && x < side - 1 && y < side - 1;\n"
                                  "    to[at] = inside ? (from[at - 1] + from[at + 1] + from[at - side] +\n"
                                  "                       from[at + side]) / 4 : 1;\n"
                                  "}\n";

static float plate[SIDE * SIDE];
static cl_command_queue reading;
static cl_mem snapshots[FRAMES];
static pthread_barrier_t frame_done;

static void *save_frames(void *unused) {
    for (int frame = 0; frame < FRAMES; frame++) {
        pthread_barrier_wait(&frame_done);
        clshim_range_begin("save");
        OK(clEnqueueReadBuffer(reading, snapshots[frame], CL_TRUE, 0, BYTES, plate, 0, NULL, NULL));
        OK(clReleaseMemObject(snapshots[frame]));
        clshim_range_end();
    }
    return unused;
}

static void CL_CALLBACK built(cl_program program, void *kernel) {
    cl_int status;
    *(cl_kernel *)kernel = clCreateKernel(program, "diffuse", &status);
    OK(status);
}

static void run_frame(session s, cl_kernel diffuse, const cl_mem grids[2], int frame) {
    const size_t size[] = {SIDE, SIDE};
    char name[32];
    snprintf(name, sizeof name, "frame %d", frame);
    clshim_range_begin(name);
    for (int step = 0; step < STEPS; step++) {
        OK(clSetKernelArg(diffuse, 0, sizeof(cl_mem), &grids[step % 2]));
        OK(clSetKernelArg(diffuse, 1, sizeof(cl_mem), &grids[1 - step % 2]));
        OK(clEnqueueNDRangeKernel(s.queue, diffuse, 2, NULL, size, NULL, 0, NULL, NULL));
    }
    snapshots[frame] = create_buffer(s, CL_MEM_READ_WRITE, BYTES, NULL);
    OK(clEnqueueCopyBuffer(s.queue, grids[0], snapshots[frame], 0, 0, BYTES, 0, NULL, NULL));
    OK(clFinish(s.queue));
    clshim_range_end();
}

int main(void) {
    cl_int status;
    cl_kernel diffuse;
    const session s = open_session(0);
    reading = clCreateCommandQueue(s.context, s.device, 0, &status);
    OK(status);
    const char *source = SOURCE;
    const cl_program program = clCreateProgramWithSource(s.context, 1, &source, NULL, &status);
    OK(status);
    /* PoCL calls back before it returns. */
    OK(clBuildProgram(program, 1, &s.device, "-cl-kernel-arg-info", built, &diffuse));

    const cl_mem grids[] = {create_buffer(s, CL_MEM_READ_WRITE, BYTES, NULL),
                            create_buffer(s, CL_MEM_READ_WRITE, BYTES, NULL)};
    OK(clEnqueueWriteBuffer(s.queue, grids[0], CL_TRUE, 0, BYTES, plate, 0, NULL, NULL));
    clshim_marker("ready");

    pthread_t saver;
    CHECK_EQUAL(pthread_barrier_init(&frame_done, NULL, 2), 0);
    CHECK_EQUAL(pthread_create(&saver, NULL, save_frames, NULL), 0);
    for (int frame = 0; frame < FRAMES; frame++) {
        run_frame(s, diffuse, grids, frame);
        pthread_barrier_wait(&frame_done);
    }
    CHECK_EQUAL(pthread_join(saver, NULL), 0);
    CHECK(plate[SIDE + 1] > 0);

    OK(clReleaseMemObject(grids[0]));
    OK(clReleaseMemObject(grids[1]));
    OK(clReleaseKernel(diffuse));
    OK(clReleaseProgram(program));
    OK(clReleaseCommandQueue(reading));
    close_session(s);
    return 0;
}
