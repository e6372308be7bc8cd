/* Races that a device's lockstep or the kernel's atomics may rule out. */

//> launch pair 64 64 buffer:256
__kernel void pair(__global int *x) {
    volatile __local int tile[64];
    tile[get_local_id(0)] = x[get_local_id(0)];
    x[get_local_id(0)] = tile[get_local_id(0) ^ 1];
}

/* The group that finishes last adds up the results of all. */
//> launch last 64 16 buffer:4 buffer:16 buffer:4
__kernel void last(__global int *done, __global int *parts, __global int *total) {
    if (get_local_id(0) != 0) return;
    parts[get_group_id(0)] = 5;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_inc(done) != 3) return;
    for (int group = 0; group < 4; group++) *total += parts[group];
}

/* In each round, every work-item has an element of its own. */
//> launch rounds 4 4 buffer:16
__kernel void rounds(__global int *x) {
    for (int round = 0; round < 4; round++) x[(get_local_id(0) + round) % 4] += 1;
}

/* Lockstep is no help here. */
//> launch at_once 4 4 buffer:16
__kernel void at_once(__global int *x) {
    x[0] += 1;
}
