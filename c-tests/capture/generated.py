"""Scales an array with pyopencl by the factor in its argument, which becomes part of the second program's source."""

import sys

import numpy as np
import pyopencl as cl

FIRST = "kernel void shift(global float *v) { v[get_global_id(0)] += 1; }"
SECOND = f"""kernel void scale(global float *v) {{
    size_t i = get_global_id(0);
    v[i] *= {sys.argv[1]};
}}"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
values = np.arange(100, dtype=np.float32)
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
cl.Program(context, FIRST).build().shift(queue, values.shape, None, buffer)
cl.Program(context, SECOND).build().scale(queue, values.shape, None, buffer)
cl.enqueue_copy(queue, values, buffer)
print(values.sum())
