"""Decompositions and solvers: `torch.linalg`, and their older names in `torch`."""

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
    expanded,
    filled,
    flat,
    is_complex,
    named,
    operand,
    place_of,
    reshaped,
    same,
    tracks_gradient,
    with_zero_gradient,
)
from .products import matmul
from .registry import FUNCTIONS, Function, define, operator


def _linalg(aliases: str = "") -> Any:
    """Register in `torch.linalg`, where the matrix goes by the keyword `A` as well as `input`."""

    def register(function: Function) -> Function:
        def either(*args: Any, **kwargs: Any) -> Any:
            first = [kwargs.pop(name) for name in ("A", "input") if name in kwargs]
            return function(*first, *args, **kwargs)

        return define(f"linalg.{function.__name__} {aliases}", either)

    return register


def _adjoint(matrix: Tensor) -> Tensor:
    # A copy, because the gradients of several of Paddle's solvers misread a strided operand.
    return conjugate(shapes.transpose(matrix, -2, -1).clone())


def _diagonal(matrix: Tensor) -> Tensor:
    return shapes.diagonal(matrix, 0, -2, -1)


def _identity(like: Tensor, rows: int, columns: int | None = None) -> Tensor:
    eye = FUNCTIONS["eye"](rows, columns, dtype=like.dtype, device=place_of(like))
    return expanded(eye, [*like.shape[:-2], *eye.shape])


def _no_errors(matrix: Tensor) -> Tensor:
    return filled(matrix, matrix.shape[:-2], 0, paddle.int32)


def _batched(*matrices: Tensor) -> list[Tensor]:
    batch = np.broadcast_shapes(*(tuple(matrix.shape[:-2]) for matrix in matrices))
    return [expanded(matrix, [*batch, *matrix.shape[-2:]]) for matrix in matrices]


def _hermitian(A: Tensor, upper: bool) -> Tensor:
    """The Hermitian matrix that one triangle of `A` describes, with torch's symmetric gradient."""
    half = paddle.tril(_adjoint(A) if upper else A).detach()
    whole = half + _adjoint(paddle.tril(half, -1)) + (A - A.detach())
    return (whole + _adjoint(whole)) / 2


define(
    "linalg.diagonal",
    lambda A=None, *, offset=0, dim1=-2, dim2=-1, input=None: shapes.diagonal(
        A if input is None else input, offset, dim1, dim2
    ),
)


@_linalg("inverse")
def inv(A: Tensor) -> Tensor:
    return paddle.linalg.inv(A) if count(A) else A.clone()


@_linalg()
def inv_ex(A: Tensor, *, check_errors: bool = False) -> Any:
    info = lu_factor_ex(A.detach(), check_errors=check_errors).info
    singular = (info != 0)[..., None, None]
    return named(
        "linalg_inv_ex",
        inverse=choose(singular, math.nan, inv(choose(singular, _identity(A, A.shape[-1]), A))),
        info=info,
    )


@_linalg("det")
def det(A: Tensor) -> Tensor:
    return paddle.linalg.det(A) if count(A) else constant_of(A, A.shape[:-2], 1)


@_linalg("slogdet")
def slogdet(A: Tensor) -> Any:
    if not count(A):
        return named("linalg_slogdet", sign=det(A), logabsdet=FUNCTIONS["real"](det(A)) * 0)
    sign, size = paddle.compat.slogdet(A.detach() if is_complex(A) else A)
    if is_complex(A) and tracks_gradient(A):
        # Paddle's complex gradient leaves out the sign.
        change = _diagonal(matmul(inv(A.detach()), A - A.detach())).sum(-1)
        sign, size = sign + pointwise.mul(sign * 1j, paddle.imag(change)), pointwise.add(size, change)
    return named("linalg_slogdet", sign=sign, logabsdet=FUNCTIONS["real"](size))


@operator()
def logdet(input: Tensor) -> Tensor:
    sign, size = slogdet(input)
    return pointwise.add(size, paddle.log(sign)) if is_complex(input) else choose(sign < 0, math.nan, size)


