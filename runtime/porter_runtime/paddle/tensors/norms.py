"""Vector and matrix norms."""

import math
from typing import Any

import paddle

from . import pointwise, reductions, shapes
from .core import Dims, Tensor, axes, axis, cast, choose, count
from .registry import FUNCTIONS, define, operator


@operator(module="linalg")
def vector_norm(
    x: Tensor = None, ord: Any = 2, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None, input: Tensor = None
) -> Tensor:
    size, total = paddle.abs(cast(input if x is None else x, dtype)), FUNCTIONS["sum"]
    if 0 in size.shape or ord == 1:
        return total(size, dim, keepdim)
    if ord == 0:
        return total(pointwise.sign(size), dim, keepdim)
    if math.isinf(ord):
        return (reductions.amax if ord > 0 else reductions.amin)(size, dim, keepdim)
    # Half-precision squares overflow.
    wide = cast(size, paddle.float64 if size.dtype == paddle.float64 else paddle.float32)
    powers = reductions.safe_root(wide, 1 / ord) if 0 < ord < 1 else wide ** float(ord)
    return cast(reductions.safe_root(total(powers, dim, keepdim), ord), size.dtype)


@operator(module="linalg")
def matrix_norm(
    input: Tensor = None,
    ord: Any = "fro",
    dim: Any = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: Any = None,
    A: Tensor = None,
) -> Tensor:
    input = cast(A if input is None else input, dtype)
    if ord == "fro" or 0 in input.shape:
        return vector_norm(input, 2, dim, keepdim)
    matrices = shapes.movedim(input, dim, (-2, -1))
    if ord in ("nuc", 2, -2):
        sums = FUNCTIONS["linalg.svdvals"](matrices)
    elif ord in (1, -1, math.inf, -math.inf):
        sums = paddle.abs(matrices).sum(-2 if abs(ord) == 1 else -1)
    else:
        raise RuntimeError(f"linalg.matrix_norm: Order {ord} not supported.")
    result = sums.sum(-1) if ord == "nuc" else (reductions.amax if ord > 0 else reductions.amin)(sums, -1)
    return (
        result.reshape([1 if one in axes(input, dim) else size for one, size in enumerate(input.shape)])
        if keepdim
        else result
    )


def _linalg_norm(
    input: Tensor = None,
    ord: Any = None,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: Any = None,
    A: Tensor = None,
) -> Tensor:
    input = A if input is None else input
    if ord is not None and len(axes(input, dim)) == 2:
        return matrix_norm(input, ord, axes(input, dim), keepdim, dtype=dtype)
    return vector_norm(input, 2 if ord is None else ord, dim, keepdim, dtype=dtype)


define("linalg.norm", _linalg_norm)
define("frobenius_norm", lambda input, dim, keepdim=False: vector_norm(input, 2, dim, keepdim))
define("nuclear_norm", lambda input, dim=(-2, -1), keepdim=False: matrix_norm(input, "nuc", dim, keepdim))
define("dist", lambda input, other, p=2: vector_norm(pointwise.sub(input, other), p))


@operator()
def norm(
    input: Tensor, p: Any = "fro", dim: Dims = None, keepdim: bool = False, out: Tensor = None, dtype: Any = None
) -> Tensor:
    if out is not None:
        return norm(input, p, dim, keepdim, out=out, dtype=dtype)
    if p == "nuc":
        return matrix_norm(input, p, dim or (-2, -1), keepdim, dtype=dtype)
    return vector_norm(input, 2 if p in ("fro", None) else p, dim, keepdim, dtype=dtype)


@operator()
def renorm(input: Tensor, p: float, dim: int, maxnorm: float) -> Tensor:
    norms = vector_norm(input, p, [one for one in range(input.ndim) if one != axis(input, dim)], True)
    return pointwise.mul(input, choose(norms > maxnorm, maxnorm / (norms + 1e-7), 1))


@operator(module="linalg")
def cond(input: Tensor = None, p: Any = None, *, A: Tensor = None) -> Tensor:
    input = A if input is None else input
    if p in (None, 2, -2) and 0 not in input.shape:
        values = FUNCTIONS["linalg.svdvals"](input)
        return values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    return matrix_norm(input, p) * matrix_norm(FUNCTIONS["linalg.inv"](input) if count(input) else input, p)
