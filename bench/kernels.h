/* The sizes at which the kernels of kernels.cl run. */
#ifndef KERNELS_H
#define KERNELS_H

enum { SIMULATOR, PROCESSOR, GPU, SCALES, LAUNCHES = 5 };

static const struct {
    const char *name;
    unsigned dimensions;
    int sizes[SCALES];
} workloads[] = {
    {"saxpy", 1, {1 << 16, 1 << 22, 1 << 26}}, {"stencil", 2, {128, 1024, 4096}},
    {"reduce", 1, {1 << 16, 1 << 22, 1 << 26}}, {"matmul", 2, {64, 256, 2048}},
    {"nbody", 1, {512, 4096, 65536}},           {"gather", 1, {1 << 14, 1 << 20, 1 << 24}},
};

#endif
