"""Which vendors compile a place in a file, going by the `#if` lines around it."""

import re
from typing import NamedTuple

from porter.cpp.conditions import holds
from porter.cpp.preprocessor import Arm
from porter.rule import CppFile

from ._known import BOTH, MUSA, ROCM

CUDA = "cuda"

_ABOUT = {
    ROCM: re.compile(rb"(?<![A-Z])(?!HIP_PLATFORM_NV)(?:HIP(?:CC)?|ROCM|HCC|AMDGCN)(?![A-Z])"),
    MUSA: re.compile(rb"(?<![A-Z])(?:MUSA(?:CC|RT)?|MTGPU|MTHREADS)(?![A-Z])"),
}
_ABOUT_CUDA = re.compile(rb"CUDA|NVCC|NVIDIA")
# Macros that every build for their vendor defines, or at least every build by its device compiler.
_OF_BUILD = re.compile(
    rb"__HIP_PLATFORM_\w+|(?:TORCH_)?(?:HIP|ROCM|MUSA)_VERSION\w*"
    rb"|(?:\w*_)?(?:USE|WITH|ENABLE|HAVE|HAS|IS)_(?:HIP|ROCM|MUSA)_*|\w*_(?:HIP|ROCM|MUSA)_ENABLED?"
)
_OF_COMPILER = re.compile(rb"__(?:HIP|MUSA|CUDA)(?:CC)?__|__HCC__|__NVCC__")


class Reach(NamedTuple):
    live: frozenset[str]
    """The vendors whose builds may compile the place."""
    kept: frozenset[str]
    """The vendors that have an arm of their own for it, so that this one is CUDA's and must stay."""


EVERYWHERE = Reach(BOTH, frozenset())


def reach(file: CppFile, offset: int) -> Reach:
    reaches = file.shared(_reaches)
    return reaches.get(file.preprocessor.arm_at(offset), EVERYWHERE) if reaches else EVERYWHERE


def already_handled(arm: Arm) -> frozenset[str]:
    """The vendors that some test of this `#if` names."""
    tests = b" ".join(branch.directive.text for branch in arm.branches)
    return frozenset(vendor for vendor, about in _ABOUT.items() if about.search(tests))


def _reaches(file: CppFile) -> dict[Arm | None, Reach]:
    takers: dict[Arm | None, frozenset[str]] = {}
    everyone = BOTH | {CUDA}
    for arm in file.preprocessor.arms:
        if arm.previous is None:
            around = takers.get(arm.parent, everyone)
            handled = frozenset() if arm is file.guard else already_handled(arm)
            if handled or arm.directive.text in (b"0", b"1"):
                takers.update(zip(arm.branches, (around & each for each in _takers(arm, handled)), strict=True))
            elif around != everyone:
                takers.update(dict.fromkeys(arm.branches, around))
    return {arm: Reach(who & BOTH, BOTH - who if CUDA in who else frozenset()) for arm, who in takers.items()}


def _takers(first: Arm, handled: frozenset[str]) -> list[set[str]]:
    """Who may take each arm of one `#if`."""
    on_cuda = _taken(first, CUDA, handled, device=True)
    takers = [{CUDA} if taken else set() for taken in on_cuda]
    for vendor in BOTH:
        device, host = (_taken(first, vendor, handled, device) for device in (True, False))
        for index, who in enumerate(takers):
            # The `#else` of `#ifdef __HIPCC__` is CUDA's, unless nvcc passes it by too. Then it is the host's.
            if device[index] or (host[index] and not on_cuda[index]):
                who.add(vendor)
    return takers


def _taken(first: Arm, vendor: str, handled: frozenset[str], device: bool) -> list[bool]:
    about = _ABOUT.get(vendor)
    last_own = max((i for i, arm in enumerate(first.branches) if about and about.search(arm.condition)), default=-1)
    taken: list[bool] = []

    def defined(name: bytes) -> bool | None:
        owner = next((each for each, pattern in _ABOUT.items() if pattern.search(name)), None)
        if (owner or CUDA) == vendor:
            return device if _OF_COMPILER.fullmatch(name) else True if _OF_BUILD.fullmatch(name) else None
        if owner:
            return False
        # `USE_CUDA` often means any GPU, unless a later arm is the vendor's own.
        excluded = name.startswith(b"__") or len(taken) < last_own
        return False if vendor in handled and excluded and _ABOUT_CUDA.search(name) else None

    for arm in first.branches:
        value = holds(arm.condition, defined)
        taken.append(value is not False)
        if value:
            break
    return taken + [False] * (len(first.branches) - len(taken))
