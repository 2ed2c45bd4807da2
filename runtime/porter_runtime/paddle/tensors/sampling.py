"""Random tensors, drawn in torch's order from `rng`."""

import math
from typing import Any

import paddle

from .. import rng
from . import dtypes, factories
from .core import Tensor, broadcast, cast, choose, expanded, filled, is_complex, is_inexact, number, promote, sizes
from .dtypes import TENSOR
from .registry import FUNCTIONS, Function, method, operator
from .writing import write


def _complex_too(draw: Function, spread: float) -> Function:
    def sample(shape: list[int], dtype: Any, place: Any, generator: Any = None) -> Tensor:
        if dtypes.kind(dtype) != dtypes.COMPLEX:
            return draw(shape, dtype, generator=generator, device=place)
        return paddle.as_complex(draw([*shape, 2], dtypes.to_real(dtype), 0, spread, generator, place))

    return sample


factories.family("rand", _complex_too(rng.uniform, 1))
factories.family("randn", _complex_too(rng.normal, math.sqrt(0.5)))


def _randint(*args: Any, dtype: Any, place: Any, generator: Any = None, **named: Any) -> Tensor:
    missing = [name for name in ("low", "high", "size") if name not in named]
    given = {"low": 0, **named, **dict(zip(missing[len(missing) - len(args) :], args, strict=True))}
    return rng.integers(
        sizes([given["size"]]), dtype or paddle.int64, number(given["low"]), number(given["high"]), generator, place
    )


factories.factory("randint", _randint)
factories.factory("randint_like", lambda input, *args, **kwargs: _randint(*args, size=input.shape, **kwargs), like=True)
factories.factory(
    "randperm", lambda n, *, dtype, place, generator=None: rng.permutation(n, dtype or paddle.int64, generator, place)
)


def _normal(
    mean: Any = 0.0, std: Any = 1.0, size: Any = None, *, dtype: Any, place: Any, generator: Any = None
) -> Tensor:
    if not isinstance(mean, TENSOR) and not isinstance(std, TENSOR):
        return rng.normal(size, dtype or dtypes.default(), mean, std, generator, place)
    mean, std = broadcast(*promote(mean, std))
    noise = rng.normal(mean.shape, mean.dtype, generator=generator, device=mean.place)
    # torch gives the sample a gradient, which is zero.
    return choose(filled(mean, [], True, paddle.bool), (noise * std + mean).detach(), mean + std)


factories.factory("normal", _normal)


def _fractions(like: Tensor, generator: Any, dtype: Any = paddle.float64) -> Tensor:
    return rng.uniform(like.shape, dtype, generator=generator, device=like.place)


@operator()
def bernoulli(input: Tensor, p: float | None = None, *, generator: Any = None) -> Tensor:
    if p is not None:
        return rng.bernoulli(input.shape, input.dtype, p, generator, input.place)
    wide = paddle.float64 if input.dtype == paddle.float64 else paddle.float32
    return choose(
        filled(input, [], True, paddle.bool),
        cast(_fractions(input, generator, wide) < cast(input, wide), input.dtype),
        input,
    )


@operator()
def multinomial(input: Tensor, num_samples: int, replacement: bool = False, *, generator: Any = None) -> Tensor:
    weights = input.detach()
    if not replacement or num_samples == 1:
        race = weights / rng.exponential(weights.shape, weights.dtype, generator=generator, device=weights.place)
        return FUNCTIONS["topk"](race, num_samples).indices
    totals = paddle.cumsum(cast(weights, paddle.float64), -1)
    draws = rng.uniform([*weights.shape[:-1], num_samples], paddle.float64, generator=generator, device=weights.place)
    return FUNCTIONS["searchsorted"](totals / totals[..., -1:], draws)


@operator()
def poisson(input: Tensor, generator: Any = None) -> Tensor:
    return paddle.poisson(input)


@operator()
def binomial(count: Tensor, prob: Tensor, generator: Any = None) -> Tensor:
    return cast(paddle.binomial(count, prob), count.dtype)


@method()
def uniform_(self: Tensor, a: float = 0, b: float = 1, *, generator: Any = None, **bounds: float) -> Tensor:
    low, high = bounds.pop("from", a), bounds.pop("to", b)
    parts = paddle.as_real(self) if is_complex(self) else self
    draws = rng.uniform(parts.shape, parts.dtype, number(low), number(high), generator, self.place)
    return write(self, paddle.as_complex(draws) if is_complex(self) else draws)


@method()
def normal_(self: Tensor, mean: float = 0, std: float = 1, *, generator: Any = None) -> Tensor:
    if is_complex(self):
        return write(self, FUNCTIONS["randn_like"](self, generator=generator) * std + mean)
    return write(self, rng.normal(self.shape, self.dtype, number(mean), number(std), generator, self.place))


@method()
def random_(self: Tensor, *limits: int | None, to: int | None = None, generator: Any = None, **start: int) -> Tensor:
    given = [*limits, to] if to is not None or not limits else limits
    low, high = given if len(given) == 2 else (start.get("from", 0), given[0])
    if high is None and is_inexact(self):
        high = int(2 / paddle.finfo(self.dtype).eps) + 1
    elif high is None:
        high = 2 if self.dtype == paddle.bool else paddle.iinfo(self.dtype).max + 1
    return write(self, rng.integers(self.shape, self.dtype, low or 0, high, generator, self.place))


@method()
def bernoulli_(self: Tensor, p: Any = 0.5, *, generator: Any = None) -> Tensor:
    if isinstance(p, TENSOR):
        return write(self, bernoulli(expanded(p.detach(), self.shape), generator=generator))
    return write(self, bernoulli(self, p, generator=generator))


@method()
def exponential_(self: Tensor, lambd: float = 1, *, generator: Any = None) -> Tensor:
    return write(self, rng.exponential(self.shape, self.dtype, lambd, generator, self.place))


@method()
def log_normal_(self: Tensor, mean: float = 1, std: float = 2, *, generator: Any = None) -> Tensor:
    return write(self, paddle.exp(rng.normal(self.shape, paddle.float64, mean, std, generator, self.place)))


@method()
def cauchy_(self: Tensor, median: float = 0, sigma: float = 1, *, generator: Any = None) -> Tensor:
    return write(self, paddle.tan((_fractions(self, generator) - 0.5) * math.pi) * sigma + median)


@method()
def geometric_(self: Tensor, p: float, *, generator: Any = None) -> Tensor:
    return write(self, paddle.ceil(paddle.log(_fractions(self, generator)) / math.log1p(-p)))
