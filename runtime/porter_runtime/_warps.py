"""Triton's `num_warps`, where a warp is wider than NVIDIA's."""

from functools import cache
from importlib import import_module

import torch

from . import backends
from ._script import traced_as_constant
from .tables import MOST_THREADS

_BACKEND = backends.current()
_MAY_BE_WIDE = _BACKEND.name == "musa" or (_BACKEND.name == "cuda" and bool(torch.version.hip))


@cache
def _most_on(index: int) -> int:
    properties = import_module(".gpu", __package__).get_device_properties(index)
    # ROCm's torch has given the width since 2.5. AMD's widest is 64.
    return MOST_THREADS // int(getattr(properties, "warp_size", 64))


@traced_as_constant
def _most() -> int:
    return _most_on(_BACKEND.module.current_device()) if _BACKEND.is_available() else MOST_THREADS


def num_warps(wanted: int) -> int:
    """`wanted`, or else as many warps as fit in a block of the current GPU."""
    return min(wanted, _most()) if _MAY_BE_WIDE and wanted is not None else wanted
