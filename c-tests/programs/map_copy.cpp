// Fills one buffer through a mapping, copies half of it into another, and reads that through a mapping.
#include "expect.h"

#include <numeric>

namespace {

constexpr size_t items = 256, bytes = items * sizeof(cl_uint);

class Mapping {
public:
    Mapping(cl_command_queue queue, cl_mem buffer, cl_map_flags flags, size_t size) : queue_(queue), buffer_(buffer) {
        cl_int status;
        data_ = clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 0, size, 0, nullptr, nullptr, &status);
        OK(status);
    }
    Mapping(const Mapping &) = delete;
    ~Mapping() { OK(clEnqueueUnmapMemObject(queue_, buffer_, data_, 0, nullptr, nullptr)); }

    cl_uint *data() const { return static_cast<cl_uint *>(data_); }

private:
    cl_command_queue queue_;
    cl_mem buffer_;
    void *data_;
};

} // namespace

int main() {
    skip_log();
    const session s = open_session(0);
    const cl_mem from = create_buffer(s, CL_MEM_ALLOC_HOST_PTR, bytes, nullptr);
    const cl_mem to = create_buffer(s, CL_MEM_ALLOC_HOST_PTR, bytes / 2, nullptr);
    unsigned long long mapped;
    {
        const Mapping input(s.queue, from, CL_MAP_WRITE_INVALIDATE_REGION, bytes);
        std::iota(input.data(), input.data() + items, 0);
        mapped = ADDRESS(input.data());
    }
    OK(clEnqueueCopyBuffer(s.queue, from, to, bytes / 2, 0, bytes / 2, 0, nullptr, nullptr));
    {
        const Mapping output(s.queue, to, CL_MAP_READ, bytes / 2);
        for (size_t i = 0; i < items / 2; i++) CHECK_EQUAL(output.data()[i], items / 2 + i);
    }
    OK(clFinish(s.queue));
    OK(clReleaseMemObject(from));
    OK(clReleaseMemObject(to));
    close_session(s);

    LATER_LINE("clEnqueueMapBuffer(queue#1, buffer#1, ~CL_MAP_WRITE_INVALIDATE_REGION, ~size=1024) = 0x%llx", mapped);
    NEXT_LINE("clEnqueueUnmapMemObject(queue#1, buffer#1, ~0x%llx) = CL_SUCCESS", mapped);
    NEXT_LINE("clEnqueueCopyBuffer(queue#1, ~buffer#1, ~buffer#2, src_offset=512, dst_offset=0, size=512) = CL_SUCCESS");
    NEXT_LINE("clEnqueueMapBuffer(queue#1, buffer#2, ~CL_MAP_READ, ~size=512) = 0x~");
    return 0;
}
