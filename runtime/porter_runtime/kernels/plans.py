"""Remembers a plan for each shape, so that a launch costs the host one look-up."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial

from torch import Tensor

from .jobs import Job
from .layout import innermost_first

Plan = Callable[[Sequence[Tensor], Sequence[int]], object]
"""A launch with everything worked out but its tensors' addresses and its scalars."""

_MOST_PLANS = 4096
_plans: dict[Hashable, Plan] = {}


def run(describe: Callable[..., Job], tensors: Sequence[Tensor], scalars: Sequence[int], trial: Sequence[int]) -> bool:
    """Do the job `describe(*tensors)`, unless its elements have no memory. Tuning passes `trial` as the scalars."""
    first = tensors[0]
    address = first.data_ptr()
    if not address:
        # torch gives every empty tensor this address too.
        return not first.numel()
    # Triton compiles for whether an address is a multiple of 16.
    key: Hashable = (describe, first.dtype, first.get_device(), first.shape, first.stride(), address % 16)
    if len(tensors) > 1:
        key = (key, tensors[1].stride(), tensors[1].data_ptr() % 16)
    (_plans.get(key) or _make(key, describe, tensors, trial))(tensors, scalars)
    return True


def _make(key: Hashable, describe: Callable[..., Job], tensors: Sequence[Tensor], trial: Sequence[int]) -> Plan:
    from . import launch

    job = describe(*tensors)
    if not launch.fits(job):
        return partial(_run_halves, describe, trial)
    plan, final = launch.prepare(job, tensors, trial)
    if final:
        if len(_plans) >= _MOST_PLANS:
            _plans.clear()
        _plans[key] = plan
    return plan


def _run_halves(
    describe: Callable[..., Job], trial: Sequence[int], tensors: Sequence[Tensor], scalars: Sequence[int]
) -> None:
    # Cutting across the last tensor's outermost dimension keeps a dense result dense.
    outermost = innermost_first(tensors[-1].shape, tensors[-1].stride())[-1]
    for parts in zip(*(tensor.detach().chunk(2, outermost) for tensor in tensors), strict=True):
        run(describe, parts, scalars, trial)
