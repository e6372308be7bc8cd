/* Some drivers define `inline` as nothing, so only `static` keeps the copies in linked units apart. */
#if __OPENCL_C_VERSION__ >= 120
#define CLSHIM_INLINE static inline __attribute__((always_inline))
#else
#define CLSHIM_INLINE inline __attribute__((always_inline))
#endif
