/* From version 14 on, clang lets a driver take the generic address space away even from OpenCL C 2.0, as PoCL 3 does. */
#if __clang_major__ >= 14
#if __has_builtin(to_global)
#define CLSHIM_HAS_GENERIC
#endif
#elif defined(__opencl_c_generic_address_space) || __OPENCL_C_VERSION__ == 200
#define CLSHIM_HAS_GENERIC
#endif

