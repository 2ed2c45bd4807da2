"""What each kernel needs to know about a tensor."""

import struct
from functools import lru_cache
from typing import Any, NamedTuple

import torch

from .layout import Layout, collapse, innermost_first

EXPONENTS = {torch.float16: 0x7C00, torch.bfloat16: 0x7F80, torch.float32: 0x7F800000, torch.float64: 0x7FF00000}
"""The exponent's bits in the top word of each floating type."""

_WORD_TYPES = {1: torch.int8, 2: torch.int16, 4: torch.int32}
_WORD_CODES = {1: "b", 2: "h", 4: "i"}


class Job(NamedTuple):
    """One launch, apart from the addresses and the value."""

    program: str
    pointers: tuple[torch.dtype, ...]
    """The types as which the program sees its tensors. The layout counts in the first."""
    layout: Layout
    constants: tuple[int, ...]


def _words(dtype: torch.dtype) -> tuple[int, int]:
    """An element as words of at most four bytes: their width and their number."""
    width = min(dtype.itemsize, 4)
    return width, dtype.itemsize // width


def fill(target: torch.Tensor) -> Job:
    """Write every word of `target`. An expanded dimension is written once."""
    width, count = _words(target.dtype)
    shape, strides = target.shape, target.stride()
    dims = [(shape[dim], strides[dim] * count) for dim in innermost_first(shape, strides)]
    return Job("fill", (_WORD_TYPES[width],), collapse([(count, 1), *dims]), (count,))


def log_(target: torch.Tensor) -> Job:
    """Visit each element of `target`, which must not overlap itself."""
    shape, strides = target.shape, target.stride()
    dims = [(shape[dim], strides[dim]) for dim in innermost_first(shape, strides)]
    return Job("log_", (target.dtype,), collapse(dims), ())


def isfinite(source: torch.Tensor, result: torch.Tensor) -> Job:
    """Read the top words of `source` in the order in which the dense `result` lies in memory."""
    width, count = _words(source.dtype)
    shape, strides = source.shape, source.stride()
    dims = [(shape[dim], strides[dim] * count) for dim in innermost_first(shape, result.stride())]
    return Job("isfinite", (_WORD_TYPES[width], torch.int8), collapse(dims), (count - 1, EXPONENTS[source.dtype]))


@lru_cache(maxsize=256)
def pattern(dtype: torch.dtype, value: Any, spelling: str) -> tuple[int, ...]:
    """`value` as four words, with torch's own rounding and errors. `spelling` keeps -0.0 and 0.0 apart in the cache."""
    if spelling == "0":
        # Packed types such as float4 can be zeroed, though not filled.
        return (0, 0, 0, 0)
    # A single element would take a shortcut that skips the overflow check.
    element = torch.full((2,), value, dtype=dtype, device="cpu").view(torch.uint8)[: dtype.itemsize]
    width, count = _words(dtype)
    return struct.unpack(f"{count}{_WORD_CODES[width]}", bytes(element.tolist())) * (4 // count)