@_linalg()
def cholesky(A: Tensor, *, upper: bool = False) -> Tensor:
    return paddle.linalg.cholesky(_hermitian(A, upper), upper) if count(A) else A.clone()


@_linalg()
def cholesky_ex(A: Tensor, *, upper: bool = False, check_errors: bool = False) -> Any:
    try:
        return named("linalg_cholesky_ex", L=cholesky(A, upper=upper), info=_no_errors(A))
    except (ValueError, RuntimeError):
        if check_errors:
            raise
    side, full = A.shape[-1], _hermitian(A.detach(), upper)
    info = _no_errors(A)
    for order in range(side, 0, -1):
        info = choose(eigvalsh(full[..., :order, :order])[..., 0] <= 0, order, info)
    factor = cholesky(choose((info != 0)[..., None, None], _identity(A, side), A), upper=upper)
    return named("linalg_cholesky_ex", L=factor, info=info)


define("cholesky", lambda input, upper=False: cholesky(input, upper=upper))
define("cholesky_inverse", lambda input, upper=False: cholesky_solve(_identity(input, input.shape[-1]), input, upper))


@operator()
def cholesky_solve(input: Tensor, input2: Tensor, upper: bool = False) -> Tensor:
    lower = _adjoint(input2) if upper else input2
    # torch's gradient takes the factor for a full matrix.
    lower = paddle.tril(lower).detach() + (lower - lower.detach())
    return (
        _solved(matmul(lower, _adjoint(lower)), input)
        if tracks_gradient(lower)
        else solve_triangular(_adjoint(lower), solve_triangular(lower, input, upper=False), upper=True)
    )


def _solved(A: Tensor, B: Tensor) -> Tensor:
    A, B = _system(A, B)
    return paddle.linalg.solve(A, B) if count(B) else matmul(A, B)


def _system(A: Tensor, B: Tensor) -> list[Tensor]:
    """Both sides with one batch shape. Paddle's solvers crash in backward when only `A` needs a gradient."""
    return _batched(A, with_zero_gradient(B, A) if B.stop_gradient else B)


@_linalg()
def solve(A: Tensor, B: Tensor, *, left: bool = True) -> Tensor:
    if B.ndim == 1 or list(B.shape) == list(A.shape[:-1]):
        return _solved(A, B.unsqueeze(-1))[..., 0]
    return _solved(A, B) if left else _adjoint(_solved(_adjoint(A), _adjoint(B)))


@_linalg()
def solve_ex(A: Tensor, B: Tensor, *, left: bool = True, check_errors: bool = False) -> Any:
    return named("linalg_solve_ex", result=solve(A, B, left=left), info=_no_errors(A))


@_linalg()
def solve_triangular(A: Tensor, B: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False) -> Tensor:
    if not left:
        return _adjoint(solve_triangular(_adjoint(A), _adjoint(B), upper=not upper, unitriangular=unitriangular))
    A, B = _system(A, B)
    if A.shape[-1] == 1:
        # Paddle's gradient reads uninitialised memory at this size.
        return with_zero_gradient(B.clone(), A) if unitriangular else B / A
    return paddle.linalg.triangular_solve(A, B, upper, False, unitriangular) if count(B) else matmul(A, B)


