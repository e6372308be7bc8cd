/* Races between work-items, and code that only looks like one. */

//> launch reverse 64 64 buffer:256 int:1
//> launch reverse 64 64 buffer:256 int:0 // wrong
__kernel void reverse(__global int *x, int waits) {
    __local int tile[64];
    const int id = get_local_id(0);
    tile[id] = x[id]; // FINDS barrier(CLK_LOCAL_MEM_FENCE) is missing after line 8 and before line 10
    if (waits) barrier(CLK_LOCAL_MEM_FENCE);
    x[id] = tile[63 - id];
}

/* The second barrier keeps a round's reads from the next round's writes. */
//> launch rounds 64 64 buffer:256 local:256 int:1
//> launch rounds 64 64 buffer:256 local:256 int:0 // wrong
__kernel void rounds(__global int *x, __local int *tile, int waits) {
    const int id = get_local_id(0);
    int sum = x[id];
    for (int round = 0; round < 3; round++) {
        tile[id] = sum; // FINDS barrier(CLK_LOCAL_MEM_FENCE) is missing after line 22 and before line 20
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[63 - id];
        if (waits) barrier(CLK_LOCAL_MEM_FENCE);
    }
    x[id] = sum;
}

//> launch wrong_fence 64 64 buffer:256 buffer:256 // wrong
__kernel void wrong_fence(__global int *x, __global int *y) {
    x[get_local_id(0)] = 1; // FINDS the barrier on line 31 lacks CLK_GLOBAL_MEM_FENCE
    barrier(CLK_LOCAL_MEM_FENCE);
    y[get_local_id(0)] = x[63 - get_local_id(0)];
}

//> launch next_group 8 8 buffer:64 buffer:64
//> launch next_group 16 8 buffer:64 buffer:64 // wrong
__kernel void next_group(__global int *x, __global int *y) {
    const int id = get_global_id(0);
    x[id] = id; // FINDS race between work-groups on x in global memory
    barrier(CLK_GLOBAL_MEM_FENCE);
    y[id] = x[(id + 1) % get_global_size(0)];
}

/* Only some work-groups of this launch are logged. */
//> launch border 1024x256 8x8 buffer:1052672 int:0
//> launch border 1024x256 8x8 buffer:1052672 int:8 // wrong
__kernel void border(__global int *x, int down) {
    const int at = get_global_id(1) * 1024 + get_global_id(0);
    x[at] = x[(at + down * 1024) % 262144] + 1; // FINDS race between work-groups
}

//> launch flag 256 64 buffer:16 int:0
//> launch flag 256 64 buffer:16 int:1 // wrong
__kernel void flag(__global int *x, int step) {
    x[0] = 7 + step * get_group_id(0); // FINDS race between work-groups on x
    vstore2((int2)(5, 6), 1, x);
}

//> launch broadcast 64 64 buffer:256 int:64
//> launch broadcast 64 64 buffer:256 int:1 // wrong
__kernel void broadcast(__global float *x, int writers) {
    __local float shared;
    if (get_local_id(0) < writers) shared = 2.5f; // FINDS work-item (0) writes shared on line 63
    x[get_local_id(0)] = shared;
}

//> launch count 128 64 buffer:4 int:1
//> launch count 128 64 buffer:4 int:0 // wrong
__kernel void count(__global int *total, int is_atomic) {
    if (is_atomic) atomic_inc(total);
    else *total += 1; // FINDS updates total[0]
}

//> launch histogram 64 64 buffer:16 int:1
//> launch histogram 64 64 buffer:16 int:0 // wrong
__kernel void histogram(__global int *bins, int waits) {
    __local int own[4];
    const int id = get_local_id(0);
    if (id < 4) own[id] = 0; // FINDS atomically updates
    if (waits) barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&own[id / 16]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < 4) bins[id] = own[id];
}

//> launch compare_and_swap 128 64 buffer:4
__kernel void compare_and_swap(__global int *total) {
    int old;
    do old = *total;
    while (atomic_cmpxchg(total, old, old + 2) != old);
}

//> launch neighbours 64 64 buffer:64 buffer:256
__kernel void neighbours(__global char *bytes, __global int4 *vectors) {
    const int id = get_local_id(0);
    bytes[id] += id;
    if (id < 16) vectors[id].x += 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (id < 16) vectors[id].hi = vectors[15 - id].xy;
}
