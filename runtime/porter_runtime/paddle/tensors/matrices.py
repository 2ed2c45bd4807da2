"""What the modules of `torch.linalg` share."""

from typing import Any

import numpy as np
import paddle

from . import shapes
from .core import Tensor, conjugate, expanded, filled, is_complex, place_of
from .registry import FUNCTIONS, Function, define


def in_linalg(aliases: str = "") -> Any:
    """Register in `torch.linalg`, where the matrix goes by the keyword `A` as well as `input`."""

    def register(function: Function) -> Function:
        def either(*args: Any, **kwargs: Any) -> Any:
            first = [kwargs.pop(name) for name in ("A", "input") if name in kwargs]
            return function(*first, *args, **kwargs)

        return define(f"linalg.{function.__name__} {aliases}", either)

    return register


def dagger(matrix: Tensor) -> Tensor:
    """The conjugate transpose, as a copy: several of Paddle's gradients misread a strided operand."""
    return conjugate(shapes.transpose(matrix, -2, -1).clone())


def diagonal_of(matrix: Tensor) -> Tensor:
    return shapes.diagonal(matrix, 0, -2, -1)


def eye_like(like: Tensor, rows: int, columns: int | None = None) -> Tensor:
    eye = FUNCTIONS["eye"](rows, columns, dtype=like.dtype, device=place_of(like))
    return expanded(eye, [*like.shape[:-2], *eye.shape])


def no_errors(matrix: Tensor) -> Tensor:
    return filled(matrix, matrix.shape[:-2], 0, paddle.int32)


def batched(*matrices: Tensor) -> list[Tensor]:
    batch = np.broadcast_shapes(*(tuple(matrix.shape[:-2]) for matrix in matrices))
    return [expanded(matrix, [*batch, *matrix.shape[-2:]]) for matrix in matrices]


def through_reals(kernel: Function, *matrices: Tensor) -> Tensor:
    """Apply a kernel that Paddle has only for real matrices, writing each a + bi as the block [[a, -b], [b, a]]."""
    if not is_complex(matrices[0]):
        return kernel(*matrices)

    def blocks(matrix: Tensor) -> Tensor:
        a, b = paddle.real(matrix), paddle.imag(matrix)
        rows = paddle.stack([paddle.stack([a, -b], -1), paddle.stack([b, a], -1)], -3)
        return rows.reshape([*matrix.shape[:-2], 2 * matrix.shape[-2], 2 * matrix.shape[-1]])

    result = kernel(*map(blocks, matrices))
    return paddle.complex(result[..., ::2, ::2].clone(), result[..., 1::2, ::2].clone())


def from_triangle(A: Tensor, upper: bool) -> Tensor:
    """The Hermitian matrix that one triangle of `A` describes, with torch's symmetric gradient."""
    half = paddle.tril(dagger(A) if upper else A).detach()
    whole = half + dagger(paddle.tril(half, -1)) + (A - A.detach())
    return (whole + dagger(whole)) / 2
