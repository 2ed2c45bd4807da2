"""`torch.special`: what Paddle has no kernel for is computed in float64 from what it has."""

import math
from typing import Any

import paddle

from . import pointwise
from .core import (
    Tensor,
    broadcast,
    cast,
    choose,
    count,
    counting,
    exp,
    inexact,
    promote,
    same,
    tracks_gradient,
    with_slope,
)
from .registry import FUNCTIONS, Function, define, operator

_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)


def _in_double(function: Function, *operands: Any) -> Tensor:
    tensors = broadcast(*promote(*operands, inexact=True))
    return cast(function(*(cast(tensor, paddle.float64) for tensor in tensors)), tensors[0].dtype)


def _unary(names: str, function: Function) -> None:
    define(names, lambda input: _in_double(function, input))


def _erfcx_tail(x: Tensor) -> Tensor:
    """erfcx from 3 up, by its continued fraction. Smaller arguments count as 3."""
    x = denominator = pointwise.clamp(x, 3, 1e150)
    for order in range(32, 0, -1):
        denominator = x + order / 2 / denominator
    return 1 / math.sqrt(math.pi) / denominator


def _erfc(x: Tensor) -> Tensor:
    return choose(x > 3, _erfcx_tail(x) * exp(-x * x), 1 - paddle.erf(x))


def _erfcx(x: Tensor) -> Tensor:
    small = pointwise.clamp(x, max=3)
    return choose(x > 3, _erfcx_tail(x), exp(small * small) * (1 - paddle.erf(small)))


def _log_ndtr(x: Tensor) -> Tensor:
    left, right = pointwise.clamp(x, max=0) / -math.sqrt(2), pointwise.clamp(x, min=0) / math.sqrt(2)
    return choose(x < 0, paddle.log(_erfcx(left) / 2) - left * left, paddle.log1p(_erfc(right) / -2))


def _sinc(x: Tensor) -> Tensor:
    away = choose(same(x, 0), 1, x)
    return choose(same(x, 0), 1, paddle.sin(away) / away)


def _upper_gamma(a: Tensor, x: Tensor) -> Tensor:
    undefined = (a < 0) | (x < 0) | (same(a, 0) & same(x, 0))
    value = paddle.gammaincc(choose(a > 0, a, 1), choose(x < 0, 1, x))
    return choose(undefined, math.nan, choose(same(a, 0), 0, value))


def _digamma(x: Tensor) -> Tensor:
    # Paddle's gradient is wrong below zero.
    value = choose(same(x, 0), -1 / x.detach(), paddle.digamma(x.detach()))
    if not tracks_gradient(x):
        return value
    # A constant slope would make the second derivative zero. With half of it live, that is right or refused.
    slope = paddle.polygamma(choose(x > 0, x, 1), 1)
    return with_slope(value, x, paddle.polygamma(x.detach(), 1) + (slope - slope.detach()) / 2)


_unary("digamma special.digamma special.psi", _digamma)
_unary("erfc special.erfc", _erfc)
_unary("special.erfcx", _erfcx)
_unary("special.ndtr", lambda x: _erfc(x / -math.sqrt(2)) / 2)
_unary("special.log_ndtr", _log_ndtr)
_unary("special.ndtri", lambda p: paddle.erfinv(2 * p - 1) * math.sqrt(2))
_unary("special.entr", lambda x: choose(x < 0, -math.inf, -FUNCTIONS["xlogy"](x, x)))
define("sinc special.sinc", lambda input: _sinc(inexact(input) * math.pi))
define("igamma special.gammainc", lambda input, other: _in_double(lambda a, x: 1 - _upper_gamma(a, x), input, other))
define("igammac special.gammaincc", lambda input, other: _in_double(_upper_gamma, input, other))


def _times(logarithm: Function) -> Function:
    def product(input: Any, other: Any) -> Tensor:
        input, other = promote(input, other, inexact=True)
        value = logarithm(other)
        return input * choose(same(input, 0) & ~paddle.isfinite(value) & (other == other), 0, value)

    return product


define("xlogy special.xlogy", _times(paddle.log))
define("special.xlog1py", _times(paddle.log1p))


@operator("special.logit")
def logit(input: Tensor, eps: float | None = None) -> Tensor:
    input = inexact(input)
    if eps is not None:
        input = choose(input < eps, eps, pointwise.clamp(input, max=1 - eps))
    return paddle.log(input / (1 - input))


@operator("special.multigammaln")
def mvlgamma(input: Tensor, p: int) -> Tensor:
    terms = (paddle.lgamma(inexact(input) - step / 2) for step in range(p))
    return sum(terms, p * (p - 1) / 4 * math.log(math.pi))


@operator("special.polygamma")
def polygamma(n: int, input: Tensor) -> Tensor:
    return _in_double(lambda x: paddle.polygamma(x, n), input)


def _zeta(x: Tensor, q: Tensor) -> Tensor:
    """The Euler-Maclaurin sum, started far enough out that its series converges."""
    terms = 12 + max(math.ceil(-q.min().item()), 0) if count(q) else 0
    edge = q + terms
    total = sum((paddle.pow(q + step, -x) for step in range(terms)), paddle.pow(edge, -x) * (edge / (x - 1) + 0.5))
    term = x * paddle.pow(edge, -x - 1) / 2
    for order, bernoulli in enumerate(_BERNOULLI, 1):
        total = total + term * bernoulli
        term = term * (x + 2 * order - 1) * (x + 2 * order) / (edge * edge * (2 * order + 1) * (2 * order + 2))
    total = choose((q <= 0) & (q == q.floor()), math.inf, total)
    return choose(x == 1, math.inf, choose(x < 1, math.nan, total))


