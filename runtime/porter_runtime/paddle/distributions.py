"""The everyday part of `torch.distributions`. A seed gives torch's samples."""

import math
from collections.abc import Sequence
from typing import Any

import paddle

from . import rng
from .functional._common import Tensor, choose
from .functional.activations import log_softmax, softmax
from .functional.losses import binary_cross_entropy_with_logits
from .tensors.core import broadcast, promote

__all__ = ["Bernoulli", "Categorical", "Distribution", "Independent", "Normal", "Uniform", "kl_divergence"]

Shape = Sequence[int]


def _parameters(*values: Any) -> list[Tensor]:
    return broadcast(*promote(*values, inexact=True))


def _require(valid: Tensor, validate_args: bool | None, what: str) -> None:
    if (Distribution._validate_args if validate_args is None else validate_args) and not valid.all():
        raise ValueError(f"Expected {what}, but found invalid values")


def _clamped(probs: Tensor) -> Tensor:
    eps = paddle.finfo(probs.dtype).eps
    return probs.clip(eps, 1 - eps)


class Distribution:
    _validate_args = True
    has_rsample = False

    def __init__(self, batch_shape: Shape = (), event_shape: Shape = (), validate_args: bool | None = None) -> None:
        self.batch_shape, self.event_shape = paddle.Size(batch_shape), paddle.Size(event_shape)

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        Distribution._validate_args = value

    def _extended_shape(self, sample_shape: Shape = ()) -> list[int]:
        return [*sample_shape, *self.batch_shape, *self.event_shape]

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        raise NotImplementedError

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return self.rsample(sample_shape).detach()


class Normal(Distribution):
    has_rsample = True

    def __init__(self, loc: Any, scale: Any, validate_args: bool | None = None) -> None:
        self.loc, self.scale = _parameters(loc, scale)
        _require((self.scale > 0) & ~self.loc.isnan(), validate_args, "a real loc and a positive scale")
        self.mean = self.mode = self.loc
        self.stddev = self.scale
        super().__init__(self.loc.shape)

    @property
    def variance(self) -> Tensor:
        return self.scale.square()

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return (
            self.loc
            + rng.normal(self._extended_shape(sample_shape), self.loc.dtype, device=self.loc.place) * self.scale
        )

    def log_prob(self, value: Tensor) -> Tensor:
        return -(value - self.loc).square() / (2 * self.variance) - self.scale.log() - math.log(math.tau) / 2

    def cdf(self, value: Tensor) -> Tensor:
        return (1 + paddle.erf((value - self.loc) / (self.scale * math.sqrt(2)))) / 2

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * paddle.erfinv(2 * value - 1) * math.sqrt(2)

    def entropy(self) -> Tensor:
        return self.scale.log() + (1 + math.log(math.tau)) / 2


