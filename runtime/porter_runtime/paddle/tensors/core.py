"""What every operator needs: casts, constants, dimensions and result tuples."""

import math
import operator
from collections import namedtuple
from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import paddle

from .. import meta
from . import dtypes
from .dtypes import TENSOR

TAKES_SPARSE = True

Tensor: TypeAlias = Any
Dims: TypeAlias = int | Sequence[int] | None

_SEQUENCES = (tuple, list, np.ndarray, Sequence)
# In a static program the size of a free dimension is a value.
_AS_THEY_ARE = (int, paddle.pir.Value)


def cast(input: Tensor, dtype: Any) -> Tensor:
    """`input` itself if it has `dtype` or that is None, and otherwise a converted copy."""
    if dtype is None or input.dtype is dtype or input.dtype == dtype:
        return input
    dtype = dtypes.resolve(dtype)
    if meta.is_meta(input):
        return meta.empty(input.shape, dtype)
    if dtypes.kind(input.dtype) == dtypes.COMPLEX and dtypes.kind(dtype) != dtypes.COMPLEX:
        input = ~same(input, 0) if dtype == paddle.bool else paddle.real(input)
    return paddle.cast(input if dtypes.kind(dtype) >= dtypes.FLOAT else input.detach(), dtype)


def place_of(input: Tensor) -> Any:
    """Where to make a tensor that will meet `input`. A static program has no places."""
    if not isinstance(input, paddle.Tensor):
        return None
    return input.place if input._is_initialized() or not meta.is_meta(input) else meta.PLACE


def filled(like: Tensor, shape: Sequence[int], value: Any, dtype: Any = None) -> Tensor:
    """A constant beside `like`, with its dtype unless one is given."""
    return full(shape, number(value), like.dtype if dtype is None else dtype, place_of(like))


def full(shape: Sequence[int], value: Any, dtype: Any, place: Any) -> Tensor:
    """A constant at a place. Paddle's passes its value as a double, which rounds a large integer."""
    if meta.is_place(place):
        return meta.empty(shape, dtype)
    if type(value) is int and abs(value) > 2**53 and dtype == paddle.int64:
        return expanded(paddle.to_tensor(value, dtype, place), shape)
    if place is not None and type(value) in (int, float) and paddle.in_dynamic_mode():
        return paddle._C_ops.full(list(shape), float(value), dtype, place)
    return paddle.full(list(shape), value, dtype, device=place)


def counting(like: Tensor, count: int) -> Tensor:
    """0, ..., count - 1, beside `like`."""
    return integers_below(count, place_of(like))


def integers_below(count: int, place: Any) -> Tensor:
    """0, ..., count - 1, at a place. Paddle's public function takes ten times as long as its kernel."""
    if place is None or not paddle.in_dynamic_mode():
        return paddle.arange(count, dtype=paddle.int64)
    bounds = (paddle._C_ops.full([1], float(value), paddle.int64, paddle.CPUPlace()) for value in (0, count, 1))
    return paddle._C_ops.arange(*bounds, paddle.int64, place)


def number(value: Any) -> Any:
    """The Python number in a one-element tensor or a NumPy scalar."""
    return value.item() if isinstance(value, paddle.Tensor | np.generic) else value


def operand(value: Any, like: Tensor, dtype: Any = None) -> Tensor:
    """A tensor or number as a tensor of `dtype`, by default that of `like`."""
    dtype = like.dtype if dtype is None else dtype
    return cast(value, dtype) if isinstance(value, TENSOR) else filled(like, [], value, dtype)


def promote(*operands: Any, inexact: bool = False) -> list[Tensor]:
    """Tensors and numbers as tensors of their common dtype, which `inexact` raises to a floating one."""
    operands = tuple(paddle.to_tensor(value) if isinstance(value, np.ndarray) else value for value in operands)
    dtype = dtypes.result_type(*operands)
    if inexact and dtypes.kind(dtype) < dtypes.FLOAT:
        dtype = dtypes.default()
    like = next((value for value in operands if isinstance(value, TENSOR)), None)
    return [operand(value, like, dtype) for value in operands]


def common(tensors: Sequence[Tensor]) -> list[Tensor]:
    """Tensors in their common dtype, with no special rank for 0-d ones, as `cat` has it."""
    dtype = tensors[0].dtype
    for tensor in tensors:
        dtype = dtypes.promote_types(dtype, tensor.dtype)
    return [cast(tensor, dtype) for tensor in tensors]


def is_plain(value: Any) -> bool:
    """Whether `value` is a dense float32 tensor with elements in memory, which needs no adapting for Paddle."""
    return bool(
        isinstance(value, paddle.Tensor)
        and value.dtype is paddle.float32
        and value.is_dense()
        and value._is_initialized()
    )


def is_inexact(input: Tensor) -> bool:
    return dtypes.kind(input.dtype) >= dtypes.FLOAT


def is_complex(input: Tensor) -> bool:
    return dtypes.kind(input.dtype) == dtypes.COMPLEX


def inexact(input: Tensor) -> Tensor:
    """`input`, in the default floating dtype if it holds integers."""
    return input if is_inexact(input) else cast(input, dtypes.default())


def conjugate(input: Tensor) -> Tensor:
    return paddle.conj(input) if is_complex(input) else input


def choose(condition: Tensor, input: Any, other: Any) -> Tensor:
    """`where` with torch's promotion and broadcasting."""
    input, other = promote(input, other)
    return paddle.where(*broadcast(cast(condition, paddle.bool), input, other))


