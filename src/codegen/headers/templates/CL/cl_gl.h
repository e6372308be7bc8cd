/* Sharing with OpenGL. */
#ifndef OPENCL_CL_GL_H_
#define OPENCL_CL_GL_H_

#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

@GENERATED@

#ifdef __cplusplus
}
#endif

#endif
