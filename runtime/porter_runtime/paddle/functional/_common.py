"""Argument handling that the functions share."""

from collections.abc import Callable, Iterable
from itertools import repeat
from typing import Any

import numpy as np
import paddle

from ..tensors.core import write

Tensor = Any
Size = Any
"""One int for all dimensions, or one for each."""


def per_dim(value: Size, dims: int) -> list[int]:
    """`value` as one int for each of `dims` dimensions."""
    values = [int(item) for item in value] if isinstance(value, list | tuple) else [int(value)]
    if len(values) not in (1, dims):
        raise RuntimeError(f"expected one value or {dims}, but got {value}")
    return values * dims if len(values) == 1 else values


def ntuple(count: int) -> Callable[[Any], tuple[Any, ...]]:
    """A function that repeats a lone value `count` times, as torch's layers store their sizes."""
    return lambda value: tuple(value) if isinstance(value, Iterable) else tuple(repeat(value, count))


def batched(input: Tensor, dims: int) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """`input` as (batch, channels, *dims), and a function that undoes the change on a result."""
    if input.ndim == dims + 1:
        return input.unsqueeze(0), lambda result: result.squeeze(0)
    if input.ndim != dims + 2:
        raise RuntimeError(f"Expected {dims + 1}D (unbatched) or {dims + 2}D input, but got size {list(input.shape)}")
    return input, lambda result: result


def constant(values: Any, like: Tensor, dtype: Any = None) -> Tensor:
    """Numbers from the host, on the device of `like` and by default with its dtype."""
    place = like.place if paddle.in_dynamic_mode() else None
    return paddle.to_tensor(np.array(values, order="C"), place=place).astype(dtype or like.dtype)


def pick(input: Tensor, indices: Any, axis: int) -> Tensor:
    """The slices of `input` along `axis` at host `indices`."""
    return paddle.index_select(input, constant(np.ravel(indices), input, paddle.int64), axis)


def along(vector: Tensor, axis: int, ndim: int) -> Tensor:
    """`vector` shaped to broadcast along `axis`."""
    return vector.reshape([vector.shape[0] if dim == axis else 1 for dim in range(ndim)])


def choose(condition: Tensor, chosen: Tensor, other: Any) -> Tensor:
    """`where`, for an `other` that may be a number."""
    return paddle.where(condition, chosen, paddle.full_like(chosen, other) if np.isscalar(other) else other)


def widened(input: Tensor) -> Tensor:
    """`input` in at least single precision."""
    return input.astype(paddle.float32) if input.dtype in (paddle.float16, paddle.bfloat16) else input


def apply(function: Callable[[Tensor], Tensor], input: Tensor, inplace: bool) -> Tensor:
    """`function(input)`, written over `input` if `inplace`."""
    if not inplace:
        return function(input)
    # The backward pass may need the values that are about to be overwritten.
    tracked = paddle.is_grad_enabled() and not input.stop_gradient
    return write(input, function(input.clone() if tracked else input))


def vector_norm(input: Tensor, p: float, axis: Any, keepdim: bool = False) -> Tensor:
    """The p-norm, with torch's zero gradient at the origin."""
    size = input.abs()
    if p == 0:
        return (size != 0).astype(size.dtype).sum(axis, keepdim=keepdim) + 0 * size.sum(axis, keepdim=keepdim)
    if abs(p) == float("inf"):
        return (paddle.amax if p > 0 else paddle.amin)(size, axis, keepdim)
    if p == 1:
        return size.sum(axis, keepdim=keepdim)
    return _power(_power(size, p).sum(axis, keepdim=keepdim), 1 / p)


def _power(base: Tensor, exponent: float) -> Tensor:
    if exponent >= 1:
        return base**exponent
    nonzero = base != 0
    return choose(nonzero, choose(nonzero, base, 1) ** exponent, 0 if exponent > 0 else float("inf"))