def same(input: Any, other: Any) -> Tensor:
    """`==`, exactly. Paddle's takes floats within 1e-15 of each other for equal."""
    input, other = promote(input, other)
    if is_complex(input):
        return same(paddle.real(input), paddle.real(other)) & same(paddle.imag(input), paddle.imag(other))
    return (input <= other) & (input >= other) if is_inexact(input) else paddle.equal(input, other)


def count(input: Tensor) -> int:
    return math.prod(input.shape)


def sizes(arguments: Sequence[Any]) -> list[int]:
    """Integers given one by one or as one sequence."""
    if len(arguments) == 1 and isinstance(arguments[0], _SEQUENCES):
        arguments = arguments[0]  # type: ignore[assignment,unused-ignore]
    return [size if type(size) in _AS_THEY_ARE else operator.index(number(size)) for size in arguments]


def axis(input: Tensor, dim: int, extra: int = 0) -> int:
    """`dim` counted from the front. A 0-d tensor takes 0 and -1."""
    rank = max(input.ndim + extra, 1)
    if not -rank <= dim < rank:
        raise IndexError(f"Dimension out of range: {dim} is not within [{-rank}, {rank - 1}]")
    return int(dim % rank)


def axes(input: Tensor, dim: Dims) -> list[int]:
    """The dimensions that a reduction covers. None and `()` mean all."""
    listed = [] if dim is None else [axis(input, one) for one in sizes([dim])]
    return listed if listed and input.ndim else list(range(input.ndim))


def reshaped(input: Tensor, shape: Sequence[int]) -> Tensor:
    """`reshape`, where 0 is a size. To Paddle it means "as before"."""
    shape = list(shape)
    if not isinstance(input, paddle.Tensor):
        return paddle.reshape(input, shape)
    if 0 in shape or 0 in input.shape:
        known = math.prod(size for size in shape if size != -1)
        shape = [0 if size == -1 and known else size for size in shape]
        if -1 in shape or math.prod(shape) != count(input):
            raise RuntimeError(f"the shape {shape} is invalid for input of size {count(input)}")
        return constant_of(input, shape, 0)
    return paddle._C_ops.reshape(input, shape)


def flat(input: Tensor) -> Tensor:
    """`flatten()`. Paddle's has no second derivative."""
    return reshaped(input, [-1]) if 0 not in input.shape else paddle.flatten(input)


def constant_of(input: Tensor, shape: Sequence[int], value: Any) -> Tensor:
    """A result that does not depend on `input`, but takes its place in the graph, so that `backward` still runs."""
    return with_zero_gradient(filled(input, shape, value), input)


def expanded(input: Tensor, shape: Sequence[int]) -> Tensor:
    if not isinstance(input, paddle.Tensor):
        return paddle.expand(input, list(shape))
    return input if list(input.shape) == list(shape) else paddle.expand(input, list(shape))


def broadcast(*tensors: Tensor) -> list[Tensor]:
    if any(
        isinstance(size, paddle.pir.Value)
        for tensor in tensors
        if not isinstance(tensor, paddle.Tensor)
        for size in tensor.shape
    ):
        return list(paddle.broadcast_tensors(list(tensors)))
    shapes = [tuple(tensor.shape) for tensor in tensors]
    if len(set(shapes)) == 1:
        return list(tensors)
    shape = np.broadcast_shapes(*shapes)
    return [expanded(tensor, shape) for tensor in tensors]


def moved(input: Tensor, source: int, destination: int) -> Tensor:
    """`input` with one dimension moved."""
    if input.ndim < 2:
        return input
    order = [dim for dim in range(input.ndim) if dim != axis(input, source)]
    order.insert(axis(input, destination), axis(input, source))
    return paddle.transpose(input, order)


def along(input: Tensor, dim: int, key: Any) -> Tensor:
    """`input` indexed in one dimension."""
    return input[(slice(None),) * axis(input, dim) + (key,)]


@cache
def _result_type(name: str, fields: tuple[str, ...]) -> Any:
    return namedtuple(name, fields, module="torch.return_types")


def named(name: str, **fields: Tensor) -> Any:
    """One of torch's named result tuples."""
    return _result_type(name, tuple(fields))(**fields)


def tracks_gradient(*tensors: Tensor) -> bool:
    return bool(paddle.is_grad_enabled()) and not all(tensor.stop_gradient for tensor in tensors)


def with_zero_gradient(result: Tensor, *inputs: Tensor) -> Tensor:
    """`result` as a piecewise constant function of `inputs`."""
    # The CPU has no half-precision sum.
    dtype = result.dtype
    wide = paddle.float32 if dtypes.itemsize(dtype) < 4 else dtype
    for input in inputs:
        if tracks_gradient(input):
            input = cast(input, wide)
            result = cast(cast(result, wide) + (input if 0 in input.shape else flat(input)[:0]).sum(), dtype)
    return result


def with_slope(result: Tensor, input: Tensor, slope: Any) -> Tensor:
    """The constant `result`, with `slope` as its derivative by `input`."""
    if not tracks_gradient(input):
        return result
    return result + choose(paddle.isfinite(input), input - input.detach(), 0) * slope


def on_cpu(input: Tensor) -> bool:
    return isinstance(input, paddle.Tensor) and bool(input.place.is_cpu_place())


def exp(input: Tensor) -> Tensor:
    """Paddle's CPU kernel never reaches zero, so a masked entry would keep a weight."""
    result = paddle.exp(input)
    if not on_cpu(input) or is_complex(input):
        return result
    return result * cast(input >= (-709 if input.dtype == paddle.float64 else -88), input.dtype)


def sqrt(input: Tensor) -> Tensor:
    """Paddle's CPU kernel takes the root of infinity for NaN."""
    result = paddle.sqrt(input)
    return choose(input == math.inf, math.inf, result) if on_cpu(input) and not is_complex(input) else result
