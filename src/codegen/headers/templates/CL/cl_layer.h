/* What a layer exports to a loader. */
#ifndef OPENCL_CL_LAYER_H_
#define OPENCL_CL_LAYER_H_

#include <CL/cl_icd.h>

@C@

@GENERATED@

/* The older names of the pointer types. */
typedef clGetLayerInfo_t *pfn_clGetLayerInfo;
typedef clInitLayer_t *pfn_clInitLayer;
typedef clInitLayerWithProperties_t *pfn_clInitLayerWithProperties;
typedef clDeinitLayer_t *pfn_clDeinitLayer;
@END_C@

#endif
