// Prints the best time in microseconds of each kernel of kernels.cl as CUDA, for the comparison with compute-sanitizer.
#include <cstdio>

#include "kernels.h"

#define __kernel __global__
#define __global
#define __local __shared__
#define barrier(flags) __syncthreads()
#define rsqrt rsqrtf
#define get_local_id(dimension) (dimension ? threadIdx.y : threadIdx.x)
#define get_group_id(dimension) (dimension ? blockIdx.y : blockIdx.x)
#define get_global_id(dimension) (get_group_id(dimension) * (dimension ? blockDim.y : blockDim.x) + get_local_id(dimension))
#include "kernels.cl"

/* The argument is the number of a scale. */
int main(int count, char **words) {
    const int scale = count > 1 ? words[1][0] - '0' : GPU;
    void (*const kernels[])(float *, const float *, int) = {saxpy, stencil, reduce, matmul, nbody, gather};
    const size_t bytes = sizeof(float) * workloads[0].sizes[scale];
    float *in, *out;
    cudaEvent_t start, end;
    if (cudaMalloc(&in, bytes) || cudaMalloc(&out, bytes) || cudaMemset(in, 0, bytes) || cudaMemset(out, 0, bytes)) return 1;
    if (cudaEventCreate(&start) || cudaEventCreate(&end)) return 1;
    for (size_t index = 0; index < sizeof kernels / sizeof *kernels; index++) {
        const int size = workloads[index].sizes[scale];
        const dim3 block = workloads[index].dimensions == 1 ? dim3(256) : dim3(16, 16);
        const dim3 grid(size / block.x, workloads[index].dimensions == 1 ? 1 : size / block.y);
        float best = 1e30f, milliseconds;
        for (int round = 0; round < 2; round++) {
            cudaEventRecord(start);
            kernels[index]<<<grid, block>>>(out, in, size);
            if (cudaEventRecord(end) || cudaEventSynchronize(end) || cudaEventElapsedTime(&milliseconds, start, end)) return 1;
            best = fminf(best, milliseconds);
        }
        printf("%s %.1f\n", workloads[index].name, 1e3 * best);
    }
}
