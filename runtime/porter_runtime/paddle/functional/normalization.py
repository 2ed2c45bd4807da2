"""Normalisation and distances."""

import math
from collections.abc import Sequence

import numpy as np
import paddle
import paddle.nn.functional as native

from .. import meta
from ..tensors.core import inexact, promote
from ..tensors.norms import vector_norm
from ..tensors.writing import write
from ._common import Tensor, along, kernel, pick, widened
from .spatial import pad

__all__ = """
    batch_norm cosine_similarity group_norm instance_norm layer_norm local_response_norm normalize pairwise_distance
    pdist rms_norm
""".split()


def moments(input: Tensor, axes: list[int]) -> tuple[Tensor, Tensor]:
    """The mean and the biased variance over `axes`, which are kept."""
    mean = input.mean(axes, keepdim=True)
    return mean, (input - mean).square().mean(axes, keepdim=True)


def scale_channels(input: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    """`input * weight + bias`, with one value of each for each channel."""
    if weight is not None:
        input = input * along(weight, 1, input.ndim).astype(input.dtype)
    return input if bias is None else input + along(bias, 1, input.ndim).astype(input.dtype)


def track(running: Tensor | None, value: Tensor, momentum: float) -> None:
    """Move a running statistic towards `value`."""
    if running is not None:
        with paddle.no_grad():
            write(running, running * (1 - momentum) + value.flatten().astype(running.dtype) * momentum)


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    if meta.is_meta(input):
        return meta.like(input)
    if 0 in input.shape:
        return scale_channels(input * 1, weight, bias)
    if not training:
        if running_mean is None or running_var is None:
            raise RuntimeError("running_mean and running_var must be defined in evaluation mode")
        # Copies, as a later training step would overwrite what the backward pass needs.
        centred = scale_channels(widened(input), None, -running_mean.detach())
        scale = paddle.rsqrt(widened(running_var.detach()) + eps)
        return scale_channels(centred, scale if weight is None else scale * weight, bias).astype(input.dtype)
    channels = input.shape[1]
    count = math.prod(input.shape) // channels
    if count == 1:
        raise ValueError(f"Expected more than 1 value per channel to train on, in an input of {list(input.shape)}")
    if running_mean is not None:
        # Whether Paddle's kernel tracks the biased variance depends on the device.
        mean, variance = moments(widened(input.detach()), [0, *range(2, input.ndim)])
        track(running_mean, mean, momentum)
        track(running_var, variance * (count / (count - 1)), momentum)
    blank = widened(paddle.zeros([channels], input.dtype, device=input.place))
    # The kernel gives neither parameter a gradient unless both want one.
    fused = weight is not None and bias is not None and weight.stop_gradient == bias.stop_gradient
    affine = (widened(weight), widened(bias)) if fused else (blank + 1, blank.clone())
    planes = input if input.ndim <= 5 else input.flatten(2)
    result = native.batch_norm(planes, blank, blank + 1, *affine, training=True, epsilon=eps)
    result = result if input.ndim <= 5 else result.reshape(input.shape)
    return result if fused else scale_channels(result, weight, bias)


def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    if not use_input_stats:
        return batch_norm(input, running_mean, running_var, weight, bias, False, momentum, eps)
    count = math.prod(input.shape[2:])
    if count == 1:
        raise ValueError(f"Expected more than 1 spatial element to train on, in an input of {list(input.shape)}")
    wide = widened(input)
    mean, variance = moments(wide, list(range(2, input.ndim)))
    track(running_mean, mean.mean(0), momentum)
    track(running_var, variance.mean(0) * (count / (count - 1)), momentum)
    return scale_channels((wide - mean) * paddle.rsqrt(variance + eps), weight, bias).astype(input.dtype)


@kernel
def group_norm(
    input: Tensor, num_groups: int, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    if input.shape[1] % num_groups:
        raise RuntimeError(f"Expected channels to be divisible by num_groups={num_groups}, got {list(input.shape)}")
    groups = input.reshape([input.shape[0], num_groups, math.prod(input.shape[1:]) // num_groups])
    return scale_channels(layer_norm(groups, groups.shape[2:], eps=eps).reshape(input.shape), weight, bias)


def _trailing_axes(input: Tensor, normalized_shape: Sequence[int]) -> list[int]:
    if list(input.shape[-len(normalized_shape) :]) != list(normalized_shape):
        raise RuntimeError(f"Given normalized_shape={list(normalized_shape)}, got input of size {list(input.shape)}")
    return list(range(-len(normalized_shape), 0))


@kernel
def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    axes = _trailing_axes(input, normalized_shape)
    if input.ndim > len(axes) and 0 not in input.shape and 0 < eps <= 1e-3:
        flat = [part if part is None or part.ndim == 1 else part.flatten() for part in (weight, bias)]
        return paddle._C_ops.layer_norm(input, *flat, eps, input.ndim - len(axes))
    mean, variance = moments(widened(input), axes)
    result = ((widened(input) - mean) * paddle.rsqrt(variance + eps)).astype(input.dtype)
    result = result if weight is None else result * weight
    return result if bias is None else result + bias


@kernel
def rms_norm(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    wide = widened(input)
    eps = paddle.finfo(wide.dtype).eps if eps is None else eps
    result = wide * paddle.rsqrt(wide.square().mean(_trailing_axes(input, normalized_shape), keepdim=True) + eps)
    return (result if weight is None else result * weight.astype(result.dtype)).astype(input.dtype)


def local_response_norm(input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0) -> Tensor:
    if input.ndim < 3:
        raise ValueError(f"the input needs 3 dimensions or more, and has {input.ndim}")
    if 0 in input.shape:
        return input
    squares = pad(input.square(), [0, 0] * (input.ndim - 2) + [size // 2, (size - 1) // 2])
    total: Tensor = sum(squares[:, start : start + input.shape[1]] for start in range(size))
    mean = total / size if input.is_floating_point() else total // size
    return inexact(input) / (inexact(mean) * alpha + k) ** beta


@kernel
def normalize(input: Tensor, p: float = 2.0, dim: int = 1, eps: float = 1e-12) -> Tensor:
    return input / vector_norm(input, p, dim, keepdim=True).clip(min=eps)


def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    units = []
    for vectors in paddle.broadcast_tensors(list(promote(x1, x2))):
        length = vector_norm(vectors, 2, dim, keepdim=True)
        units.append(vectors / (length + (length.clip(min=eps) - length).detach()))
    return (units[0] * units[1]).sum(dim)


def pairwise_distance(x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False) -> Tensor:
    x1, x2 = promote(x1, x2, inexact=True)
    return vector_norm(x1 - x2 + eps, p, -1, keepdim)


def pdist(input: Tensor, p: float = 2.0) -> Tensor:
    first, second = np.triu_indices(input.shape[0], 1)
    return vector_norm(pick(input, first, 0) - pick(input, second, 0), p, -1)
