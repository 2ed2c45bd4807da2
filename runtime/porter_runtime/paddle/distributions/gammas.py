"""Distributions that are drawn from gamma variates, which come from Paddle's generator."""

import math
from types import MappingProxyType
from typing import Any

import paddle

from .. import rng
from ..tensors.core import Tensor, cast, counting, expanded, tracks_gradient, with_slope
from ..tensors.strides import packed
from . import constraints
from .base import Distribution
from .utils import Shape, ops, parameters


def _standard_gamma(concentration: Tensor, shape: Shape) -> Tensor:
    """Draws in double precision, differentiable at a fixed quantile: dx/da = -(dF/da) / (dF/dx)."""
    wide = expanded(cast(concentration, paddle.float64), shape)
    a = wide.detach()
    x = ops.clamp(paddle.standard_gamma(packed(a)), min=1e-300)
    if not tracks_gradient(wide):
        return x
    step = 1e-4 * ops.minimum(a, a.sqrt())
    rise = (ops.igammac(a + step, x) - ops.igammac(a - step, x)) / (2 * step)
    return with_slope(x, wide, rise * ops.exp(x + a.lgamma() - (a - 1) * x.log()))


def _positive(draws: Tensor, like: Tensor) -> Tensor:
    """`draws` in the dtype of `like`, where none may round to zero."""
    draws = cast(draws, like.dtype)
    return draws + ops.clamp(paddle.finfo(like.dtype).tiny - draws.detach(), min=0)


def log_beta(a: Tensor, b: Tensor) -> Tensor:
    return a.lgamma() + b.lgamma() - (a + b).lgamma()


class Gamma(Distribution):
    arg_constraints = MappingProxyType({"concentration": constraints.positive, "rate": constraints.positive})
    support, has_rsample = constraints.nonnegative, True
    concentration: Tensor
    rate: Tensor
    mean = property(lambda self: self.concentration / self.rate)
    mode = property(lambda self: ops.clamp((self.concentration - 1) / self.rate, min=0))
    variance = property(lambda self: self.mean / self.rate)

    def __init__(self, concentration: Any, rate: Any, validate_args: bool | None = None) -> None:
        self._start(validate_args, concentration=concentration, rate=rate)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        draws = _standard_gamma(self.concentration, self._extended_shape(sample_shape))
        return _positive(draws / cast(self.rate, draws.dtype), self.rate)

    def log_prob(self, value: Tensor) -> Tensor:
        a, value = self.concentration, self._checked(value)
        return a * self.rate.log() + ops.xlogy(a - 1, value) - self.rate * value - a.lgamma()

    def cdf(self, value: Tensor) -> Tensor:
        return ops.igamma(self.concentration, self.rate * self._checked(value))

    def entropy(self) -> Tensor:
        a = self.concentration
        return a + a.lgamma() + (1 - a) * ops.digamma(a) - self.rate.log()


class Chi2(Gamma):
    df = property(lambda self: 2 * self.concentration)

    def __init__(self, df: Any, validate_args: bool | None = None) -> None:
        super().__init__(0.5 * parameters(df)[0], 0.5, validate_args)


class Dirichlet(Distribution):
    arg_constraints = MappingProxyType({"concentration": constraints.independent(constraints.positive, 1)})
    support, has_rsample = constraints.simplex, True
    mean = property(lambda self: self.concentration / self.concentration.sum(-1, keepdim=True))
    variance = property(lambda self: self.mean * (1 - self.mean) / (self.concentration.sum(-1, keepdim=True) + 1))

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        if concentration.ndim < 1:
            raise ValueError("`concentration` needs a dimension for the categories")
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:], validate_args)

    @property
    def mode(self) -> Tensor:
        excess = ops.clamp(self.concentration - 1, min=0)
        peak = excess / excess.sum(-1, keepdim=True)
        corner = ops.eq(counting(peak, peak.shape[-1]), 0)
        return ops.where(ops.all(self.concentration < 1, -1, keepdim=True), cast(corner, peak.dtype), peak)

    def _log_normalizer(self) -> Tensor:
        return self.concentration.lgamma().sum(-1) - self.concentration.sum(-1).lgamma()

    def _mean_log(self) -> Tensor:
        return ops.digamma(self.concentration) - ops.digamma(self.concentration.sum(-1, keepdim=True))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        draws = _standard_gamma(self.concentration, self._extended_shape(sample_shape))
        shares = _positive(draws / draws.sum(-1, keepdim=True), self.concentration)
        return ops.clamp(shares, max=1 - paddle.finfo(shares.dtype).eps / 2)

    def log_prob(self, value: Tensor) -> Tensor:
        return ops.xlogy(self.concentration - 1, self._checked(value)).sum(-1) - self._log_normalizer()

    def entropy(self) -> Tensor:
        return self._log_normalizer() - ((self.concentration - 1) * self._mean_log()).sum(-1)


