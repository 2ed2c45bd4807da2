"""Look-up tables."""

import numpy as np
import paddle
import paddle.nn.functional as native

from .. import meta
from ..tensors.norms import vector_norm
from ..tensors.writing import write
from ._common import Tensor, choose, constant

__all__ = ["embedding", "embedding_bag", "one_hot"]


def _renormalise(weight: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> None:
    with paddle.no_grad():
        lengths = vector_norm(weight, norm_type, 1)
        used = paddle.bincount(indices.flatten(), minlength=weight.shape[0]) > 0
        write(weight, weight * choose(used & (lengths > max_norm), max_norm / (lengths + 1e-7), 1).unsqueeze(1))


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    if meta.is_meta(weight):
        return meta.empty([*input.shape, weight.shape[1]], weight.dtype)
    if 0 in input.shape:
        return weight[:0].reshape([*input.shape, weight.shape[1]])
    if max_norm is not None:
        _renormalise(weight, input, max_norm, norm_type)
    rows = native.embedding(input, weight)
    if rows.stop_gradient:
        return rows
    if scale_grad_by_freq:
        uses = paddle.bincount(input.flatten())[input.flatten()].reshape([*input.shape, 1]).astype(rows.dtype)
        rows = rows.detach() + (rows - rows.detach()) / uses
    if padding_idx is not None:
        # Paddle's own `padding_idx` gives zeros. torch gives the stored row, and only withholds its gradient.
        rows = paddle.where((input == padding_idx % weight.shape[0]).unsqueeze(-1), rows.detach(), rows)
    return rows


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    if input.is_floating_point() and not weight.is_floating_point():
        # torch still takes the order that it had before 0.4.
        input, weight = weight, input
    if mode not in ("sum", "mean", "max"):
        raise ValueError("`mode` is 'sum', 'mean' or 'max'")
    if per_sample_weights is not None and mode != "sum":
        raise NotImplementedError("embedding_bag: per_sample_weights is only supported for mode='sum'")
    if scale_grad_by_freq:
        raise NotImplementedError("embedding_bag has no scale_grad_by_freq on Paddle")
    indices = input.flatten()
    if input.ndim == 2:
        bounds = np.arange(input.shape[0] + 1) * input.shape[1]
    elif offsets is None:
        raise ValueError("a flat input needs `offsets`")
    else:
        bounds = offsets.numpy() if include_last_offset else np.append(offsets.numpy(), indices.shape[0])
    rows = embedding(indices, weight, None, max_norm, norm_type)
    if per_sample_weights is not None:
        rows = rows * per_sample_weights.reshape([-1, 1])
    # One row of slots for each bag. A slot that is unused, or holds padding, points at an added row of zeros.
    slots = bounds[:-1, None] + np.arange(max(np.diff(bounds).max(initial=0), 1))
    used = slots < bounds[1:, None]
    if padding_idx is not None:
        used &= np.append(indices.numpy(), -1)[np.where(used, slots, -1)] != padding_idx % weight.shape[0]
    rows = paddle.concat([rows, paddle.zeros_like(weight[:1])])
    bags = native.embedding(constant(np.where(used, slots, indices.shape[0]), rows, paddle.int64), rows)
    if mode == "max":
        best = choose(constant(used[..., None], bags, paddle.bool), bags, -np.inf).argmax(1, keepdim=True)
        return paddle.take_along_axis(bags, best, 1).squeeze(1)
    return bags.sum(1) if mode == "sum" else bags.sum(1) / constant(np.maximum(used.sum(1, keepdims=True), 1), bags)


def one_hot(input: Tensor, num_classes: int = -1) -> Tensor:
    if num_classes == -1:
        num_classes = int(input.max()) + 1
    if 0 in input.shape:
        return paddle.zeros([*input.shape, num_classes], paddle.int64)
    return native.one_hot(input, num_classes).astype(paddle.int64)
