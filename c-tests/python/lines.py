"""Makes a wrong call from every kind of Python code, and prints each different stack as Python itself sees it."""

# ruff: noqa: S102

from __future__ import annotations

import asyncio
import ctypes
import json
import os
import sys
import threading
from collections.abc import Iterator
from types import FrameType

without_gil = ctypes.CDLL("libOpenCL.so.1").clFinish
with_gil = ctypes.PyDLL("libOpenCL.so.1").clFinish
printed: set[str] = set()


def here() -> ctypes.c_void_p:
    """Prints the caller's stack. Its result is the NULL queue."""
    frame: FrameType | None = sys._getframe(1)
    stack = []
    while frame:
        stack.append([frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno])
        frame = frame.f_back
    text = json.dumps(stack[:128])
    if text not in printed:
        printed.add(text)
        os.write(1, f"{text}\n".encode())
    return ctypes.c_void_p()


def both() -> None:
    without_gil(here())
    with_gil(here())


def generator() -> Iterator[int]:
    yield without_gil(here())
    yield without_gil(here())


async def coroutine() -> None:
    await asyncio.sleep(0)
    both()


class Special:
    def __init__(self) -> None:
        without_gil(here())

    @property
    def value(self) -> object:
        return without_gil(here())

    def __del__(self) -> None:
        with_gil(here())


def recurse(depth: int) -> None:
    recurse(depth - 1) if depth else both()


def größe() -> None:
    try:
        raise ValueError
    except ValueError:
        both()
    finally:
        both()


class Name(str):
    pass


def run_cells() -> None:
    """Each is freed before the next is compiled, so they share addresses."""
    for number in range(20):
        exec(compile("both()", f"/cells/{number:02}.py", "exec"))
    for number in [*range(10), 200, 5000]:
        exec(compile("x = 1" + "\n" * (number + 1) + "both()", "/cells/same.py", "exec"))
    for name in ["/cells/größe.py", "/cells/大小.py", "/cells/🐍.py", '/cells/"\x1b.py', Name("/cells/subclass.py")]:
        exec(compile("both()", name, "exec"))


def main() -> None:
    both()
    # The interpreter rewrites code that runs often. That must not make a line look like two.
    for _ in range(200):
        total = Special().value, [without_gil(here()) for _ in range(2)], list(generator())
    sorted(
        total,
        key=lambda _: with_gil(here()),
    )
    asyncio.run(coroutine())
    recurse(300)
    größe()
    run_cells()

    thread = threading.Thread(target=both)
    thread.start()
    thread.join()

    sys.settrace(lambda *_: None)
    both()
    sys.settrace(None)

    if child := os.fork():
        os.waitpid(child, 0)
    else:
        both()


main()
