/* Correct kernels, for the two forms that a twin with barriers has on PoCL. */

/* Its twin has one barrier. A round of the loop may come to none, and must still begin by way of the top. */
//> launch some_rounds 16 8 buffer:64 int:3
__kernel void some_rounds(__global int *x, int n) {
    __local int tile[8];
    const int id = get_local_id(0);
    for (int round = 0; round < n; round++) {
        for (int at = id; at < 3 * n; at += 8) x[get_global_id(0)] += at;
        if (round & 1) continue;
        tile[id] = x[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        x[get_global_id(0)] += tile[7 - id];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

/* Its barriers are in a function, so its twin keeps them. */
int total(__local int *parts) {
    const uint id = get_local_id(0), count = get_local_size(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint gap = 1; gap < count; gap += gap) {
        if (id % (gap + gap) == 0 && id + gap < count) parts[id] += parts[id + gap];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return parts[0];
}

//> launch called_sum 12 12 buffer:48 local:48
__kernel void called_sum(__global int *x, __local int *parts) {
    parts[get_local_id(0)] = x[get_local_id(0)];
    x[get_local_id(0)] = total(parts);
}
