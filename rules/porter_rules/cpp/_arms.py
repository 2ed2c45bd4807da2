"""Which vendors compile a place in a file, going by the `#if` lines around it."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from porter.rule import Arm, CppFile, holds

from .._facts.vendors import EVERY_VENDOR, VENDORS

CUDA = "cuda"
_EVERYONE = EVERY_VENDOR | {CUDA}
_SOURCES = (".c", ".cc", ".cpp", ".cu", ".cxx")

_WORDS = {name: "|".join(vendor.cpp.macro_words).encode() for name, vendor in VENDORS.items()}
_ANY = b"(?:%b)" % b"|".join(_WORDS.values())
_VENDOR_TEST = re.compile(rb"#[ \t]*(?:el)?if[^\n]{0,200}" + _ANY)
_ABOUT = {
    name: re.compile(rb"(?<![A-Z])(?:%b)(?:CC|RT)?(?![A-Z]|_PLATFORM_NV)" % words) for name, words in _WORDS.items()
}
_ABOUT_CUDA = re.compile(rb"CUDA|NVCC|NVIDIA")
# Macros that every build for their vendor defines, or at least every build by its device compiler.
_OF_BUILD = re.compile(
    rb"__%(any)b_PLATFORM_\w+|(?:TORCH_)?%(any)b_VERSION\w*"
    rb"|(?:\w*_)?(?:USE|WITH|ENABLE|HAVE|HAS|IS)_%(any)b_*|\w*_%(any)b_ENABLED?" % {b"any": _ANY}
)
_OF_COMPILER = re.compile(rb"__(?:%b|CUDA)(?:CC)?__|__NVCC__" % _ANY)


class Reach(NamedTuple):
    live: frozenset[str]
    """The vendors whose builds may compile the place."""
    kept: frozenset[str]
    """The vendors that have an arm of their own for it, so that this one is CUDA's and must stay."""


EVERYWHERE = Reach(EVERY_VENDOR, frozenset())


def reach(file: CppFile, offset: int) -> Reach:
    reaches = file.memo(_reaches)
    return reaches.get(file.preprocessor.arm_at(offset), EVERYWHERE) if reaches else EVERYWHERE


def has_vendor_arms(file: CppFile) -> bool:
    return bool(file.memo(_reaches))


def already_handled(arm: Arm) -> frozenset[str]:
    """The vendors that some test of this `#if` names."""
    tests = b" ".join(branch.directive.text for branch in arm.branches)
    return frozenset(vendor for vendor, about in _ABOUT.items() if about.search(tests))


def is_by_hand(file: CppFile, offset: int) -> bool:
    """Whether somebody has chosen, by vendor, who compiles this place."""
    return is_restricted(file) or (reach(file, offset).live != EVERY_VENDOR and _tests_build(file, offset))


def _tests_build(file: CppFile, offset: int) -> bool:
    """A test of the compiler alone proves nothing, since Porter makes those out of `__CUDACC__`."""
    arm = file.arm_at(offset)
    return any(file.recall(_names_build, each.branches[0]) for each in (arm.outwards() if arm else ()))


def _names_build(file: CppFile, first: Arm) -> bool:
    return any(_OF_BUILD.search(branch.directive.text) for branch in first.branches)


def is_restricted(file: CppFile) -> bool:
    """Whether the file is a header that only some vendors' builds include."""
    return file.memo(_includers) != _EVERYONE


def _reaches(file: CppFile) -> dict[Arm | None, Reach]:
    takers, includers = file.memo(_takers_by_arm), file.memo(_includers)
    if includers != _EVERYONE:
        takers = {arm: takers.get(arm, _EVERYONE) & includers for arm in (None, *file.preprocessor.arms)}
    return {
        arm: Reach(who & EVERY_VENDOR, EVERY_VENDOR - (who if CUDA in who else includers))
        for arm, who in takers.items()
    }


def _takers_by_arm(file: CppFile) -> dict[Arm | None, frozenset[str]]:
    """Who may take each arm that not everyone may."""
    takers: dict[Arm | None, frozenset[str]] = {}
    for arm in file.preprocessor.arms:
        if arm.previous is None:
            around = takers.get(arm.parent, _EVERYONE)
            handled = already_handled(arm)
            if (handled and arm is not file.guard) or arm.directive.text in (b"0", b"1"):
                conditions = tuple(branch.condition for branch in arm.branches)
                takers.update(zip(arm.branches, (around & each for each in _takers(conditions, handled)), strict=True))
            elif around != _EVERYONE:
                takers.update(dict.fromkeys(arm.branches, around))
    return takers


def _includers(file: CppFile) -> frozenset[str]:
    """Whose builds include this file. A project that is portable by hand has a header for each vendor.

    The whole project is read only for a header that a file in its folder, or in the one above, picks by vendor.
    """
    if file.path.endswith(_SOURCES):
        return _EVERYONE
    folder = os.path.dirname(file.path)
    if not any(file.path in _picked_by_vendor(file, near) for near in (folder, os.path.dirname(folder))):
        return _EVERYONE
    name = os.fsencode(os.path.basename(file.path))
    paths = file.project.holding("cpp", name)
    return frozenset().union(*(who for path in paths for header, who in _inclusions(file, path) if header == file.path))


def _picked_by_vendor(file: CppFile, folder: str) -> set[str]:
    def search() -> set[str]:
        paths = [path for path in file.neighbours(folder) if _VENDOR_TEST.search(file.project.read(path) or b"")]
        return {header for path in paths for header, who in _inclusions(file, path) if who and who != _EVERYONE}

    return file.project.memo((_picked_by_vendor, folder), search)


def _inclusions(file: CppFile, path: str) -> Iterator[tuple[str, frozenset[str]]]:
    """Each header of the project that the file at `path` includes, and who takes that include."""
    if includer := file.open(path):
        takers = includer.memo(_takers_by_arm)
        for include in includer.preprocessor.includes:
            if header := includer.resolve(include):
                arm = includer.arm_at(include.start) if _tests_build(includer, include.start) else None
                yield header, takers.get(arm, _EVERYONE)


@lru_cache(maxsize=1024)
def _takers(conditions: tuple[bytes, ...], handled: frozenset[str]) -> list[set[str]]:
    """Who may take each arm of one `#if`. Ported files all have the same few."""
    on_cuda = _taken(conditions, CUDA, handled, device=True)
    takers = [{CUDA} if taken else set() for taken in on_cuda]
    for vendor in EVERY_VENDOR:
        device, host = (_taken(conditions, vendor, handled, device) for device in (True, False))
        for index, who in enumerate(takers):
            # The `#else` of `#ifdef __HIPCC__` is CUDA's, unless nvcc passes it by too. Then it is the host's.
            if device[index] or (host[index] and not on_cuda[index]):
                who.add(vendor)
    return takers


def _taken(conditions: tuple[bytes, ...], vendor: str, handled: frozenset[str], device: bool) -> list[bool]:
    about = _ABOUT.get(vendor)
    last_own = max((i for i, test in enumerate(conditions) if about and about.search(test)), default=-1)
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

    for condition in conditions:
        value = holds(condition, defined)
        taken.append(value is not False)
        if value:
            break
    return taken + [False] * (len(conditions) - len(taken))
