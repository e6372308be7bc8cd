/* Reads of memory that nothing has written. */

//> launch short_fill 64 64 buffer:256 int:64
//> launch short_fill 64 64 buffer:256 int:60 // wrong
__kernel void short_fill(__global int *x, int n) {
    __local int tile[64];
    if (get_local_id(0) < n) tile[get_local_id(0)] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_local_id(0)] = tile[63 - get_local_id(0)]; // FINDS reads bytes 240..256 of tile, which nothing has written
}

//> launch counter 64 64 buffer:4 local:4 int:1
//> launch counter 64 64 buffer:4 local:4 int:0 // wrong
__kernel void counter(__global int *x, __local int *count, int clears) {
    if (clears && get_local_id(0) == 0) *count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(count); // FINDS 64 work-items did so
    barrier(CLK_LOCAL_MEM_FENCE);
    if (clears && get_local_id(0) == 0) *x = *count;
}

//> launch one_byte 1 1 buffer:4 int:4
//> launch one_byte 1 1 buffer:4 int:3 // wrong
__kernel void one_byte(__global int *x, int n) {
    __local int word;
    for (int at = 0; at < n; at++) ((__local char *)&word)[at] = at;
    *x = word; // FINDS reads bytes 3..4 of word
}

typedef struct {
    char tag;
    int number;
} padded;

//> launch padding 1 1 buffer:16
__kernel void padding(__global int *x) {
    __local padded one;
    __local int4 vector;
    one.tag = 1, one.number = 2;
    vector.xy = 3;
    const padded copy = one;
    x[0] = copy.tag + copy.number + vector.y;
}

//> launch accumulate 16 - buffer:64
//> launch accumulate 16 - unwritten:64 // wrong
__kernel void accumulate(__global int *x) {
    x[get_global_id(0)] += 1; // FINDS reads bytes 0..64 of x, which nothing has written
}

//> launch scratch 16 16 unwritten:64 buffer:64
__kernel void scratch(__global int *x, __global int *y) {
    x[get_global_id(0)] = 5;
    barrier(CLK_GLOBAL_MEM_FENCE);
    y[get_global_id(0)] = x[15 - get_global_id(0)];
}

//> launch private_sum 1 1 buffer:8 // wrong
__kernel void private_sum(__global int *x) {
    int sum, sometimes;
    for (int at = 0; at < 2; at++) sum += x[at]; // FINDS uses a private variable that has no value
    if (x[1]) sometimes = 1;
    x[0] = sum + sometimes;
}

//> launch read_back 4 4 buffer:16
//> launch read_back 4 4 writeonly:16 // wrong
__kernel void read_back(__global int *x) {
    x[get_global_id(0)] *= 2; // FINDS reads x[0], but x is a CL_MEM_WRITE_ONLY buffer
}
