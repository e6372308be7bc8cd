/* Patterns of access to memory. After `IS` stands what a warp of 32 gives for each access of that line: the requests of
 * the launch, the share of bytes used or the bank conflicts, the stride, and the kind of problem. */

float twice(__global const float *from, int at) {
    return 2 * from[at]; // IS 4 100% 4
}

//> launch branches 32 32 buffer:65536 buffer:65536 int:64
__kernel void branches(__global float *out, __global const float *in, int n) {
    const int id = get_local_id(0);
    float sum = 0;
    /* Work-items join the loop one after another, and each round's addresses are neighbours. */
    for (int round = 0; round < 4; round++)
        if (id < 8 * round + 8) sum += in[round * 1000 + id]; // IS 4 100% 4
    for (int round = 0; round < 2; round++) {
        if (id & 16) sum += twice(in, id);
        else sum -= twice(in, 4096 + id);
    }
    int at = 0;
    do sum += in[id * n + at]; // IS 64 13% 256 own_runs
    while (++at < n);
    for (int outer = 0; outer < 4 * n; outer++)
#pragma unroll
        for (int inner = 0; inner < 16; inner++) sum += in[outer]; // IS 4096 13% 0
    sum += in[id + 1]; // IS 1 80% 4
    sum += in[id * id * 8]; // IS 1 13% irregular scattered
    out[id] += sum; // IS 2 100% 4
}

//> launch columns 64x64 32x2 buffer:65536 buffer:65536
__kernel void columns(__global int *x, __global int4 *pixels) {
    x[get_global_id(0) * 64 + get_global_id(1)] += 1; // IS 256 13% 256 swapped_ids
    if (get_global_id(1) == 0) pixels[get_global_id(0)].y = 1; // IS 2 25% 16 array_of_structs
}
