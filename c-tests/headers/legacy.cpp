// A program in the style of the retired <CL/cl.hpp>.
#define __CL_ENABLE_EXCEPTIONS
#include <CL/cl.hpp>
#include <iostream>

int main() {
    VECTOR_CLASS<cl::Platform> platforms;
    cl::Platform::get(&platforms);
    cl::STRING_CLASS name;
    platforms.at(0).getInfo(CL_PLATFORM_NAME, &name);
    std::string again = platforms[0].getInfo<CL_PLATFORM_NAME>();
    std::cout << (name == again ? name : "two names") << "\n";

    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platforms[0](), 0};
    cl::Context context(CL_DEVICE_TYPE_ALL, properties);
    cl::Program::Sources sources(1, std::make_pair("kernel void ", 0));
    sources.push_back(std::make_pair("answer(global int *out) and not this", 23));
    sources.push_back(std::string("{ *out = 42; }"));
    cl::Program program(context, sources);
    program.build();

    cl::Kernel kernel(program, "answer");
    cl::Buffer buffer(context, CL_MEM_READ_WRITE, sizeof(cl_int));
    kernel.setArg(0, buffer);
    cl::CommandQueue queue(context, context.getInfo<CL_CONTEXT_DEVICES>().at(0));
    queue.enqueueTask(kernel);
    cl_int answer = 0;
    queue.enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof answer, &answer);
    std::cout << answer << "\n";

    cl::Program adder(context, std::string("kernel void add(global int *n, local int *t, int a) { *n += a; }"), true);
    cl::make_kernel<cl::Buffer, cl::LocalSpaceArg, int> add(adder, "add");
    add(cl::EnqueueArgs(queue, cl::NDRange(1)), buffer, cl::__local(sizeof(cl_int)), 8).wait();
    queue.enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof answer, &answer);
    std::cout << answer << "\n";

    try {
        cl::Kernel missing(program, "missing");
    } catch (const cl::Error &error) {
        std::cout << error.err() << "\n";
    }
}
