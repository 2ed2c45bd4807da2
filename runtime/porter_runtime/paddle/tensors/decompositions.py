"""QR, singular values and eigenvalues, and what is computed from them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import paddle

from . import dtypes, factories, pointwise, shapes
from .core import (
    Tensor,
    cast,
    choose,
    conjugate,
    constant_of,
    count,
    filled,
    flat,
    is_complex,
    named,
    operand,
    reshaped,
    same,
    tracks_gradient,
)
from .matrices import dagger, diagonal_of, eye_like, from_triangle, in_linalg, no_errors
from .products import matmul
from .registry import FUNCTIONS, define, operator
from .solvers import inv, solve


@in_linalg()
def qr(A: Tensor, mode: str = "reduced") -> Any:
    if count(A):
        Q, R = paddle.linalg.qr(A, "complete" if mode == "complete" else "reduced")
    else:
        width = A.shape[-2] if mode == "complete" else min(A.shape[-2:])
        Q = constant_of(A, [], 0) + eye_like(A, A.shape[-2], width)
        R = constant_of(A, [*A.shape[:-2], width, A.shape[-1]], 0)
    return named("linalg_qr", Q=constant_of(A, [0], 0) if mode == "r" else Q, R=R)


define("qr", lambda input, some=True: qr(input, "reduced" if some else "complete"))


@operator()
def geqrf(input: Tensor) -> Any:
    # Paddle does not hand out LAPACK's reflectors, and torch has no gradient for them.
    packed, tau = np.linalg.qr(input.numpy(), "raw")
    a, tau = (factories.from_host(part, input.dtype, input.place) for part in (packed.swapaxes(-2, -1), tau))
    return named("geqrf", a=constant_of(input, [], 0) + a, tau=constant_of(input, [], 0) + tau)


def _reflected(A: Tensor, tau: Tensor, columns: int) -> Tensor:
    """The first `columns` of the product of the Householder reflections in `A` and `tau`."""
    vectors = paddle.tril(A, -1) + eye_like(A, *A.shape[-2:])
    result = eye_like(A, A.shape[-2], columns) + constant_of(A, [], 0)
    for column in reversed(range(tau.shape[-1])):
        vector = vectors[..., column : column + 1]
        result = result - tau[..., column, None, None] * matmul(vector, matmul(dagger(vector), result))
    return result


@in_linalg()
def householder_product(A: Tensor, tau: Tensor) -> Tensor:
    return _reflected(A, tau, A.shape[-1])


define("orgqr", lambda input, input2: householder_product(input, input2))


@operator()
def ormqr(input: Tensor, input2: Tensor, input3: Tensor, left: bool = True, transpose: bool = False) -> Tensor:
    Q = _reflected(input, input2, input.shape[-2])
    Q = dagger(Q) if transpose else Q
    return matmul(Q, input3) if left else matmul(input3, Q)


@in_linalg()
def svd(A: Tensor, full_matrices: bool = True, *, driver: str | None = None) -> Any:
    rows, columns = A.shape[-2:]
    if count(A):
        U, S, Vh = paddle.linalg.svd(A, full_matrices and rows != columns)
    else:
        rank, zero = min(rows, columns), constant_of(A, [], 0)
        U = zero + eye_like(A, rows, rows if full_matrices else rank)
        Vh = zero + eye_like(A, columns if full_matrices else rank, columns)
        S = FUNCTIONS["real"](constant_of(A, [*A.shape[:-2], rank], 0))
    return named("linalg_svd", U=U, S=S, Vh=Vh)


@in_linalg()
def svdvals(A: Tensor, *, driver: str | None = None) -> Tensor:
    U, S, Vh = svd(A.detach(), False)
    if not tracks_gradient(A):
        return S
    # Paddle's gradient divides by the gaps between singular values even when only the values are used.
    return S + FUNCTIONS["real"](diagonal_of(matmul(matmul(dagger(U), A - A.detach()), dagger(Vh))))


def _old_svd(input: Tensor, some: bool = True, compute_uv: bool = True) -> Any:
    U, S, Vh = svd(input, not some or not compute_uv)
    return named("svd", U=U if compute_uv else U * 0, S=S, V=dagger(Vh) if compute_uv else Vh * 0)


define("svd", _old_svd)


@operator()
def svd_lowrank(A: Tensor, q: int | None = 6, niter: int | None = 2, M: Tensor = None) -> tuple[Tensor, ...]:
    # The exact leading part is what torch's random projections approximate.
    return tuple(part[..., : 6 if q is None else q] for part in _old_svd(A if M is None else A - M))


@operator()
def pca_lowrank(A: Tensor, q: int | None = None, center: bool = True, niter: int = 2) -> tuple[Tensor, ...]:
    return tuple(svd_lowrank(A, q, M=FUNCTIONS["mean"](A, -2, True) if center else None))


@in_linalg()
def eigh(A: Tensor, UPLO: str = "L") -> Any:
    A = from_triangle(A, UPLO.upper() == "U")
    values, vectors = paddle.linalg.eigh(A.detach()) if count(A) else (FUNCTIONS["real"](diagonal_of(A)), A)
    if count(A) and tracks_gradient(A):
        shifts, turns = _eigen_changes(A, values, vectors, dagger(vectors))
        values, vectors = values + FUNCTIONS["real"](shifts), vectors + turns
    return named("linalg_eigh", eigenvalues=values, eigenvectors=vectors)


def _eigen_changes(A: Tensor, values: Tensor, vectors: Tensor, inverse: Tensor) -> tuple[Tensor, Tensor]:
    """Zeros that carry the derivatives of the eigenvalues and unit eigenvectors. Paddle's are wrong for a batch."""
    change = matmul(matmul(inverse, A - A.detach()), vectors)
    gaps = values.unsqueeze(-2) - values.unsqueeze(-1)
    turns = matmul(vectors, pointwise.mul(change, choose(same(gaps, 0), 0, pointwise.div(1, gaps))))
    stretch = FUNCTIONS["real"]((conjugate(vectors) * turns).sum(-2, keepdim=True))
    return diagonal_of(change), turns - pointwise.mul(vectors, stretch)


