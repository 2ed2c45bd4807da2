"""Finds the backend's own equivalent of a name of `torch.cuda`."""

from typing import Any

import torch

from .. import backends
from .._twin import lookup

BACKEND = backends.current()
TYPE = BACKEND.device_type
# torchada puts a wrapper of its own in the place of `torch.cuda`.
CUDA = vars(torch.cuda).get("_original_cuda", torch.cuda)

# Where plug-ins keep what `torch.cuda` has at its top level, or in `memory`, `graphs`, `streams` and `random`.
_HOMES = ("", "memory", "graphs", "streams", "random", "core.stream", "core.random")


def respell(name: str) -> str:
    """`CUDAGraph` as `MUSAGraph`, `cuda_stream` as `musa_stream`."""
    return name.replace("CUDA", TYPE.upper()).replace("Cuda", TYPE.title()).replace("cuda", TYPE)


def find(name: str) -> Any:
    """The equivalent of `torch.cuda.<name>`, or None."""
    paths = (f"{home}.{spelling}" for spelling in (respell(name), name) for home in _HOMES)
    return next((value for path in paths if (value := lookup(BACKEND.module, path)) is not None), None)
