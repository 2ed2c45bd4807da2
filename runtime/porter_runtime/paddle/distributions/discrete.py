"""Distributions of counts and classes."""

import math
from types import MappingProxyType
from typing import Any

import paddle

from ..tensors.core import Tensor, broadcast, cast, counting, expanded, moved
from ..tensors.size import Size
from ..tensors.strides import packed
from . import constraints
from .base import Distribution, delegated
from .gammas import Gamma
from .utils import Shape, lazy_property, logits_to_probs, ops, probs_to_logits, softplus


def _one_of(probs: Any, logits: Any) -> dict[str, Any]:
    if (probs is None) == (logits is None):
        raise ValueError("give exactly one of `probs` and `logits`")
    return {"logits": logits} if probs is None else {"probs": probs}


def _log_factorial(count: Tensor) -> Tensor:
    return (count + 1).lgamma()


def _enumerated(distribution: Distribution, values: Tensor, expand: bool) -> Tensor:
    """The rows of `values` along a new first dimension of the batch."""
    size, *event = values.shape
    values = values.reshape([size, *[1] * len(distribution.batch_shape), *event])
    return expanded(values, distribution._extended_shape([size])) if expand else values


class _Trials(Distribution):
    """Has a chance of success, given as `probs` or as `logits`."""

    probs: Any = lazy_property(lambda self: logits_to_probs(self.logits, is_binary=True))
    logits: Any = lazy_property(lambda self: probs_to_logits(self.probs, is_binary=True))
    param_shape = property(lambda self: self.batch_shape)

    def __init__(self, probs: Any = None, logits: Any = None, validate_args: bool | None = None) -> None:
        self._start(validate_args, **_one_of(probs, logits))

    def _log_chance(self, successes: Any, failures: Any) -> Tensor:
        return -softplus(-self.logits) * successes - softplus(self.logits) * failures