define("special.zeta", lambda input, other: _in_double(_zeta, input, other))


def _hankel_integral(x: Tensor, order: float, integrand: Function) -> Tensor:
    """The integral of exp(-u) u^(order - 1/2) integrand(u / 2x) over u > 0, divided by Gamma(order + 1/2).

    In log u the trapezoid rule reaches double precision with this step.
    """
    u = exp(cast(counting(x, 320), paddle.float64) / 4 - 76)
    weights = exp(-u) * u ** (order + 0.5) / 4 / math.gamma(order + 0.5)
    return (integrand(u / (2 * x[..., None])) * weights).sum(-1)


def _bessel(x: Tensor, order: float, wave: Function) -> Tensor:
    """J for `wave` cos and Y for sin, at x > 0."""
    phase = (x - (order / 2 + 0.25) * math.pi)[..., None]

    def integrand(ratio: Tensor) -> Tensor:
        return (1 + ratio * ratio) ** (order / 2 - 0.25) * wave(phase + (order - 0.5) * paddle.atan(ratio))

    return paddle.sqrt(2 / math.pi / x) * _hankel_integral(x, order, integrand)


def _scaled_k(x: Tensor, order: float) -> Tensor:
    value = paddle.sqrt(math.pi / 2 / x) * _hankel_integral(x, order, lambda ratio: (1 + ratio) ** (order - 0.5))
    return choose(same(x, 0), math.inf, value)


def _airy(x: Tensor) -> Tensor:
    size = paddle.abs(x)
    z = size**1.5 * (2 / 3)
    falling = paddle.sqrt(size / 3) / math.pi * _scaled_k(z, 1 / 3) * exp(-z)
    waving = paddle.sqrt(size) / 2 * (_bessel(z, 1 / 3, paddle.cos) - _bessel(z, 1 / 3, paddle.sin) / math.sqrt(3))
    return choose(size < 1e-12, 3 ** (-2 / 3) / math.gamma(2 / 3), choose(x > 0, falling, waving))


# torch has no gradient for these, nor for the polynomials.
_WITHOUT_GRADIENT: dict[str, Function] = {
    "bessel_j0": lambda x: choose(paddle.abs(x) < 1e-8, 1, _bessel(paddle.abs(x), 0, paddle.cos)),
    "bessel_j1": lambda x: choose(paddle.abs(x) < 1e-4, x / 2, paddle.sign(x) * _bessel(paddle.abs(x), 1, paddle.cos)),
    "bessel_y0": lambda x: choose(same(x, 0), -math.inf, _bessel(x, 0, paddle.sin)),
    "bessel_y1": lambda x: choose(same(x, 0), -math.inf, _bessel(x, 1, paddle.sin)),
    "modified_bessel_i0": paddle.i0,
    "modified_bessel_i1": paddle.i1,
    "modified_bessel_k0": lambda x: _scaled_k(x, 0) * exp(-x),
    "modified_bessel_k1": lambda x: _scaled_k(x, 1) * exp(-x),
    "scaled_modified_bessel_k0": lambda x: _scaled_k(x, 0),
    "scaled_modified_bessel_k1": lambda x: _scaled_k(x, 1),
    "spherical_bessel_j0": _sinc,
    "airy_ai": _airy,
}
# For each family: the polynomial of degree 1, and the step from degrees k - 1 and k to k + 1.
_RECURRENCES: dict[str, tuple[Function, Function]] = {
    "chebyshev_polynomial_t": (lambda x: x, lambda x, k, before, last: 2 * x * last - before),
    "chebyshev_polynomial_u": (lambda x: 2 * x, lambda x, k, before, last: 2 * x * last - before),
    "chebyshev_polynomial_v": (lambda x: 2 * x - 1, lambda x, k, before, last: 2 * x * last - before),
    "chebyshev_polynomial_w": (lambda x: 2 * x + 1, lambda x, k, before, last: 2 * x * last - before),
    "hermite_polynomial_h": (lambda x: 2 * x, lambda x, k, before, last: 2 * x * last - 2 * k * before),
    "hermite_polynomial_he": (lambda x: x, lambda x, k, before, last: x * last - k * before),
    "laguerre_polynomial_l": (
        lambda x: 1 - x,
        lambda x, k, before, last: ((2 * k + 1 - x) * last - k * before) / (k + 1),
    ),
    "legendre_polynomial_p": (lambda x: x, lambda x, k, before, last: ((2 * k + 1) * x * last - k * before) / (k + 1)),
}


def _detached(function: Function) -> Function:
    return lambda x: function(x.detach())


def _polynomial(first: Function, step: Function, shifted: bool) -> Function:
    def evaluate(x: Tensor, degree: Tensor) -> Tensor:
        x, degree = (2 * x - 1 if shifted else x).detach(), cast(degree, paddle.int64)
        before, last, result = paddle.ones_like(x), first(x), cast(degree == 0, x.dtype)
        for k in range(1, int(degree.max()) + 1 if count(degree) else 0):
            before, last, result = last, step(x, k, before, last), choose(degree == k, last, result)
        return result

    return lambda input, n: _in_double(evaluate, input, n)


for _name, _function in _WITHOUT_GRADIENT.items():
    _unary(f"special.{_name}", _detached(_function))
for _name, _recurrence in _RECURRENCES.items():
    define(f"special.{_name}", _polynomial(*_recurrence, shifted=False))
    if _name.startswith("chebyshev"):
        define(f"special.shifted_{_name}", _polynomial(*_recurrence, shifted=True))
