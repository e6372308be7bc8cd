/* Stands in for the Windows SDK's header: only the types that OpenCL's headers name. */
#pragma once
#include <d3d10.h>
typedef struct ID3D11Buffer ID3D11Buffer;
typedef struct ID3D11Texture2D ID3D11Texture2D;
typedef struct ID3D11Texture3D ID3D11Texture3D;
