// Chains two commands with an event, and reads their times.
#include "expect.h"

#include <vector>

namespace {

cl_ulong time_of(cl_event event, cl_profiling_info moment) {
    cl_ulong time;
    OK(clGetEventProfilingInfo(event, moment, sizeof time, &time, nullptr));
    return time;
}

} // namespace

int main() {
    skip_log();
    const session s = open_session(CL_QUEUE_PROFILING_ENABLE);
    const std::vector<cl_int> sent(4096, 7);
    std::vector<cl_int> received(sent.size());
    const size_t bytes = sent.size() * sizeof(cl_int);
    const cl_mem buffer = create_buffer(s, CL_MEM_READ_WRITE, bytes, nullptr);

    cl_event written, read;
    OK(clEnqueueWriteBuffer(s.queue, buffer, CL_FALSE, 0, bytes, sent.data(), 0, nullptr, &written));
    OK(clEnqueueReadBuffer(s.queue, buffer, CL_FALSE, 0, bytes, received.data(), 1, &written, &read));
    OK(clWaitForEvents(1, &read));
    CHECK(received == sent);

    const cl_ulong write_end = time_of(written, CL_PROFILING_COMMAND_END);
    const cl_ulong read_start = time_of(read, CL_PROFILING_COMMAND_START);
    CHECK(time_of(written, CL_PROFILING_COMMAND_QUEUED) <= write_end);
    CHECK(write_end <= read_start);
    CHECK(read_start <= time_of(read, CL_PROFILING_COMMAND_END));
    OK(clReleaseEvent(written));
    OK(clReleaseEvent(read));
    OK(clReleaseMemObject(buffer));
    close_session(s);

    LATER_LINE("clCreateCommandQueue(context#1, device#1, ~CL_QUEUE_PROFILING_ENABLE) = queue#1");
    LATER_LINE("clEnqueueWriteBuffer(queue#1, buffer#1, ~) -> event=event#1 = CL_SUCCESS");
    NEXT_LINE("clEnqueueReadBuffer(queue#1, buffer#1, ~[event#1]) -> event=event#2 = CL_SUCCESS");
    NEXT_LINE("clWaitForEvents(events=[event#2]) = CL_SUCCESS");
    NEXT_LINE("clGetEventProfilingInfo(event#1, CL_PROFILING_COMMAND_END) -> %llu = CL_SUCCESS",
              static_cast<unsigned long long>(write_end));
    return 0;
}
