/* Bounds follow a pointer wherever it goes. */

typedef __global int *ints;
typedef struct {
    ints next;
    int count;
} cursor;

static ints element(ints all, int index);
ints either(ints a, ints b, int first) { return first ? a : b; }
static ints element(ints all, int index) { return all + index; }
int nothing(void) { return 0; }

//> launch returned 1 1 sub:16 sub:64 int:3
//> launch returned 1 1 sub:16 sub:64 int:4 // wrong
__kernel void returned(ints small, ints large, int index) {
    *element(either(small, large, 0), index) = *element(either(small, large, 1), index + nothing()); // FINDS reads small[4]
}

//> launch walks 1 1 sub:32 int:8
//> launch walks 1 1 sub:32 int:9 // wrong
__kernel void walks(ints x, int count) {
    for (ints p = x, end = x + count; p != end;) *p++ = count; // FINDS writes x[8]
}

//> launch swaps 1 1 sub:16 sub:64 int:2
//> launch swaps 1 1 sub:16 sub:64 int:3 // wrong
__kernel void swaps(ints small, ints large, int rounds) {
    ints from = small, to = large, other;
    for (int round = 0; round < rounds; round++) other = from, from = to, to = other;
    to[10] = 1; // FINDS writes small[10]
}

void put(cursor *at, int value) {
    *at->next++ = value; // FINDS writes x[4]
    at->count++;
}

//> launch in_struct 1 1 sub:16 int:4
//> launch in_struct 1 1 sub:16 int:6 // wrong
__kernel void in_struct(ints x, int count) {
    cursor at = {x, 0};
    while (at.count < count) put(&at, at.count * 3);
    at.next -= count;
    at.next[1] += 100;
}

//> launch in_array 1 1 sub:16 sub:64 int:1
//> launch in_array 1 1 sub:16 sub:64 int:0 // wrong
__kernel void in_array(ints small, ints large, int which) {
    ints both[2] = {small, large};
    both[which][7] = 1; // FINDS writes small[7]
}

/* A pointer outside its buffer is no fault until it is used. */
//> launch one_based 1 1 sub:16 int:4
//> launch one_based 1 1 sub:16 int:0 // wrong
__kernel void one_based(ints x, int index) {
    cursor at;
    at.next = x - 1;
    at.next[index] = 1; // FINDS writes x[-1]
}

void advance(ints *p, int by) { *p += by; }

//> launch by_address 1 1 sub:16 int:3
//> launch by_address 1 1 sub:16 int:4 // wrong
__kernel void by_address(ints x, int by) {
    advance(&x, by);
    *x = 1; // FINDS writes x[4]
}

//> launch as_number 1 1 sub:64 int:11
//> launch as_number 1 1 sub:64 int:12 // wrong
__kernel void as_number(ints x, int index) {
    ints aligned = (ints)(((uintptr_t)(x + 1) + 15) & ~(uintptr_t)15);
    aligned[index] = 1; // FINDS writes x[16]
}

int sum(const int *values, int count) {
    int total = 0;
    for (int i = 0; i < count; i++) total += values[i]; // FINDS reads own[3], but own has 3 elements
    return total;
}

//> launch in_private 1 1 buffer:16 int:3
//> launch in_private 1 1 buffer:16 int:4 // wrong
__kernel void in_private(ints x, int count) {
    int own[3] = {x[1], x[2], x[3]}, single = 5;
    x[0] = sum(own, count) + sum(&single, 1);
}

//> launch rows 1 1 sub:96 int:2
//> launch rows 1 1 sub:96 int:3 // wrong
__kernel void rows(ints x, int row) {
    __global int(*matrix)[8] = (__global int(*)[8])x;
    row[matrix][1] = sizeof(*element(x, 99)); // FINDS writes x[25]
}

//> launch text 1 1 buffer:16 int:3
//> launch text 1 1 buffer:16 int:4 // wrong
__kernel void text(ints x, int index) {
    __constant char *word = "abc";
    x[0] = word[index]; // FINDS but a literal has 4 elements
}

__kernel void inner(ints out, int index) {
    out[index] = 1; // FINDS kernel "outer" writes x[4]
}

//> launch outer 1 1 sub:16 int:2
//> launch outer 1 1 sub:16 int:3 // wrong
__kernel void outer(ints x, int index) { inner(x + 1, index); }

//> launch jumps 1 1 sub:16 int:3
//> launch jumps 1 1 sub:16 int:4 // wrong
__kernel void jumps(ints x, int last) {
    int i = 0;
again:
    switch (i % 2) {
    case 0: x[i] = 9; // FINDS writes x[4]
    default: break;
    }
    if (i++ < last) goto again;
}
