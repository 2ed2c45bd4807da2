"""The one pass over a file that finds CUDA's names and headers, for all the rules."""

import re
from functools import cache, cached_property
from typing import NamedTuple

from porter.cpp.file import Word
from porter.cpp.preprocessor import Directive
from porter.rule import CppFile

from . import _torch
from ._arms import already_handled, reach
from ._declared import Declaration, Role, declaration
from ._headers import MACRO_PREFIX, Header, could_be_anyones, header, path_of
from ._known import BOTH, MUSA, ROCM, counterpart, known_names
from ._shims import shimmed_names

HEADER_NAME = "porter_gpu.h"
KERNEL_WORDS = frozenset(b"__global__ __device__ __shared__ __constant__ __host__ threadIdx blockIdx".split())
_BUILT_IN_TYPES = frozenset(b"dim3 float2 float3 float4 double2 int2 int3 int4 uint2 uint3 uint4 uchar4".split())
_LOOKS_LIKE_API = re.compile(
    rb"(?<= )(?:cuda|cublas|cudnn|cufft|curand|cusolver|cusparse|cutensor|cupti|nccl|nvml|nvrtc|npp[is]|cuFile)[A-Z]\w+"
    rb"|(?<= )nvshmemx?_\w+"
)


class Site(NamedTuple):
    """One use of a name that is not the project's own."""

    word: Word
    name: str
    live: frozenset[str]
    """Those of the target's vendors that may compile it. Reports go by this."""
    free: frozenset[str]
    """Those for which it may be renamed: it is in no arm that they leave to CUDA."""


class Inclusion(NamedTuple):
    """One `#include` of a CUDA header. `start` and `end` span the path with its quotes, or the macro for it."""

    start: int
    end: int
    header: Header
    routed: bool
    live: frozenset[str]
    free: frozenset[str]


def survey(file: CppFile) -> "Survey":
    return file.shared(Survey)


