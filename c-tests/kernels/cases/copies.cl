/* Asynchronous copies. */

//> launch tiled 16 16 buffer:128
__kernel void tiled(__global int *x) {
    __local int tile[16];
    event_t done = async_work_group_strided_copy(tile, x, 16, 2, 0);
    wait_group_events(1, &done);
    const int other = tile[15 - get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[get_local_id(0)] = other;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    done = async_work_group_copy(x, tile, 16, 0);
    wait_group_events(1, &done);
}

//> launch too_early 16 16 buffer:64 buffer:64 // wrong
__kernel void too_early(__global int *x, __global int *y) {
    __local int tile[16];
    event_t done = async_work_group_copy(tile, x, 16, 0); // FINDS wait_group_events is missing after line 19 and before line 20
    y[get_local_id(0)] = tile[get_local_id(0)];
    wait_group_events(1, &done);
}

//> launch not_ready 16 16 buffer:64 // wrong
__kernel void not_ready(__global int *x) {
    __local int tile[16];
    tile[get_local_id(0)] = 1; // FINDS a barrier is missing after line 27 and before line 28
    event_t done = async_work_group_copy(x, tile, 16, 0);
    wait_group_events(1, &done);
}

//> launch no_wait 16 16 buffer:64 // wrong
__kernel void no_wait(__global int *x) {
    __local int tile[16];
    async_work_group_copy(tile, x, 16, 0); // FINDS ends without waiting for an asynchronous copy
}

//> launch own_size 16 16 buffer:64 // wrong
__kernel void own_size(__global int *x) {
    __local int tile[16];
    event_t done = async_work_group_copy(tile, x, get_local_id(0) / 12 + 1, 0); // FINDS with different arguments
    wait_group_events(1, &done);
}

/* A driver may lay out an array of events as it likes. */
//> launch two_events 4 4 buffer:32 local:32
__kernel void two_events(__global int *x, __local int *tile) {
    event_t events[2];
    for (int side = 0; side < 2; side++) events[side] = async_work_group_copy(tile + 4 * side, x + 4 * side, 4, 0);
    wait_group_events(2, events);
    x[get_local_id(0)] = tile[7 - get_local_id(0)];
}

//> launch double_buffer 4 4 buffer:64 buffer:16 int:0
//> launch double_buffer 4 4 buffer:64 buffer:16 int:1 // wrong
__kernel void double_buffer(__global int *x, __global int *y, int wrong) {
    __local int tiles[2][4];
    event_t events[2];
    events[0] = async_work_group_copy(tiles[0], x, 4, 0);
    events[1] = async_work_group_copy(tiles[1], x + 4, 4, 0); // FINDS wait_group_events is missing after line 60 and before line 62
    wait_group_events(1, events);
    y[get_local_id(0)] = tiles[wrong][get_local_id(0)];
    wait_group_events(1, &events[1]);
}

//> launch one_of_two 4 4 buffer:32 local:32 // wrong
__kernel void one_of_two(__global int *x, __local int *tile) {
    event_t first = async_work_group_copy(tile, x, 4, 0);
    event_t second = async_work_group_copy(tile + 4, x + 4, 4, 0); // FINDS ends without waiting
    wait_group_events(1, &first);
}

/* An event that moves to another variable is not followed. */
//> launch moved_event 4 4 buffer:32 local:32
__kernel void moved_event(__global int *x, __local int *tile) {
    event_t first = async_work_group_copy(tile, x, 4, 0), second = first;
    async_work_group_copy(tile + 4, x + 4, 4, first);
    wait_group_events(1, &second);
    x[get_local_id(0)] = tile[7 - get_local_id(0)];
}
