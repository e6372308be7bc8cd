/* Each kind of memory. A launch marked `wrong` has the findings that the comments give; the others have none. */

//> launch axpy 200 - sub:800 sub:800
//> launch axpy 256 64 sub:1024 sub:800 // wrong
__kernel void axpy(__global const int *x, __global int *y) {
    size_t i = get_global_id(0);
    y[i] += 2 * x[i]; // FINDS but y has 200 elements (800 bytes)
}

//> launch before 8 8 sub:64 int:0
//> launch before 8 8 sub:64 int:1 // wrong
__kernel void before(__global int *x, int by) {
    x[(int)get_global_id(0) - by] = 1; // FINDS writes x[-1], but x has 16 elements
}

//> launch neighbour 1 1 sub:64 sub:64 int:0
//> launch neighbour 1 1 sub:64 sub:64 int:1 // wrong
__kernel void neighbour(__global int *x, __global int *y, int crosses) {
    x[crosses * (y - x)] = 1; // FINDS but x has 16 elements
}

//> launch local_argument 16 16 buffer:64 local:64
//> launch local_argument 16 16 buffer:64 local:60 // wrong
__kernel void local_argument(__global int *x, __local int *part) {
    part[get_local_id(0)] = x[get_global_id(0)]; // FINDS writes part[15], but part has 15 elements (60 bytes)
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] = part[14 - get_local_id(0) / 2];
}

//> launch local_array 4x4 4x4 buffer:64 int:0
//> launch local_array 4x4 4x4 buffer:64 int:1 // wrong
__kernel void local_array(__global int *x, int by) {
    __local int tile[4][4];
    int column = get_local_id(0), row = get_local_id(1);
    tile[row][column] = x[4 * row + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[4 * row + column] = tile[column + by * (row == 0)][row]; // FINDS reads tile[4][0], but tile has 16 elements
}

__constant int primes[] = {2, 3, 5, 7};

//> launch constants 4 4 buffer:16 readonly:16 int:0
//> launch constants 4 4 buffer:16 readonly:16 int:1 // wrong
__kernel void constants(__global int *x, __constant int *given, int by) {
    int i = get_global_id(0);
    x[i] = primes[i + by]; // FINDS reads primes[4], but primes has 4 elements
    x[i] += given[i + by]; // FINDS reads given[4], but given has 4 elements
}

//> launch private_array 4 4 buffer:16 int:0
//> launch private_array 4 4 buffer:16 int:1 // wrong
__kernel void private_array(__global int *x, int by) {
    int counts[4] = {1, x[get_global_id(0)]};
    counts[x[get_global_id(0)] + by]++; // FINDS writes counts[4], but counts has 4 elements
    x[get_global_id(0)] = counts[0] + counts[1] + counts[3];
}

//> launch optional 4 4 buffer:16 null int:0
//> launch optional 4 4 buffer:16 null int:1 // wrong
__kernel void optional(__global int *x, __global int *extra, int uses) {
    __global int *none = 0;
    if (extra || uses) x[get_global_id(0)] = extra[1]; // FINDS reads through extra, which is NULL
    if (uses) *none = 1; // FINDS writes through a null pointer
}

//> launch misaligned 1 1 buffer:64 int:16
//> launch misaligned 1 1 buffer:64 int:4 // wrong
__kernel void misaligned(__global char *bytes, int at) {
    *(__global int4 *)(bytes + at) = (int4)(7); // FINDS 16 bytes at offset 4 of bytes, at an address that is not a multiple of 16
}

/* The arrays cannot all start at a multiple of 16 by chance. */
//> launch private_vectors 1 1 buffer:64 int:0
//> launch private_vectors 1 1 buffer:64 int:1 // wrong
__kernel void private_vectors(__global int *x, int by) {
    int first[5] = {0}, second[5] = {0};
    int third[5] = {0};
    *(int4 *)first = vload4(0, x) + 1;
    *(int4 *)second = vload4(1, x) + 2;
    *(int4 *)(third + by) = (int4)(3); // FINDS 16 bytes at offset 4 of third, at an address that is not a multiple of 16
    x[0] = first[by] + second[by] + third[by];
}

//> launch scale 1 1 buffer:16
//> launch scale 1 1 readonly:16 // wrong
__kernel void scale(__global int *x) {
    x[2] *= 2; // FINDS writes x[2], but x is a CL_MEM_READ_ONLY buffer
}

typedef struct {
    float3 position;
    float mass;
} body;

//> launch bodies 5 - sub:160
//> launch bodies 5 - sub:144 // wrong
__kernel void bodies(__global body *all) {
    all[get_global_id(0)].mass = 1; // FINDS body has 32 bytes on the device, and the buffer's 144 bytes are not a multiple
}

struct __attribute__((packed)) record {
    char tag;
    int values[2];
};

//> launch packed 4 - sub:36
//> launch packed 4 - sub:35 // wrong
__kernel void packed(__global struct record *all) {
    all[get_global_id(0)].values[1] = all[get_global_id(0)].tag; // FINDS writes 4 bytes at offset 32 of all, but all has 35 bytes
}

typedef struct {
    int counts[2], total, rest[1];
} tally;

//> launch members 1 1 buffer:64 int:1
//> launch members 1 1 buffer:64 int:2 // wrong
__kernel void members(__global tally *all, int at) {
    all->counts[at] = all->rest[at]; // FINDS writes counts[2], but counts has 2 elements (8 bytes)
}
