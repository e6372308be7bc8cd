/* Buffers. */
#include "mock.h"

static int holds(cl_mem buffer, size_t offset, size_t size) {
    return offset <= OBJECT(buffer)->size && size <= OBJECT(buffer)->size - offset;
}

cl_mem CL_API_CALL clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *error) {
    ENTER();
    if (!mock_is(context, CONTEXT)) return mock_fail(CL_INVALID_CONTEXT, error);
    if (!size || size > 1u << 30) return mock_fail(CL_INVALID_BUFFER_SIZE, error);
    if (!host != !(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR))) return mock_fail(CL_INVALID_HOST_PTR, error);
    object *buffer = mock_create(MEMORY, context, error);
    if (!buffer) return NULL;
    buffer->flags = flags;
    buffer->size = size;
    buffer->owns_bytes = !(flags & CL_MEM_USE_HOST_PTR);
    buffer->bytes = buffer->owns_bytes ? calloc(size, 1) : host;
    if (flags & CL_MEM_COPY_HOST_PTR) memcpy(buffer->bytes, host, size);
    return (cl_mem)buffer;
}

cl_mem CL_API_CALL clCreateSubBuffer(cl_mem whole, cl_mem_flags flags, cl_buffer_create_type type, const void *info,
                                     cl_int *error) {
    ENTER();
    const cl_buffer_region *region = info;
    if (!mock_is(whole, MEMORY)) return mock_fail(CL_INVALID_MEM_OBJECT, error);
    if (type != CL_BUFFER_CREATE_TYPE_REGION || !region || !holds(whole, region->origin, region->size))
        return mock_fail(CL_INVALID_VALUE, error);
    object *part = mock_create(MEMORY, whole, error);
    if (!part) return NULL;
    part->flags = flags;
    part->size = region->size;
    part->bytes = OBJECT(whole)->bytes + region->origin;
    return (cl_mem)part;
}

cl_int CL_API_CALL clGetMemObjectInfo(cl_mem buffer, cl_mem_info name, QUERY) {
    ENTER_WITH(buffer, MEMORY, CL_INVALID_MEM_OBJECT);
    object *parent = OBJECT(buffer)->parent;
    switch (name) {
    case CL_MEM_REFERENCE_COUNT: return ANSWER(cl_uint, OBJECT(buffer)->references);
    case CL_MEM_TYPE: return ANSWER(cl_mem_object_type, CL_MEM_OBJECT_BUFFER);
    case CL_MEM_FLAGS: return ANSWER(cl_mem_flags, OBJECT(buffer)->flags);
    case CL_MEM_SIZE: return ANSWER(size_t, OBJECT(buffer)->size);
    case CL_MEM_CONTEXT: return ANSWER(void *, parent->kind == MEMORY ? parent->parent : parent);
    case CL_MEM_ASSOCIATED_MEMOBJECT: return ANSWER(void *, parent->kind == MEMORY ? parent : NULL);
    default: return CL_INVALID_VALUE;
    }
}

cl_int CL_API_CALL clSetMemObjectDestructorCallback(cl_mem buffer, void(CL_CALLBACK *notify)(cl_mem, void *),
                                                    void *user) {
    ENTER_WITH(buffer, MEMORY, CL_INVALID_MEM_OBJECT);
    if (!notify) return CL_INVALID_VALUE;
    mock_add_callback(buffer, (void (*)(void))notify, user, 0);
    return CL_SUCCESS;
}

cl_int CL_API_CALL clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                                       size_t size, void *host, WAITS) {
    ENTER_WITH(buffer, MEMORY, CL_INVALID_MEM_OBJECT);
    if (!host || !holds(buffer, offset, size)) return CL_INVALID_VALUE;
    memcpy(host, OBJECT(buffer)->bytes + offset, size);
    return mock_command(queue, CL_COMMAND_READ_BUFFER, count, waits, event);
}

cl_int CL_API_CALL clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                                        size_t size, const void *host, WAITS) {
    ENTER_WITH(buffer, MEMORY, CL_INVALID_MEM_OBJECT);
    if (!host || !holds(buffer, offset, size)) return CL_INVALID_VALUE;
    memcpy(OBJECT(buffer)->bytes + offset, host, size);
    return mock_command(queue, CL_COMMAND_WRITE_BUFFER, count, waits, event);
}

cl_int CL_API_CALL clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                                       size_t to_offset, size_t size, WAITS) {
    ENTER_WITH(from, MEMORY, CL_INVALID_MEM_OBJECT);
    if (!mock_is(to, MEMORY)) return CL_INVALID_MEM_OBJECT;
    if (!holds(from, from_offset, size) || !holds(to, to_offset, size)) return CL_INVALID_VALUE;
    memmove(OBJECT(to)->bytes + to_offset, OBJECT(from)->bytes + from_offset, size);
    return mock_command(queue, CL_COMMAND_COPY_BUFFER, count, waits, event);
}

void *CL_API_CALL clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                                     size_t offset, size_t size, WAITS, cl_int *error) {
    ENTER();
    if (!mock_is(buffer, MEMORY)) return mock_fail(CL_INVALID_MEM_OBJECT, error);
    if (!holds(buffer, offset, size)) return mock_fail(CL_INVALID_VALUE, error);
    const cl_int status = mock_command(queue, CL_COMMAND_MAP_BUFFER, count, waits, event);
    if (error) *error = status;
    return status ? NULL : OBJECT(buffer)->bytes + offset;
}

cl_int CL_API_CALL clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer, void *mapped, WAITS) {
    ENTER_WITH(buffer, MEMORY, CL_INVALID_MEM_OBJECT);
    return mock_command(queue, CL_COMMAND_UNMAP_MEM_OBJECT, count, waits, event);
}
