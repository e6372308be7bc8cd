/* Makes its mistake through the C++ bindings, and leaves the releasing to a destructor that runs after `main`. */
#define CL_HPP_TARGET_OPENCL_VERSION 300
#include <CL/opencl.hpp>

namespace solver {
cl::Context context(CL_DEVICE_TYPE_ALL);

int read_past_the_end(const cl::Buffer &buffer) {
    char bytes[8];
    return cl::CommandQueue(context).enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof bytes, bytes);
}
} // namespace solver

int main() { return solver::read_past_the_end(cl::Buffer(solver::context, CL_MEM_READ_WRITE, 4)) == CL_SUCCESS; }