class Beta(Distribution):
    arg_constraints = MappingProxyType({"concentration1": constraints.positive, "concentration0": constraints.positive})
    support, has_rsample = constraints.unit_interval, True
    concentration1: Tensor
    concentration0: Tensor
    _dirichlet = property(lambda self: Dirichlet(ops.stack([self.concentration1, self.concentration0], -1), False))
    mean = property(lambda self: self._dirichlet.mean[..., 0])
    mode = property(lambda self: self._dirichlet.mode[..., 0])
    variance = property(lambda self: self._dirichlet.variance[..., 0])

    def __init__(self, concentration1: Any, concentration0: Any, validate_args: bool | None = None) -> None:
        self._start(validate_args, concentration1=concentration1, concentration0=concentration0)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self._dirichlet.rsample(sample_shape)[..., 0]

    def log_prob(self, value: Tensor) -> Tensor:
        value = self._checked(value)
        return self._dirichlet.log_prob(ops.stack([value, 1 - value], -1))

    def entropy(self) -> Tensor:
        return self._dirichlet.entropy()


def _mean_square(df: Tensor, shape: Shape) -> Tensor:
    """Chi-squared draws over their degrees of freedom."""
    return _positive(_standard_gamma(df / 2, shape), df) * 2 / df


class StudentT(Distribution):
    arg_constraints = MappingProxyType(
        {"df": constraints.positive, "loc": constraints.real, "scale": constraints.positive}
    )
    support, has_rsample = constraints.real, True
    df: Tensor
    loc: Tensor
    scale: Tensor
    mean = property(lambda self: ops.where(self.df > 1, self.loc, math.nan))
    mode = property(lambda self: self.loc)

    def __init__(self, df: Any, loc: Any = 0.0, scale: Any = 1.0, validate_args: bool | None = None) -> None:
        self._start(validate_args, df=df, loc=loc, scale=scale)

    @property
    def variance(self) -> Tensor:
        finite = self.scale.square() * self.df / ops.where(self.df > 2, self.df - 2, 1)
        return ops.where(self.df > 1, ops.where(self.df > 2, finite, math.inf), math.nan)

    def _log_normalizer(self) -> Tensor:
        return self.scale.log() + self.df.log() / 2 + log_beta(self.df / 2, ops.full_like(self.df, 0.5))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        noise = rng.normal(shape, self.df.dtype, device=self.df.place)
        return self.loc + self.scale * noise * _mean_square(self.df, shape).rsqrt()

    def log_prob(self, value: Tensor) -> Tensor:
        z = (self._checked(value) - self.loc) / self.scale
        return -(self.df + 1) / 2 * (z * z / self.df).log1p() - self._log_normalizer()

    def entropy(self) -> Tensor:
        half = (self.df + 1) / 2
        return half * (ops.digamma(half) - ops.digamma(self.df / 2)) + self._log_normalizer()


class FisherSnedecor(Distribution):
    arg_constraints = MappingProxyType({"df1": constraints.positive, "df2": constraints.positive})
    support, has_rsample = constraints.positive, True
    df1: Tensor
    df2: Tensor
    mean = property(lambda self: self.df2 / ops.where(self.df2 > 2, self.df2 - 2, math.nan))
    mode = property(
        lambda self: ops.where(self.df1 > 2, (self.df1 - 2) / self.df1 * self.df2 / (self.df2 + 2), math.nan)
    )
    variance = property(
        lambda self: (
            2
            * self.mean.square()
            * (self.df1 + self.df2 - 2)
            / (self.df1 * ops.where(self.df2 > 4, self.df2 - 4, math.nan))
        )
    )

    def __init__(self, df1: Any, df2: Any, validate_args: bool | None = None) -> None:
        self._start(validate_args, df1=df1, df2=df2)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        return _mean_square(self.df1, shape) / _mean_square(self.df2, shape)

    def log_prob(self, value: Tensor) -> Tensor:
        a, b, value = self.df1 / 2, self.df2 / 2, self._checked(value)
        odds = value * a / b
        return a * odds.log() - (a + b) * odds.log1p() - value.log() - log_beta(a, b)
