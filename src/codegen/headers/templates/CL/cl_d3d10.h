/* Sharing with Direct3D 10. */
#ifndef OPENCL_CL_D3D10_H_
#define OPENCL_CL_D3D10_H_

#include <d3d10.h>
#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

@GENERATED@

#ifdef __cplusplus
}
#endif

#endif
