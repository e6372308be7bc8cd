/* Runs the kernels of an OpenCL C file as its comments say, and prints a hash of their memory after each launch.
 *
 *   //> options OPTIONS                 builds the file with these; it must come before the first launch
 *   //> launch NAME GLOBAL LOCAL ARG... a size is as in 64 or 8x8, and a LOCAL of - leaves it to the driver
 *
 * A launch whose line ends in `// wrong` runs only if the program has a second argument.
 * An ARG is int:N, null, local:BYTES, buffer:BYTES, readonly:BYTES, writeonly:BYTES, unwritten:BYTES,
 * sub:BYTES (of a larger buffer, whose other bytes
 * must not change), svm:BYTES+OFFSET, indirect:BYTES (SVM that holds a pointer to SVM of that size), image:WxH,
 * output:WxH, sampler:none or sampler:clamp. Word N of all but unwritten memory starts as N. */
#include "client.h"

#include <stdint.h>

enum { MARGIN = 4096, MAX_ARGUMENTS = 32 };

typedef struct {
    cl_mem memory, whole;
    cl_sampler sampler;
    void *svm, *table;
    size_t size, region[3];
} argument;

static session s;

static cl_uint *numbers(size_t size) {
    cl_uint *words = malloc(size + sizeof *words);
    CHECK(words);
    for (size_t index = 0; index <= size / sizeof *words; index++) words[index] = (cl_uint)index;
    return words;
}

static cl_mem numbered_buffer(cl_mem_flags flags, size_t size) {
    cl_uint *words = numbers(size);
    const cl_mem buffer = create_buffer(s, flags | CL_MEM_COPY_HOST_PTR, size, words);
    free(words);
    return buffer;
}

static void *shared(size_t size, const void *content) {
    void *svm = clSVMAlloc(s.context, CL_MEM_READ_WRITE, size, 0);
    CHECK(svm);
    OK(clEnqueueSVMMemcpy(s.queue, CL_TRUE, svm, content, size, 0, NULL, NULL));
    return svm;
}

static argument set_argument(cl_kernel kernel, cl_uint index, const char *word) {
    argument made = {0};
    size_t size = 0, second = 0;
    cl_int status = CL_SUCCESS, number;
    if (sscanf(word, "int:%d", &number) == 1) {
        OK(clSetKernelArg(kernel, index, sizeof number, &number));
    } else if (strcmp(word, "null") == 0) {
        OK(clSetKernelArg(kernel, index, sizeof(cl_mem), NULL));
    } else if (sscanf(word, "local:%zu", &size) == 1) {
        OK(clSetKernelArg(kernel, index, size, NULL));
    } else if (sscanf(word, "buffer:%zu", &made.size) == 1 || sscanf(word, "readonly:%zu", &made.size) == 1) {
        made.memory = numbered_buffer(word[0] == 'r' ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE, made.size);
    } else if (sscanf(word, "writeonly:%zu", &made.size) == 1) {
        made.memory = numbered_buffer(CL_MEM_WRITE_ONLY, made.size);
    } else if (sscanf(word, "unwritten:%zu", &made.size) == 1) {
        made.memory = create_buffer(s, CL_MEM_READ_WRITE, made.size, NULL);
    } else if (sscanf(word, "sub:%zu", &made.size) == 1) {
        const cl_buffer_region region = {MARGIN, made.size};
        made.whole = numbered_buffer(CL_MEM_READ_WRITE, made.size + 2 * MARGIN);
        made.memory = clCreateSubBuffer(made.whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
    } else if (sscanf(word, "svm:%zu+%zu", &made.size, &second) == 2 || sscanf(word, "indirect:%zu", &made.size) == 1) {
        cl_uint *words = numbers(made.size);
        made.svm = shared(made.size, words);
        free(words);
        if (word[0] == 'i') {
            made.table = shared(sizeof made.svm, &made.svm);
            OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof made.svm, &made.svm));
        }
        OK(clSetKernelArgSVMPointer(kernel, index, made.table ? made.table : (char *)made.svm + second));
    } else if (sscanf(word, "image:%zux%zu", &size, &second) == 2 || sscanf(word, "output:%zux%zu", &size, &second) == 2) {
        const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
        const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = size, .image_height = second};
        const cl_mem_flags access = word[0] == 'i' ? CL_MEM_READ_ONLY : CL_MEM_WRITE_ONLY;
        made = (argument){.size = 4 * size * second, .region = {size, second, 1}};
        cl_uint *words = numbers(made.size);
        made.memory = clCreateImage(s.context, access | CL_MEM_COPY_HOST_PTR, &format, &shape, words, &status);
        free(words);
    } else {
        CHECK(strncmp(word, "sampler:", 8) == 0);
        const cl_addressing_mode mode = strcmp(word + 8, "none") == 0 ? CL_ADDRESS_NONE : CL_ADDRESS_CLAMP_TO_EDGE;
        made.sampler = clCreateSampler(s.context, CL_FALSE, mode, CL_FILTER_NEAREST, &status);
        OK(clSetKernelArg(kernel, index, sizeof made.sampler, &made.sampler));
    }
    OK(status);
    if (made.memory) OK(clSetKernelArg(kernel, index, sizeof made.memory, &made.memory));
    return made;
}

