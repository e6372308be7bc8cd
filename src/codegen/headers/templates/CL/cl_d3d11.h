/* Sharing with Direct3D 11. */
#ifndef OPENCL_CL_D3D11_H_
#define OPENCL_CL_D3D11_H_

#include <d3d11.h>
#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

@GENERATED@

#ifdef __cplusplus
}
#endif

#endif
