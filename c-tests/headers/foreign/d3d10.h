/* Stands in for the Windows SDK's header: only the types that OpenCL's headers name. */
#pragma once
#include <d3d9.h>
typedef unsigned int DXGI_FORMAT;
typedef struct ID3D10Buffer ID3D10Buffer;
typedef struct ID3D10Texture2D ID3D10Texture2D;
typedef struct ID3D10Texture3D ID3D10Texture3D;
