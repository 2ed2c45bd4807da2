"""`torch.masked`: reductions that leave out the elements whose mask is false."""

import math
from typing import Any

import paddle

from . import dtypes
from .core import Dims, Tensor, cast, choose, filled, inexact
from .registry import FUNCTIONS, Function, define, operator


def _lowest(dtype: Any) -> Any:
    return -math.inf if dtypes.kind(dtype) >= dtypes.FLOAT else dtype != paddle.bool and paddle.iinfo(dtype).min


def _highest(dtype: Any) -> Any:
    return math.inf if dtypes.kind(dtype) >= dtypes.FLOAT else dtype == paddle.bool or paddle.iinfo(dtype).max


def _hidden(input: Tensor, mask: Tensor, identity: Any) -> Tensor:
    identity = identity(input.dtype) if callable(identity) else identity
    return input if mask is None else choose(mask, input, filled(input, [], identity))


def _kept(input: Tensor, mask: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    return FUNCTIONS["sum"](_hidden(filled(input, input.shape, 1, paddle.int64), mask, 0), dim, keepdim)


def _reduction(name: str, identity: Any) -> Function:
    def reduction(
        input: Tensor, dim: Dims = None, *, keepdim: bool = False, dtype: Any = None, mask: Tensor = None
    ) -> Tensor:
        result = FUNCTIONS[name](_hidden(cast(input, dtype), mask, identity), dim, bool(keepdim))
        return result if name in ("sum", "prod") else cast(result, dtype or input.dtype)

    return define(f"masked.{name}", reduction)


def _scan(name: str, identity: Any) -> Function:
    def scan(input: Tensor, dim: int, *, dtype: Any = None, mask: Tensor = None) -> Tensor:
        return FUNCTIONS[name](_hidden(input, mask, identity), dim, dtype=dtype or input.dtype)

    return define(f"masked.{name}", scan)


_sum = _reduction("sum", 0)
_softmax = _scan("softmax", _lowest)
for _name, _identity in {
    "prod": 1,
    "amax": _lowest,
    "argmax": _lowest,
    "amin": _highest,
    "argmin": _highest,
    "logsumexp": _lowest,
}.items():
    _reduction(_name, _identity)
for _name, _identity in {"cumsum": 0, "cumprod": 1, "log_softmax": _lowest}.items():
    _scan(_name, _identity)
define("masked.softmin", lambda input, dim, *, dtype=None, mask=None: _softmax(-input, dim, dtype=dtype, mask=mask))


@operator(module="masked")
def mean(input: Tensor, dim: Dims = None, *, keepdim: bool = False, dtype: Any = None, mask: Tensor = None) -> Tensor:
    return FUNCTIONS["div"](_sum(input, dim, keepdim=keepdim, dtype=dtype, mask=mask), _kept(input, mask, dim, keepdim))


@operator(module="masked")
def median(input: Tensor, dim: int = -1, *, keepdim: bool = False, dtype: Any = None, mask: Tensor = None) -> Tensor:
    middle = FUNCTIONS["nanmedian"](_hidden(inexact(input), mask, math.nan), dim, keepdim).values
    return cast(middle, dtype or input.dtype)


@operator(module="masked")
def var(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    *,
    correction: Any = None,
    keepdim: bool = False,
    dtype: Any = None,
    mask: Tensor = None,
) -> Tensor:
    input = inexact(cast(input, dtype))
    lost = int(unbiased is None or unbiased) if correction is None else correction
    squares = _sum(paddle.abs(input - mean(input, dim, keepdim=True, mask=mask)) ** 2, dim, keepdim=keepdim, mask=mask)
    freedom = FUNCTIONS["clamp"](_kept(input, mask, dim, keepdim) - lost, min=0)
    return cast(FUNCTIONS["div"](squares, freedom), input.dtype)


@operator(module="masked")
def norm(
    input: Tensor, ord: float, dim: Dims = None, *, keepdim: bool = False, dtype: Any = None, mask: Tensor = None
) -> Tensor:
    return FUNCTIONS["linalg.vector_norm"](
        _hidden(input, mask, math.inf if ord < 0 else 0), ord, dim, keepdim, dtype=dtype
    )


@operator(module="masked")
def normalize(
    input: Tensor, ord: float, dim: int, *, eps: float = 1e-12, dtype: Any = None, mask: Tensor = None
) -> Tensor:
    size = norm(input, ord, dim, keepdim=True, dtype=dtype, mask=mask)
    return FUNCTIONS["div"](_hidden(input, mask, 0), FUNCTIONS["clamp"](size, min=eps))


@operator(module="masked")
def logaddexp(
    input: Tensor, other: Tensor, *, dtype: Any = None, input_mask: Tensor = None, other_mask: Tensor = None
) -> Tensor:
    return cast(FUNCTIONS["logaddexp"](_hidden(input, input_mask, _lowest), _hidden(other, other_mask, _lowest)), dtype)


define("masked.std", lambda *args, **kwargs: paddle.sqrt(var(*args, **kwargs)))
