/* OpenCL C 3.0: SVM, and the newer atomics. */
//> options -cl-std=CL3.0

//> launch interior 1 1 svm:64+16 int:-4
//> launch interior 1 1 svm:64+16 int:11
//> launch interior 1 1 svm:64+16 int:12 // wrong
__kernel void interior(__global int *x, int index) {
    x[index] = 1; // FINDS writes 4 bytes at offset 64 of x, but x has 64 bytes
}

typedef struct {
    __global int *values;
} node;

//> launch indirect 1 1 indirect:64 int:15
//> launch indirect 1 1 indirect:64 int:16 // wrong
__kernel void indirect(__global const node *first, int index) {
    first->values[index] = 1; // FINDS writes 4 bytes at offset 64 of the allocation that its pointer is in
}

//> launch counters 8 8 sub:16 int:3
//> launch counters 8 8 sub:16 int:4 // wrong
__kernel void counters(__global atomic_int *all, int index) {
    atomic_fetch_add_explicit(&all[index], 1, memory_order_relaxed); // FINDS writes all[4]
}
