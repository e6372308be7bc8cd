/* OpenCL C as people write it. The twin must build, and give the same results. */

enum side { LEFT, RIGHT = 2, BOTH };
typedef union {
    float number;
    uint bits;
    uchar bytes[4];
} word;
typedef struct __attribute__((aligned(16))) {
    struct {
        int x, y;
    } corner;
    union {
        int first;
        short halves[2];
    };
    bool flags[2];
} box;
typedef struct {
    int values[3];
} triple;
typedef int row[4];

int total(const __global int[], int);
__attribute__((overloadable)) int twice(__global int *p) { return 2 * *p; }
__attribute__((overloadable)) int twice(int value) { return 2 * value; }
static inline triple make(int first) { return (triple){{first, first + 1, first + 2}}; }
void swap(int *restrict a, int *restrict b) {
    int kept = *a;
    *a = *b, *b = kept;
}
void unused(__local float *, image2d_t);

int total(const __global int all[], int count) {
    int sum = 0;
    do sum += all[--count]; while (count); // FINDS reads x[16]
    return(sum);
}

//> launch structs 1 1 buffer:64 sub:32 int:1
//> launch structs 1 1 buffer:64 sub:32 int:2 // wrong
__kernel __attribute__((reqd_work_group_size(1, 1, 1))) void structs(__global int *x, __global box *boxes, int index) {
    word w = {.bits = x[3]};
    box copy = boxes[index]; // FINDS reads boxes[2], but boxes has 2 elements
    triple t = make(x[1]), *p = &t;
    w.bytes[x[2]] = make(7).values[x[1]] + (*p).values[2] + p->values[x[0]];
    boxes->corner.y = copy.halves[x[1]] + sizeof copy + (int[]){4, 5}[x[1]];
    boxes[0].flags[1] = w.bits > 3;
    boxes[1] = *boxes;
    ((__global row *)x)[RIGHT][BOTH] = w.bits + twice(x + 5) + twice(x[6]);
}

//> launch statements 2 1 buffer:64 int:16
//> launch statements 2 1 buffer:64 int:17 // wrong
kernel void statements(global int *restrict const x, const int count) {
    typedef int number;
    const number fixed[] = {1, 2, 3};
    number a = 1, b = 2, *either = x[15] ? &a : &b;
    if (get_global_id(0)) return;
    else if (!count) return swap(&a, &b);
    swap(either, &b);
    for (global int *x2 = x, *last = &x[3]; x2 < last; ++x2) {
        number x = *x2;
        switch ((enum side)x) {
        case LEFT: a += fixed[x]; break;
        case RIGHT: { number b[2] = {x, x}; a -= b[x - 1]; }
        default: continue;
        }
    }
    x[0] = -*x + +x[1]++ - --x[2] + (a ?: b) + (x[4] && x[5] || !x[6]) + vec_step(int4);
    x[7] = (x[8]) = total(x, count) /*x[99]*/;
    printf("%d \"%s\"\n", x[7] & 0, "*/ ( //");
    (void)x[9];
}

//> launch none 1 1
__kernel void none() {}
//> launch nothing 1 1
__kernel void nothing(void) { __local int only[1]; only[get_local_id(0)] = 0; }
