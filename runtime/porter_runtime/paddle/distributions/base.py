"""What all distributions share: shapes, validation and `expand`."""

from typing import Any

import numpy as np
import paddle

from .. import rng
from ..tensors.core import Tensor, expanded, inexact
from ..tensors.dtypes import TENSOR
from ..tensors.size import Size
from . import constraints
from .utils import Shape, lazy_property, ops, parameters, sum_last


def _undefined(self: Any, *args: Any, **kwargs: Any) -> Any:
    raise NotImplementedError(f"{type(self).__name__} does not define this")


def delegated(owner: str, name: str) -> Any:
    """A property that is the attribute `name` of the attribute `owner`."""
    return property(lambda self: getattr(getattr(self, owner), name))


class Distribution:
    _validate_args = __debug__
    has_rsample = False
    has_enumerate_support = False
    arg_constraints: Any = {}  # noqa: RUF012
    support: Any = None
    mean: Any = property(_undefined)
    mode: Any = property(_undefined)
    variance: Any = property(_undefined)
    stddev: Any = property(lambda self: ops.sqrt(self.variance))
    batch_shape: Any = property(lambda self: self._batch_shape)
    event_shape: Any = property(lambda self: self._event_shape)
    rsample: Any = _undefined
    log_prob: Any = _undefined
    cdf: Any = _undefined
    icdf: Any = _undefined
    entropy: Any = _undefined
    enumerate_support: Any = _undefined

    def __init__(self, batch_shape: Shape = (), event_shape: Shape = (), validate_args: bool | None = None) -> None:
        self._batch_shape, self._event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        for name, constraint in self.arg_constraints.items() if self._validate_args else ():
            unused = name not in vars(self) and isinstance(getattr(type(self), name, None), lazy_property)
            if not (unused or constraints.is_dependent(constraint) or constraint.check(getattr(self, name)).all()):
                raise ValueError(f"{name} of {type(self).__name__} fails to satisfy the constraint {constraint}")

    def _start(self, validate_args: bool | None, **given: Any) -> None:
        """Set up a distribution of scalars from parameters that broadcast."""
        values = parameters(*given.values())
        vars(self).update(zip(given, values, strict=True))
        Distribution.__init__(self, values[0].shape, (), validate_args)

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        Distribution._validate_args = value

    def _extended_shape(self, sample_shape: Shape = ()) -> Any:
        return Size([*sample_shape, *self.batch_shape, *self.event_shape])

    def _uniform(self, sample_shape: Shape, like: Tensor, low: float = 0) -> Tensor:
        return rng.uniform(self._extended_shape(sample_shape), like.dtype, low, device=like.place)

    def _validate_sample(self, value: Tensor) -> None:
        if not isinstance(value, TENSOR):
            raise ValueError("log_prob takes a tensor")
        if list(value.shape)[value.ndim - len(self.event_shape) :] != list(self.event_shape):
            raise ValueError(f"a value of shape {value.shape} does not end in the event_shape {self.event_shape}")
        np.broadcast_shapes(tuple(value.shape), tuple(self._extended_shape()))
        if self.support is not None and not self.support.check(value).all():
            raise ValueError(f"a value is not within the support ({self.support}) of {type(self).__name__}:\n{value}")

    def _checked(self, value: Any) -> Tensor:
        """A sample as a floating tensor."""
        if self._validate_args:
            self._validate_sample(value)
        return inexact(ops.as_tensor(value))

    def _get_checked_instance(self, cls: type, _instance: Any = None) -> Any:
        return object.__new__(type(self)) if _instance is None else _instance

    def expand(self, batch_shape: Shape, _instance: Any = None) -> Any:
        new = self._get_checked_instance(type(self), _instance)
        for name, value in vars(self).items():
            if isinstance(value, Distribution):
                own = list(value.batch_shape)[len(self.batch_shape) :]
                value = value.expand([*batch_shape, *own])
            elif name in self.arg_constraints:
                own = list(value.shape)[len(self.batch_shape) :]
                value = expanded(value, [*batch_shape, *own])
            elif isinstance(getattr(type(self), name, None), lazy_property):
                continue
            vars(new).setdefault(name, value)
        new._batch_shape = Size(batch_shape)
        return new

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        with paddle.no_grad():
            return self.rsample(sample_shape).detach()

    def sample_n(self, n: int) -> Tensor:
        return self.sample((n,))

    def perplexity(self) -> Tensor:
        return ops.exp(self.entropy())

    def __repr__(self) -> str:
        shown = ((name, vars(self)[name]) for name in self.arg_constraints if name in vars(self))
        return f"{type(self).__name__}({', '.join(f'{name}: {list(value.shape)}' for name, value in shown)})"


class Independent(Distribution):
    mean, mode, variance, has_rsample = (
        delegated("base_dist", name) for name in ("mean", "mode", "variance", "has_rsample")
    )
    support = property(lambda self: constraints.independent(self.base_dist.support, self.reinterpreted_batch_ndims))

    def __init__(
        self, base_distribution: Any, reinterpreted_batch_ndims: int, validate_args: bool | None = None
    ) -> None:
        self.base_dist, self.reinterpreted_batch_ndims = base_distribution, reinterpreted_batch_ndims
        shape = list(base_distribution._extended_shape())
        split = len(base_distribution.batch_shape) - reinterpreted_batch_ndims
        if split < 0:
            raise ValueError("reinterpreted_batch_ndims is more than the base distribution's batch has")
        super().__init__(shape[:split], shape[split:], validate_args)

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return self.base_dist.sample(sample_shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.base_dist.rsample(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return sum_last(self.base_dist.log_prob(value), self.reinterpreted_batch_ndims)

    def entropy(self) -> Tensor:
        return sum_last(self.base_dist.entropy(), self.reinterpreted_batch_ndims)
