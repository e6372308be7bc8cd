"""Doubles an array with pyopencl. Prints every platform's version, then the sum.

With NO_KERNEL set, the host doubles it.
"""

import os

import numpy as np
import pyopencl as cl

SOURCE = "kernel void twice(global int *v, int factor) { v[get_global_id(0)] *= factor; }"

platforms = cl.get_platforms()
for platform in platforms:
    print(platform.version)

context = cl.Context(platforms[0].get_devices())
queue = cl.CommandQueue(context)
values = np.arange(100, dtype=np.int32)
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
if "NO_KERNEL" in os.environ:
    cl.enqueue_copy(queue, buffer, values * 2)
else:
    cl.Program(context, SOURCE).build().twice(queue, values.shape, None, buffer, np.int32(2))
cl.enqueue_copy(queue, values, buffer)
print(values.sum())
