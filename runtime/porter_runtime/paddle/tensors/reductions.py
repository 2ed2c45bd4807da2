"""Sums, extremes, moments and scans."""

import math
from typing import Any

import paddle

from . import dtypes, pointwise
from .core import (
    Dims,
    Tensor,
    along,
    axes,
    axis,
    cast,
    choose,
    common,
    conjugate,
    constant_of,
    count,
    exp,
    filled,
    inexact,
    is_complex,
    is_inexact,
    moved,
    named,
    on_cpu,
    reshaped,
    same,
    tracks_gradient,
)
from .dtypes import TENSOR
from .registry import FUNCTIONS, Function, define, operator


def _reduced_shape(input: Tensor, dims: list[int], keepdim: bool) -> list[int]:
    return [1 if dim in dims else size for dim, size in enumerate(input.shape) if keepdim or dim not in dims]


def reduce(kernel: Function, input: Tensor, dim: Dims, keepdim: bool, identity: Any = None) -> Tensor:
    """Apply one of Paddle's reductions, which disagree with torch on 0-d and empty tensors."""
    dims = axes(input, dim)
    if 0 in input.shape:
        shape = _reduced_shape(input, dims, keepdim)
        if identity is None and 0 not in shape:
            raise IndexError("cannot take an extreme of a dimension of size zero")
        return constant_of(input, shape, identity or 0)
    if input.ndim > 4:
        # From five dimensions up, several of Paddle's gradients are garbage.
        shape = _reduced_shape(input, dims, keepdim)
        rows = FUNCTIONS["movedim"](input, dims, list(range(-len(dims), 0))).reshape([math.prod(shape), -1])
        return kernel(rows, axis=[1], keepdim=False).reshape(shape)
    return kernel(input, axis=dims, keepdim=keepdim) if dims else input.clone()


def _summand(input: Tensor, dtype: Any) -> Tensor:
    return cast(input, dtype if dtype is not None or is_inexact(input) else paddle.int64)


def _size(input: Tensor, dim: Dims) -> int:
    return int(math.prod(input.shape[one] for one in axes(input, dim)))


