/* The core, sharing with OpenGL, and the extensions that need no other API. */
#ifndef __OPENCL_H
#define __OPENCL_H

#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <CL/cl_gl.h>

#endif
