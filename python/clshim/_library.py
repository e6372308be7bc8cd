"""Finds clshim's library in this process. It never loads another OpenCL library, since that could change the program."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

NAME = {"win32": "OpenCL.dll", "darwin": "libOpenCL.dylib"}.get(sys.platform, "libOpenCL.so.1")
# Every version of the library exports this function.
MARK = "clshim_version"

_found: ctypes.CDLL | None = None


def call(name: str, *arguments: bytes) -> bool:
    """Calls a function of clshim.h. Returns False if the program does not run under clshim."""
    global _found
    if _found is None and _has_settings():
        _found = _loaded() or _named_by_environment()
    if _found is None:
        return False
    if not hasattr(_found, name):
        warnings.warn(f"the clshim that runs this program is too old to have {name}", RuntimeWarning, stacklevel=3)
        return False
    getattr(_found, name)(*arguments)
    return True


@functools.cache
def _has_settings() -> bool:
    """Without any, the library only forwards calls. The command passes its flags in these variables too."""
    return any(name.startswith(("CLSHIM_", "_CLSHIM_")) for name in os.environ)


def _loaded() -> ctypes.CDLL | None:
    """The library, if it is preloaded or the program has loaded it by now."""
    return next((library for library in _loaded_candidates() if hasattr(library, MARK)), None)


if sys.platform == "win32":
    _open = ctypes.WinDLL

    def _loaded_candidates() -> Iterator[ctypes.CDLL]:
        module_handle = ctypes.WinDLL("kernel32").GetModuleHandleW
        module_handle.restype = ctypes.c_void_p
        if handle := module_handle(NAME):
            yield ctypes.WinDLL(NAME, handle=handle)

else:
    _open = ctypes.CDLL

    def _loaded_candidates() -> Iterator[ctypes.CDLL]:
        yield ctypes.CDLL(None)
        try:
            yield ctypes.CDLL(NAME, mode=os.RTLD_NOLOAD)
        except OSError:
            return


@functools.cache
def _named_by_environment() -> ctypes.CDLL | None:
    """The library that the program's first OpenCL call would load, as a layer or in place of the loader."""
    files = [Path(layer) for layer in _listed("OPENCL_LAYERS")]
    if sys.platform == "win32":
        files.append(Path(sys.executable).with_name(NAME))
    else:
        files += [Path(folder, NAME) for folder in _listed("LD_LIBRARY_PATH") + _listed("DYLD_LIBRARY_PATH")]
        files += [Path(interposer).with_name(NAME) for interposer in _listed("DYLD_INSERT_LIBRARIES")]
    for file in files:
        try:
            if f"{MARK}\0".encode() in file.read_bytes() and hasattr(library := _open(str(file.absolute())), MARK):
                return library
        except OSError:
            continue
    return None


def _listed(variable: str) -> list[str]:
    return [item for item in os.environ.get(variable, "").split(os.pathsep) if item]