/* Adds its bytes to the hash, and releases it. */
static uint32_t finish_argument(argument it, uint32_t hash) {
    const size_t origin[3] = {0}, size = it.size + (it.whole ? 2 * MARGIN : 0);
    unsigned char *bytes = malloc(size + 1), *before = (unsigned char *)numbers(size);
    CHECK(bytes);
    if (it.region[0]) {
        OK(clEnqueueReadImage(s.queue, it.memory, CL_TRUE, origin, it.region, 0, 0, bytes, 0, NULL, NULL));
    } else if (it.memory) {
        OK(clEnqueueReadBuffer(s.queue, it.whole ? it.whole : it.memory, CL_TRUE, 0, size, bytes, 0, NULL, NULL));
    } else if (it.svm) {
        OK(clEnqueueSVMMemcpy(s.queue, CL_TRUE, bytes, it.svm, size, 0, NULL, NULL));
    }
    if (it.whole) CHECK(!memcmp(bytes, before, MARGIN) && !memcmp(bytes + size - MARGIN, before + size - MARGIN, MARGIN));
    for (size_t index = 0; index < size; index++) hash = (hash ^ bytes[index]) * 16777619u;
    free(bytes);
    free(before);
    if (it.memory) OK(clReleaseMemObject(it.memory));
    if (it.whole) OK(clReleaseMemObject(it.whole));
    if (it.sampler) OK(clReleaseSampler(it.sampler));
    if (it.svm) clSVMFree(s.context, it.svm);
    if (it.table) clSVMFree(s.context, it.table);
    return hash;
}

static void launch(cl_program program, char *words) {
    size_t global[3], local[3];
    argument arguments[MAX_ARGUMENTS];
    cl_uint count = 0;
    cl_int status;
    const char *name = strtok(words, " ");
    const cl_kernel kernel = clCreateKernel(program, name, &status);
    OK(status);
    const int dimensions = sscanf(strtok(NULL, " "), "%zux%zux%zu", &global[0], &global[1], &global[2]);
    const int has_local = sscanf(strtok(NULL, " "), "%zux%zux%zu", &local[0], &local[1], &local[2]) > 0;
    for (const char *word; count < MAX_ARGUMENTS && (word = strtok(NULL, " ")); count++)
        arguments[count] = set_argument(kernel, count, word);
    OK(clEnqueueNDRangeKernel(s.queue, kernel, (cl_uint)dimensions, NULL, global, has_local ? local : NULL, 0, NULL, NULL));
    OK(clFinish(s.queue));
    uint32_t hash = 2166136261u;
    for (cl_uint index = 0; index < count; index++) hash = finish_argument(arguments[index], hash);
    printf("%s %08x\n", name, hash);
    OK(clReleaseKernel(kernel));
}

static cl_program build(const char *source, const char *options) {
    static char log[1 << 16];
    cl_int status;
    const cl_program program = clCreateProgramWithSource(s.context, 1, &source, NULL, &status);
    OK(status);
    status = clBuildProgram(program, 1, &s.device, options, NULL, NULL);
    if (status != CL_SUCCESS && !clGetProgramBuildInfo(program, s.device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL))
        fputs(log, stderr);
    OK(status);
    return program;
}

int main(int count, char **words) {
    static char source[1 << 20], line[1 << 12], options[1 << 12];
    CHECK(count >= 2);
    const int runs_wrong = count > 2;
    FILE *file = fopen(words[1], "rb");
    CHECK(file && fread(source, 1, sizeof source - 1, file) > 0);
    rewind(file);
    s = open_session(0);
    cl_program program = NULL;
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\r\n")] = '\0';
        if (strncmp(line, "//> options ", 12) == 0) strcpy(options, line + 12);
        if (strncmp(line, "//> launch ", 11) != 0 || (strstr(line, "// wrong") && !runs_wrong)) continue;
        if (!program) program = build(source, options);
        line[strcspn(line + 2, "/") + 2] = '\0';
        launch(program, line + 11);
    }
    fclose(file);
    OK(clReleaseProgram(program));
    close_session(s);
    return 0;
}
