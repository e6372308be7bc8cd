"""The loop of launch_loop.c through ctypes, from a stack of DEPTH Python frames: launch_loop.py ROUNDS DEPTH

Prints the loop's wall time in nanoseconds per round, which is three calls of clSetKernelArg and one launch.
"""

import sys
import time
from ctypes import CDLL, byref, c_char_p, c_float, c_size_t, c_uint64, c_void_p

SOURCE = b"kernel void saxpy(float a, global const float *x, global float *y) { y[get_global_id(0)] += a * *x; }"
ALL_DEVICES, READ_WRITE, ITEMS, ROUNDS_PER_FINISH = 0xFFFFFFFF, 1, 64, 1000

cl = CDLL("libOpenCL.so.1")


def check(status: int) -> None:
    if status:
        sys.exit(f"launch_loop.py: a call failed with {status}")


def create(function: str, *arguments: object) -> c_void_p:
    getattr(cl, function).restype = c_void_p
    return c_void_p(getattr(cl, function)(*arguments, None))


platform, device = c_void_p(), c_void_p()
check(cl.clGetPlatformIDs(1, byref(platform), None))
check(cl.clGetDeviceIDs(platform, c_uint64(ALL_DEVICES), 1, byref(device), None))
context = create("clCreateContext", None, 1, byref(device), None, None)
queue = create("clCreateCommandQueue", context, device, c_uint64(0))
program = create("clCreateProgramWithSource", context, 1, byref(c_char_p(SOURCE)), None)
check(cl.clBuildProgram(program, 0, None, None, None, None))
kernel = create("clCreateKernel", program, b"saxpy")
x, y = (byref(create("clCreateBuffer", context, c_uint64(READ_WRITE), c_size_t(4 * ITEMS), None)) for _ in "xy")
a, items, four, eight = byref(c_float(2)), byref(c_size_t(ITEMS)), c_size_t(4), c_size_t(8)


def run(rounds: int, depth: int) -> float:
    # This frame and the module's are two.
    if depth > 2:
        return run(rounds, depth - 1)
    start = time.perf_counter_ns()
    for done in range(1, rounds + 1):
        status = cl.clSetKernelArg(kernel, 0, four, a)
        status |= cl.clSetKernelArg(kernel, 1, eight, x)
        status |= cl.clSetKernelArg(kernel, 2, eight, y)
        check(status | cl.clEnqueueNDRangeKernel(queue, kernel, 1, None, items, None, 0, None, None))
        if done % ROUNDS_PER_FINISH == 0 or done == rounds:
            check(cl.clFinish(queue))
    return (time.perf_counter_ns() - start) / rounds


run(ROUNDS_PER_FINISH, int(sys.argv[2]))
print(run(int(sys.argv[1]), int(sys.argv[2])))
