"""Argument handling that the functions share."""

from collections.abc import Callable, Iterable
from functools import wraps
from itertools import repeat
from typing import Any

import numpy as np
import paddle

from .. import meta
from ..tensors.core import is_plain, on_cpu
from ..tensors.writing import rebind, write

Tensor = Any
Size = Any
"""One int for all dimensions, or one for each."""

_NATIVE = (paddle.float32, paddle.float64, paddle.complex64, paddle.complex128)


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
    if meta.is_meta(like):
        return meta.empty(np.shape(values), dtype or like.dtype)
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


def kernel(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Give `function` torch's `out=`, and the dtypes that Paddle has no kernel for: integers, and halves on the CPU."""

    @wraps(function)
    def call(*args: Any, out: Tensor | None = None, **kwargs: Any) -> Tensor:
        if args and out is None and is_plain(args[0]):
            return function(*args, **kwargs)
        first = next((value for value in (*args, *kwargs.values()) if isinstance(value, paddle.Tensor)), None)
        if meta.is_meta(first):
            return meta.infer(call, args, kwargs)
        wide = None if first is None or first.dtype in _NATIVE else _wider(first)
        if first is None or wide is None:
            result = function(*args, **kwargs)
        else:

            def widen(value: Any) -> Any:
                return value.astype(wide) if isinstance(value, paddle.Tensor) and value.dtype == first.dtype else value

            result = function(*map(widen, args), **{name: widen(value) for name, value in kwargs.items()})
            # Integer results are truncated. The nudge keeps one that should be whole from falling short.
            result = (result * (1 + 1e-12) if wide == paddle.float64 else result).astype(first.dtype)
        if out is None:
            return result
        return write(out, result) if out.shape == result.shape else rebind(out, result)

    return call


def _wider(input: Tensor) -> Any:
    if input.is_floating_point():
        return paddle.float32 if on_cpu(input) else None
    return paddle.float64


def apply(function: Callable[[Tensor], Tensor], input: Tensor, inplace: bool) -> Tensor:
    """`function(input)`, written over `input` if `inplace`."""
    if meta.is_meta(input):
        return input if inplace else meta.like(input)
    if input.dtype not in _NATIVE and input.is_floating_point():
        function = kernel(function)
    if not inplace:
        return function(input)
    # The backward pass may need the values that are about to be overwritten.
    tracked = paddle.is_grad_enabled() and not input.stop_gradient
    return write(input, function(input.clone() if tracked else input))
