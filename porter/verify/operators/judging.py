"""Judges a GPU's result by the CPU's, in the same dtype and in float64.

The error of each is its distance from float64, as a whole and at the worst element. The score is the GPU's error over
the largest of: half an epsilon, the CPU's error, and what rounding the inputs or scalars would do. The last two are
only worked out where the first does not settle it.
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import torch

from ..precision import TF32
from . import freedoms, references
from .calls import Call, Results, UncheckedError, is_inexact

_SINGLE = 2.0**-23
_LIMIT, _LIMIT_IN_HALF = 16, 4
_REORDERED = 8
"""How much more is allowed in sums that GPUs split, transform or iterate in ways of their own, and where a fused
optimizer works out its bias correction in float32."""
_TINY = 2.0**-126
_MASK, _BESIDE_A_MASK = -9e3, 1e3
_STEPS = re.compile(r"(_foreach_)?(floor|ceil|trunc|round|frac|sign|sgn|heaviside)_?$")
"""These are exact, and jump where an input is a whole number or a half."""
_QUOTIENTS = re.compile(r"(floor_divide|remainder|fmod)_?$")
"""These jump where a quotient is whole, and its rounding may tip that either way."""


class Verdict(NamedTuple):
    """Of the worst of a call's results."""

    excess: float
    """The score over its limit. Above 1 the result is wrong."""
    label: str = ""
    error: float = 0.0
    """Relative, as a whole or at the worst element."""
    allowed: float = 0.0
    flaw: str = ""
    """What is wrong, where that is no matter of degree."""
    is_coarse: bool = False
    """The flaw is a dtype with fewer digits."""
    is_blank: bool = False
    """All that was expected is zeros, which many a wrong kernel gives too."""


def judge(call: Call, got: Results, rounding: float = 0) -> Verdict:
    """`call` is on the host, as it was before the GPU made it. `rounding` is TF32's, if a setting allows that."""
    try:
        exact = expected(call)
    except UncheckedError:
        raise
    except Exception:
        # Some kernels insist on float32. The CPU's own result is then the measure.
        exact = _in_own_dtype(call)
    try:
        got = freedoms.settled(call, got)
    except (IndexError, RuntimeError):
        return Verdict(math.inf, "0", flaw="has a wrong shape, or an index that is out of range")
    # A later result may be a backend's scratch space, in a shape of its own.
    labels = [label for label in exact if label in got and (label[0] == "0" or got[label].shape == exact[label].shape)]
    if not labels:
        raise UncheckedError("gives nothing to compare")
    dtypes = {tensor.dtype for tensor in call.tensors()} | {each for each in call.arguments.values() if _is_dtype(each)}
    peers: list[Results] = []
    more = _peers(call, max(rounding, _SINGLE))
    # A result in a dtype that nobody named would be judged by a rounding of its own choice.
    is_doubted = "0" in labels and is_inexact(got["0"].dtype) and got["0"].dtype not in dtypes
    while True:
        verdicts = [_judged(call, label, got[label], exact[label], peers, rounding) for label in labels]
        worst = max(verdicts)
        if (worst.excess <= 1 and not is_doubted) or (peer := next(more, None)) is None:
            break
        peers.append(peer)
        is_doubted = False
    if worst.excess > 1:
        freedoms.refuse_races(call)
    if worst.flaw == _NOT_FINITE or not any(exact[label].isfinite().any() for label in labels if exact[label].numel()):
        inputs = (tensor.double() for tensor in call.tensors() if tensor.is_floating_point())
        if any((each.isnan() | each.isposinf()).any() for each in inputs) and call.operator.weight:
            raise UncheckedError("was given NaN or infinity")
    return worst._replace(is_blank=all(verdict.is_blank for verdict in verdicts))


def expected(call: Call) -> Results:
    """The results in float64."""
    return freedoms.settled(call, references.run(cast(call, torch.float64)))


def runs_on_cpu(call: Call) -> bool:
    """Whether the arguments are right, so that a GPU which refuses them is at fault."""
    with suppress(Exception):
        return references.run(call.mapped(torch.clone)) is not None
    return False


