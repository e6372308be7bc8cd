/* Stands in for libva's header: only the types that OpenCL's headers name. */
#pragma once
typedef unsigned int VASurfaceID;
typedef struct _VAImageFormat VAImageFormat;
