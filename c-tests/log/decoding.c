/* On PoCL: a call, then its exact line. */
#include "expect.h"

static session s;

static void first_objects(void) {
    cl_uint count;
    clGetPlatformIDs(0, NULL, &count);
    NEXT_LINE("clGetPlatformIDs() -> count=1 = CL_SUCCESS");
    clGetPlatformIDs(1, &s.platform, NULL);
    NEXT_LINE("clGetPlatformIDs() -> platforms=[platform#1] = CL_SUCCESS");
    clGetDeviceIDs(s.platform, CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR, 1, &s.device, NULL);
    NEXT_LINE("clGetDeviceIDs(platform#1, type=CL_DEVICE_TYPE_GPU|CL_DEVICE_TYPE_ACCELERATOR) = CL_DEVICE_NOT_FOUND");
    clGetDeviceIDs(s.platform, CL_DEVICE_TYPE_ALL, 1, &s.device, &count);
    NEXT_LINE("clGetDeviceIDs(platform#1, type=CL_DEVICE_TYPE_ALL) -> devices=[device#1] = CL_SUCCESS");
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)s.platform, 0};
    s.context = clCreateContext(properties, 1, &s.device, NULL, NULL, NULL);
    NEXT_LINE("clCreateContext(properties={CL_CONTEXT_PLATFORM=platform#1}, devices=[device#1]) = context#1");
    const cl_queue_properties profiled[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    s.queue = clCreateCommandQueueWithProperties(s.context, s.device, profiled, NULL);
    NEXT_LINE("clCreateCommandQueueWithProperties(context#1, device#1, "
              "properties={CL_QUEUE_PROPERTIES=CL_QUEUE_PROFILING_ENABLE}) = queue#1");
}

