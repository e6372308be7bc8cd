/* Three ways to transpose a matrix of n by n floats, and two ways to lay out n particles. */

#define TILE 32
#define ROWS 8

__kernel void naive(__global float *out, __global const float *in, int n) {
    const int x = get_global_id(0), y = get_group_id(1) * TILE + get_local_id(1);
    for (int row = y; row < y + TILE; row += ROWS) {
        out[x * n + row] = in[row * n + x];
    }
}

__kernel void tiled(__global float *out, __global const float *in, int n) {
    __local float tile[TILE][TILE];
    const int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    for (int row = 0; row < TILE; row += ROWS) {
        tile[y + row][x] = in[(top + y + row) * n + left + x];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int row = 0; row < TILE; row += ROWS) {
        out[(left + y + row) * n + top + x] = tile[x][y + row];
    }
}

__kernel void padded(__global float *out, __global const float *in, int n) {
    __local float tile[TILE][TILE + 1];
    const int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    for (int row = 0; row < TILE; row += ROWS) {
        tile[y + row][x] = in[(top + y + row) * n + left + x];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int row = 0; row < TILE; row += ROWS) {
        out[(left + y + row) * n + top + x] = tile[x][y + row];
    }
}

typedef struct {
    float x, y, z, mass, speed_x, speed_y, speed_z, charge;
} particle;

__kernel void array_of_structs(__global particle *out, __global const particle *in, int n) {
    const int id = get_global_id(0);
    out[id].x = in[id].x + 1;
}

/* Each member has n floats in a row, and x comes first. */
__kernel void struct_of_arrays(__global float *out, __global const float *in, int n) {
    const int id = get_global_id(0);
    out[id] = in[id] + 1;
}
