/* A layer that changes nothing, and says on standard output, with its file's name, when it starts and ends. */
#include "client.h"

#include <windows.h>

extern IMAGE_DOS_HEADER __ImageBase;

static cl_int tell(const char *what) {
    char path[1024];
    GetModuleFileNameA((HMODULE)&__ImageBase, path, sizeof path);
    printf("layer %s %s\n", strrchr(path, '\\') + 1, what);
    return fflush(stdout);
}

cl_int CL_API_CALL clGetLayerInfo(cl_uint query, size_t room, cl_uint *version, size_t *size) {
    if (query != 0x4240 || room < sizeof *version || size) return CL_INVALID_VALUE;
    *version = 100;
    return CL_SUCCESS;
}

cl_int CL_API_CALL clInitLayerWithProperties(cl_uint slots, void *below, cl_uint *length, void **own, void *list) {
    *length = slots;
    *own = below;
    return list ? CL_INVALID_VALUE : tell("starts");
}

cl_int CL_API_CALL clDeinitLayer(void) { return tell("ends"); }