@operator()
def _sum(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    input = _summand(input, dtype)
    return cast(reduce(paddle.sum, input, dim, keepdim, 0), input.dtype)


@operator()
def prod(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    input = _summand(input, dtype)
    if not tracks_gradient(input):
        return reduce(paddle.prod, input, dim, keepdim, 1)
    if is_complex(input) and input.ndim and count(input):
        # Paddle's gradient of a complex product is wrong, but that of a running one is right.
        for one in axes(input, dim):
            input = along(paddle.cumprod(input, one), one, slice(-1, None))
        return reshaped(input, _reduced_shape(input, axes(input, dim), keepdim))
    # Paddle's gradient divides by each factor, so zeros are set aside.
    zero = same(input, 0)
    zeros = _sum(zero, dim, keepdim)
    lone_zero = choose(zeros == 1, _sum(choose(zero, input, 0), dim, keepdim), 0)
    return reduce(paddle.prod, choose(zero, 1, input), dim, keepdim, 1) * choose(zeros == 0, 1, lone_zero)


@operator()
def mean(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    input = cast(input, dtype)
    if not is_inexact(input):
        raise RuntimeError(f"mean(): input dtype must be either a floating point or complex dtype. Got: {input.dtype}")
    return reduce(paddle.mean, input, dim, keepdim, math.nan)


@operator()
def nansum(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    return _sum(choose(input != input, False, input), dim, keepdim, dtype=dtype)


@operator()
def nanmean(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    return pointwise.div(nansum(input, dim, keepdim, dtype=dtype), _sum(input == input, dim, keepdim))


@operator()
def count_nonzero(input: Tensor, dim: Dims = None) -> Tensor:
    return _sum(cast(input, paddle.bool), dim)


def _logical(kernel: Function, identity: bool) -> Function:
    def test(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
        truth = cast(input, paddle.bool)
        result = truth.clone() if dim in ((), []) else reduce(kernel, truth, dim, keepdim, identity)
        return cast(result, paddle.uint8) if input.dtype == paddle.uint8 else result

    return test


define("all", _logical(paddle.all, True))
define("any", _logical(paddle.any, False))
amax = define("amax", lambda input, dim=None, keepdim=False: reduce(paddle.amax, input, dim, keepdim))
amin = define("amin", lambda input, dim=None, keepdim=False: reduce(paddle.amin, input, dim, keepdim))


@operator()
def aminmax(input: Tensor, *, dim: int | None = None, keepdim: bool = False) -> Any:
    return named("aminmax", min=amin(input, dim, keepdim), max=amax(input, dim, keepdim))


def _arg_extreme(kernel: Function) -> Function:
    def find(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
        shape = _reduced_shape(input, axes(input, dim), keepdim)
        if 0 in shape:
            return filled(input, shape, 0, paddle.int64)
        input, dim = (input.flatten(), 0) if dim is None or not input.ndim else (input, dim)
        index = kernel(input, dim)
        if is_inexact(input):
            # To torch, NaN is both the largest and the smallest value.
            nan = paddle.isnan(input)
            index = paddle.where(nan.any(dim), paddle.argmax(cast(nan, paddle.int32), dim), index)
        return index.reshape(shape)

    return find


argmax = define("argmax", _arg_extreme(paddle.argmax))
argmin = define("argmin", _arg_extreme(paddle.argmin))


def picked(name: str, input: Tensor, dim: int, index: Tensor, keepdim: bool) -> Any:
    """The (values, indices) result for `index`, which has size 1 in `dim`."""
    values = FUNCTIONS["gather"](input, dim, index)
    shape = _reduced_shape(input, axes(input, dim), keepdim)
    return named(name, values=reshaped(values, shape), indices=reshaped(index, shape))


def _extreme(name: str, overall: Function, locate: Function, pairwise: str) -> None:
    def extreme(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Tensor = None) -> Any:
        if other is not None or isinstance(dim, TENSOR):
            return FUNCTIONS[pairwise](input, dim if other is None else other)
        return overall(input) if dim is None else picked(name, input, dim, locate(input, dim, True), keepdim)

    define(name, extreme)


_extreme("max", amax, argmax, "maximum")
_extreme("min", amin, argmin, "minimum")


@operator("special.logsumexp")
def logsumexp(input: Tensor, dim: Dims, keepdim: bool = False) -> Tensor:
    input = inexact(input)
    if 0 in input.shape:
        return reduce(paddle.sum, input, dim, keepdim, -math.inf)
    peak = amax(FUNCTIONS["real"](input.detach()), dim, True)
    peak = choose(paddle.isinf(peak), 0, peak)
    total = paddle.log(_sum(exp(input - peak), dim, keepdim))
    return total + peak.reshape(total.shape)


def _moments(name: str, root: bool, with_mean: bool) -> None:
    def moments(
        input: Tensor, dim: Any = None, unbiased: bool | None = None, keepdim: bool = False, *, correction: Any = None
    ) -> Any:
        if isinstance(dim, bool):
            dim, unbiased = None, dim
        if correction is None:
            correction = int(unbiased is None or unbiased)
        centre = mean(input, dim, True)
        deviation = input - centre
        squares = _sum((paddle.abs(deviation) if is_complex(input) else deviation) ** 2, dim, keepdim)
        spread = squares / filled(squares, [], max(_size(input, dim) - correction, 0))
        spread = safe_root(spread) if root else spread
        return (spread, reshaped(centre, spread.shape)) if with_mean else spread

    define(name, moments)


def safe_root(input: Tensor, degree: float = 2) -> Tensor:
    """A root whose gradient at zero is zero, as torch has it for norms and deviations."""
    if not tracks_gradient(input):
        return input ** (1 / degree)
    return choose(same(input, 0), 0, choose(same(input, 0), 1, input) ** (1 / degree))


_moments("var", root=False, with_mean=False)
_moments("std", root=True, with_mean=False)
_moments("var_mean", root=False, with_mean=True)
_moments("std_mean", root=True, with_mean=True)


def _scan(kernel: Function, input: Tensor, dim: int) -> Tensor:
    return kernel(input, axis(input, dim)) if input.ndim and 0 not in input.shape else input.clone()


@operator()
def cumsum(input: Tensor, dim: int, *, dtype: Any = None) -> Tensor:
    input = _summand(input, dtype)
    return cast(_scan(paddle.cumsum, input, dim), input.dtype)


@operator()
def cumprod(input: Tensor, dim: int, *, dtype: Any = None) -> Tensor:
    return _scan(paddle.cumprod, _summand(input, dtype), dim)


@operator()
def logcumsumexp(input: Tensor, dim: int) -> Tensor:
    wide = input if is_complex(input) else cast(input, paddle.float64)
    return cast(_scan(paddle.logcumsumexp, wide, dim), input.dtype)


def _running(name: str, kernel: Function) -> None:
    def running(input: Tensor, dim: int) -> Any:
        trivial = not input.ndim or 0 in input.shape
        index = filled(input, input.shape, 0, paddle.int64) if trivial else kernel(input.detach(), dim)[1]
        return named(name, values=FUNCTIONS["gather"](input, dim, index), indices=index)

    define(name, running)


_running("cummax", paddle.cummax)
_running("cummin", paddle.cummin)


@operator("special.softmax")
def softmax(input: Tensor, dim: int, dtype: Any = None) -> Tensor:
    input = cast(input, dtype)
    if input.ndim and not on_cpu(input):
        return paddle._C_ops.softmax(input, dim)
    weights = exp(_below_peak(input, dim))
    return weights / _sum(weights, dim, True)


@operator("special.log_softmax")
def log_softmax(input: Tensor, dim: int, dtype: Any = None) -> Tensor:
    input = cast(input, dtype)
    if input.ndim and not on_cpu(input):
        return paddle._C_ops.log_softmax(input, dim)
    shifted = _below_peak(input, dim)
    return shifted - paddle.log(_sum(exp(shifted), dim, True))


def _below_peak(input: Tensor, dim: int) -> Tensor:
    """The first step of a softmax. Paddle's CPU kernels cut it off at -64, so a masked entry would keep a weight."""
    return input if 0 in input.shape else input - amax(input.detach(), dim, True)


@operator()
def diff(input: Tensor, n: int = 1, dim: int = -1, prepend: Tensor = None, append: Tensor = None) -> Tensor:
    if not n:
        return input.clone()
    input = FUNCTIONS["cat"]([part for part in (prepend, input, append) if part is not None], dim)
    for _ in range(min(n, input.shape[dim])):
        later, earlier = along(input, dim, slice(1, None)), along(input, dim, slice(-1))
        input = later != earlier if input.dtype == paddle.bool else later - earlier
    return input


def _trapezoids(y: Tensor, x: Tensor, dx: Any, dim: int) -> Tensor:
    if x is not None:
        x = moved(reshaped(x, [1] * (y.ndim - 1) + x.shape), -1, dim) if x.ndim == 1 else x
        dx = diff(reshaped(x, [1] * (y.ndim - x.ndim) + x.shape), dim=dim)
    return pointwise.div(pointwise.mul(pointwise.add(along(y, dim, slice(1, None)), along(y, dim, slice(-1))), dx), 2)


@operator("trapz")
def trapezoid(y: Tensor, x: Tensor = None, *, dx: Any = 1, dim: int = -1) -> Tensor:
    return _sum(_trapezoids(y, x, dx, dim), dim)


@operator()
def cumulative_trapezoid(y: Tensor, x: Tensor = None, *, dx: Any = 1, dim: int = -1) -> Tensor:
    return cumsum(_trapezoids(y, x, dx, dim), dim)


@operator()
def gradient(input: Tensor, *, spacing: Any = None, dim: Dims = None, edge_order: int = 1) -> tuple[Tensor, ...]:
    dims = axes(input, dim)
    spacings = spacing if isinstance(spacing, list | tuple) else [1 if spacing is None else spacing] * len(dims)
    return tuple(
        moved(_slopes(moved(inexact(input), one, -1), step, edge_order), -1, one)
        for one, step in zip(dims, spacings, strict=True)
    )


def _slopes(values: Tensor, spacing: Any, edge_order: int) -> Tensor:
    """The derivative of the parabola through each point and its neighbours."""
    listed = isinstance(spacing, TENSOR) and spacing.ndim
    steps = cast(diff(spacing), values.dtype) if listed else filled(values, [values.shape[-1] - 1], spacing)
    chords = diff(values) / steps
    first, last = chords[..., :1], chords[..., -1:]
    curvature = diff(chords) / (steps[1:] + steps[:-1])
    if edge_order == 2:
        first, last = first - curvature[..., :1] * steps[0], last + curvature[..., -1:] * steps[-1]
    return paddle.concat([first, chords[..., :-1] + curvature * steps[:-1], last], -1)


@operator()
def cov(input: Tensor, *, correction: int = 1, fweights: Tensor = None, aweights: Tensor = None) -> Tensor:
    rows = FUNCTIONS["atleast_2d"](inexact(input if aweights is None else common([input, aweights])[0]))
    weights = filled(rows, rows.shape[1:], 1)
    for given in (fweights, aweights):
        weights = weights if given is None else weights * cast(given, rows.dtype)
    total = weights.sum()
    lost = correction if aweights is None else correction * (weights * cast(aweights, rows.dtype)).sum() / total
    centred = rows - _sum(rows * weights, 1, True) / total
    freedom = pointwise.clamp(FUNCTIONS["real"](total - lost), min=0)
    return pointwise.div(paddle.matmul(centred, conjugate(centred * weights).T), freedom).squeeze()


@operator()
def corrcoef(input: Tensor) -> Tensor:
    covariance = cov(input)
    if not covariance.ndim:
        return covariance / covariance
    spread = paddle.sqrt(paddle.diagonal(covariance))
    result = covariance / spread[:, None] / spread
    return result if dtypes.kind(result.dtype) == dtypes.COMPLEX else pointwise.clamp(result, -1, 1)
