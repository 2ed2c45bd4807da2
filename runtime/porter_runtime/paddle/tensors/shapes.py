"""Reshaping, splitting, joining and reordering."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import paddle

from . import dtypes
from .core import (
    Dims,
    Tensor,
    along,
    axis,
    broadcast,
    cast,
    common,
    conjugate,
    constant_of,
    count,
    counting,
    expanded,
    filled,
    flat,
    moved,
    number,
    reshaped,
    sizes,
    tracks_gradient,
)
from .dtypes import TENSOR
from .registry import FUNCTIONS, Function, define, operator
from .size import Size
from .strides import laid_out_like

define("clone", lambda input, *, memory_format=None: laid_out_like(input.clone(), input, memory_format))
define("detach", lambda input: input.detach())
define("detach_copy", lambda input: input.detach().clone())
define("alias_copy", lambda input: input.clone())
define("numel", count)
define("fliplr", lambda input: flip(input, [1]))
define("flipud", lambda input: flip(input, [0]))
define("broadcast_to", lambda input, size: expand(input, size))
define("broadcast_shapes", lambda *shapes: Size(np.broadcast_shapes(*(tuple(sizes([one])) for one in shapes))))
define("broadcast_tensors", lambda *tensors: tuple(broadcast(*_listed(tensors))))
define("view_as_real view_as_real_copy", lambda input: paddle.as_real(input))
define("view_as_complex view_as_complex_copy", lambda input: paddle.as_complex(input))
define("adjoint", lambda input: conjugate(transpose(input, -2, -1)) if input.ndim else conjugate(input))
define("swapaxes", lambda input, axis0, axis1: transpose(input, axis0, axis1))
define(
    "hsplit",
    lambda input, sections=None, *, indices=None: tensor_split(
        input, indices or sections or [], min(input.ndim - 1, 1)
    ),
)
define("vsplit", lambda input, sections=None, *, indices=None: tensor_split(input, indices or sections or [], 0))
define("dsplit", lambda input, sections=None, *, indices=None: tensor_split(input, indices or sections or [], 2))
define("hstack", lambda tensors: cat([_at_least(1, one) for one in tensors], int(tensors[0].ndim > 1)))
define("vstack row_stack", lambda tensors: cat([_at_least(2, one) for one in tensors]))
define("dstack", lambda tensors: cat([_at_least(3, one) for one in tensors], 2))
define(
    "column_stack", lambda tensors: cat([one if one.ndim > 1 else reshaped(one, [count(one), 1]) for one in tensors], 1)
)


def _listed(tensors: Sequence[Any]) -> Sequence[Tensor]:
    return tensors[0] if len(tensors) == 1 and isinstance(tensors[0], list | tuple) else tensors


@operator(view=True, may_copy=True)
def reshape(input: Tensor, *sized: Any, shape: Any = None) -> Tensor:
    return reshaped(input, sizes(sized or [shape]))


@operator()
def view_copy(input: Tensor, size: Any = None, *, dtype: Any = None) -> Tensor:
    to_dtype = dtype is not None or isinstance(size, paddle.dtype)
    return input.clone().view(dtype or size) if to_dtype else reshape(input.clone(), size)


@operator("ravel", view=True, may_copy=True)
def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    start, end, shape = axis(input, start_dim), axis(input, end_dim) + 1, list(input.shape)
    if end - start == 1 and shape:
        return input
    return reshaped(input, [*shape[:start], math.prod(shape[start:end]), *shape[end:]])


@operator(view=True)
def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    dim, shape = axis(input, dim), list(input.shape)
    parts = [shape[dim] // -math.prod(sizes) if size == -1 else int(size) for size in sizes]
    return reshaped(input, shape[:dim] + parts + shape[dim + 1 :])


@operator(view=True)
def squeeze(input: Tensor, *dims: Any, dim: Dims = None) -> Tensor:
    given = sizes(dims or [dim]) if dims or dim is not None else range(input.ndim)
    dropped = {axis(input, one) for one in given}
    return reshaped(input, [size for one, size in enumerate(input.shape) if size != 1 or one not in dropped])


@operator(view=True)
def unsqueeze(input: Tensor, dim: int) -> Tensor:
    return paddle.unsqueeze(input, axis(input, dim, extra=1))


@operator(view=True)
def permute(input: Tensor, *order: Any, dims: Any = None) -> Tensor:
    order = tuple(axis(input, dim) for dim in sizes(order or [dims]))
    return paddle.transpose(input, list(order)) if order else input


@operator("swapdims", view=True)
def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    order, first, second = list(range(input.ndim)), axis(input, dim0), axis(input, dim1)
    if not order:
        return input
    order[first], order[second] = second, first
    return paddle._C_ops.transpose(input, order)


@operator(view=True)
def t(input: Tensor) -> Tensor:
    return transpose(input, 0, -1)


@operator("moveaxis", view=True)
def movedim(input: Tensor, source: Dims, destination: Dims) -> Tensor:
    moves = {
        axis(input, to): axis(input, start) for start, to in zip(sizes([source]), sizes([destination]), strict=True)
    }
    rest = (dim for dim in range(input.ndim) if dim not in moves.values())
    return permute(input, [moves[dim] if dim in moves else next(rest) for dim in range(input.ndim)])


@operator("expand_copy")
def expand(input: Tensor, *sized: Any, size: Any = None, implicit: bool = False) -> Tensor:
    shape = sizes(sized or [size])
    before = [1] * (len(shape) - input.ndim) + list(input.shape)
    return expanded(
        input, [old if isinstance(new, int) and new == -1 else new for old, new in zip(before, shape, strict=True)]
    )


@operator()
def tile(input: Tensor, *times: Any, dims: Any = None) -> Tensor:
    repeats = sizes(times or [dims])
    repeats = [1] * (input.ndim - len(repeats)) + repeats
    shape = [1] * (len(repeats) - input.ndim) + list(input.shape)
    if 0 in repeats or 0 in shape:
        return constant_of(input, [size * repeat for size, repeat in zip(shape, repeats, strict=True)], 0)
    return paddle.tile(input.reshape(shape), repeats) if repeats else input.clone()


@operator()
def repeat_interleave(
    input: Tensor = None, repeats: Any = None, dim: int | None = None, *, output_size: Any = None
) -> Tensor:
    if input is None or repeats is None:
        repeats = input if repeats is None else repeats
        input = cast(counting(repeats, len(repeats)), repeats.dtype)
    input, dim = (flat(input), 0) if dim is None else (input, dim)
    repeats = number(repeats) if isinstance(repeats, TENSOR) and count(repeats) == 1 else repeats
    if 0 in input.shape or (isinstance(repeats, int) and not repeats):
        return FUNCTIONS["index_select"](input, dim, filled(input, [input.shape[dim] * repeats], 0, paddle.int64))
    return paddle.repeat_interleave(input, repeats, dim)


@operator(view=True)
def narrow(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    start = number(start) + (input.shape[dim] if start < 0 else 0)
    if not 0 <= start <= start + length <= input.shape[dim]:
        raise RuntimeError(f"{length} elements from {start} on run past a dimension of {input.shape[dim]}")
    return along(input, dim, slice(start, start + number(length)))


@operator(view=True)
def select(input: Tensor, dim: int, index: int) -> Tensor:
    return along(input, dim, index)


@operator()
def slice_copy(input: Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1) -> Tensor:
    return along(input, dim, slice(start, end, step)).clone()


@operator("unsafe_split_with_sizes", view=True)
def split_with_sizes(input: Tensor, split_sizes: Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    lengths = sizes([split_sizes])
    if sum(lengths) != input.shape[dim]:
        raise RuntimeError(f"the sizes {lengths} do not add up to {input.shape[dim]}")
    # Paddle's own pieces are copies, but their gradient takes one pass where slices take one each.
    if 0 in lengths or 0 in input.shape or not tracks_gradient(input):
        return tuple(tensor_split(input, list(itertools.accumulate(lengths))[:-1], dim))
    return tuple(paddle.split(input, lengths, axis(input, dim)))


@operator("unsafe_split", view=True)
def split(
    tensor: Tensor = None,
    split_size_or_sections: Any = None,
    dim: int = 0,
    *,
    split_size: Any = None,
    input: Tensor = None,
) -> tuple[Tensor, ...]:
    tensor = input if tensor is None else tensor
    size = number(split_size_or_sections if split_size is None else split_size)
    if isinstance(size, int):
        length = tensor.shape[dim]
        size = [min(size, length - start) for start in range(0, length, size)] if length else [0]
    return tuple(split_with_sizes(tensor, size, dim))


@operator("unsafe_chunk", view=True)
def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    return tuple(split(input, -(-input.shape[dim] // chunks) or [0] * chunks, dim))


@operator(view=True)
def tensor_split(input: Tensor, indices_or_sections: Any = None, dim: int = 0, **spelled: Any) -> tuple[Tensor, ...]:
    (cuts,) = spelled.values() if indices_or_sections is None else (indices_or_sections,)
    cuts = cuts.tolist() if isinstance(cuts, TENSOR) else cuts
    if isinstance(cuts, int):
        size, longer = divmod(input.shape[dim], cuts)
        cuts = [size * part + min(part, longer) for part in range(1, cuts)]
    return tuple(along(input, dim, slice(start, end)) for start, end in itertools.pairwise([None, *cuts, None]))


@operator(view=True)
def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    if 0 in input.shape:
        return tuple(along(input, dim, index) for index in range(input.shape[dim]))
    return tuple(paddle.unbind(input, axis(input, dim)))


@operator("concat concatenate")
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    tensors = common(tensors)
    # A tensor of shape (0,) joins any other.
    tensors = [tensor for tensor in tensors if list(tensor.shape) != [0]] or tensors[:1]
    return paddle.concat(tensors, axis(tensors[0], dim))


@operator()
def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    return paddle.stack(common(tensors), axis(tensors[0], dim, extra=1))


def _at_least(rank: int, input: Tensor) -> Tensor:
    shape = list(input.shape)
    if len(shape) >= rank:
        return input
    return reshaped(input, ([1] * (min(rank, 2) - len(shape)) + shape + [1])[:rank])


def _ranked(rank: int) -> Function:
    def at_least(*tensors: Tensor) -> Any:
        results = tuple(_at_least(rank, tensor) for tensor in _listed(tensors))
        return results[0] if len(tensors) == 1 and isinstance(tensors[0], TENSOR) else results

    return at_least


for _rank in (1, 2, 3):
    define(f"atleast_{_rank}d", _ranked(_rank))


@operator()
def flip(input: Tensor, *listed: Any, dims: Any = None) -> Tensor:
    flipped = [axis(input, dim) for dim in sizes(listed or [dims])]
    return paddle.flip(input, flipped) if flipped and input.ndim else input.clone()


@operator()
def roll(input: Tensor, shifts: Dims, dims: Dims = None) -> Tensor:
    if 0 in input.shape or not input.ndim:
        return input.clone()
    return paddle.roll(input, sizes([shifts]), None if dims is None else sizes([dims]) or None)


@operator()
def rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    for _ in range(k % 4):
        input = transpose(flip(input, dims[1]), *dims)
    return input.clone()


@operator("linalg.diagonal", view=True)
def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    rows, columns = input.shape[dim1], input.shape[dim2]
    if 0 in input.shape or not -rows < offset < columns:
        length = max(min(rows + min(offset, 0), columns - max(offset, 0)), 0)
        return constant_of(input, [*movedim(input, (dim1, dim2), (0, 1)).shape[2:], length], 0)
    return paddle.diagonal(input, offset, dim1, dim2)


@operator()
def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    side = input.shape[-1] + abs(offset)
    square = FUNCTIONS["diagonal_scatter"](filled(input, [*input.shape[:-1], side, side], 0), input, offset, -2, -1)
    return movedim(square, (-2, -1), (dim1, dim2))


define(
    "diag",
    lambda input, diagonal=0: (
        diag_embed(input, diagonal) if input.ndim == 1 else FUNCTIONS["diagonal_copy"](input, diagonal)
    ),
)
define("diagflat", lambda input, offset=0: diag_embed(flat(input), offset))
define("trace", lambda input: FUNCTIONS["sum"](diagonal(input)))
define("tril", lambda input, diagonal=0: paddle.tril(input, diagonal))
define("triu", lambda input, diagonal=0: paddle.triu(input, diagonal))


@operator()
def block_diag(*tensors: Tensor) -> Tensor:
    blocks = [_at_least(2, tensor) for tensor in common(tensors)]
    width, start, rows = sum(block.shape[1] for block in blocks), 0, []
    for block in blocks:
        height, end = block.shape[0], start + block.shape[1]
        rows.append(cat([filled(block, [height, start], 0), block, filled(block, [height, width - end], 0)], 1))
        start = end
    return cat(rows)


@operator()
def meshgrid(*tensors: Tensor, indexing: str | None = None) -> tuple[Tensor, ...]:
    vectors = _listed(tensors)
    grids = broadcast(
        *(reshaped(one, [count(one)] + [1] * (len(vectors) - 1 - dim)) for dim, one in enumerate(vectors))
    )
    return tuple(transpose(grid, 0, 1) if indexing == "xy" and len(grids) > 1 else grid for grid in grids)


@operator()
def cartesian_prod(*tensors: Tensor) -> Tensor:
    return tensors[0] if len(tensors) == 1 else stack([flat(grid) for grid in meshgrid(*tensors)], 1)


@operator()
def combinations(input: Tensor, r: int = 2, with_replacement: bool = False) -> Tensor:
    if not r:
        return filled(input, [0], 0)
    pick = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    index = np.array(list(pick(range(len(input)), r)), np.int64).reshape(-1, r)
    return FUNCTIONS["take"](input, paddle.to_tensor(index, place=input.place))


@operator(view=True)
def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    if not input.ndim:
        return flat(input)[:size]
    if not tracks_gradient(input) and size and 0 not in input.shape:
        return paddle.unfold(input, axis(input, dimension), size, step)
    starts = counting(input, (input.shape[dimension] - size) // step + 1) * step
    index = starts[:, None] + counting(input, size)
    windows = unflatten(FUNCTIONS["index_select"](input, dimension, index.flatten()), dimension, index.shape)
    return moved(windows, axis(input, dimension) + 1, -1)


def storage_offset(input: Tensor) -> int:
    return int(input._offset()) // dtypes.itemsize(input.dtype)


def strided_positions(like: Tensor, size: Sequence[int], stride: Sequence[int], offset: int) -> Tensor:
    """Where in memory each element of a strided view lies."""
    positions = filled(like, [], offset, paddle.int64)
    for length, step in zip(size, stride, strict=True):
        positions = positions[..., None] + counting(like, length) * step
    return positions


@operator("as_strided_copy")
def as_strided(input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None) -> Tensor:
    own = input._offset() // dtypes.itemsize(input.dtype)
    offset = own if storage_offset is None else storage_offset
    if tracks_gradient(input):
        # Paddle's gradient is wrong where elements overlap, so they are picked from a copy of the memory.
        if input.is_contiguous() and offset >= own:
            return FUNCTIONS["take"](input, strided_positions(input, size, stride, offset - own))
        memory = paddle.as_strided(
            input.detach(), [input._holder_size() // dtypes.itemsize(input.dtype)], [1], 0
        ).clone()
        memory = FUNCTIONS["put"](memory, strided_positions(input, input.shape, input.strides, own), input)
        return FUNCTIONS["take"](memory, strided_positions(input, size, stride, offset))
    return paddle.as_strided(input, list(size), list(stride), offset * dtypes.itemsize(input.dtype))