static void property_lists(void) {
    /* A value of 0 does not end a list. */
    const cl_sampler_properties sampling[] = {CL_SAMPLER_NORMALIZED_COORDS, CL_FALSE, CL_SAMPLER_FILTER_MODE,
                                              CL_FILTER_LINEAR, 0};
    clCreateSamplerWithProperties(s.context, sampling, NULL);
    NEXT_LINE("clCreateSamplerWithProperties(context#1, properties={CL_SAMPLER_NORMALIZED_COORDS=CL_FALSE, "
              "CL_SAMPLER_FILTER_MODE=CL_FILTER_LINEAR}) = sampler#1");
    clCreateCommandQueueWithProperties(s.context, s.device, (cl_queue_properties[]){0}, NULL);
    NEXT_LINE("clCreateCommandQueueWithProperties(context#1, device#1, properties={}) = queue#2");
    clCreateCommandQueueWithProperties(s.context, s.device, (cl_queue_properties[]){0x7777, 5, 0}, NULL);
    NEXT_LINE("clCreateCommandQueueWithProperties(context#1, device#1, properties={0x7777=0x5}) = CL_INVALID_VALUE");
    /* This one nests a list with its own end. */
    const cl_device_partition_property counts[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1,
                                                   CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    cl_device_id part;
    clCreateSubDevices(s.device, counts, 1, &part, NULL);
    NEXT_LINE("clCreateSubDevices(device#1, properties={CL_DEVICE_PARTITION_BY_COUNTS=[1]}) -> devices=[device#2]"
              " = CL_SUCCESS");
}

static void queries(void) {
    cl_ulong answer[64];
    size_t size;
    clGetPlatformInfo(s.platform, CL_PLATFORM_PROFILE, 0, NULL, &size);
    NEXT_LINE("clGetPlatformInfo(platform#1, CL_PLATFORM_PROFILE) -> size=13 = CL_SUCCESS");
    clGetPlatformInfo(s.platform, CL_PLATFORM_PROFILE, sizeof answer, answer, &size);
    NEXT_LINE("clGetPlatformInfo(platform#1, CL_PLATFORM_PROFILE) -> \"FULL_PROFILE\" = CL_SUCCESS");
    clGetPlatformInfo(s.platform, CL_PLATFORM_PROFILE, 2, answer, NULL);
    NEXT_LINE("clGetPlatformInfo(platform#1, CL_PLATFORM_PROFILE, param_value_size=2) = CL_INVALID_VALUE");
    clGetPlatformInfo(s.platform, 0x7777, sizeof answer, answer, NULL);
    NEXT_LINE("clGetPlatformInfo(platform#1, 0x7777, param_value_size=512) = CL_INVALID_VALUE");
    clGetPlatformInfo(s.platform, CL_PLATFORM_NUMERIC_VERSION, sizeof answer, answer, NULL);
    NEXT_LINE("clGetPlatformInfo(platform#1, CL_PLATFORM_NUMERIC_VERSION) -> 3.0.0 = CL_SUCCESS");
    clGetDeviceInfo(s.device, CL_DEVICE_AVAILABLE, sizeof answer, answer, NULL);
    NEXT_LINE("clGetDeviceInfo(device#1, CL_DEVICE_AVAILABLE) -> CL_TRUE = CL_SUCCESS");
    clGetDeviceInfo(s.device, CL_DEVICE_EXECUTION_CAPABILITIES, sizeof answer, answer, NULL);
    NEXT_LINE("clGetDeviceInfo(device#1, CL_DEVICE_EXECUTION_CAPABILITIES) -> CL_EXEC_KERNEL|CL_EXEC_NATIVE_KERNEL"
              " = CL_SUCCESS");
    clGetDeviceInfo(s.device, CL_DEVICE_PLATFORM, sizeof answer, answer, NULL);
    NEXT_LINE("clGetDeviceInfo(device#1, CL_DEVICE_PLATFORM) -> platform#1 = CL_SUCCESS");
    clGetDeviceInfo(s.device, CL_DEVICE_PARENT_DEVICE, sizeof answer, answer, NULL);
    NEXT_LINE("clGetDeviceInfo(device#1, CL_DEVICE_PARENT_DEVICE) -> NULL = CL_SUCCESS");
    clGetDeviceInfo(s.device, CL_DEVICE_OPENCL_C_ALL_VERSIONS, sizeof answer, answer, NULL);
    NEXT_LINE("clGetDeviceInfo(device#1, CL_DEVICE_OPENCL_C_ALL_VERSIONS) -> [{version=1.0.0, name=\"OpenCL C\"}, ~}]"
              " = CL_SUCCESS");
    clGetContextInfo(s.context, CL_CONTEXT_DEVICES, sizeof answer, answer, NULL);
    NEXT_LINE("clGetContextInfo(context#1, CL_CONTEXT_DEVICES) -> [device#1] = CL_SUCCESS");
    clGetContextInfo(s.context, CL_CONTEXT_PROPERTIES, sizeof answer, answer, NULL);
    NEXT_LINE("clGetContextInfo(context#1, CL_CONTEXT_PROPERTIES) -> {CL_CONTEXT_PLATFORM=platform#1} = CL_SUCCESS");
}

static void buffers(void) {
    static cl_int host[1024];
    const cl_mem buffer = clCreateBuffer(s.context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof host, host, NULL);
    NEXT_LINE("clCreateBuffer(context#1, flags=CL_MEM_READ_WRITE|CL_MEM_COPY_HOST_PTR, size=4096, host_ptr=0x~)"
              " = buffer#1");
    clCreateBuffer(s.context, CL_MEM_READ_ONLY | (cl_mem_flags)1 << 60, 16, NULL, NULL);
    NEXT_LINE("clCreateBuffer(context#1, flags=CL_MEM_READ_ONLY|0x1000000000000000, size=16) = CL_INVALID_VALUE");
    clCreateSubBuffer(buffer, CL_MEM_READ_ONLY, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){1024, 64}, NULL);
    NEXT_LINE("clCreateSubBuffer(buffer#1, flags=CL_MEM_READ_ONLY, CL_BUFFER_CREATE_TYPE_REGION, "
              "region={origin=1024, size=64}) = buffer#2");
    clEnqueueFillBuffer(s.queue, buffer, (cl_uchar[]){0xde, 0xad, 0xbe, 0xef}, 4, 8, 32, 0, NULL, NULL);
    NEXT_LINE("clEnqueueFillBuffer(queue#1, buffer#1, pattern=<deadbeef>, offset=8, size=32) = CL_SUCCESS");
    clEnqueueReadBufferRect(s.queue, buffer, CL_TRUE, (size_t[]){4, 1, 0}, (size_t[]){0, 0, 0}, (size_t[]){8, 2, 1}, 64,
                            0, 8, 0, host, 0, NULL, NULL);
    NEXT_LINE("clEnqueueReadBufferRect(queue#1, buffer#1, blocking=CL_TRUE, buffer_origin=[4, 1, 0], host_origin=[0, "
              "0, 0], region=[8, 2, 1], buffer_row_pitch=64, host_row_pitch=8, ptr=0x~) = CL_SUCCESS");
    clEnqueueMigrateMemObjects(s.queue, 1, &buffer, CL_MIGRATE_MEM_OBJECT_HOST, 0, NULL, NULL);
    NEXT_LINE("clEnqueueMigrateMemObjects(queue#1, objects=[buffer#1], flags=CL_MIGRATE_MEM_OBJECT_HOST) = CL_SUCCESS");
    void *mapped = clEnqueueMapBuffer(s.queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, 8, 0, NULL, NULL, NULL);
    NEXT_LINE("clEnqueueMapBuffer(queue#1, buffer#1, blocking=CL_TRUE, flags=CL_MAP_READ|CL_MAP_WRITE, offset=0, "
              "size=8) = 0x~");
    clEnqueueUnmapMemObject(s.queue, buffer, mapped, 0, NULL, NULL);
    NEXT_LINE("clEnqueueUnmapMemObject(queue#1, buffer#1, ptr=0x~) = CL_SUCCESS");
    void *shared = clSVMAlloc(s.context, CL_MEM_READ_WRITE, 256, 0);
    NEXT_LINE("clSVMAlloc(context#1, flags=CL_MEM_READ_WRITE, size=256) = 0x~");
    clSVMFree(s.context, shared);
    NEXT_LINE("clSVMFree(context#1, ptr=0x~)");
}

