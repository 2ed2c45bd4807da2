"""`tensor[key]`. Paddle misplaces `None` and slices when a key also holds a tensor or a list."""

import math
import operator
from typing import Any

import numpy as np
import paddle

from .. import meta
from . import shapes
from .core import (
    Tensor,
    along,
    cast,
    choose,
    count,
    counting,
    expanded,
    is_inexact,
    on_cpu,
    operand,
    place_of,
    reshaped,
    tracks_gradient,
    with_zero_gradient,
)
from .dtypes import TENSOR
from .registry import FUNCTIONS
from .writing import mark_view, renew_views, write


def _item(item: Any, place: Any) -> Any:
    """One entry of a key as None, `...`, a slice, an int, a mask or an int64 tensor."""
    if isinstance(item, list | tuple | range):
        item = FUNCTIONS["tensor"](item, dtype=None if len(item) else paddle.int64, device=place)
    elif isinstance(item, np.ndarray | bool | np.bool_):
        item = FUNCTIONS["tensor"](item, device=place)
    if not isinstance(item, TENSOR):
        return operator.index(item) if isinstance(item, np.integer) else item
    if item.dtype in (paddle.bool, paddle.uint8):
        return cast(item, paddle.bool)
    if is_inexact(item):
        raise IndexError("an index tensor holds integers or booleans")
    return cast(item, paddle.int64) if item.ndim else int(item)


def _width(item: Any) -> int:
    """How many dimensions an entry takes."""
    if item is None or item is ...:
        return 0
    return int(item.ndim) if isinstance(item, TENSOR) and item.dtype == paddle.bool else 1


def _entries(input: Tensor, key: Any) -> list[Any]:
    # torch reads a short list that holds more than numbers as a tuple.
    if isinstance(key, list) and len(key) < 32 and not all(isinstance(item, int | np.generic) for item in key):
        key = tuple(key)
    items = [_item(item, place_of(input)) for item in (key if isinstance(key, tuple) else (key,))]
    spare = input.ndim - sum(map(_width, items))
    if spare < 0:
        raise IndexError(f"too many indices: the tensor has {input.ndim} dimensions")
    entries = []
    for item in items:
        if item is ...:
            entries += [slice(None)] * spare
            spare = 0
        else:
            entries.append(item)
    return entries


def get_item(input: Tensor, key: Any) -> Tensor:
    """`input[key]`: first the ints, slices and `None`, which make a view, and then the tensors."""
    if meta.is_meta(input):
        return meta.infer(get_item, (input, key), {})
    if type(key) is int and not input.ndim:
        # Python iterates by indexing, and would take an `IndexError` for the end.
        raise TypeError("a 0-d tensor cannot be indexed or iterated over. Use `item()`.")
    view, dim, indices, entries = input, 0, {}, tuple(_entries(input, key))
    for item in entries:
        if item is None:
            view, dim = paddle.unsqueeze(view, dim), dim + 1
        elif isinstance(item, slice):
            view, dim = view if item == slice(None) else along(view, dim, item), dim + 1
        elif not isinstance(item, TENSOR):
            view = along(view, dim, item)
        elif item.dtype != paddle.bool:
            indices[dim], dim = item, dim + 1
        else:
            view = view if item.ndim else paddle.unsqueeze(view, dim)
            if item.ndim and item.shape != view.shape[dim : dim + item.ndim]:
                raise IndexError(f"the mask's shape {list(item.shape)} does not match the tensor's {list(view.shape)}")
            for column in FUNCTIONS["nonzero"](item, as_tuple=True):
                indices[dim], dim = column, dim + 1
    return _gathered(view, indices) if indices else mark_view(view, input, lambda base: get_item(base, entries))


def _check_bounds(index: Tensor, dim: int, size: int) -> None:
    """Paddle would touch memory outside the tensor. On a card the check would cost a synchronisation."""
    if on_cpu(index) and count(index) and not -size <= int(index.min()) <= int(index.max()) < size:
        raise IndexError(f"an index is out of bounds for dimension {dim} with size {size}")


def _gathered(input: Tensor, indices: dict[int, Tensor]) -> Tensor:
    dims, flat = list(indices), None
    for dim, index in indices.items():
        size = input.shape[dim]
        _check_bounds(index, dim, size)
        index = choose(index < 0, index + size, index)
        flat = index if flat is None else FUNCTIONS["add"](flat * size, index)
    assert flat is not None
    # Neighbouring indices leave their result in their place, and others put it first.
    start = dims[0] if dims[-1] - dims[0] < len(dims) else 0
    input = shapes.movedim(input, dims, list(range(start, start + len(dims))))
    before, after = list(input.shape[:start]), list(input.shape[start + len(dims) :])
    merged = reshaped(input, [*before, math.prod(input.shape[start : start + len(dims)]), *after])
    return reshaped(FUNCTIONS["index_select"](merged, start, flat.flatten()), [*before, *flat.shape, *after])


def set_item(input: Tensor, key: Any, value: Any) -> None:
    """`input[key] = value`."""
    value = operand(FUNCTIONS["as_tensor"](value) if isinstance(value, np.ndarray | list | tuple) else value, input)
    entries = tuple(_entries(input, key))
    if meta.is_meta(input):
        return
    is_plain = isinstance(input, paddle.Tensor) and not any(isinstance(entry, TENSOR) for entry in entries)
    if is_plain and not tracks_gradient(input, value):
        view = get_item(input, entries)
        write(view, _fitted(value, view))
    elif not _paddle_can_assign(input, entries, value):
        where = get_item(reshaped(counting(input, count(input)), input.shape), entries)
        changed = FUNCTIONS["put"](input.clone(), where, _fitted(value, where))
        write(input, with_zero_gradient(changed, value) if 0 in where.shape else changed)
    else:
        for dim, entry in enumerate(entries):
            if isinstance(entry, TENSOR):
                _check_bounds(entry, dim, input.shape[dim])
        # After `x[key] += y` the value is a view of the tensor that is about to change.
        input[entries] = value.clone() if value._is_shared_buffer_with(input) else value
        if tracks_gradient(input):
            renew_views(input)


def _paddle_can_assign(input: Tensor, entries: tuple[Any, ...], value: Tensor) -> bool:
    if (
        not isinstance(input, paddle.Tensor)
        or not input.ndim
        # Paddle ignores the strides, and so writes to the wrong elements or outside the memory.
        or not input.is_contiguous()
        or (tracks_gradient(input, value) and hasattr(input, "_torch_view"))
    ):
        return False
    return not any(
        entry is None or (isinstance(entry, TENSOR) and (entry.dtype == paddle.bool or 0 in entry.shape))
        for entry in entries
    )


def _fitted(value: Tensor, selection: Tensor) -> Tensor:
    return expanded(reshaped(value, value.shape[max(value.ndim - selection.ndim, 0) :]), selection.shape)
