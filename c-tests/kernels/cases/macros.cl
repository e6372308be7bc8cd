/* Clang must read the branches that the driver reads. */
//> options -DWIDTH=4 -D LAST(n)=((n)-1) -Werror

#define AT(array, index) array[(index)]
#define UNROLL HALF
#define HALF (WIDTH / 2)
#ifndef M_PI_F
#define M_PI_F 3
#endif

//> launch branches 1 1 sub:32 int:7
//> launch branches 1 1 sub:32 int:8 // wrong
__kernel void branches(__global int *x, int index) {
#pragma unroll UNROLL
    for (int i = 0; i < WIDTH; i++) AT(x, i) = LAST(WIDTH) + (int)(100 * M_PI_F);
#if defined(cl_khr_fp64)
    x[4] = 64;
#endif
#if __OPENCL_VERSION__ >= 300 && defined __IMAGE_SUPPORT__
    x[5] = __OPENCL_VERSION__ + __LINE__;
#elif __OPENCL_VERSION__ >= 110
    x[5] = 1;
#else
#error no driver is that old
#endif
#ifdef __SPIR__
    x[6] = 32;
#endif
	x[0] += WIDTH, AT(x, index) = 1; // FINDS writes x[8]
}