static void images(void) {
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 8};
    const cl_mem image = clCreateImage(s.context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, &shape, NULL, NULL);
    NEXT_LINE("clCreateImage(context#1, flags=0, format={image_channel_order=CL_RGBA, "
              "image_channel_data_type=CL_FLOAT}, desc={image_type=CL_MEM_OBJECT_IMAGE2D, image_width=16, "
              "image_height=8, image_depth=0, image_array_size=0, image_row_pitch=0, image_slice_pitch=0, "
              "num_mip_levels=0, num_samples=0, mem_object=NULL}) = image#1");
    cl_image_format format;
    clGetImageInfo(image, CL_IMAGE_FORMAT, sizeof format, &format, NULL);
    NEXT_LINE("clGetImageInfo(image#1, CL_IMAGE_FORMAT) -> {image_channel_order=CL_RGBA, "
              "image_channel_data_type=CL_FLOAT} = CL_SUCCESS");
    clGetSupportedImageFormats(s.context, CL_MEM_READ_ONLY, CL_MEM_OBJECT_IMAGE2D, 1, &format, NULL);
    NEXT_LINE("clGetSupportedImageFormats(context#1, flags=CL_MEM_READ_ONLY, type=CL_MEM_OBJECT_IMAGE2D)"
              " -> formats=[{image_channel_order=CL_~, image_channel_data_type=CL_~}] = CL_SUCCESS");
    const size_t origin[] = {1, 2, 0}, region[] = {3, 4, 1};
    clEnqueueFillImage(s.queue, image, (cl_float[]){1, 0, 0.5f, 1}, origin, region, 0, NULL, NULL);
    NEXT_LINE("clEnqueueFillImage(queue#1, image#1, color=[1.0, 0.0, 0.5, 1.0], origin=[1, 2, 0], "
              "region=[3, 4, 1]) = CL_SUCCESS");
    size_t pitch;
    clEnqueueMapImage(s.queue, image, CL_TRUE, CL_MAP_READ, origin, region, &pitch, NULL, 0, NULL, NULL, NULL);
    NEXT_LINE("clEnqueueMapImage(queue#1, image#1, blocking=CL_TRUE, flags=CL_MAP_READ, origin=[1, 2, 0], region=[3, "
              "4, 1]) -> row_pitch=256 = 0x~");
}

