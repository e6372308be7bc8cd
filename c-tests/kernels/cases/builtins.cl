/* The language's own functions that take pointers, and vectors. */

//> launch vectors 4 4 sub:64 int:0
//> launch vectors 4 4 sub:64 int:1 // wrong
__kernel void vectors(__global int4 *v, int by) {
    int i = get_global_id(0) + (get_global_id(0) == 3) * by;
    (v + i)->x = 3; // FINDS writes v[4]
    v[i].zw = (int2)v[get_global_id(0)].y; // FINDS writes v[4], but v has 4 elements (64 bytes)
    i = get_global_id(0);
    v[i] += (int4)v[i].x + as_int4((float4)(as_float(v[i].y & 0)));
}

//> launch loads 1 1 sub:48 sub:36 int:2
//> launch loads 1 1 sub:48 sub:36 int:3 // wrong
__kernel void loads(__global const int *x, __global int *y, int offset) {
    int4 value = vload4(offset, x); // FINDS reads 16 bytes at offset 48 of x, but x has 48 bytes
    vstore3(value.xyz, offset, y); // FINDS writes 12 bytes at offset 36 of y
}

//> launch cut_loads 1 1 sub:24 sub:4 int:2
//> launch cut_loads 1 1 sub:24 sub:4 int:3 // wrong
//> launch cut_loads 1 1 sub:24 sub:4 int:-1 // wrong
__kernel void cut_loads(__global int *x, __global int *y, int start) {
    for (int i = 0; i < 6; i++) x[i] = i + 1;
    int4 at = start + (int4)(0, 1, 2, 3), value;
    if (start < 0) value = vload4(0, x + start); // FINDS reads 16 bytes at offset -4 of x
    else value = vload4(0, x + start); // FINDS reads 16 bytes at offset 12 of x
    /* This write is bad unless the elements inside have their values, and the others are zero. */
    y[any(value != ((at + 1) & (at < 6)))] = 1;
}

//> launch halves 1 1 sub:24 int:2
//> launch halves 1 1 sub:24 int:3 // wrong
__kernel void halves(__global half *h, int offset) {
    vstorea_half3_rte((float3)(1, 2, 3), offset, h); // FINDS writes 6 bytes at offset 24 of h
    vstore_half(vload_half(4 * offset, h) + 1, 0, h); // FINDS reads h[12]
}

//> launch atomics 16 16 sub:16 int:4
//> launch atomics 16 16 sub:16 int:5 // wrong
__kernel void atomics(__global int *bins, int count) {
    __local int seen[4];
    if (get_local_id(0) < 4) seen[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&bins[get_global_id(0) % count], 2); // FINDS writes bins[4]
    atomic_inc(seen + get_global_id(0) % count); // FINDS writes seen[4]
}

//> launch results 1 1 sub:16 int:3
//> launch results 1 1 sub:16 int:4 // wrong
__kernel void results(__global float *x, int index) {
    float whole;
    x[0] = modf(2.5f, x + index) + fract(1.25f, &whole); // FINDS writes x[4]
}

//> launch copies 8 8 sub:64 sub:64 int:8
//> launch copies 8 8 sub:32 sub:64 int:9 // wrong
__kernel void copies(__global const int *from, __global int *to, int count) {
    __local int staged[16];
    event_t done = async_work_group_copy(staged, from, count, 0); // FINDS reads 36 bytes at offset 0 of from
    wait_group_events(1, &done);
    done = async_work_group_strided_copy(to, staged, count, 2, 0); // FINDS writes 68 bytes at offset 0 of to
    wait_group_events(1, &done);
}