class Survey:
    def __init__(self, file: CppFile) -> None:
        self._file = file
        # These suffixes mark a file that is already another vendor's own.
        native = file.path.lower().endswith((".mu", ".muh", ".hip"))
        self.vendors = frozenset() if native else BOTH & {file.target} or BOTH
        """Whom the file is ported for."""

    def live(self, offset: int) -> frozenset[str]:
        return reach(self._file, offset).live & self.vendors

    @cached_property
    def api(self) -> list[Site]:
        """The names that CUDA's headers declare, and builtins that HIP lacks."""
        file = self._file
        words = [word for word in file.shared(_watched) if word.text in known_names()]
        return self._sites([word for word in words if self._is_global(word)])

    @cached_property
    def shims(self) -> list[Site]:
        """The names that the generated header has to define for ROCm."""
        words = [word for word in self._file.shared(_watched) if word.text in shimmed_names()]
        sites = self._sites([word for word in words if self._needs_shim(word)])
        return [site for site in sites if ROCM in site.live]

    @cached_property
    def torch(self) -> list[Site]:
        """torch's CUDA names, which matter only to MUSA."""
        file = self._file
        words = [word for word in file.shared(_watched) if word.text in _torch.ON_MUSA]
        if not words or MUSA not in self.vendors:
            return []
        own = frozenset(name for name in self.declared if MUSA in self.owners(name))
        return self._sites([word for word in words if _torch.is_torchs(file, word, own, self.uses_torch)], own=False)

    @cached_property
    def namespaces(self) -> list[Site]:
        """The `cub` of `cub::`, and the `cuda` of `thrust::cuda`, `at::cuda` and the like, named in full."""
        file = self._file
        sites = []
        for word in file.shared(_watched):
            if word.text == b"cuda" and (outer := file.qualifier(word)):
                if outer.text in (*_torch.NAMESPACES, b"thrust") or self._is_thrust_system(outer):
                    name = "thrust::cuda" if outer.text == b"system" else f"{outer.text.decode()}::cuda"
                    sites += [site._replace(name=name) for site in self._sites([word], own=False)]
            elif word.text == b"cub" and self._is_global(word):
                aliased = file.before(word.start).text in (b"namespace", b"=") and file.after(word.end).text == b";"
                if file.member(word) or (
                    aliased and b"namespace" in file.code[file.lines.start(word.start) : word.end]
                ):
                    sites += self._sites([word])
        return sites

    @cached_property
    def unknown(self) -> list[Site]:
        """Calls that look like CUDA's, but that neither its known headers nor the project declare."""
        file = self._file
        names = file.shared(_lookalikes)
        calls = [word for word in file.shared(_watched) if word.text in names and word.text not in self.declared]
        return self._sites([word for word in calls if file.after(word.end).text == b"(" and self._is_global(word)])

    @cached_property
    def includes(self) -> list[Inclusion]:
        file = self._file
        found = []
        for include in file.preprocessor.includes:
            known = header(include.path)
            if known and not ((include.quoted or could_be_anyones(include.path)) and file.resolve(include)):
                found.append((include.start, include.end, known, False))
        for directive in self.routed:
            if known := header(path_of(directive.text.decode())):
                found.append((directive.body, directive.body + len(directive.text), known, True))
        where = [reach(file, each[0]) for each in found]
        return [
            Inclusion(*each, at.live & self.vendors, self.vendors - at.kept)
            for each, at in zip(found, where, strict=True)
        ]

    @cached_property
    def routed(self) -> list[Directive]:
        """The includes that already go through the generated header."""
        prefix = MACRO_PREFIX.encode()
        directives = self._file.preprocessor.directives
        return [each for each in directives if each.name == "include" and each.text.startswith(prefix)]

    @cached_property
    def to_route(self) -> list[Inclusion]:
        """The includes that have yet to go through the generated header."""
        return [
            include
            for include in self.includes
            if not include.routed
            and any(include.header.on(vendor) not in (None, include.header.path) for vendor in include.live)
            and path_of(include.header.macro) == include.header.path
            and not self._is_spoilt(include)
        ]

    @cached_property
    def mapped(self) -> list[Site]:
        """The names that the generated header maps, each with the vendors that spell it differently."""
        sites = [
            site._replace(live=frozenset(v for v in site.live if counterpart(site.name, v) not in (None, site.name)))
            for site in self.api
        ]
        sites += [site._replace(live=site.live & {MUSA}) for site in self.torch if _torch.ON_MUSA[site.word.text]]
        for site in self.namespaces:
            vendors = {ROCM} if site.name == "cub" else BOTH if site.name == "thrust::cuda" else {MUSA}
            sites.append(site._replace(live=site.live & vendors))
        return [site for site in sites if site.live]

    @cached_property
    def needs_runtime(self) -> Word | None:
        """The first word that compiles only because nvcc includes the runtime by itself."""
        file = self._file
        for_nvcc = file.path.lower().endswith((".cu", ".cuh"))
        words = [
            _first(file, name) for name in file.words & (KERNEL_WORDS | _BUILT_IN_TYPES if for_nvcc else KERNEL_WORDS)
        ]
        words += [site.word for site in self.api[:1] if for_nvcc and ROCM in site.live]
        return min((word for word in words if word), key=lambda word: word.start, default=None)

    @cached_property
    def uses_torch(self) -> bool:
        return any(each.shared(_torch.uses_torch) for each in self._file.shared(CppFile.with_included))

    @cached_property
    def declared(self) -> dict[bytes, list[Declaration]]:
        """What this file, and the project's headers that it includes, declare under the watched names."""
        table: dict[bytes, list[Declaration]] = {}
        for file in self._file.shared(CppFile.with_included):
            for name, found in file.shared(_declarations):
                # A header's parameters and locals say nothing about the files that include it.
                if file is self._file or found.role is not Role.VARIABLE or name not in known_names():
                    table.setdefault(name, []).append(found)
        return table

    def owners(self, name: bytes) -> frozenset[str]:
        """The vendors on which `name` is the project's own."""
        declarations = self.declared.get(name, ())
        return frozenset().union(*(each.vendors for each in declarations if each.role is not Role.STAND_IN))

    def opens_with(self, *paths: str) -> bool:
        """Whether one of these headers is included before any code, macro or header of the project."""
        file = self._file
        includes = {include.directive: include for include in file.preprocessor.includes}
        offset = file.top
        while (directive := file.preprocessor.directive_at(file.after(offset).start)) is not None:
            include = includes.get(directive)
            if include and include.path in paths and not (include.path.startswith("cuda") and file.resolve(include)):
                return True
            if directive.name != "pragma" and (include is None or file.resolve(include) or include.quoted):
                break
            offset = directive.end
        # A file that includes it in an arm for HIP has been ported by hand.
        return any(
            each.path in paths and self.is_vendors_arm(each.start) and ROCM in self.live(each.start)
            for each in includes.values()
        )

    def is_vendors_arm(self, offset: int) -> bool:
        """Whether an `#if` around `offset` names every vendor for which the place is live."""
        arm = self._file.arm_at(offset)
        handled = frozenset().union(*map(already_handled, arm.outwards())) if arm else frozenset()
        return bool(handled) and self.live(offset) <= handled

    def is_stream_getter(self, site: Site) -> bool:
        """Whether a `torch::cuda` leads to the one part of it that torch_musa has."""
        member = self._file.member(site.word)
        return member is not None and b"Stream" in member.text

    def members(self, names: bytes, owner: bytes = b"DeviceProp") -> list[Word]:
        """Where one of `names` follows `.`, `->` or `::`, in a file that mentions their `owner`."""
        file = self._file
        words = [word for word in file.find(names.split()) if file.before(word.start).text in (b".", b"->", b"::")]
        if owner != b"DeviceProp":
            words = [
                word for word in words if file.before(word.start).text == b"::" or file.after(word.end).text == b"("
            ]
        return words if words and owner in file.code else []

    def _is_spoilt(self, include: Inclusion) -> bool:
        """A path that comes from a macro is itself searched for macros, so a `#define h` above would change it."""
        file = self._file
        parts = set(re.findall(rb"\w+", include.header.path.encode()))
        return any(
            directive.name == "define" and b"".join(directive.text.split()[:1]) in parts
            for each in file.shared(CppFile.with_included)
            if not parts.isdisjoint(each.words)
            for directive in each.preprocessor.directives
            if each is not file or directive.start < include.start
        )

    def _sites(self, words: list[Word], own: bool = True) -> list[Site]:
        sites = []
        for word in words if self.vendors else ():
            at, vendors = reach(self._file, word.start), self.vendors
            if own and word.text in self.declared and not self._means_api(word):
                vendors -= self.owners(word.text)
                # What another vendor's arm declares is not for this vendor to rename.
                if not at.live & vendors and declaration(self._file, word):
                    continue
            if free := vendors - at.kept:
                sites.append(Site(word, word.text.decode(), at.live & vendors, free))
        return sites

    def _means_api(self, word: Word) -> bool:
        """Whether a name that the project also declares is here `::name(`, or the type in `cudaError cudaError`."""
        file = self._file
        roles = {each.role for each in self.declared[word.text]}
        if roles == {Role.VARIABLE}:
            return (
                file.after(word.end).text[:1].isalpha()
                and b"\n" not in file.code[word.end : file.after(word.end).start]
            )
        return roles == {Role.FUNCTION} and (outer := file.qualifier(word)) is not None and not _is_name(outer)

    def _is_global(self, word: Word) -> bool:
        """A member, or a name in some namespace, is the project's, unless it wraps the API under the API's name."""
        before = self._file.before(word.start)
        if before.text not in (b".", b"->", b"::"):
            return before.text != b"##" and self._file.code[word.end : word.end + 2] != b"##"
        if any(each.role is Role.STAND_IN for each in self.declared.get(word.text, ())):
            return True
        outer = self._file.before(before.start)
        if before.text == b"->":
            return outer.text == b")" and self._file.after(word.end).text in (b"{", b";") and word.text.endswith(b"_t")
        return before.text == b"::" and (not _is_name(outer) or outer.end < before.start or outer.text in known_names())

    def _is_thrust_system(self, word: Word) -> bool:
        outer = self._file.qualifier(word)
        return word.text == b"system" and outer is not None and outer.text == b"thrust"

    def _needs_shim(self, word: Word) -> bool:
        file = self._file
        if word.text.startswith(b"sharedMem"):
            return file.before(word.start).text in (b".", b"->")
        if not word.text[:1].islower():
            return True
        # `umin` is a common name for other things.
        for_nvcc = file.path.lower().endswith((".cu", ".cuh")) or not KERNEL_WORDS.isdisjoint(file.words)
        return file.after(word.end).text == b"(" and self._is_global(word) and (for_nvcc or b"Error" in word.text)


def _is_name(word: Word) -> bool:
    return word.text == b">" or (word.text[-1:].isalnum() and word.text not in (b"return", b"case", b"else"))


def _first(file: CppFile, name: bytes) -> Word | None:
    """The first use of `name` that every build compiles, unless the file defines it."""
    for word in file.each(name):
        if file.before(word.start).text in (b"define", b"ifndef", b"struct"):
            return None
        if file.arm_at(word.start) is None or (
            file.path.lower().endswith(".cu") and ROCM in reach(file, word.start).live
        ):
            return word
    return None


@cache
def _watchlist() -> frozenset[bytes]:
    return frozenset({*known_names(), *shimmed_names(), *_torch.ON_MUSA, *_torch.ENUMS, b"cub", b"cuda"})


def _lookalikes(file: CppFile) -> frozenset[bytes]:
    return frozenset(_LOOKS_LIKE_API.findall(b" " + b" ".join(file.words))).difference(known_names())


def _watched(file: CppFile) -> list[Word]:
    return file.find((file.words & _watchlist()) | file.shared(_lookalikes))


def _declarations(file: CppFile) -> list[tuple[bytes, Declaration]]:
    return [(word.text, found) for word in file.shared(_watched) if (found := declaration(file, word))]