static void events(void) {
    cl_event waits[2], done;
    waits[0] = clCreateUserEvent(s.context, NULL);
    NEXT_LINE("clCreateUserEvent(context#1) = event#1");
    clSetUserEventStatus(waits[0], CL_COMPLETE);
    NEXT_LINE("clSetUserEventStatus(event#1, status=CL_COMPLETE) = CL_SUCCESS");
    clEnqueueMarkerWithWaitList(s.queue, 0, NULL, &waits[1]);
    NEXT_LINE("clEnqueueMarkerWithWaitList(queue#1) -> event=event#2 = CL_SUCCESS");
    clEnqueueBarrierWithWaitList(s.queue, 2, waits, &done);
    NEXT_LINE("clEnqueueBarrierWithWaitList(queue#1, wait=[event#1, event#2]) -> event=event#3 = CL_SUCCESS");
    clEnqueueMarkerWithWaitList(s.queue, 2, NULL, &done);
    NEXT_LINE("clEnqueueMarkerWithWaitList(queue#1, num_events_in_wait_list=2) = CL_INVALID_EVENT_WAIT_LIST");
    clWaitForEvents(1, &done);
    NEXT_LINE("clWaitForEvents(events=[event#3]) = CL_SUCCESS");
    cl_int answer;
    clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof answer, &answer, NULL);
    NEXT_LINE("clGetEventInfo(event#3, CL_EVENT_COMMAND_EXECUTION_STATUS) -> CL_COMPLETE = CL_SUCCESS");
    clGetEventInfo(done, CL_EVENT_COMMAND_TYPE, sizeof answer, &answer, NULL);
    NEXT_LINE("clGetEventInfo(event#3, CL_EVENT_COMMAND_TYPE) -> CL_COMMAND_BARRIER = CL_SUCCESS");
}