class Uniform(Distribution):
    has_rsample = True

    def __init__(self, low: Any, high: Any, validate_args: bool | None = None) -> None:
        self.low, self.high = _parameters(low, high)
        _require(self.low < self.high, validate_args, "low below high")
        super().__init__(self.low.shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        fractions = rng.uniform(self._extended_shape(sample_shape), self.low.dtype, device=self.low.place)
        return self.low + fractions * (self.high - self.low)

    def log_prob(self, value: Tensor) -> Tensor:
        return ((self.low <= value) & (value < self.high)).astype(self.low.dtype).log() - self.entropy()

    def entropy(self) -> Tensor:
        return (self.high - self.low).log()


def _one_of(probs: Any, logits: Any) -> None:
    if (probs is None) == (logits is None):
        raise ValueError("Either `probs` or `logits` must be specified, but not both.")


class Bernoulli(Distribution):
    def __init__(self, probs: Any = None, logits: Any = None, validate_args: bool | None = None) -> None:
        _one_of(probs, logits)
        (given,) = _parameters(logits if probs is None else probs)
        self.probs = self.mean = given.sigmoid() if probs is None else given
        self.logits = given if probs is None else _clamped(given).log() - (-_clamped(given)).log1p()
        _require((self.probs >= 0) & (self.probs <= 1), validate_args, "probabilities within [0, 1]")
        super().__init__(given.shape)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        fractions = rng.uniform(self._extended_shape(sample_shape), self.probs.dtype, device=self.probs.place)
        return (fractions < self.probs).astype(self.probs.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        logits, value = _parameters(self.logits, value)
        return -binary_cross_entropy_with_logits(logits, value, reduction="none")

    def entropy(self) -> Tensor:
        return -self.log_prob(self.probs)


class Categorical(Distribution):
    def __init__(self, probs: Any = None, logits: Any = None, validate_args: bool | None = None) -> None:
        _one_of(probs, logits)
        self.probs = softmax(logits, -1) if probs is None else probs / probs.sum(-1, keepdim=True)
        self.logits = log_softmax(logits, -1) if probs is None else _clamped(self.probs).log()
        _require(self.probs >= 0, validate_args, "probabilities that are not negative")
        super().__init__(self.probs.shape[:-1])

    @property
    def mode(self) -> Tensor:
        return self.probs.argmax(-1)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        rows, count = self.probs.detach().reshape([-1, self.probs.shape[-1]]), math.prod(sample_shape)
        if count == 1:
            picks = (rows / rng.exponential(rows.shape, rows.dtype, device=rows.place)).argmax(-1)
        else:
            fractions = rng.uniform([rows.shape[0], count], paddle.float64, device=rows.place)
            bounds = rows.astype(paddle.float64).cumsum(-1)
            picks = paddle.searchsorted(bounds / bounds[:, -1:], fractions).T
        return picks.reshape(self._extended_shape(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        labels, logits = broadcast(value.astype(paddle.int64).unsqueeze(-1), self.logits)
        return paddle.take_along_axis(logits, labels[..., :1], -1, broadcast=False).squeeze(-1)

    def entropy(self) -> Tensor:
        return -(choose(self.probs > 0, self.logits, 0) * self.probs).sum(-1)


class Independent(Distribution):
    def __init__(
        self, base_distribution: Any, reinterpreted_batch_ndims: int, validate_args: bool | None = None
    ) -> None:
        self.base_dist, self.reinterpreted_batch_ndims = base_distribution, reinterpreted_batch_ndims
        shape, split = (
            base_distribution._extended_shape(),
            len(base_distribution.batch_shape) - reinterpreted_batch_ndims,
        )
        self.has_rsample = base_distribution.has_rsample
        super().__init__(shape[:split], shape[split:])

    def _summed(self, values: Tensor) -> Tensor:
        return values.sum(list(range(-self.reinterpreted_batch_ndims, 0))) if self.reinterpreted_batch_ndims else values

    @property
    def mean(self) -> Tensor:
        return self.base_dist.mean

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return self.base_dist.sample(sample_shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.base_dist.rsample(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return self._summed(self.base_dist.log_prob(value))

    def entropy(self) -> Tensor:
        return self._summed(self.base_dist.entropy())


def kl_divergence(p: Any, q: Any) -> Tensor:
    if isinstance(p, Normal) and isinstance(q, Normal):
        ratio = (p.scale / q.scale).square()
        return (ratio + ((p.loc - q.loc) / q.scale).square() - 1 - ratio.log()) / 2
    if isinstance(p, Categorical) and isinstance(q, Categorical):
        terms = p.probs * choose((p.probs > 0) & (q.probs > 0), p.logits - q.logits, 0)
        return choose((p.probs == 0) | (q.probs > 0), terms, math.inf).sum(-1)
    if isinstance(p, Independent) and isinstance(q, Independent):
        return p._summed(kl_divergence(p.base_dist, q.base_dist))
    raise NotImplementedError(f"No KL(p || q) is implemented for {type(p).__name__} and {type(q).__name__} on Paddle")
