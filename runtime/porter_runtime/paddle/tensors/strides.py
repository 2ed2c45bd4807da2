"""The order of a tensor's elements in memory, which torch's copies keep."""

from typing import Any

import numpy as np
import paddle

from . import dtypes
from .core import Tensor


def _memory_order(input: Tensor) -> list[int] | None:
    """The dimensions from the outermost in memory, where that is not their own order."""
    if not isinstance(input, paddle.Tensor) or input.ndim < 2 or input.is_contiguous() or 0 in input.strides:
        return None
    strides = input.strides
    order = sorted(range(input.ndim), key=lambda dim: -strides[dim])
    return None if order == sorted(order) else order


def packed(input: Tensor) -> Tensor:
    """`input`, or a contiguous copy. Paddle's `contiguous` changes its receiver, which then leaves its base."""
    return input if not isinstance(input, paddle.Tensor) or input.is_contiguous() else input.clone()


def laid_out_like(result: Tensor, input: Tensor, memory_format: Any = None) -> Tensor:
    """The fresh `result` with its elements in the order of those of `input`. A kernel may share their strides."""
    order = _memory_order(input) if memory_format in (None, dtypes.MemoryFormat.preserve_format) else None
    if order is None or result is input or not result._is_initialized():
        return result
    return paddle.transpose(paddle.transpose(result, order).clone(), np.argsort(order).tolist())