def _is_dtype(value: Any) -> bool:
    return isinstance(value, torch.dtype)


def cast(call: Call, real: Any) -> Call:
    """A copy in which all that rounds is at least as fine as `real`."""

    def finer(dtype: Any) -> Any:
        if not is_inexact(dtype) or torch.finfo(dtype).eps <= torch.finfo(real).eps:
            return dtype
        return real.to_complex() if dtype.is_complex else real

    return call.mapped(lambda tensor: tensor.to(finer(tensor.dtype), copy=True)).mapped(finer, torch.dtype)


def _in_own_dtype(call: Call) -> Results:
    try:
        return freedoms.settled(call, references.run(call.mapped(torch.clone)))
    except UncheckedError:
        raise
    except Exception as error:
        raise UncheckedError("does not run on the CPU") from error


def _peers(call: Call, rounding: float) -> Iterator[Results]:
    """Results that are as right as a GPU's need be."""
    try:
        own = _in_own_dtype(call)
        yield own if call.arguments.get("half_to_float") else {**own, "dtype": own.get("0")}
    except UncheckedError:
        with suppress(Exception):
            yield freedoms.settled(call, references.run(cast(call, torch.float32)))
    if all(tensor.dtype != torch.float64 for tensor in call.tensors()):
        # A kernel may hold its scalars in float32, and Adam's `1 - beta` makes much of that.
        with suppress(Exception):
            yield expected(call.mapped(lambda number: torch.tensor(number, dtype=torch.float32).item(), float))
    if _STEPS.match(call.operator.base) and not call.arguments.get("decimals"):
        return
    generator = torch.Generator().manual_seed(0)

    def shaken(tensor: Any) -> Any:
        if not is_inexact(tensor.dtype):
            return tensor.clone()
        noise = torch.rand(tensor.shape, generator=generator, dtype=torch.float64) - 0.5
        wide = tensor.to(torch.promote_types(tensor.dtype, torch.float64))
        return wide * (1 + max(step, 2 * _eps(tensor.dtype) * is_mixed) * noise)

    # Given several dtypes, a kernel may keep its partial sums in the coarsest.
    is_mixed = len({tensor.dtype for tensor in call.tensors() if is_inexact(tensor.dtype)}) > 1
    step = min([rounding, *(2.0**-52 for tensor in call.tensors() if tensor.dtype == torch.float64)]) * 2
    # More than once, since a sum that cancels may come out near by chance.
    for _ in range(3):
        with suppress(Exception):
            results = freedoms.settled(call, references.run(cast(call.mapped(shaken), torch.float64)))
            yield {label: each for label, each in results.items() if is_inexact(each.dtype)}


_NOT_FINITE = "has NaN or infinity where the CPU's has not, or lacks them"


def _judged(call: Call, label: str, got: Any, exact: Any, peers: list[Results], rounding: float) -> Verdict:
    if got.shape != exact.shape:
        return Verdict(math.inf, label, flaw=f"has the shape {list(got.shape)}, and the CPU's {list(exact.shape)}")
    if label == "0" and peers and (own := peers[0].get("dtype")) is not None and _is_coarser(got.dtype, own.dtype):
        return Verdict(math.inf, label, flaw=f"is {got.dtype}, and the CPU's is {own.dtype}", is_coarse=True)
    others = [peer[label] for peer in peers if label in peer and peer[label].shape == got.shape]
    if not is_inexact(got.dtype) or not is_inexact(exact.dtype):
        wrong = min(int((got != each).sum()) for each in (exact, *others))
        flaw = f"differs from the CPU's in {wrong:,} of {got.numel():,} elements"
        return Verdict(math.inf, label, flaw=flaw) if wrong else Verdict(0, label)
    eps = _eps(got.dtype)
    if call.operator.weight:
        # Tensor cores, and the sums of batch norm's gradient, round as coarsely as their inputs.
        eps = max([eps, rounding, *(_eps(each.dtype) for each in call.tensors())])
    dtype, wide = got.dtype, torch.complex128 if got.is_complex() or exact.is_complex() else torch.float64
    got, exact, others = got.to(wide), exact.to(wide), [each.to(wide) for each in others]
    if not math.isfinite((got - exact).sum().abs()):
        rounded = exact.to(dtype).to(wide)
        if torch.stack([_oddities(got) != _oddities(each) for each in (rounded, *others)]).all(0).any():
            return Verdict(math.inf, label, flaw=_NOT_FINITE)
        finite = torch.stack([each.isfinite() for each in (got, rounded, *others)]).all(0)
        got, exact, others = got[finite], exact[finite], [each[finite] for each in others]
    if others and (_QUOTIENTS.match(call.operator.base) or any(map(call.arguments.get, ("rounding_mode", "decimals")))):
        exact, others = _on_one_side(got, exact, others)
    verdict = _measured(call, label, got, exact, others, eps)
    # A mask's huge numbers would hide any error in the rest.
    if not exact.is_complex() and exact.numel() and exact.min() <= _MASK and _has_mask(call):
        rest = exact > _MASK
        if rest.any() and exact[rest].abs().max() < _BESIDE_A_MASK:
            return max(verdict, _measured(call, label, got[rest], exact[rest], [each[rest] for each in others], eps))
    return verdict


