// Each kind of callback gets the program's own arguments, once, and has a line in the log.
#include "expect.h"

#include <atomic>

namespace {

struct Call {
    std::atomic<int> count{0};
    void *subject = nullptr;

    void await(void *wanted) const {
        while (count == 0) continue;
        CHECK(subject == wanted);
    }
};

template <typename Handle> void CL_CALLBACK note(Handle subject, void *call) {
    static_cast<Call *>(call)->subject = subject;
    static_cast<Call *>(call)->count++;
}

void CL_CALLBACK note_event(cl_event event, cl_int status, void *call) {
    CHECK_EQUAL(status, CL_COMPLETE);
    note(event, call);
}

} // namespace

int main() {
    skip_log();
    const session s = open_session(0);
    Call built, completed, destroyed;

    const char *source = "kernel void nothing(void) {}";
    const cl_program program = clCreateProgramWithSource(s.context, 1, &source, nullptr, nullptr);
    OK(clBuildProgram(program, 0, nullptr, nullptr, note<cl_program>, &built));
    built.await(program);
    LATER_LINE("build_callback(program#1, user_data=0x%llx)", ADDRESS(&built));

    const cl_event event = clCreateUserEvent(s.context, nullptr);
    OK(clSetEventCallback(event, CL_COMPLETE, note_event, &completed));
    CHECK_EQUAL(completed.count, 0);
    OK(clSetUserEventStatus(event, CL_COMPLETE));
    completed.await(event);
    LATER_LINE("event_callback(event#1, CL_COMPLETE, user_data=0x%llx)", ADDRESS(&completed));

    const cl_mem buffer = create_buffer(s, CL_MEM_READ_WRITE, 16, nullptr);
    OK(clSetMemObjectDestructorCallback(buffer, note<cl_mem>, &destroyed));
    OK(clReleaseMemObject(buffer));
    destroyed.await(buffer);
    LATER_LINE("destructor_callback(buffer#1, user_data=0x%llx)", ADDRESS(&destroyed));

    OK(clReleaseEvent(event));
    OK(clReleaseProgram(program));
    close_session(s);
    CHECK(built.count == 1 && completed.count == 1 && destroyed.count == 1);
    return 0;
}