static void kernels(void) {
    const char *parts[] = {"kernel void k(float a, int b, uchar4 c, global const float *x,", " local int *t) {} junk"};
    const cl_program program = clCreateProgramWithSource(s.context, 2, parts, (size_t[]){0, 17}, NULL);
    NEXT_LINE("clCreateProgramWithSource(context#1, source=[\"kernel void k(float a, int b, uchar4 c, "
              "global const float *x,\", \" local int *t) {}\"]) = program#1");
    clBuildProgram(program, 1, &s.device, "-cl-kernel-arg-info", NULL, NULL);
    NEXT_LINE("clBuildProgram(program#1, devices=[device#1], options=\"-cl-kernel-arg-info\") = CL_SUCCESS");
    cl_kernel kernel;
    clCreateKernelsInProgram(program, 1, &kernel, NULL);
    NEXT_LINE("clCreateKernelsInProgram(program#1) -> kernels=[kernel#1 \"k\"] = CL_SUCCESS");
    clCreateKernel(program, "absent", NULL);
    NEXT_LINE("clCreateKernel(program#1, \"absent\") = CL_INVALID_KERNEL_NAME");
    const cl_mem buffer = create_buffer(s, 0, 64, NULL);
    skip_log();
    clSetKernelArg(kernel, 0, sizeof(cl_float), &(cl_float){2.5f});
    NEXT_LINE("clSetKernelArg(kernel#1 \"k\", index=0 \"float a\", size=4, value=2.5) = CL_SUCCESS");
    clSetKernelArg(kernel, 1, sizeof(cl_int), &(cl_int){-7});
    NEXT_LINE("clSetKernelArg(kernel#1 \"k\", index=1 \"int b\", size=4, value=-7) = CL_SUCCESS");
    clSetKernelArg(kernel, 1, sizeof(cl_short), &(cl_short){3});
    NEXT_LINE("clSetKernelArg(kernel#1 \"k\", index=1 \"int b\", size=2, value=0x3) = CL_INVALID_ARG_SIZE");
    clSetKernelArg(kernel, 2, sizeof(cl_uchar4), (cl_uchar[]){1, 2, 3, 255});
    NEXT_LINE("clSetKernelArg(kernel#1 \"k\", index=2 \"uchar4 c\", size=4, value=[1, 2, 3, 255]) = CL_SUCCESS");
    clSetKernelArg(kernel, 3, sizeof(cl_mem), &(cl_mem){NULL});
    NEXT_LINE("clSetKernelArg(kernel#1 \"k\", index=3 \"global const float *x\", size=8, value=NULL) = CL_SUCCESS");
    clSetKernelArg(kernel, 3, sizeof buffer, &buffer);
    NEXT_LINE("clSetKernelArg(kernel#1 \"k\", index=3 \"global const float *x\", size=8, value=buffer#3) = CL_SUCCESS");
    clSetKernelArg(kernel, 4, 256, NULL);
    NEXT_LINE("clSetKernelArg(kernel#1 \"k\", index=4 \"local int *t\", size=256, value=NULL) = CL_SUCCESS");
    clSetKernelArg(kernel, 9, sizeof(cl_int), &(cl_int){1});
    NEXT_LINE("clSetKernelArg(kernel#1 \"k\", index=9, size=4, value=0x1) = CL_INVALID_ARG_INDEX");
    clEnqueueNDRangeKernel(s.queue, kernel, 2, (size_t[]){1, 2}, (size_t[]){1000, 4}, (size_t[]){64, 1}, 0, NULL, NULL);
    NEXT_LINE("clEnqueueNDRangeKernel(queue#1, kernel#1 \"k\", offset=[1, 2], global=[1000, 4], local=[64, 1])"
              " = CL_INVALID_WORK_GROUP_SIZE");
    const cl_kernel clone = clCloneKernel(kernel, NULL);
    NEXT_LINE("clCloneKernel(kernel#1 \"k\") = kernel#2 \"k\"");
    clSetKernelArg(clone, 0, sizeof(cl_float), &(cl_float){1e-3f});
    NEXT_LINE("clSetKernelArg(kernel#2 \"k\", index=0 \"float a\", size=4, value=0.001) = CL_SUCCESS");

    size_t size;
    const size_t local[] = {4, 2};
    clGetKernelSubGroupInfo(kernel, s.device, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, sizeof local, local, sizeof size,
                            &size, NULL);
    NEXT_LINE("clGetKernelSubGroupInfo(kernel#1 \"k\", device#1, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, ~input=[4, 2]~");
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    NEXT_LINE("clGetProgramInfo(program#1, CL_PROGRAM_BINARY_SIZES) -> [~] = CL_SUCCESS");
    unsigned char *binary = malloc(size);
    clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
    NEXT_LINE("clGetProgramInfo(program#1, CL_PROGRAM_BINARIES) -> [0x~] = CL_SUCCESS");
    clCreateProgramWithBinary(s.context, 1, &s.device, &size, (const unsigned char *[]){binary}, &(cl_int){0}, NULL);
    NEXT_LINE("clCreateProgramWithBinary(context#1, devices=[device#1], lengths=[~], binaries=[0x~])"
              " -> binary_status=[CL_SUCCESS] = program#2");
    free(binary);
}

