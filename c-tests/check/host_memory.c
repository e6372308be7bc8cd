/* Transfers whose host memory is too short or gone. A user event holds each back, and is then failed, so that the
 * driver copies nothing. */
#define _DEFAULT_SOURCE
#include "client.h"

#include <sys/mman.h>

enum { PAGE = 4096, SIZE = 4 * PAGE };

int main(int count, char **words) {
    CHECK(count == 2);
    const session s = open_session(0);
    const cl_mem buffer = create_buffer(s, CL_MEM_READ_WRITE, SIZE, NULL);
    const cl_event gate = clCreateUserEvent(s.context, NULL);
    char *const mapped = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *heap = calloc(PAGE, 1);
    const size_t origin[3] = {0}, rows[3] = {16, 2, 1}, pixels[3] = {32, 33, 1};
    const int is_good = strcmp(words[1], "good") == 0;
    if (strcmp(words[1], "unmapped") == 0 || is_good) CHECK(munmap(mapped + PAGE, PAGE) == 0);
    if (strcmp(words[1], "protected") == 0) CHECK(mprotect(mapped + 3 * PAGE, PAGE, PROT_NONE) == 0);

    if (is_good) {
        /* The rows lie on both sides of the hole. */
        OK(clEnqueueWriteBufferRect(s.queue, buffer, CL_TRUE, origin, origin, rows, 0, 0, 2 * PAGE, 0, mapped, 0, NULL, NULL));
        OK(clEnqueueWriteBuffer(s.queue, buffer, CL_FALSE, 0, PAGE, heap, 0, NULL, NULL));
    } else if (strcmp(words[1], "image") == 0) {
        const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
        const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 64, .image_height = 64};
        const cl_mem image = clCreateImage(s.context, 0, &format, &shape, NULL, NULL);
        OK(clEnqueueWriteImage(s.queue, image, CL_FALSE, origin, pixels, 0, 0, heap, 1, &gate, NULL));
    } else if (strcmp(words[1], "created") == 0) {
        create_buffer(s, CL_MEM_USE_HOST_PTR, PAGE + 1, heap);
    } else if (strcmp(words[1], "freed") == 0) {
        OK(clEnqueueWriteBuffer(s.queue, buffer, CL_FALSE, 0, PAGE, heap, 1, &gate, NULL));
        free(heap);
        heap = NULL;
    } else {
        OK(clEnqueueWriteBuffer(s.queue, buffer, CL_FALSE, 0, SIZE, strcmp(words[1], "short") ? mapped : heap, 1, &gate, NULL));
    }
    OK(clSetUserEventStatus(gate, -1));
    clFinish(s.queue);
    free(heap);
    OK(clFinish(s.queue));
    return 0;
}
