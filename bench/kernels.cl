/* Six common patterns of access, and one tiny kernel. kernels.cu compiles the same text as CUDA. */

__kernel void saxpy(__global float *out, __global const float *in, int n) {
    const int index = get_global_id(0);
    if (index >= n) return;
    out[index] = 2 * in[index] + out[index];
}

__kernel void stencil(__global float *out, __global const float *in, int n) {
    const int column = get_global_id(0), row = get_global_id(1);
    float total = 0;
    for (int down = -2; down < 3; down++) {
        for (int right = -2; right < 3; right++) {
            total += in[min(max(row + down, 0), n - 1) * n + min(max(column + right, 0), n - 1)];
        }
    }
    out[row * n + column] = total / 25;
}

__kernel void reduce(__global float *out, __global const float *in, int n) {
    __local float sums[256];
    const int lane = get_local_id(0);
    sums[lane] = in[get_global_id(0)];
    for (int width = 128; width != 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < width) sums[lane] += sums[lane + width];
    }
    if (!lane) out[get_group_id(0)] = sums[0];
}

__kernel void matmul(__global float *out, __global const float *in, int n) {
    __local float left[16][16];
    __local float right[16][16];
    const int across = get_local_id(0), down = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float total = 0;
    for (int tile = 0; tile < n; tile += 16) {
        left[down][across] = in[row * n + tile + across];
        right[down][across] = in[(tile + down) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int step = 0; step < 16; step++) total += left[down][step] * right[step][across];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[row * n + column] = total;
}

__kernel void nbody(__global float *out, __global const float *in, int n) {
    const float own = in[get_global_id(0)];
    float force = 0;
    for (int other = 0; other < n; other++) {
        const float distance = in[other] - own;
        force += distance * rsqrt(distance * distance + 0.01f);
    }
    out[get_global_id(0)] = force;
}

__kernel void gather(__global float *out, __global const float *in, int n) {
    uint random = get_global_id(0);
    float total = 0;
    for (int round = 0; round < 8; round++) {
        random = 1664525u * random + 1013904223u;
        total += in[(random >> 4) % n];
    }
    out[get_global_id(0)] = total;
}

__kernel void tiny(__global float *out, __global const float *in, int n) { out[get_global_id(0)] = in[n]; }
