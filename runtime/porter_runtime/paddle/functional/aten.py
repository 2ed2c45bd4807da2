"""Kernels that `torch` itself exports with other arguments than `torch.nn.functional` has."""

from . import dropout as _dropout
from . import embedding as _embedding
from . import normalization
from ._common import Tensor

__all__ = ["batch_norm", "dropout", "embedding"]


def dropout(input: Tensor, p: float, train: bool) -> Tensor:
    return _dropout.dropout(input, p, train)


def embedding(weight: Tensor, indices: Tensor, padding_idx: int = -1) -> Tensor:
    return _embedding.embedding(indices, weight, None if padding_idx < 0 else padding_idx)


def batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    return normalization.batch_norm(input, running_mean, running_var, weight, bias, training, momentum, eps)
