"""Makes two mistakes with pyopencl."""

import contextlib

import numpy as np
import pyopencl as cl
import pyopencl.array

SOURCE = "kernel void twice(global int *v) { v[get_global_id(0)] *= 2; }"

context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)
twice = cl.Program(context, SOURCE).build().twice
values = pyopencl.array.to_device(queue, np.arange(100, dtype=np.int32))


def launch(size: int, group: int) -> None:
    with contextlib.suppress(cl.LogicError):
        twice(queue, (size,), (group,), values.data).wait()


launch(100, 64)
launch(128, 64)
