/* A twin has its own program-scope variables, so all launches must use the one twin. */
//> options -cl-std=CL2.0

__global int history[4] = {5, 6, 7, 8};

//> launch change 1 1 int:1
//> launch show 1 1 buffer:16 int:0
//> launch change 1 1 int:4 // wrong
__kernel void change(int index) {
    history[index] += 10; // FINDS writes history[4]
}

__kernel void show(__global int *x, int first) {
    for (int i = 0; i < 4; i++) x[i] = history[x[i] + first];
}