@in_linalg()
def eigvalsh(A: Tensor, UPLO: str = "L") -> Tensor:
    return eigh(A, UPLO).eigenvalues


@in_linalg()
def eig(A: Tensor) -> Any:
    wide = cast(A, dtypes.to_complex(A.dtype))
    values, vectors = paddle.linalg.eig(A.detach()) if count(A) else (diagonal_of(wide), wide.clone())
    if count(A) and tracks_gradient(A):
        shifts, turns = _eigen_changes(wide, values, vectors, pinv(vectors))
        values, vectors = values + shifts, vectors + turns
    return named("linalg_eig", eigenvalues=values, eigenvectors=vectors)


@in_linalg()
def eigvals(A: Tensor) -> Tensor:
    return eig(A).eigenvalues


def _significant(A: Tensor, values: Tensor, atol: Any, rtol: Any) -> Tensor:
    """Which singular values count as more than zero."""
    if rtol is None:
        default = paddle.finfo(values.dtype).eps * max(A.shape[-2:])
        rtol = default if atol is None else choose(operand(atol, values) > 0, 0, filled(values, [], default))
    floor = paddle.maximum(operand(0 if atol is None else atol, values), operand(rtol, values) * values.max(-1))
    return values > floor[..., None]


@in_linalg()
def matrix_rank(A: Tensor, tol: Any = None, hermitian: bool = False, *, atol: Any = None, rtol: Any = None) -> Tensor:
    if not count(A):
        return cast(no_errors(A), paddle.int64)
    values = paddle.abs(eigvalsh(A.detach())) if hermitian else svdvals(A.detach())
    return _significant(A, values, *((atol, rtol) if tol is None else (tol, 0))).sum(-1)