@operator()
def triangular_solve(
    input: Tensor, A: Tensor, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> Any:
    solution = solve_triangular(
        shapes.transpose(A, -2, -1) if transpose else A, input, upper=upper != transpose, unitriangular=unitriangular
    )
    return named("triangular_solve", solution=solution, cloned_coefficient=_batched(A, input)[0].clone())


@_linalg()
def lu_factor_ex(A: Tensor, *, pivot: bool = True, check_errors: bool = False) -> Any:
    if not count(A):
        pivots = filled(A, [*A.shape[:-2], min(A.shape[-2:])], 0, paddle.int32)
        return named("linalg_lu_factor_ex", LU=A.clone(), pivots=pivots, info=_no_errors(A))
    packed, pivots, info = paddle.linalg.lu(A, pivot, get_infos=True)
    if check_errors and info.any():
        raise RuntimeError("linalg.lu_factor: the matrix is singular")
    return named("linalg_lu_factor_ex", LU=packed, pivots=pivots, info=info.reshape(A.shape[:-2]))


@_linalg()
def lu_factor(A: Tensor, *, pivot: bool = True) -> Any:
    packed, pivots, _ = lu_factor_ex(A, pivot=pivot)
    return named("linalg_lu_factor", LU=packed, pivots=pivots)


define("lu", lambda A, pivot=True, get_infos=False: tuple(lu_factor_ex(A, pivot=pivot))[: 3 if get_infos else 2])


def _permutation(pivots: Tensor, like: Tensor) -> Tensor:
    """The matrix of LAPACK's row swaps."""
    rows, swaps = like.shape[-2], pivots.numpy()
    order = np.tile(np.arange(rows), (*swaps.shape[:-1], 1))
    for *batch, row in np.ndindex(swaps.shape):
        line, other = order[tuple(batch)], swaps[(*batch, row)] - 1
        line[[row, other]] = line[[other, row]]
    return factories.from_host(np.eye(rows)[order].swapaxes(-2, -1), like.dtype, like.place)


@operator()
def lu_unpack(LU_data: Tensor, LU_pivots: Tensor, unpack_data: bool = True, unpack_pivots: bool = True) -> Any:
    rows, rank, nothing = LU_data.shape[-2], min(LU_data.shape[-2:]), filled(LU_data, [0], 0)
    return named(
        "lu_unpack",
        P=_permutation(LU_pivots, LU_data) if unpack_pivots else nothing,
        L=paddle.tril(LU_data[..., :rank], -1) + _identity(LU_data, rows, rank) if unpack_data else nothing,
        U=paddle.triu(LU_data[..., :rank, :]) if unpack_data else nothing,
    )


@_linalg()
def lu(A: Tensor, *, pivot: bool = True) -> Any:
    return lu_unpack(*lu_factor(A, pivot=pivot), unpack_pivots=pivot)


@operator(module="linalg")
def lu_solve(LU: Tensor, pivots: Tensor, B: Tensor, *, left: bool = True, adjoint: bool = False) -> Tensor:
    if not left:
        return _adjoint(lu_solve(LU, pivots, _adjoint(B), adjoint=not adjoint))
    order = _permutation(pivots, LU)
    if adjoint:
        half = solve_triangular(_adjoint(LU), B, upper=False)
        return matmul(order, solve_triangular(_adjoint(LU), half, upper=True, unitriangular=True))
    return solve_triangular(
        LU, solve_triangular(LU, matmul(_adjoint(order), B), upper=False, unitriangular=True), upper=True
    )


define("lu_solve", lambda input, LU_data, LU_pivots: lu_solve(LU_data, LU_pivots, input))


@_linalg()
def qr(A: Tensor, mode: str = "reduced") -> Any:
    if count(A):
        Q, R = paddle.linalg.qr(A, "complete" if mode == "complete" else "reduced")
    else:
        width = A.shape[-2] if mode == "complete" else min(A.shape[-2:])
        Q = constant_of(A, [], 0) + _identity(A, A.shape[-2], width)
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
    vectors = paddle.tril(A, -1) + _identity(A, *A.shape[-2:])
    result = _identity(A, A.shape[-2], columns) + constant_of(A, [], 0)
    for column in reversed(range(tau.shape[-1])):
        vector = vectors[..., column : column + 1]
        result = result - tau[..., column, None, None] * matmul(vector, matmul(_adjoint(vector), result))
    return result


@_linalg()
def householder_product(A: Tensor, tau: Tensor) -> Tensor:
    return _reflected(A, tau, A.shape[-1])


define("orgqr", lambda input, input2: householder_product(input, input2))


@operator()
def ormqr(input: Tensor, input2: Tensor, input3: Tensor, left: bool = True, transpose: bool = False) -> Tensor:
    Q = _reflected(input, input2, input.shape[-2])
    Q = _adjoint(Q) if transpose else Q
    return matmul(Q, input3) if left else matmul(input3, Q)


@_linalg()
def svd(A: Tensor, full_matrices: bool = True, *, driver: str | None = None) -> Any:
    rows, columns = A.shape[-2:]
    if count(A):
        U, S, Vh = paddle.linalg.svd(A, full_matrices and rows != columns)
    else:
        rank, zero = min(rows, columns), constant_of(A, [], 0)
        U = zero + _identity(A, rows, rows if full_matrices else rank)
        Vh = zero + _identity(A, columns if full_matrices else rank, columns)
        S = FUNCTIONS["real"](constant_of(A, [*A.shape[:-2], rank], 0))
    return named("linalg_svd", U=U, S=S, Vh=Vh)


@_linalg()
def svdvals(A: Tensor, *, driver: str | None = None) -> Tensor:
    U, S, Vh = svd(A.detach(), False)
    if not tracks_gradient(A):
        return S
    # Paddle's gradient divides by the gaps between singular values even when only the values are used.
    return S + FUNCTIONS["real"](_diagonal(matmul(matmul(_adjoint(U), A - A.detach()), _adjoint(Vh))))


def _old_svd(input: Tensor, some: bool = True, compute_uv: bool = True) -> Any:
    U, S, Vh = svd(input, not some or not compute_uv)
    return named("svd", U=U if compute_uv else U * 0, S=S, V=_adjoint(Vh) if compute_uv else Vh * 0)


define("svd", _old_svd)


@operator()
def svd_lowrank(A: Tensor, q: int | None = 6, niter: int | None = 2, M: Tensor = None) -> tuple[Tensor, ...]:
    # The exact leading part is what torch's random projections approximate.
    return tuple(part[..., : 6 if q is None else q] for part in _old_svd(A if M is None else A - M))


@operator()
def pca_lowrank(A: Tensor, q: int | None = None, center: bool = True, niter: int = 2) -> tuple[Tensor, ...]:
    return tuple(svd_lowrank(A, q, M=FUNCTIONS["mean"](A, -2, True) if center else None))


@_linalg()
def eigh(A: Tensor, UPLO: str = "L") -> Any:
    A = _hermitian(A, UPLO.upper() == "U")
    values, vectors = paddle.linalg.eigh(A.detach()) if count(A) else (FUNCTIONS["real"](_diagonal(A)), A)
    if count(A) and tracks_gradient(A):
        shifts, turns = _eigen_changes(A, values, vectors, _adjoint(vectors))
        values, vectors = values + FUNCTIONS["real"](shifts), vectors + turns
    return named("linalg_eigh", eigenvalues=values, eigenvectors=vectors)


def _eigen_changes(A: Tensor, values: Tensor, vectors: Tensor, inverse: Tensor) -> tuple[Tensor, Tensor]:
    """Zeros that carry the derivatives of the eigenvalues and unit eigenvectors. Paddle's are wrong for a batch."""
    change = matmul(matmul(inverse, A - A.detach()), vectors)
    gaps = values.unsqueeze(-2) - values.unsqueeze(-1)
    turns = matmul(vectors, pointwise.mul(change, choose(same(gaps, 0), 0, pointwise.div(1, gaps))))
    stretch = FUNCTIONS["real"]((conjugate(vectors) * turns).sum(-2, keepdim=True))
    return _diagonal(change), turns - pointwise.mul(vectors, stretch)


@_linalg()
def eigvalsh(A: Tensor, UPLO: str = "L") -> Tensor:
    return eigh(A, UPLO).eigenvalues


@_linalg()
def eig(A: Tensor) -> Any:
    wide = cast(A, dtypes.to_complex(A.dtype))
    values, vectors = paddle.linalg.eig(A.detach()) if count(A) else (_diagonal(wide), wide.clone())
    if count(A) and tracks_gradient(A):
        shifts, turns = _eigen_changes(wide, values, vectors, pinv(vectors))
        values, vectors = values + shifts, vectors + turns
    return named("linalg_eig", eigenvalues=values, eigenvectors=vectors)


@_linalg()
def eigvals(A: Tensor) -> Tensor:
    return eig(A).eigenvalues


def _significant(A: Tensor, values: Tensor, atol: Any, rtol: Any) -> Tensor:
    """Which singular values count as more than zero."""
    if rtol is None:
        default = paddle.finfo(values.dtype).eps * max(A.shape[-2:])
        rtol = default if atol is None else choose(operand(atol, values) > 0, 0, filled(values, [], default))
    floor = paddle.maximum(operand(0 if atol is None else atol, values), operand(rtol, values) * values.max(-1))
    return values > floor[..., None]


@_linalg()
def matrix_rank(A: Tensor, tol: Any = None, hermitian: bool = False, *, atol: Any = None, rtol: Any = None) -> Tensor:
    if not count(A):
        return cast(_no_errors(A), paddle.int64)
    values = paddle.abs(eigvalsh(A.detach())) if hermitian else svdvals(A.detach())
    return _significant(A, values, *((atol, rtol) if tol is None else (tol, 0))).sum(-1)


@_linalg()
def pinv(A: Tensor, rcond: Any = None, hermitian: bool = False, *, atol: Any = None, rtol: Any = None) -> Tensor:
    if not count(A):
        return _adjoint(A).clone()
    fixed = _hermitian(A.detach(), False) if hermitian else A.detach()
    U, S, Vh = svd(fixed, False)
    kept = _significant(A, S, atol, rtol if rcond is None else rcond)
    P = matmul(pointwise.mul(_adjoint(Vh), choose(kept, 1 / S, 0)[..., None, :]), _adjoint(U))
    if not tracks_gradient(A):
        return P
    # The derivative of the pseudo-inverse at constant rank (Golub and Pereyra, 1973), applied to a change of zero.
    change, Ph = A - A.detach(), _adjoint(P)
    rows, columns = _identity(A, A.shape[-2]) - A.detach() @ P, _identity(A, A.shape[-1]) - P @ A.detach()
    return P - P @ change @ P + P @ Ph @ _adjoint(change) @ rows + columns @ _adjoint(change) @ Ph @ P


define("pinverse", lambda input, rcond=1e-15: pinv(input, rcond))


@_linalg()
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


@_linalg("matrix_power")
def matrix_power(A: Tensor, n: int) -> Tensor:
    result, square = _identity(A, A.shape[-1]) + constant_of(A, [], 0), inv(A) if n < 0 else A
    for bit in range(abs(n).bit_length()):
        square = matmul(square, square) if bit else square
        result = matmul(result, square) if abs(n) >> bit & 1 else result
    return result


@_linalg("matrix_exp")
def matrix_exp(A: Tensor) -> Tensor:
    if not count(A):
        return A.clone()
    halvings = max(math.frexp(paddle.abs(A).sum(-1).max().item())[1] + 1, 0)
    small = cast(A, paddle.complex128 if is_complex(A) else paddle.float64) / 2.0**halvings
    result = identity = _identity(small, A.shape[-1])
    for order in range(14, 0, -1):
        result = identity + matmul(small, result) / order
    return cast(matrix_power(result, 2**halvings), A.dtype)


@_linalg()
def tensorinv(A: Tensor, ind: int = 2) -> Tensor:
    side = math.prod(A.shape[:ind])
    return reshaped(inv(reshaped(A, [side, side])), [*A.shape[ind:], *A.shape[:ind]])


@_linalg()
def tensorsolve(A: Tensor, B: Tensor = None, dims: Sequence[int] | None = None, *, other: Tensor = None) -> Tensor:
    B = other if B is None else B
    A = shapes.movedim(A, dims, list(range(-len(dims), 0))) if dims else A
    return reshaped(solve(reshaped(A, [count(B)] * 2), flat(B)), A.shape[B.ndim :])
