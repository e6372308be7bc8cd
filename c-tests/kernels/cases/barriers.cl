/* Barriers that only part of a work-group reaches. */

//> launch guarded 64 64 buffer:256 int:64
//> launch guarded 64 64 buffer:256 int:36 // wrong
__kernel void guarded(__global int *x, int n) {
    if (get_global_id(0) < n) {
        x[get_global_id(0)] = 1;
        barrier(CLK_LOCAL_MEM_FENCE); // FINDS line 6 is true for 36 work-items, such as (0), and false for 28
    }
}

//> launch early_return 128 64 buffer:512 int:64
//> launch early_return 128 64 buffer:512 int:100 // wrong
__kernel void early_return(__global int *x, int n) {
    if (get_global_id(0) >= n) return;
    x[get_global_id(0)] = 1;
    barrier(CLK_LOCAL_MEM_FENCE); // FINDS in work-group (1), the condition on line 15 is false for 36 work-items
}

void meet(void) {
    barrier(CLK_LOCAL_MEM_FENCE); // FINDS the condition on line 27 is true for 8 work-items
}

//> launch uneven_loop 16 16 buffer:64 int:32
//> launch uneven_loop 16 16 buffer:64 int:24 // wrong
__kernel void uneven_loop(__global int *x, int n) {
    for (int at = get_local_id(0); at < n; at += 16) {
        x[get_local_id(0)] += at;
        meet();
    }
}

//> launch skipped_round 16 16 buffer:64 int:16
//> launch skipped_round 16 16 buffer:64 int:5 // wrong
__kernel void skipped_round(__global int *x, int idle) {
    for (int round = 0; round < 2; round++) {
        if (get_local_id(0) == idle) continue;
        x[get_local_id(0)] += round;
        barrier(CLK_LOCAL_MEM_FENCE); // FINDS is false for 15 work-items, such as (0), and true for 1 work-item, such as (5)
    }
}

/* The work-items differ in conditions, but reach no barrier by them. */
//> launch harmless 16 16 buffer:64 int:0
__kernel void harmless(__global int *x, int never) {
    const int id = get_local_id(0);
#ifndef __x86_64__ /* PoCL 3.1 miscompiles it. */
    if (id < 5) {
        if (never) return;
        x[id] = 0;
    }
#endif
    for (int outer = 0; outer < 2; outer++) {
        for (int inner = 0;; inner++) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (inner == 2) break;
        }
        for (int own = 0; own < 16; own++) {
            if (own == id) break;
            x[id]++;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id > 3) return;
    x[id]++;
}

/* PoCL gets this one wrong if its twin has a call in the loop's test, and then logs none of the additions. */
//> launch halves 4 4 buffer:16 local:16 int:4
//> launch halves 4 4 buffer:16 local:16 int:3 // wrong
__kernel void halves(__global int *x, __local int *sums, int n) {
    const uint id = get_local_id(0);
    if (id < n) sums[id] = x[id];
    for (uint width = get_local_size(0) / 2; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < width) sums[id] += sums[id + width]; // FINDS reads bytes 12..16 of sums
    }
    uint rounds = 2;
    while (rounds != 0) barrier(CLK_LOCAL_MEM_FENCE), rounds--;
    if (id == 0) x[0] = sums[0];
}

/* PoCL never leaves this loop in a twin, unless barriers are added after the loop and at the end of the block. */
//> launch guarded_sum 32 8 buffer:128 buffer:32 int:4
__kernel void guarded_sum(__global const int *x, __global int *out, int groups) {
    __local int sums[8];
    const int id = get_local_id(0), group = get_group_id(0);
    if (group < groups) {
        sums[id] = x[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int width = get_local_size(0); width > 1;) {
            width /= 2;
            if (id < width) sums[id] += sums[id + width];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        if (id == 0) {
            if (sums[0] > 50) out[group] = sums[0], out[group + 4] = 1;
            else out[group] = 0, out[group + 4] = x[group];
        }
    }
}

//> launch late_sum 40 8 buffer:128 buffer:32 int:4
__kernel void late_sum(__global const int *x, __global int *out, int groups) {
    __local int sums[8];
    const int id = get_local_id(0), group = get_group_id(0);
    if (group >= groups) return;
    sums[id] = x[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int width = get_local_size(0) / 2; width > 0; width /= 2) {
        if (id < width) sums[id] += sums[id + width];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (id != 0) return;
    if (sums[0] > 50) out[group] = sums[0], out[group + 4] = 1;
    else out[group] = 0, out[group + 4] = x[group];
}
