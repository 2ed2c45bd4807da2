"""torch's rules for dtypes: their kinds, promotion, and the constants that go beside them."""

import enum
from functools import cache
from typing import Any

import numpy as np
import paddle

BOOL, INTEGER, FLOAT, COMPLEX = range(4)
TENSOR = (paddle.Tensor, paddle.pir.Value)

# For each dtype: its kind, its size in bytes, and its name in `torch.FloatTensor`.
_FACTS: dict[Any, tuple[int, int, str | None]] = {
    paddle.bool: (BOOL, 1, "Bool"),
    paddle.uint8: (INTEGER, 1, "Byte"),
    paddle.int8: (INTEGER, 1, "Char"),
    paddle.int16: (INTEGER, 2, "Short"),
    paddle.uint16: (INTEGER, 2, None),
    paddle.int32: (INTEGER, 4, "Int"),
    paddle.uint32: (INTEGER, 4, None),
    paddle.int64: (INTEGER, 8, "Long"),
    paddle.uint64: (INTEGER, 8, None),
    paddle.float8_e4m3fn: (FLOAT, 1, None),
    paddle.float8_e5m2: (FLOAT, 1, None),
    paddle.float16: (FLOAT, 2, "Half"),
    paddle.bfloat16: (FLOAT, 2, "BFloat16"),
    paddle.float32: (FLOAT, 4, "Float"),
    paddle.float64: (FLOAT, 8, "Double"),
    paddle.complex64: (COMPLEX, 8, "ComplexFloat"),
    paddle.complex128: (COMPLEX, 16, "ComplexDouble"),
}
LEGACY_NAMES = {dtype: f"{name}Tensor" for dtype, (_, _, name) in _FACTS.items() if name}
_PYTHON_TYPES = {bool: paddle.bool, int: paddle.int64, float: paddle.float64, complex: paddle.complex128}

MemoryFormat = enum.Enum("MemoryFormat", "contiguous_format preserve_format channels_last channels_last_3d")
Layout = enum.Enum("Layout", "strided sparse_coo sparse_csr")


def kind(dtype: Any) -> int:
    """`BOOL`, `INTEGER`, `FLOAT` or `COMPLEX`."""
    return _FACTS[dtype][0]


def itemsize(dtype: Any) -> int:
    return _FACTS[dtype][1]


def is_signed(dtype: Any) -> bool:
    return kind(dtype) != BOOL and not dtype.name.startswith("U")


def default() -> Any:
    """The default floating dtype, which Paddle keeps as a string."""
    return getattr(paddle, paddle.get_default_dtype())


def resolve(dtype: Any, fallback: Any = None) -> Any:
    """A `dtype=` argument, which may be a Python type or None."""
    if dtype is None:
        return fallback
    return getattr(paddle, dtype) if isinstance(dtype, str) else _PYTHON_TYPES.get(dtype, dtype)


def to_real(dtype: Any) -> Any:
    return {paddle.complex64: paddle.float32, paddle.complex128: paddle.float64}.get(dtype, dtype)


def to_complex(dtype: Any) -> Any:
    return paddle.complex128 if to_real(dtype) == paddle.float64 else paddle.complex64


def of_number(value: Any) -> Any:
    """The dtype that a Python or NumPy number has as an operand."""
    if isinstance(value, bool | np.bool_):
        return paddle.bool
    if isinstance(value, int | np.integer):
        return paddle.int64
    if isinstance(value, float | np.floating):
        return default()
    if isinstance(value, complex | np.complexfloating):
        return to_complex(default())
    raise TypeError(f"expected a tensor or a number, not {type(value).__name__}")


@cache
def promote_types(type1: Any, type2: Any) -> Any:
    """The smallest dtype that holds both."""
    low, high = sorted((type1, type2), key=lambda dtype: _FACTS[dtype][:2])
    if low == high or kind(low) == BOOL:
        return high
    if kind(high) == COMPLEX:
        return paddle.complex128 if low == paddle.float64 else high
    if _FACTS[low][:2] == _FACTS[high][:2]:
        return paddle.float32 if kind(high) == FLOAT else paddle.int16
    return high


def result_type(*operands: Any) -> Any:
    """The dtype of an elementwise result. Numbers and 0-d tensors count only when of a higher kind than the rest."""
    ranks: list[Any] = [None, None, None]
    for operand in operands:
        rank, dtype = (
            (0 if operand.ndim else 1, operand.dtype) if isinstance(operand, TENSOR) else (2, of_number(operand))
        )
        ranks[rank] = dtype if ranks[rank] is None else promote_types(ranks[rank], dtype)
    return _combine(ranks[0], _combine(ranks[1], ranks[2]))


def _combine(strong: Any, weak: Any) -> Any:
    if strong is None or weak is None:
        return weak if strong is None else strong
    if kind(weak) <= kind(strong):
        return strong
    return to_complex(strong) if kind(strong) == FLOAT else weak


def can_cast(from_: Any, to: Any) -> bool:
    """Whether an in-place operation may store such a result."""
    return kind(from_) <= kind(to)
