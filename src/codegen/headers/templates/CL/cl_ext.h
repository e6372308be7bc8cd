/* The extensions that need no other API. CL_ENABLE_BETA_EXTENSIONS adds the experimental ones. */
#ifndef OPENCL_CL_EXT_H_
#define OPENCL_CL_EXT_H_

#include <CL/cl.h>

@C@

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

/* ==== Names that the registry has changed or withdrawn ==== */
#define CL_DEVICE_HANDLE_LIST_KHR CL_MEM_DEVICE_HANDLE_LIST_KHR
#define CL_DEVICE_HANDLE_LIST_END_KHR CL_MEM_DEVICE_HANDLE_LIST_END_KHR
typedef cl_uint cl_diagnostics_verbose_level;

#if defined(CL_VERSION_1_2)
#define cl_arm_get_core_id 1
#define CL_ARM_GET_CORE_ID_EXTENSION_NAME "cl_arm_get_core_id"
#define CL_ARM_GET_CORE_ID_EXTENSION_VERSION CL_MAKE_VERSION(0, 0, 0)
#endif

#define cl_khr_external_memory_dx 1
#define CL_KHR_EXTERNAL_MEMORY_DX_EXTENSION_NAME "cl_khr_external_memory_dx"
#define CL_EXTERNAL_MEMORY_HANDLE_D3D11_TEXTURE_KHR 0x2063
#define CL_EXTERNAL_MEMORY_HANDLE_D3D11_TEXTURE_KMT_KHR 0x2064
#define CL_EXTERNAL_MEMORY_HANDLE_D3D12_HEAP_KHR 0x2065
#define CL_EXTERNAL_MEMORY_HANDLE_D3D12_RESOURCE_KHR 0x2066

/* ==== AMD's names that Debian adds to Khronos's headers ==== */
#define cl_amd_device_memory_flags 1
#define CL_MEM_USE_PERSISTENT_MEM_AMD (1 << 6)
#define CL_DEVICE_MAX_ATOMIC_COUNTERS_EXT 0x4032
#define CL_CONTEXT_OFFLINE_DEVICES_AMD 0x403F

/* The answer to CL_DEVICE_TOPOLOGY_AMD. Its type says whether pcie is valid. */
#define CL_DEVICE_TOPOLOGY_TYPE_PCIE_AMD 1
typedef union {
    struct {
        cl_uint type, data[5];
    } raw;
    struct {
        cl_uint type;
        cl_char unused[17], bus, device, function;
    } pcie;
} cl_device_topology_amd;
@END_C@

#endif