def _has_mask(call: Call) -> bool:
    numbers = [each for each in call.arguments.values() if isinstance(each, int | float)]
    lows = (float(each.double().min()) for each in call.tensors() if each.is_floating_point() and each.numel())
    return any(each <= _MASK for each in (*numbers, *lows))


def _on_one_side(got: Any, exact: Any, others: list[Any]) -> tuple[Any, list[Any]]:
    """Where a peer fell on the other side of a jump, that element may too. The jump excuses no other element."""
    jumps = [(each - exact).abs() > _sizes(exact)[1] / 64 for each in others]
    nearest = exact
    for each, is_jump in zip(others, jumps, strict=True):
        nearest = each.where(is_jump & ((got - each).abs() < (got - nearest).abs()), nearest)
    return nearest, [nearest + (each - exact).masked_fill(jump, 0) for each, jump in zip(others, jumps, strict=True)]


def _measured(call: Call, label: str, got: Any, exact: Any, others: list[Any], eps: float) -> Verdict:
    errors, sizes = _sizes(got - exact), _sizes(exact)
    fair = [(eps / 2 * sizes[0] + _TINY * math.sqrt(got.numel()), eps / 2 * sizes[1] + _TINY)]
    fair += [_sizes((each - exact).nan_to_num(0, 0, 0) if not each.is_complex() else each - exact) for each in others]
    limit = _limit(call, eps)
    allowed = [limit * max(column) + _TINY for column in zip(*fair, strict=True)]
    excess, error, size, most = max((e / a, e, s, a) for e, s, a in zip(errors, sizes, allowed, strict=True))
    scale = size or error or 1
    return Verdict(excess, label, error / scale, most / scale, is_blank=not sizes[1])


def _limit(call: Call, eps: float) -> float:
    if eps >= TF32:
        return _LIMIT_IN_HALF
    is_reordered = call.operator.product or re.search("linalg|fft|^_fused_ada", call.operator.base)
    return _LIMIT * (_REORDERED if is_reordered or eps < _SINGLE else 1)


@cache
def _eps(dtype: Any) -> float:
    return float(torch.finfo(dtype).eps) if is_inexact(dtype) else 0.0


def _is_coarser(dtype: Any, other: Any) -> bool:
    return _eps(dtype) > _eps(other)


def _sizes(tensor: Any) -> tuple[float, float]:
    """The norm, and the largest element."""
    if not tensor.numel():
        return 0.0, 0.0
    low, high = (tensor.abs() if tensor.is_complex() else tensor).aminmax()
    return float(torch.linalg.vector_norm(tensor)), max(float(high), -float(low))


def _oddities(tensor: Any) -> Any:
    if tensor.is_complex():
        return tensor.isfinite().logical_not().int()
    return tensor.isnan() + 2 * tensor.isposinf() + 3 * tensor.isneginf()
