"""heat.py, after the changes that `clshim profile` advises."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array

SIZE, STEPS = 1024, 100
SOURCE = """
kernel void spread(global const float *heat, global const float *rate, global float *next, int size) {
    int x = get_global_id(0) + 1, y = get_global_id(1) + 1, i = y * size + x;
    next[i] = heat[i] + rate[i] * (heat[i - 1] + heat[i + 1] + heat[i - size] + heat[i + size] - 4 * heat[i]);
}
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
rate = np.random.default_rng(1).uniform(0.1, 0.2, (SIZE + 2, SIZE + 2)).astype(np.float32)
heat = np.zeros_like(rate)
heat[400:600, 400:600] = 100
result = cl_array.zeros(queue, heat.shape, np.float32)

spread = cl.Program(context, SOURCE).build().spread
rate_on_device = cl_array.to_device(queue, rate)
heat_on_device = cl_array.to_device(queue, heat)
for _ in range(STEPS):
    spread(queue, (SIZE, SIZE), (16, 16), heat_on_device.data, rate_on_device.data, result.data, np.int32(SIZE + 2))
    heat_on_device, result = result, heat_on_device

print(f"{heat_on_device.get()[400, 400]:.3f}")
