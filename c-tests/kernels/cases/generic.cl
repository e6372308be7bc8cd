/* The generic address space. */
//> options -cl-std=CL2.0

int read_from(const int *p, int index) {
    return p[index]; // FINDS reads x[4] AND reads part[4] AND reads own[4]
}

//> launch any_space 1 1 buffer:16 local:16 int:0 int:3
//> launch any_space 1 1 buffer:16 local:16 int:1 int:3
//> launch any_space 1 1 buffer:16 local:16 int:2 int:3
//> launch any_space 1 1 buffer:16 local:16 int:0 int:4 // wrong
//> launch any_space 1 1 buffer:16 local:16 int:1 int:4 // wrong
//> launch any_space 1 1 buffer:16 local:16 int:2 int:4 // wrong
__kernel void any_space(__global int *x, __local int *part, int which, int index) {
    int own[4] = {0, 0, 0, 7};
    part[3] = 8;
    int *p = which == 0 ? (int *)x : which == 1 ? (int *)part : own;
    x[0] = read_from(p, index);
}
