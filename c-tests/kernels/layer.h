/* The entry points of a layer. Its file defines `install`, which puts its own functions into the table. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdio.h>
#include <string.h>

static const cl_icd_dispatch *below;
static cl_icd_dispatch table;

static void install(void);

cl_int clGetLayerInfo(cl_uint what, size_t room, cl_uint *version, size_t *size) {
    if (what != 0x4240 || room < sizeof *version) return CL_INVALID_VALUE;
    if (size) *size = sizeof *version;
    *version = 100;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint offered, const cl_icd_dispatch *target, cl_uint *length, const cl_icd_dispatch **own) {
    below = target;
    install();
    *length = offered < sizeof table / sizeof(void *) ? offered : sizeof table / sizeof(void *);
    *own = &table;
    return CL_SUCCESS;
}
