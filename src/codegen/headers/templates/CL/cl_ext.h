/* The extensions that need no other API. CL_ENABLE_BETA_EXTENSIONS adds the experimental ones. */
#ifndef OPENCL_CL_EXT_H_
#define OPENCL_CL_EXT_H_

#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

/* cl_khr_extended_versioning: a cl_version_khr packs three numbers. */
#define CL_VERSION_MAJOR_MASK_KHR ((1 << CL_VERSION_MAJOR_BITS_KHR) - 1)
#define CL_VERSION_MINOR_MASK_KHR ((1 << CL_VERSION_MINOR_BITS_KHR) - 1)
#define CL_VERSION_PATCH_MASK_KHR ((1 << CL_VERSION_PATCH_BITS_KHR) - 1)
#define CL_VERSION_MAJOR_KHR(packed) ((packed) >> (CL_VERSION_MINOR_BITS_KHR + CL_VERSION_PATCH_BITS_KHR))
#define CL_VERSION_MINOR_KHR(packed) (((packed) >> CL_VERSION_PATCH_BITS_KHR) & CL_VERSION_MINOR_MASK_KHR)
#define CL_VERSION_PATCH_KHR(packed) ((packed) & CL_VERSION_PATCH_MASK_KHR)
#define CL_MAKE_VERSION_KHR(major, minor, patch) \
    ((((major) & CL_VERSION_MAJOR_MASK_KHR) << (CL_VERSION_MINOR_BITS_KHR + CL_VERSION_PATCH_BITS_KHR)) | \
     (((minor) & CL_VERSION_MINOR_MASK_KHR) << CL_VERSION_PATCH_BITS_KHR) | ((patch) & CL_VERSION_PATCH_MASK_KHR))

/* cl_khr_icd 2.0: "CL31" or "OPENCL31", as wide as a pointer. */
#if INTPTR_MAX == INT32_MAX
#define CL_ICD2_TAG_KHR ((intptr_t)0x434C3331)
#else
#define CL_ICD2_TAG_KHR ((intptr_t)0x4F50454E434C3331)
#endif

@GENERATED@

#ifdef __cplusplus
}
#endif

#endif
