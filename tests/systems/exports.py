"""What the library must export, from sources that its build does not use."""

import re

from harness import TOP

LAYER = {"clGetLayerInfo", "clInitLayer", "clInitLayerWithProperties", "clDeinitLayer"}
OWN = set(re.findall(r"\bclshim_\w+(?=\()", (TOP / "include/clshim.h").read_text()))
# All that either ICD loader exports.
API_COUNT = 134


def api_of(exports: set[str]) -> set[str]:
    """The OpenCL functions among all exports, which must be just those and clshim's own."""
    api = exports - LAYER - OWN
    assert exports >= LAYER | OWN, (LAYER | OWN) - exports
    assert len(api) == API_COUNT and all(re.fullmatch(r"cl[A-Z]\w+", name) for name in api), sorted(api)
    return api
