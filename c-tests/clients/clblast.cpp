// Scales a vector with CLBlast.
#include <CL/cl.h>

// The package with CLBlast's header is not needed for one function.
extern "C" int CLBlastSscal(size_t n, float alpha, cl_mem x, size_t offset, size_t step, cl_command_queue *queue,
                            cl_event *event);

static int scale(cl_command_queue queue, cl_mem x) {
    cl_event done;
    return CLBlastSscal(64, 2, x, 0, 1, &queue, &done);
}

int main() {
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, nullptr);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
    cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
    float values[64] = {};
    cl_mem x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, nullptr);
    int status = scale(queue, x);
    clFinish(queue);
    return status;
}
