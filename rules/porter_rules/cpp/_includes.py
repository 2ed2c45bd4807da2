"""A file's includes of CUDA's headers, and the one that nvcc adds by itself."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from porter.rule import CppFile, Directive, Include, Word

from .._facts.cuda import MACROS
from .._facts.vendors import ROCM, VENDORS
from ._arms import is_by_hand, reach
from ._declared import sources
from ._headers import MACRO_PREFIX, Header, header, may_be_own, path_of
from ._uses import KERNEL_WORDS, cuda_uses

_BUILT_IN_TYPES = frozenset(b"dim3 float2 float3 float4 double2 int2 int3 int4 uint2 uint3 uint4 uchar4".split())

_CUDA_SWITCHES = [name for name in MACROS if name.startswith(("__CUDA_NO_", "CUDA_API_PER"))]
SWITCHES = frozenset(
    spelling.encode() for name in _CUDA_SWITCHES for spelling in (name, *(v.cpp.macro(name) for v in VENDORS.values()))
)
"""The macros that a file defines for the runtime's headers to read, in every vendor's spelling."""
# HIP's forms of these take the runtime for granted.
_NEEDS_RUNTIME = re.compile("cooperative_groups|rand_kernel")


class Inclusion(NamedTuple):
    """`start` and `end` span the path with its quotes, or the macro that stands for it."""

    start: int
    end: int
    header: Header
    routed: bool
    """It is a macro of a generated header in format 1."""
    live: frozenset[str]


def cuda_includes(file: CppFile) -> list[Inclusion]:
    """Each include of a CUDA header, outside any arm that all the target's vendors leave to CUDA."""
    return file.memo(_cuda_includes)


def first_place(file: CppFile) -> int:
    """Where the runtime's include goes: at the top, but below the macros by which a file configures the runtime."""
    return file.memo(_first_place)


def _first_place(file: CppFile) -> int:
    place = file.top
    for directive, include in _opening(file):
        if directive.name == "define" and directive.text.split()[0] in SWITCHES:
            place = min(directive.end + 1, len(file.code))
        elif include and ("/" in include.path or header(include.path)):
            break
    return place


def is_opening(file: CppFile, offset: int) -> bool:
    """Whether only the standard library's headers come before the directive at `offset`."""
    for directive, include in _opening(file):
        if directive.start <= offset < directive.end:
            return True
        if include and ("/" in include.path or header(include.path)):
            break
    return False


def opens_with(file: CppFile, *paths: str) -> bool:
    """Whether one of these headers is included before any code, macro or header of the project."""
    for _, include in _opening(file):
        if include and (include.path in paths or _NEEDS_RUNTIME.search(include.path)):
            return include.path in paths
    return False


def _opening(file: CppFile) -> Iterator[tuple[Directive, Include | None]]:
    """The directives that come before any code, macro or header of the project."""
    includes = {include.directive: include for include in file.preprocessor.includes}
    offset = file.top
    while directive := file.preprocessor.directive_at(file.after(offset).start):
        include = includes.get(directive)
        is_switch = directive.name == "define" and b"".join(directive.text.split()[:1]) in SWITCHES
        is_own = include is None or (include.quoted and file.resolve(include) is not None)
        if is_own and directive.name != "pragma" and not is_switch:
            break
        yield directive, include
        offset = directive.end


def is_ported_by_hand(file: CppFile) -> bool:
    """Whether the file, or a header that it includes, has an arm for HIP that includes HIP's runtime."""
    return any(
        include.path == "hip/hip_runtime.h"
        and reach(each, include.start).live == {ROCM}
        and (each is file or is_by_hand(each, include.start))
        for each in sources(file)
        for include in each.preprocessor.includes
    )


def needs_runtime(file: CppFile) -> Word | None:
    """The first word that compiles only because nvcc includes the runtime by itself."""
    found = cuda_uses(file)
    names = KERNEL_WORDS | _BUILT_IN_TYPES if found.for_nvcc else KERNEL_WORDS
    words = [word for name in file.words & names if (word := _first_sure_use(file, name))]
    if found.for_nvcc and not words:
        words = [site.word for site in found.uses(found.names)]
    words += [Word(b"", *file.span(each)) for each in file.preprocessor.includes if "cooperative_groups" in each.path]
    words = [word for word in words if ROCM in found.live(word.start)]
    return min(words, key=lambda word: word.start) if words and not is_ported_by_hand(file) else None


def _cuda_includes(file: CppFile) -> list[Inclusion]:
    places = []
    for include in file.preprocessor.includes:
        known = header(include.path)
        if known and not (may_be_own(include) and file.resolve(include)):
            places.append((include.start, include.end, known, False))
    for directive in file.preprocessor.directives:
        is_routed = directive.name == "include" and directive.text.startswith(MACRO_PREFIX.encode())
        if is_routed and (known := header(path_of(directive.text.decode(errors="replace")))):
            places.append((directive.body, directive.body + len(directive.text), known, True))
    found = cuda_uses(file)
    return [
        Inclusion(start, end, known, routed, found.live(start))
        for start, end, known, routed in places
        if routed or found.vendors - reach(file, start).kept
    ]


def _first_sure_use(file: CppFile, name: bytes) -> Word | None:
    """A header's use under an `#if` does not count: only a device compiler gets there, with the runtime included."""
    for word in file.each(name):
        if file.before(word.start).text in (b"define", b"ifndef", b"struct"):
            return None
        if not file.arm_at(word.start) or (file.path.endswith(".cu") and ROCM in reach(file, word.start).live):
            return word
    return None
