"""Uses each function of the clshim module, and begins before OpenCL is loaded."""

import ctypes

import clshim

clshim.marker("größe\0\udc80")
opencl = ctypes.CDLL("libOpenCL.so.1")


@clshim.range("step")
def step(fails: bool) -> int:
    opencl.clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint()))
    return 1 // (not fails)


with clshim.range("all"):
    assert step(False) == 1 and step.__name__ == "step"
    clshim.pause()
    step(False)
    clshim.resume()
    try:
        step(True)
    except ZeroDivisionError:
        print("passed on")

with clshim.capture():
    pass
