"""`torch.distributions.utils`, and what the families share."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, TypeAlias

import paddle

from ..autograd import enable_grad
from ..functional.activations import softmax
from ..tensors import catalog, dtypes
from ..tensors.core import Tensor, broadcast, promote
from ..tensors.dtypes import TENSOR

__all__ = ["_standard_normal", "broadcast_all", "clamp_probs", "lazy_property", "logits_to_probs", "probs_to_logits"]

Shape: TypeAlias = Sequence[int]

ops = SimpleNamespace(**catalog.members("torch"))
"""torch's functions, for where Paddle's differ in promotion, broadcasting or limits."""
linalg = SimpleNamespace(**catalog.members("torch.linalg"))


class lazy_property:
    """Computed once, and with gradients, since the first use may be under `no_grad`."""

    def __init__(self, wrapped: Callable[[Any], Any]) -> None:
        self.wrapped, self.name = wrapped, wrapped.__name__

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        with enable_grad():
            return vars(instance).setdefault(self.name, self.wrapped(instance))


def broadcast_all(*values: Any) -> tuple[Tensor, ...]:
    """Tensors of one shape. A number takes the dtype of the first tensor."""
    first = next((value for value in values if isinstance(value, TENSOR)), None)
    options = {"dtype": dtypes.default()} if first is None else {"dtype": first.dtype, "device": first.place}
    return tuple(broadcast(*(value if isinstance(value, TENSOR) else ops.tensor(value, **options) for value in values)))


def parameters(*values: Any) -> list[Tensor]:
    """Floating tensors of one shape and dtype."""
    return broadcast(*promote(*values, inexact=True))


def _standard_normal(shape: Shape, dtype: Any, device: Any) -> Tensor:
    return ops.randn(list(shape), dtype=dtype, device=device)


def softplus(x: Tensor) -> Tensor:
    """log(1 + exp(x)), with slope 1/2 at zero and no overflow."""
    positive = x > 0
    return ops.where(positive, x, 0) + ops.exp(ops.where(positive, -x, x)).log1p()


def clamp_probs(probs: Tensor) -> Tensor:
    eps = paddle.finfo(probs.dtype).eps
    return ops.clamp(probs, eps, 1 - eps)


def logits_to_probs(logits: Tensor, is_binary: bool = False) -> Tensor:
    return ops.sigmoid(logits) if is_binary else softmax(logits, -1)


def probs_to_logits(probs: Tensor, is_binary: bool = False) -> Tensor:
    probs = clamp_probs(probs)
    return probs.log() - (-probs).log1p() if is_binary else probs.log()


def sum_last(value: Tensor, dims: int) -> Tensor:
    return ops.sum(value, list(range(-dims, 0))) if dims else value


def all_last(value: Tensor, dims: int) -> Tensor:
    return ops.all(value, list(range(-dims, 0))) if dims else value
