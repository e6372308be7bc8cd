/* Sharing with EGL. */
#ifndef OPENCL_CL_EGL_H_
#define OPENCL_CL_EGL_H_

#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

@GENERATED@

#ifdef __cplusplus
}
#endif

#endif
