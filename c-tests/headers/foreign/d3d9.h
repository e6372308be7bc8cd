/* Stands in for the Windows SDK's header: only the types that OpenCL's headers name. */
#pragma once
typedef unsigned int UINT;
typedef void *HANDLE;
typedef unsigned int D3DFORMAT;
typedef struct IDirect3DSurface9 IDirect3DSurface9;