@in_linalg()
def pinv(A: Tensor, rcond: Any = None, hermitian: bool = False, *, atol: Any = None, rtol: Any = None) -> Tensor:
    if not count(A):
        return dagger(A).clone()
    fixed = from_triangle(A.detach(), False) if hermitian else A.detach()
    U, S, Vh = svd(fixed, False)
    kept = _significant(A, S, atol, rtol if rcond is None else rcond)
    P = matmul(pointwise.mul(dagger(Vh), choose(kept, 1 / S, 0)[..., None, :]), dagger(U))
    if not tracks_gradient(A):
        return P
    # The derivative of the pseudo-inverse at constant rank (Golub and Pereyra, 1973), applied to a change of zero.
    change, Ph = A - A.detach(), dagger(P)
    rows, columns = eye_like(A, A.shape[-2]) - A.detach() @ P, eye_like(A, A.shape[-1]) - P @ A.detach()
    return P - P @ change @ P + P @ Ph @ dagger(change) @ rows + columns @ dagger(change) @ Ph @ P


define("pinverse", lambda input, rcond=1e-15: pinv(input, rcond))


@in_linalg()
def lstsq(
    A: Tensor, B: Tensor = None, rcond: float | None = None, *, driver: str | None = None, b: Tensor = None
) -> Any:
    B = b if B is None else B
    vector = B.ndim == 1 or list(B.shape) == list(A.shape[:-1])
    columns = B.unsqueeze(-1) if vector else B
    driver = driver or ("gelsy" if A.place.is_cpu_place() else "gels")
    solution, rank = matmul(pinv(A, rcond), columns), matrix_rank(A, rtol=rcond)
    nothing = FUNCTIONS["real"](constant_of(solution, [0], 0))
    full_rank = A.shape[-2] > A.shape[-1] and driver != "gelsy" and bool((rank == A.shape[-1]).all())
    return named(
        "linalg_lstsq",
        solution=solution[..., 0] if vector else solution,
        residuals=(paddle.abs(matmul(A, solution) - columns) ** 2).sum(-2) if full_rank else nothing,
        rank=filled(rank, [0], 0) if driver == "gels" else rank,
        singular_values=svdvals(A.detach()) if driver in ("gelsd", "gelss") else nothing.detach(),
    )


@in_linalg("matrix_power")
def matrix_power(A: Tensor, n: int) -> Tensor:
    result, square = eye_like(A, A.shape[-1]) + constant_of(A, [], 0), inv(A) if n < 0 else A
    for bit in range(abs(n).bit_length()):
        square = matmul(square, square) if bit else square
        result = matmul(result, square) if abs(n) >> bit & 1 else result
    return result


@in_linalg("matrix_exp")
def matrix_exp(A: Tensor) -> Tensor:
    if not count(A):
        return A.clone()
    halvings = max(math.frexp(paddle.abs(A).sum(-1).max().item())[1] + 1, 0)
    small = cast(A, paddle.complex128 if is_complex(A) else paddle.float64) / 2.0**halvings
    result = identity = eye_like(small, A.shape[-1])
    for order in range(14, 0, -1):
        result = identity + matmul(small, result) / order
    return cast(matrix_power(result, 2**halvings), A.dtype)


@in_linalg()
def tensorinv(A: Tensor, ind: int = 2) -> Tensor:
    side = math.prod(A.shape[:ind])
    return reshaped(inv(reshaped(A, [side, side])), [*A.shape[ind:], *A.shape[:ind]])


@in_linalg()
def tensorsolve(A: Tensor, B: Tensor = None, dims: Sequence[int] | None = None, *, other: Tensor = None) -> Tensor:
    B = other if B is None else B
    A = shapes.movedim(A, dims, list(range(-len(dims), 0))) if dims else A
    return reshaped(solve(reshaped(A, [count(B)] * 2), flat(B)), A.shape[B.ndim :])