class Bernoulli(_Trials):
    arg_constraints = MappingProxyType({"probs": constraints.unit_interval, "logits": constraints.real})
    support, has_enumerate_support = constraints.boolean, True
    mean = property(lambda self: self.probs)
    mode = property(lambda self: ops.where(ops.eq(self.probs, 0.5), math.nan, cast(self.probs > 0.5, self.probs.dtype)))
    variance = property(lambda self: self.probs * (1 - self.probs))

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return cast(self._uniform(sample_shape, self.probs) < self.probs, self.probs.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        value = self._checked(value)
        return self._log_chance(value, 1 - value)

    def entropy(self) -> Tensor:
        return self._log_chance(-self.probs, self.probs - 1)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return _enumerated(self, cast(counting(self.probs, 2), self.probs.dtype), expand)


class Geometric(_Trials):
    arg_constraints = Bernoulli.arg_constraints
    support = constraints.nonnegative_integer
    mean = property(lambda self: 1 / self.probs - 1)
    mode = property(lambda self: ops.zeros_like(self.probs))
    variance = property(lambda self: self.mean / self.probs)

    def __init__(self, probs: Any = None, logits: Any = None, validate_args: bool | None = None) -> None:
        super().__init__(probs, logits, validate_args)
        if self._validate_args and probs is not None and not (self.probs > 0).all():
            raise ValueError("Expected parameter probs of distribution Geometric to be positive")

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        fractions = self._uniform(sample_shape, self.probs, paddle.finfo(self.probs.dtype).tiny)
        return (fractions.log() / (-self.probs.detach()).log1p()).floor()

    def log_prob(self, value: Tensor) -> Tensor:
        value = self._checked(value)
        return value * (-ops.where(ops.eq(self.probs, 1) & ops.eq(value, 0), 0, self.probs)).log1p() + self.probs.log()

    def entropy(self) -> Tensor:
        return self._log_chance(-self.probs, self.probs - 1) / self.probs


class Binomial(_Trials):
    arg_constraints = MappingProxyType(
        {"total_count": constraints.nonnegative_integer, "probs": constraints.unit_interval, "logits": constraints.real}
    )
    has_enumerate_support = True
    total_count: Tensor
    support = property(lambda self: constraints.integer_interval(0, self.total_count))
    mean = property(lambda self: self.total_count * self.probs)
    mode = property(lambda self: ops.minimum(ops.floor((self.total_count + 1) * self.probs), self.total_count))
    variance = property(lambda self: self.mean * (1 - self.probs))

    def __init__(
        self, total_count: Any = 1, probs: Any = None, logits: Any = None, validate_args: bool | None = None
    ) -> None:
        self._start(validate_args, total_count=total_count, **_one_of(probs, logits))

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        return ops.binomial(*(packed(expanded(one.detach(), shape)) for one in (self.total_count, self.probs)))

    def log_prob(self, value: Tensor) -> Tensor:
        value = self._checked(value)
        rest = self.total_count - value
        return (
            _log_factorial(self.total_count)
            - _log_factorial(value)
            - _log_factorial(rest)
            + self._log_chance(value, rest)
        )

    def entropy(self) -> Tensor:
        logs = self.log_prob(self.enumerate_support(False))
        return -(ops.exp(logs) * logs).sum(0)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        if (most := int(self.total_count.max())) != int(self.total_count.min()):
            raise NotImplementedError("`enumerate_support` needs one total count for the whole batch")
        return _enumerated(self, cast(counting(self.probs, most + 1), self.probs.dtype), expand)


class NegativeBinomial(_Trials):
    arg_constraints = MappingProxyType(
        {
            "total_count": constraints.nonnegative,
            "probs": constraints.half_open_interval(0.0, 1.0),
            "logits": constraints.real,
        }
    )
    support = constraints.nonnegative_integer
    total_count: Tensor
    mean = property(lambda self: self.total_count * ops.exp(self.logits))
    mode = property(lambda self: ops.clamp(ops.floor((self.total_count - 1) * ops.exp(self.logits)), min=0))
    variance = property(lambda self: self.mean / ops.sigmoid(-self.logits))

    def __init__(
        self, total_count: Any, probs: Any = None, logits: Any = None, validate_args: bool | None = None
    ) -> None:
        self._start(validate_args, total_count=total_count, **_one_of(probs, logits))

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return ops.poisson(Gamma(self.total_count, ops.exp(-self.logits), False).sample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        count, value = self.total_count, self._checked(value)
        ways = (count + value).lgamma() - count.lgamma() - _log_factorial(value)
        return ops.where(ops.eq(count + value, 0), 0, ways) + self._log_chance(value, count)


class Poisson(Distribution):
    arg_constraints = MappingProxyType({"rate": constraints.nonnegative})
    support = constraints.nonnegative_integer
    rate: Tensor
    mean = property(lambda self: self.rate)
    mode = property(lambda self: ops.floor(self.rate))
    variance = property(lambda self: self.rate)

    def __init__(self, rate: Any, validate_args: bool | None = None) -> None:
        self._start(validate_args, rate=rate)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return ops.poisson(packed(expanded(self.rate.detach(), self._extended_shape(sample_shape))))

    def log_prob(self, value: Tensor) -> Tensor:
        value = self._checked(value)
        return ops.xlogy(value, self.rate) - self.rate - _log_factorial(value)


class Categorical(Distribution):
    arg_constraints = MappingProxyType({"probs": constraints.simplex, "logits": constraints.real_vector})
    has_enumerate_support = True
    probs: Any = lazy_property(lambda self: logits_to_probs(self.logits))
    logits: Any = lazy_property(lambda self: probs_to_logits(self.probs))
    param_shape = property(lambda self: Size([*self.batch_shape, self._num_events]))
    support = property(lambda self: constraints.integer_interval(0, self._num_events - 1))
    mean = property(lambda self: ops.full_like(self.probs[..., 0], math.nan))
    variance = property(lambda self: self.mean)
    mode = property(lambda self: ops.argmax(self.probs, -1))

    def __init__(self, probs: Any = None, logits: Any = None, validate_args: bool | None = None) -> None:
        ((name, given),) = _one_of(probs, logits).items()
        if given.ndim < 1:
            raise ValueError(f"`{name}` needs a dimension for the categories")
        if probs is None:
            self.logits = logits - ops.logsumexp(logits, -1, keepdim=True)
        else:
            self.probs = ops.div(probs, ops.sum(probs, -1, keepdim=True))
        self._num_events = given.shape[-1]
        super().__init__(given.shape[:-1], (), validate_args)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        picks = ops.multinomial(self.probs.reshape([-1, self._num_events]), math.prod(sample_shape), True)
        return picks.T.reshape(list(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        self._checked(value)
        labels, logits = broadcast(cast(value, paddle.int64).unsqueeze(-1), self.logits)
        return ops.gather(logits, -1, labels[..., :1]).squeeze(-1)

    def entropy(self) -> Tensor:
        return -(ops.clamp(self.logits, min=paddle.finfo(self.logits.dtype).min) * self.probs).sum(-1)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return _enumerated(self, counting(self.probs, self._num_events), expand)


class _OverClasses(Distribution):
    """A vector with one entry for each class of a `Categorical`."""

    probs, logits, param_shape = (delegated("_categorical", name) for name in ("probs", "logits", "param_shape"))

    def __init__(self, probs: Any = None, logits: Any = None, validate_args: bool | None = None) -> None:
        self._categorical = Categorical(probs, logits, validate_args)
        super().__init__(self._categorical.batch_shape, [self._categorical._num_events], validate_args)

    def _one_hot(self, labels: Tensor) -> Tensor:
        return cast(ops.eq(labels.unsqueeze(-1), counting(labels, self.event_shape[0])), self.probs.dtype)


class OneHotCategorical(_OverClasses):
    support, has_enumerate_support = constraints.one_hot, True
    mean = property(lambda self: self.probs)
    mode = property(lambda self: self._one_hot(self._categorical.mode))
    variance = property(lambda self: self.probs * (1 - self.probs))

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return self._one_hot(self._categorical.sample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        return self._categorical.log_prob(ops.argmax(self._checked(value), -1))

    def entropy(self) -> Tensor:
        return self._categorical.entropy()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._one_hot(self._categorical.enumerate_support(expand))


class OneHotCategoricalStraightThrough(OneHotCategorical):
    has_rsample = True

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.sample(sample_shape) + (self.probs - self.probs.detach())


class Multinomial(_OverClasses):
    support = property(lambda self: constraints.multinomial(self.total_count))
    mean = property(lambda self: self.total_count * self.probs)
    variance = property(lambda self: self.mean * (1 - self.probs))

    def __init__(
        self, total_count: int = 1, probs: Any = None, logits: Any = None, validate_args: bool | None = None
    ) -> None:
        if not isinstance(total_count, int):
            raise NotImplementedError("total_count must be one integer for the whole batch")
        self.total_count = total_count
        super().__init__(probs, logits, validate_args)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        picks = moved(self._categorical.sample([self.total_count, *sample_shape]).unsqueeze(-1), 0, -1).squeeze(-2)
        counts = ops.zeros(self._extended_shape(sample_shape), dtype=picks.dtype, device=picks.place)
        return cast(ops.scatter_add(counts, -1, picks, ops.ones_like(picks)), self.probs.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        value = self._checked(value)
        chances = value * ops.where(ops.eq(value, 0) & ops.isinf(self.logits), 0, self.logits)
        return _log_factorial(value.sum(-1)) + (chances - _log_factorial(value)).sum(-1)

    def entropy(self) -> Tensor:
        each = Binomial(self.total_count, self.probs, validate_args=False)
        counts = each.enumerate_support(False)
        orders = (ops.exp(each.log_prob(counts)) * _log_factorial(counts)).sum([0, -1])
        return self.total_count * self._categorical.entropy() - math.lgamma(self.total_count + 1) + orders
