/* Calling conventions, scalar and vector types, and their limits. */
#ifndef __CL_PLATFORM_H
#define __CL_PLATFORM_H

#include <stddef.h>
#include <stdint.h>
#include <CL/cl_version.h>
#if defined(__GNUC__) && defined(__SSE2__)
/* Programs use the intrinsics on the members v2 to v16, and count on this header to declare them. */
#if defined(__AVX__)
#include <immintrin.h>
#else
#include <emmintrin.h>
#endif
#endif

@C_WITH_ANONYMOUS_MEMBERS@

#ifndef CL_API_ENTRY
#define CL_API_ENTRY
#endif
#ifndef CL_API_PREFIX_USER
#define CL_API_PREFIX_USER
#endif
#ifndef CL_API_SUFFIX_USER
#define CL_API_SUFFIX_USER
#endif
#define CL_API_PREFIX_COMMON CL_API_PREFIX_USER
#define CL_API_SUFFIX_COMMON CL_API_SUFFIX_USER
#define CL_API_SUFFIX__EXPERIMENTAL CL_API_SUFFIX_COMMON

#if defined(_WIN32) && !defined(__aarch64__) && !defined(__arm64__)
#define __CL_CONVENTION__ __stdcall
#else
#define __CL_CONVENTION__
#endif
#ifndef CL_API_CALL
#define CL_API_CALL __CL_CONVENTION__
#endif
#ifndef CL_CALLBACK
#define CL_CALLBACK __CL_CONVENTION__
#endif

#if defined(__GNUC__)
#define CL_API_PREFIX_DEPRECATED
#define CL_API_SUFFIX_DEPRECATED __attribute__((deprecated))
#elif defined(_MSC_VER) && !defined(__clang__)
#define CL_API_PREFIX_DEPRECATED __declspec(deprecated)
#define CL_API_SUFFIX_DEPRECATED
#else
#define CL_API_PREFIX_DEPRECATED
#define CL_API_SUFFIX_DEPRECATED
#endif

typedef int8_t cl_char;
typedef uint8_t cl_uchar;
typedef int16_t cl_short;
typedef uint16_t cl_ushort;
typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef int64_t cl_long;
typedef uint64_t cl_ulong;
typedef uint16_t cl_half;
typedef float cl_float;
typedef double cl_double;

/* OpenGL's scalars, for programs that do not include its headers. */
typedef int cl_GLint;
typedef unsigned int cl_GLuint;
typedef unsigned int cl_GLenum;

/* The limits of the integers. */
#define CL_CHAR_BIT 8
#define CL_SCHAR_MAX 127
#define CL_SCHAR_MIN (-CL_SCHAR_MAX - 1)
#define CL_CHAR_MAX CL_SCHAR_MAX
#define CL_CHAR_MIN CL_SCHAR_MIN
#define CL_UCHAR_MAX 255
#define CL_SHRT_MAX 32767
#define CL_SHRT_MIN (-CL_SHRT_MAX - 1)
#define CL_USHRT_MAX 65535
#define CL_INT_MAX 2147483647
#define CL_INT_MIN (-CL_INT_MAX - 1)
#define CL_UINT_MAX 4294967295U
#define CL_LONG_MAX ((cl_long)9223372036854775807LL)
#define CL_LONG_MIN (-CL_LONG_MAX - 1LL)
#define CL_ULONG_MAX ((cl_ulong)18446744073709551615ULL)

/* The limits of IEEE 754 binary16. */
#define CL_HALF_DIG 3
#define CL_HALF_MANT_DIG 11
#define CL_HALF_MAX_10_EXP 4
#define CL_HALF_MAX_EXP 16
#define CL_HALF_MIN_10_EXP (-4)
#define CL_HALF_MIN_EXP (-13)
#define CL_HALF_RADIX 2
#define CL_HALF_MAX 65504.0f
#define CL_HALF_MIN 6.103515625e-5f
#define CL_HALF_EPSILON 9.765625e-4f

/* The limits of IEEE 754 binary32. */
#define CL_FLT_DIG 6
#define CL_FLT_MANT_DIG 24
#define CL_FLT_MAX_10_EXP 38
#define CL_FLT_MAX_EXP 128
#define CL_FLT_MIN_10_EXP (-37)
#define CL_FLT_MIN_EXP (-125)
#define CL_FLT_RADIX 2
#define CL_FLT_MAX 3.40282346638528859812e+38f
#define CL_FLT_MIN 1.17549435082228750797e-38f
#define CL_FLT_EPSILON 1.1920928955078125e-7f

