"""Marks the steps of a program for clshim's log, profile and capture.

Every function does nothing unless the program runs under clshim, as in `clshim profile -- python app.py`.
"""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from . import _library

__all__ = ["capture", "capture_begin", "capture_end", "marker", "pause", "range", "resume"]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def marker(text: str) -> None:
    """Puts a line of text among the calls."""
    _library.call("clshim_marker", _encoded(text))


class range(contextlib.ContextDecorator):
    """Names the calls that this thread makes in a `with` block, or in a decorated function. Ranges nest."""

    def __init__(self, name: str) -> None:
        self._name = _encoded(name)
        # The library may be loaded inside a range, and must not get an end without its beginning.
        self._has_begun: list[bool] = []

    def __enter__(self) -> None:
        self._has_begun.append(_library.call("clshim_range_begin", self._name))

    def __exit__(self, *_: object) -> None:
        if self._has_begun.pop():
            _library.call("clshim_range_end")

    def __call__(self, function: _Function) -> _Function:
        kinds = inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction
        if any(is_kind(function) for is_kind in kinds):
            raise TypeError(
                "clshim.range cannot decorate a generator or an async function, because the range would end before "
                "its body runs; use `with clshim.range(...)` inside it"
            )
        if isinstance(function, (type, staticmethod, classmethod)):
            raise TypeError(
                "clshim.range can decorate only a function; put it on the class's methods, below any @staticmethod "
                "or @classmethod"
            )
        return super().__call__(function)


def pause() -> None:
    """Stops the log and the recording, for the whole process."""
    _library.call("clshim_pause")


def resume() -> None:
    """Starts the log and the recording again."""
    _library.call("clshim_resume")


def capture_begin() -> None:
    """Opens the window of `clshim capture --on-request`, for the whole process."""
    _library.call("clshim_capture_begin")


def capture_end() -> None:
    """Closes the window that `capture_begin` has opened."""
    _library.call("clshim_capture_end")


@contextlib.contextmanager
def capture() -> Iterator[None]:
    """Calls `capture_begin` before a `with` block, and `capture_end` after it."""
    capture_begin()
    try:
        yield
    finally:
        capture_end()


def _encoded(text: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f'clshim needs a str, as in clshim.range("step"), but got a {type(text).__name__}')
    return text.replace("\0", "\\x00").encode(errors="backslashreplace")