static void failed_build(void) {
    const cl_program program = clCreateProgramWithSource(s.context, 1, (const char *[]){"int a = b;"}, NULL, NULL);
    skip_log();
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    NEXT_LINE("clBuildProgram(program#3) = CL_BUILD_PROGRAM_FAILURE");
    NEXT_LINE("  build log of device#1:");
    LATER_LINE("  | ~undeclared identifier 'b'");
}

static void whole_number_colours(void) {
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE1D, .image_width = 1};
    const cl_int colour[] = {-1, 2, 3, 4};
    const size_t origin[] = {0, 0, 0}, region[] = {1, 1, 1};
    cl_mem image = clCreateImage(s.context, 0, &(cl_image_format){CL_RGBA, CL_SIGNED_INT8}, &shape, NULL, NULL);
    OK(clEnqueueFillImage(s.queue, image, colour, origin, region, 0, NULL, NULL));
    LATER_LINE("clEnqueueFillImage(~color=[-1, 2, 3, 4], ~");
    image = clCreateImage(s.context, 0, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT32}, &shape, NULL, NULL);
    OK(clEnqueueFillImage(s.queue, image, colour, origin, region, 0, NULL, NULL));
    LATER_LINE("clEnqueueFillImage(~color=[4294967295, 2, 3, 4], ~");
    OK(clFinish(s.queue));
    clEnqueueFillImage(s.queue, NULL, colour, origin, region, 0, NULL, NULL);
    LATER_LINE("clEnqueueFillImage(queue#1, NULL, color=<ffffffff 02000000 03000000 04000000>, ~");
}

static void CL_CALLBACK free_shared(cl_command_queue queue, cl_uint count, void *pointers[], void *freed) {
    CHECK(queue == s.queue && count == 1);
    *(void **)freed = pointers[0];
}

static void svm_free_callback(void) {
    void *shared = clSVMAlloc(s.context, CL_MEM_READ_WRITE, 256, 0), *freed = NULL;
    OK(clEnqueueSVMFree(s.queue, 1, &shared, free_shared, &freed, 0, NULL, NULL));
    OK(clFinish(s.queue));
    CHECK(freed == shared);
    LATER_LINE("svm_free_callback(queue#1, ~[0x%llx], user_data=0x%llx)", ADDRESS(shared), ADDRESS(&freed));
}

static void CL_CALLBACK linked(cl_program program, void *noted) { *(cl_program *)noted = program; }

/* The callback gets the program before the call has returned it. Both lines give it the same name. */
static void link_callback(void) {
    const cl_program part = clCreateProgramWithSource(s.context, 1, (const char *[]){"kernel void k() {}"}, NULL, NULL);
    OK(clCompileProgram(part, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    skip_log();
    cl_program noted = NULL;
    const cl_program whole = clLinkProgram(s.context, 0, NULL, NULL, 1, &part, linked, &noted, NULL);
    CHECK(whole && whole == noted);
    NEXT_LINE("build_callback(program#5, user_data=0x%llx)", ADDRESS(&noted));
    NEXT_LINE("clLinkProgram(context#1, ~[program#4], ~) = program#5");
}

/* PoCL gives a context even so, for the loader to release. */
static void context_without_a_device(void) {
    skip_log();
    clCreateContextFromType(NULL, CL_DEVICE_TYPE_ACCELERATOR, NULL, NULL, NULL);
    NEXT_LINE("clCreateContextFromType(type=CL_DEVICE_TYPE_ACCELERATOR) = ~CL_DEVICE_NOT_FOUND");
}

int main(void) {
    first_objects();
    property_lists();
    queries();
    buffers();
    images();
    events();
    kernels();
    failed_build();
    whole_number_colours();
    svm_free_callback();
    link_callback();
    context_without_a_device();
    OK(clFinish(s.queue));
    return 0;
}