/* The limits of IEEE 754 binary64. */
#define CL_DBL_DIG 15
#define CL_DBL_MANT_DIG 53
#define CL_DBL_MAX_10_EXP 308
#define CL_DBL_MAX_EXP 1024
#define CL_DBL_MIN_10_EXP (-307)
#define CL_DBL_MIN_EXP (-1021)
#define CL_DBL_RADIX 2
#define CL_DBL_MAX 1.79769313486231570815e+308
#define CL_DBL_MIN 2.22507385850720138309e-308
#define CL_DBL_EPSILON 2.22044604925031308085e-16

/* Mathematical constants, as double and as float. */
#define CL_M_E 2.71828182845904523536
#define CL_M_LOG2E 1.44269504088896340736
#define CL_M_LOG10E 0.43429448190325182765
#define CL_M_LN2 0.69314718055994530942
#define CL_M_LN10 2.30258509299404568402
#define CL_M_PI 3.14159265358979323846
#define CL_M_PI_2 1.57079632679489661923
#define CL_M_PI_4 0.78539816339744830962
#define CL_M_1_PI 0.31830988618379067154
#define CL_M_2_PI 0.63661977236758134308
#define CL_M_2_SQRTPI 1.12837916709551257390
#define CL_M_SQRT2 1.41421356237309504880
#define CL_M_SQRT1_2 0.70710678118654752440
#define CL_M_E_F 2.718281828f
#define CL_M_LOG2E_F 1.442695041f
#define CL_M_LOG10E_F 0.434294482f
#define CL_M_LN2_F 0.693147181f
#define CL_M_LN10_F 2.302585093f
#define CL_M_PI_F 3.141592654f
#define CL_M_PI_2_F 1.570796327f
#define CL_M_PI_4_F 0.785398163f
#define CL_M_1_PI_F 0.318309886f
#define CL_M_2_PI_F 0.636619772f
#define CL_M_2_SQRTPI_F 1.128379167f
#define CL_M_SQRT2_F 1.414213562f
#define CL_M_SQRT1_2_F 0.707106781f

#if defined(__GNUC__) || defined(__clang__)
#define CL_HUGE_VALF __builtin_huge_valf()
#define CL_HUGE_VAL __builtin_huge_val()
#define CL_NAN __builtin_nanf("")
#else
#define CL_HUGE_VALF ((cl_float)1e50)
#define CL_HUGE_VAL (1e300 * 1e300)
#define CL_NAN (CL_HUGE_VALF - CL_HUGE_VALF)
#endif
#define CL_INFINITY CL_HUGE_VALF
#define CL_MAXFLOAT CL_FLT_MAX

/* Put this before a kernel's source, and the compiler's messages name the file and line that hold it. */
#define __CL_STRINGIFY(text) #text
#define _CL_STRINGIFY(text) __CL_STRINGIFY(text)
#define CL_PROGRAM_STRING_DEBUG_INFO "#line " _CL_STRINGIFY(__LINE__) " \"" __FILE__ "\" \n\n"

/* The members x, s0 and lo need anonymous structs: C11's, or a compiler's extension. */
#if (!defined(__cplusplus) && defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L) || \
    (defined(_MSC_VER) && !defined(__STDC__))
#define __CL_HAS_ANON_STRUCT__ 1
#define __CL_ANON_STRUCT__
#elif defined(__GNUC__) || defined(__clang__)
#define __CL_HAS_ANON_STRUCT__ 1
#define __CL_ANON_STRUCT__ __extension__
#else
#define __CL_HAS_ANON_STRUCT__ 0
#define __CL_ANON_STRUCT__
#endif
#if __CL_HAS_ANON_STRUCT__
#define CL_HAS_NAMED_VECTOR_FIELDS 1
#define CL_HAS_HI_LO_VECTOR_FIELDS 1
#endif
#if defined(__cplusplus)
#define __CL_HAS_ANON_UNION__ 1
#define __CL_ANON_UNION__
#else
#define __CL_HAS_ANON_UNION__ __CL_HAS_ANON_STRUCT__
#define __CL_ANON_UNION__ __CL_ANON_STRUCT__
#endif

/* A vector is aligned to its size, except under MSVC, which cannot pass such a type by value. */
#if defined(__GNUC__)
#define CL_ALIGNED(bytes) __attribute__((aligned(bytes)))
#else
#define CL_ALIGNED(bytes)
#endif

@GENERATED@
@END_C@

#endif
