/* Every header that declares a part of the API. It needs the stand-ins in foreign/ on the search path. */
#include <CL/opencl.h>

#include <CL/cl_d3d10.h>
#include <CL/cl_d3d11.h>
#include <CL/cl_dx9_media_sharing.h>
#include <CL/cl_egl.h>
#include <CL/cl_layer.h>
#include <CL/cl_va_api_media_sharing_intel.h>
