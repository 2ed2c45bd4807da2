"""Padding, resizing and shuffling of images and volumes."""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import product
from operator import add
from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as native

from ._common import Size, Tensor, along, constant, per_dim, pick, widened

__all__ = """
    affine_grid channel_shuffle grid_sample interpolate native_channel_shuffle pad pixel_shuffle pixel_unshuffle
    upsample upsample_bilinear upsample_nearest
""".split()

_PAD_MODES = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}
_LINEAR_MODES = {"linear": 1, "bilinear": 2, "trilinear": 3, "bicubic": 2}


def pad(input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Tensor:
    if len(pad) % 2 or len(pad) > 2 * input.ndim:
        raise RuntimeError("Padding length must be even, and at most twice the input's dimensions")
    if mode != "constant" and mode not in _PAD_MODES:
        raise NotImplementedError(f"Unrecognised padding mode {mode}")
    result = input
    for back in range(len(pad) // 2):
        axis, before, after = input.ndim - 1 - back, int(pad[2 * back]), int(pad[2 * back + 1])
        if before or after:
            result = _pad_axis(result, axis, before, after, mode, value or 0)
    return input.clone() if result is input else result.contiguous() if paddle.in_dynamic_mode() else result


def _pad_axis(input: Tensor, axis: int, before: int, after: int, mode: str, value: float) -> Tensor:
    size, grow = input.shape[axis], (max(before, 0), max(after, 0))
    start, stop = max(-before, 0), size + min(after, 0)
    if mode == "constant":
        shapes = [[*input.shape[:axis], width, *input.shape[axis + 1 :]] for width in grow]
        left, right = (paddle.full(shape, value, input.dtype, device=input.place) for shape in shapes)
        padded = paddle.concat([left, input, right], axis)
        return padded if min(before, after) >= 0 else paddle.slice(padded, [axis], [start], [stop + sum(grow)]).clone()
    if mode == "circular":
        return pick(input, np.pad(np.arange(start, stop), grow, "wrap"), axis)
    if mode == "reflect" and max(grow) >= size:
        raise RuntimeError(f"Padding size should be less than the input dimension, but got {grow} for size {size}")
    return pick(input, np.pad(np.arange(size), grow, _PAD_MODES[mode])[start : stop + sum(grow)], axis)


def interpolate(
    input: Tensor,
    size: Size = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    dims, sizes = input.ndim - 2, list(input.shape[2:])
    if (size is None) == (scale_factor is None):
        raise ValueError("exactly one of size or scale_factor should be defined")
    if mode not in ("nearest", "nearest-exact", "area") and _LINEAR_MODES.get(mode) != dims:
        raise NotImplementedError(f"interpolate has no mode {mode!r} for {input.ndim}D input on Paddle")
    if align_corners is not None and mode not in _LINEAR_MODES:
        raise ValueError("align_corners can only be set with the modes linear, bilinear, bicubic and trilinear")
    if size is None:
        factors = list(scale_factor) if isinstance(scale_factor, list | tuple) else [scale_factor] * dims
        size = [math.floor(old * float(factor)) for old, factor in zip(sizes, factors, strict=True)]
    size = per_dim(size, dims)
    if mode == "area":
        from .pooling import adaptive_average

        return adaptive_average(dims, input, size)
    result = input if mode.startswith("nearest") else widened(input)
    for axis, (old, new) in enumerate(zip(sizes, size, strict=True), 2):
        step = old / new if scale_factor is None or recompute_scale_factor else 1 / float(factors[axis - 2])
        if mode.startswith("nearest"):
            result = pick(result, _nearest(old, new, step, mode == "nearest-exact"), axis)
            continue
        if align_corners:
            step = (old - 1) / (new - 1) if new > 1 else 0
        indices, weights = (_filtered if antialias else _taps)(old, new, step, mode == "bicubic", bool(align_corners))
        taps = zip(np.clip(indices, 0, old - 1), weights, strict=True)
        result = reduce(add, (pick(result, at, axis) * along(constant(w, result), axis, input.ndim) for at, w in taps))
    return result.astype(input.dtype)


def _nearest(old: int, new: int, step: float, exact: bool) -> Any:
    # torch rounds in single precision.
    positions = (np.arange(new, dtype=np.float32) + np.float32(0.5 * exact)) * np.float32(step)
    return np.minimum(positions.astype(np.int64), old - 1)


def _cubic(distance: Any, a: float, library: Any = np) -> Any:
    near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    far = a * (((distance - 5) * distance + 8) * distance - 4)
    return library.where(distance <= 1, near, library.where(distance <= 2, far, far * 0))


def _taps(old: int, new: int, step: float, cubic: bool, align_corners: bool) -> tuple[Any, Any]:
    """The source index and the weight of each tap of each output."""
    if old == new and not cubic:
        return np.arange(new)[None], np.ones((1, new))
    centres = np.arange(new) * step if align_corners else (np.arange(new) + 0.5) * step - 0.5
    if not cubic:
        centres = np.maximum(centres, 0)
    indices = np.floor(centres) + np.array([-1, 0, 1, 2] if cubic else [0, 1])[:, None]
    distance = np.abs(indices - centres)
    return indices, _cubic(distance, -0.75) if cubic else 1 - distance


def _filtered(old: int, new: int, step: float, cubic: bool, align_corners: bool) -> tuple[Any, Any]:
    """Like `_taps`, with the filter stretched over all the inputs that an output covers."""
    if old == new:
        return np.arange(new)[None], np.ones((1, new))
    stretch = max(step, 1)
    reach = stretch * (2 if cubic else 1)
    centres = (np.arange(new) + 0.5) * step
    indices = np.maximum(np.trunc(centres - reach + 0.5), 0) + np.arange(2 * math.ceil(reach) + 1)[:, None]
    distance = np.abs(indices + 0.5 - centres) / stretch
    weights = (_cubic(distance, -0.5) if cubic else np.maximum(1 - distance, 0)) * (indices < old)
    return indices, weights / weights.sum(0)


def upsample(
    input: Tensor, size: Size = None, scale_factor: Any = None, mode: str = "nearest", align_corners: bool | None = None
) -> Tensor:
    return interpolate(input, size, scale_factor, mode, align_corners)


def upsample_nearest(input: Tensor, size: Size = None, scale_factor: Any = None) -> Tensor:
    return interpolate(input, size, scale_factor)


def upsample_bilinear(input: Tensor, size: Size = None, scale_factor: Any = None) -> Tensor:
    return interpolate(input, size, scale_factor, "bilinear", align_corners=True)


def grid_sample(
    input: Tensor, grid: Tensor, mode: str = "bilinear", padding_mode: str = "zeros", align_corners: bool | None = None
) -> Tensor:
    if mode == "bicubic":
        return _bicubic_sample(input, grid, padding_mode, bool(align_corners))
    return native.grid_sample(input, grid, mode, padding_mode, bool(align_corners))


def _bicubic_sample(input: Tensor, grid: Tensor, padding_mode: str, align_corners: bool) -> Tensor:
    """Paddle lacks this mode, so each of the 16 neighbours is fetched as a nearest sample."""
    sizes = np.array([input.shape[3], input.shape[2]])
    half, middle = constant(np.maximum(sizes - align_corners, 1) / 2, grid), constant((sizes - 1) / 2, grid)
    position = grid * half + middle
    corner = position.detach().floor()
    weights = [
        _cubic((position - corner - offset) * (1 if offset < 1 else -1), -0.75, paddle) for offset in range(-1, 3)
    ]
    terms = []
    for x, y in product(range(4), repeat=2):
        at = (corner + constant([x - 1, y - 1], grid) - middle) / half
        neighbour = native.grid_sample(input, at, "nearest", padding_mode, align_corners)
        terms.append(neighbour * (weights[x][..., 0] * weights[y][..., 1]).unsqueeze(1))
    return reduce(add, terms)


def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    axes = [np.linspace(-1, 1, n) * (n > 1) * (1 if align_corners else (n - 1) / n) for n in size[2:]]
    points = np.stack([*np.meshgrid(*axes, indexing="ij")[::-1], np.ones(tuple(size[2:]))], -1)
    moved = paddle.matmul(constant(points.reshape(-1, len(axes) + 1), theta), theta, transpose_y=True)
    return moved.reshape([size[0], *size[2:], len(axes)])


def _regroup(input: Tensor, split: list[int], order: list[int], merged: list[int]) -> Tensor:
    leading = list(input.shape[:-3])
    parts = input.reshape([math.prod(leading), *split])
    return parts.transpose([0, *(axis + 1 for axis in order)]).reshape([*leading, *merged])


def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    (c, h, w), r = input.shape[-3:], upscale_factor
    return _regroup(input, [c // r**2, r, r, h, w], [0, 3, 1, 4, 2], [c // r**2, h * r, w * r])


def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    (c, h, w), r = input.shape[-3:], downscale_factor
    return _regroup(input, [c, h // r, r, w // r, r], [0, 2, 4, 1, 3], [c * r**2, h // r, w // r])


def channel_shuffle(input: Tensor, groups: int) -> Tensor:
    return pick(input, np.arange(input.shape[1]).reshape(groups, -1).T, 1)


native_channel_shuffle = channel_shuffle
