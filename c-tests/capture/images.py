"""Blurs an image with pyopencl, and prints a sum of the result."""

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void blur(read_only image2d_t from, write_only image2d_t to, sampler_t how) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, (read_imagef(from, how, at + (int2)(1, 0)) + read_imagef(from, how, at - (int2)(0, 1))) / 2);
}"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
pixels = np.random.default_rng(1).random((48, 64, 4), dtype=np.float32)
source = cl.image_from_array(context, pixels, 4)
target = cl.Image(context, cl.mem_flags.WRITE_ONLY, source.format, shape=(64, 48))
sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.NEAREST)
cl.Program(context, SOURCE).build().blur(queue, (64, 48), None, source, target, sampler)
cl.enqueue_copy(queue, pixels, target, origin=(0, 0), region=(64, 48), is_blocking=False).wait()
print(pixels.sum())
