"""Reading and writing elements by index."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import paddle

from . import dtypes, shapes, subscripts
from .core import (
    Tensor,
    along,
    axis,
    broadcast,
    cast,
    choose,
    constant_of,
    count,
    counting,
    expanded,
    filled,
    flat,
    is_complex,
    is_inexact,
    moved,
    operand,
    reshaped,
    same,
    sizes,
    tracks_gradient,
)
from .dtypes import TENSOR
from .registry import FUNCTIONS, Function, define, operator


def _long(index: Tensor) -> Tensor:
    return cast(index, paddle.int64)


def _vector(input: Tensor) -> Tensor:
    return input if input.ndim else flat(input)


def positions(input: Tensor) -> Tensor:
    """The place of each element in `flat(input)`."""
    return reshaped(counting(input, count(input)), input.shape)


@operator()
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    if not input.ndim:
        return input.clone()
    if 0 in input.shape or 0 in index.shape:
        return constant_of(
            input, [count(index) if one == axis(input, dim) else size for one, size in enumerate(input.shape)], 0
        )
    return paddle.index_select(input, _vector(_long(index)), axis(input, dim))


@operator()
def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    if 0 in index.shape:
        return constant_of(input, index.shape, 0)
    if is_complex(input):
        return paddle.complex(gather(paddle.real(input), dim, index), gather(paddle.imag(input), dim, index))
    return paddle._C_ops.take_along_axis(_vector(input), _vector(_long(index)), axis(input, dim)).reshape(index.shape)


@operator()
def take(input: Tensor, index: Tensor) -> Tensor:
    index = _long(index)
    return reshaped(index_select(flat(input), 0, choose(index < 0, index + count(input), index).flatten()), index.shape)


@operator()
def take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    if dim is None:
        return take(input, indices.flatten())
    input, indices = moved(input, dim, -1), moved(_long(indices), dim, -1)
    batch = np.broadcast_shapes(tuple(input.shape[:-1]), tuple(indices.shape[:-1]))
    input, indices = (expanded(part, [*batch, part.shape[-1]]) for part in (input, indices))
    return moved(gather(input, -1, choose(indices < 0, indices + input.shape[-1], indices)), -1, dim)


def _combined(
    input: Tensor, where: Tensor, values: Any, reduce: str | None = None, include_self: bool = True
) -> Tensor:
    """A copy of `input` with `values` stored at, or reduced into, its flat positions `where`."""
    if 0 in where.shape or 0 in input.shape:
        return input.clone()
    elements, values, where = flat(input), flat(expanded(operand(values, input), where.shape)), where.flatten()
    if is_complex(input) and reduce in (None, "sum"):
        parts = (
            _combined(part(input), where, part(values), reduce, include_self) for part in (paddle.real, paddle.imag)
        )
        return paddle.complex(*parts)
    if reduce is None:
        return paddle.index_put(elements, (where,), values).reshape(input.shape)
    if reduce not in _REDUCERS:
        raise RuntimeError(f"reduce must be one of {', '.join(_REDUCERS)}, not {reduce!r}")
    if include_self and reduce == "sum":
        return paddle.index_add(elements, where, 0, values).reshape(input.shape)
    own = counting(elements, len(elements))
    if not include_self:
        own = own[paddle.bincount(where, minlength=len(elements)) == 0]
    where, values = paddle.concat([own, where]), paddle.concat([index_select(elements, 0, own), values])
    return _REDUCERS[reduce](values, where, len(elements)).reshape(input.shape)


def _sums(values: Tensor, where: Tensor, length: int) -> Tensor:
    return paddle.index_add(filled(values, [length], 0), where, 0, values)


def _means(values: Tensor, where: Tensor, length: int) -> Tensor:
    rounding = None if is_inexact(values) else "floor"
    return FUNCTIONS["div"](
        _sums(values, where, length), cast(paddle.bincount(where), values.dtype), rounding_mode=rounding
    )


def _folded(values: Tensor, where: Tensor, length: int, reduce: str) -> Tensor:
    start = (
        paddle.index_put(filled(values, [length], 0), (where,), values.detach())
        if reduce != "mul"
        else filled(values, [length], 1)
    )
    return paddle._C_ops.put_along_axis(start, where, values.detach(), 0, reduce, True)


def _extremes(reduce: str) -> Function:
    def extremes(values: Tensor, where: Tensor, length: int) -> Tensor:
        result = _folded(values, where, length, reduce)
        if not tracks_gradient(values):
            return result
        wins = same(values, result[where])
        nudges = choose(wins & paddle.isfinite(values), values - values.detach(), 0)
        return result + _sums(nudges, where, length) / _sums(cast(wins, values.dtype), where, length).clip(1)

    return extremes


def _products(values: Tensor, where: Tensor, length: int) -> Tensor:
    result = _folded(values, where, length, "mul")
    if not tracks_gradient(values):
        return result
    zero = same(values, 0)
    nonzero = choose(zero, 1, values.detach())
    others_zero = _sums(_long(zero), where, length)[where] > _long(zero)
    slopes = choose(others_zero, 0, _folded(nonzero, where, length, "mul")[where] / nonzero)
    return result + _sums(slopes * (values - values.detach()), where, length)


_REDUCERS = {"sum": _sums, "prod": _products, "mean": _means, "amax": _extremes("amax"), "amin": _extremes("amin")}


def _scattered(
    input: Tensor, dim: int, index: Tensor, src: Any, reduce: str | None, include_self: bool = True
) -> Tensor:
    if isinstance(src, TENSOR) and 0 not in index.shape and src.shape != index.shape:
        src = _vector(src)[tuple(map(slice, _vector(index).shape))].reshape(index.shape)
    return _combined(input, gather(positions(input), dim, index), src, reduce, include_self)


@operator()
def scatter(
    input: Tensor, dim: int, index: Tensor, src: Any = None, *, value: Any = None, reduce: str | None = None
) -> Tensor:
    reduce = reduce and {"add": "sum", "multiply": "prod"}.get(reduce, reduce)
    return _scattered(input, dim, index, value if src is None else src, reduce)


@operator()
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return _scattered(input, dim, index, src, "sum")


@operator()
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    return _scattered(input, dim, index, src, reduce, include_self)


def _slices(
    input: Tensor, dim: int, index: Tensor, source: Any, reduce: str | None = None, include_self: bool = True
) -> Tensor:
    where = index_select(positions(input), dim, choose(index < 0, index + _vector(input).shape[dim], index))
    if isinstance(source, TENSOR) and count(source) == count(where):
        source = reshaped(source, where.shape)
    return _combined(input, where, source, reduce, include_self)


define("index_copy", lambda input, dim, index, source: _slices(input, dim, index, source))
define("index_fill", lambda input, dim, index, value: _slices(input, dim, FUNCTIONS["unique"](index), value))


@operator()
def index_add(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Any = 1) -> Tensor:
    source = source if alpha == 1 else cast(FUNCTIONS["mul"](source, alpha), input.dtype)
    if input.ndim and source.ndim and 0 not in source.shape and not is_complex(input):
        return paddle.index_add(input, _vector(_long(index)), axis(input, dim), source)
    return _slices(input, dim, index, source, "sum")


@operator()
def index_reduce(
    input: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    return _slices(input, dim, index, source, reduce, include_self)


@operator()
def index_put(input: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False) -> Tensor:
    return _combined(
        input, subscripts.get_item(positions(input), tuple(indices)), values, "sum" if accumulate else None
    )


@operator()
def put(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    return _combined(input, take(positions(input), index).flatten(), flat(source), "sum" if accumulate else None)


@operator()
def select_scatter(input: Tensor, src: Tensor, dim: int, index: int) -> Tensor:
    return _combined(input, along(positions(input), dim, index), src)


@operator()
def slice_scatter(
    input: Tensor, src: Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Tensor:
    return _combined(input, along(positions(input), dim, slice(start, end, step)), src)


@operator()
def diagonal_scatter(input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    return _combined(input, shapes.diagonal(positions(input), offset, dim1, dim2), src)


@operator()
def as_strided_scatter(
    input: Tensor, src: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
) -> Tensor:
    return _combined(input, shapes.strided_positions(input, size, stride, storage_offset or 0), src)


@operator()
def masked_fill(input: Tensor, mask: Tensor, value: Any) -> Tensor:
    if (
        type(value) in (int, float)
        and dtypes.kind(input.dtype) == dtypes.FLOAT
        and mask.dtype == paddle.bool
        and input.ndim >= mask.ndim > 0
    ):
        return paddle.masked_fill(input, mask, value)
    return choose(mask, operand(value, input), input)


@operator()
def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    input, mask = broadcast(input, mask)
    return take(input, nonzero(mask.flatten()).flatten())


@operator()
def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    input, mask = broadcast(input, mask)
    where = nonzero(mask.flatten()).flatten()
    return _combined(input, where, flat(source)[: len(where)])


@operator()
def fill(input: Tensor, value: Any) -> Tensor:
    return choose(filled(input, input.shape, True, paddle.bool), operand(value, input), input)


@operator("argwhere")
def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    truth = _vector(cast(input, paddle.bool))
    found = filled(input, [0, truth.ndim], 0, paddle.int64) if 0 in input.shape else paddle.nonzero(truth)
    if as_tuple:
        return tuple(column.clone() for column in shapes.unbind(found, 1))
    return found if input.ndim else filled(found, [len(found), 0], 0)


@operator()
def nonzero_static(input: Tensor, *, size: int, fill_value: int = -1) -> Tensor:
    found = nonzero(input)[:size]
    return shapes.cat([found, filled(found, [size - len(found), input.ndim], fill_value)])


@operator()
def unravel_index(indices: Tensor, shape: Any) -> tuple[Tensor, ...]:
    shape = sizes([shape])
    return tuple(
        FUNCTIONS["floor_divide"](_long(indices), math.prod(shape[dim + 1 :])) % size for dim, size in enumerate(shape)
    )
