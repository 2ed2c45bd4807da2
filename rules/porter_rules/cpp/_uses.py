"""Finds where a file uses CUDA's and torch's names, and not names of its own. All the rules share the answers.

The work is done name by name, when a rule asks, as most rules care for few names and most files have none of those.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from porter.rule import CppFile, Word

from .._facts.cpp_names import Known, known_names, respelled_on
from .._facts.vendors import EVERY_VENDOR, PLUGINS, ROCM, VENDORS
from ._arms import has_vendor_arms, reach
from ._declared import Role, declaration, declared, declared_anywhere, sources
from ._groups import optional_parts
from ._headers import header
from ._home import generated_includes, is_generated
from ._shims import shimmed_names
from ._torch import NAMESPACES, PORTABLE_KEY, TORCH_NAMES, is_torchs, torch_name

KERNEL_WORDS = frozenset(b"__global__ __device__ __shared__ __constant__ __host__ threadIdx blockIdx".split())
# HIP has these in device code, and CUDA on the host too.
_ONLY_ON_DEVICE = (b"min", b"max", b"rsqrt", b"rsqrtf")
# HIP has these calls, but not for the 16-bit types.
_BFLOATS = b"__nv_bfloat16 __nv_bfloat162 nv_bfloat16 nv_bfloat162 __hip_bfloat16 __hip_bfloat162".split()
_FOR_16_BITS = {
    b"atomicAdd": [*b"half half2 __half __half2 nv_half nv_half2".split(), *_BFLOATS],
    b"atomicCAS": [b"short", b"uint16_t", b"ushort"],
    b"__ldg": _BFLOATS,
}
_OWN_SUFFIXES = tuple(suffix for vendor in VENDORS.values() for suffix in vendor.cpp.suffixes)
_OWN_CUB = frozenset(name for name, vendor in VENDORS.items() if vendor.cpp.cub != "cub")
_RESPELT_NAMESPACES = {"cub": _OWN_CUB, "thrust::cuda": EVERY_VENDOR, "cuda::std": EVERY_VENDOR - {ROCM}}
_STARTS = frozenset(b"cu CU nc NC np nv __".split())
_LOOKS_LIKE_API = re.compile(
    rb"(?:cu(?:da|blas|dnn|fft|rand|solver|sparse|tensor|pti|File)|nccl|nvml|nvrtc|npp[is])[A-Z]\w+|nvshmemx?_\w+"
    rb"|__(?:nv|nvvm)_\w+|__(?:block_size|cluster_dims|maxnreg)__"
)


class Site(NamedTuple):
    """One use of a name, outside any arm that all the target's vendors leave to CUDA."""

    word: Word
    name: str
    live: frozenset[str]
    """Those of the target's vendors that may compile it. It is renamed even if there are none, but not reported."""


def cuda_uses(file: CppFile) -> "CudaUses":
    return file.memo(CudaUses)


class CudaUses:
    def __init__(self, file: CppFile) -> None:
        self._file = file
        self._uses: dict[bytes, list[Site]] = {}
        path = file.path.lower()
        self.for_nvcc = path.endswith((".cu", ".cuh"))
        self.has_device_code = self.for_nvcc or not KERNEL_WORDS.isdisjoint(file.words)
        self.names: dict[bytes, Known] = {name: known_names()[name] for name in known_names().keys() & file.words}
        """The words of the file that CUDA's headers declare, whatever they mean here."""

    @cached_property
    def vendors(self) -> frozenset[str]:
        """Whom the file is ported for."""
        named = EVERY_VENDOR & {self._file.target}
        is_done = self._file.path.lower().endswith(_OWN_SUFFIXES) or (not named and self.is_hip)
        return frozenset() if is_done else named or EVERY_VENDOR

    @cached_property
    def is_hip(self) -> bool:
        """Whether the file was written for HIP: it includes HIP's headers in every build, and has no name of CUDA's."""
        file = self._file
        # `--target rocm` leaves such files too, and is not through with those that nvcc used to compile.
        if (self.for_nvcc and file.target == ROCM) or generated_includes(file):
            return False
        if not _includes_hip(file, set()):
            return False
        has_names = any(known.library not in ("builtin", "hip", "nccl") for known in self.names.values())
        has_names = has_names or any(name.startswith(b"porter_") for name in file.words & shimmed_names())
        paths = (include.path for include in file.preprocessor.includes)
        return not has_names and not any(header(path) and "cuda" in path for path in paths)

    def live(self, offset: int) -> frozenset[str]:
        """Those of the target's vendors that may compile this place."""
        return reach(self._file, offset).live & self.vendors

    def owners(self, name: bytes) -> frozenset[str]:
        """The vendors on which `name` is the project's own."""
        found = declared(self._file, name)
        return frozenset().union(*(each.vendors for each in found if each.role is not Role.STAND_IN))

    def uses(self, names: Iterable[bytes]) -> list[Site]:
        """Where these names stand for what CUDA means by them."""
        sites = []
        for name in self._file.words.intersection(names):
            if name not in self._uses:
                self._uses[name] = self._find_uses(name)
            sites += self._uses[name]
        return sites

    def mapped(self, besides: Iterable[bytes] = ()) -> Iterator[Site]:
        """The uses that the generated header has to map, each with the vendors that spell it differently."""
        names = filter(respelled_on, self.names.keys() - besides)
        for known in sorted(names, key=lambda name: next(self._file.each(name)).start):
            differ = respelled_on(known)
            yield from (each._replace(live=each.live & differ) for each in self.uses([known]) if each.live & differ)
        for word, name, live in self.torch:
            if vendors := frozenset(vendor for vendor in live & PLUGINS.keys() if torch_name(name, vendor)):
                yield Site(word, PORTABLE_KEY if name == "CUDA" else name, vendors)
        for word, name, live in self.namespaces:
            if vendors := live.intersection(_RESPELT_NAMESPACES.get(name, PLUGINS)):
                yield Site(word, name, vendors)

    @cached_property
    def shims(self) -> list[Site]:
        """The names that the generated header has to define, each with the vendors that lack it."""
        file = self._file
        names = frozenset() if self.is_hip else file.words & shimmed_names()
        names = names if self.for_nvcc else names.difference(_ONLY_ON_DEVICE)
        # Renamed, these come from HIP's own header.
        names -= {name for name in names if file.target == ROCM and name.startswith(b"CUDART_") and name in self.names}
        fields = {name for name in names if name.startswith((b"sharedMem", b"regsPer"))}
        stems = {name for name in names if b"cuda" + name in known_names()}
        sites = [site for site in self.uses(names - fields - stems - _FOR_16_BITS.keys()) if self._is_builtin(site)]
        sites += [site for site in self.pasted if site.word.text in stems] if stems else []
        sites += self._sites(self.members(b" ".join(fields), b"")) if fields else []
        for name in names & _FOR_16_BITS.keys():
            if any(not each.words.isdisjoint(_FOR_16_BITS[name]) for each in sources(file)):
                sites += self._sites(word for word in file.each(name) if not declaration(file, word))
        sites += [site for site in self.namespaces if site.name == "cuda::std"]
        for word, part in () if self.is_hip else optional_parts(file):
            sites += [site._replace(name=part) for site in self._sites([word])]
        sites = [site if site.name.startswith("porter_") else site._replace(live=site.live & {ROCM}) for site in sites]
        return [site for site in sites if site.live]

    @cached_property
    def pasted(self) -> list[Site]:
        """The `Malloc` of `CALL(Malloc(...))`, where the project's own macro pastes HIP's prefix onto it."""
        file = self._file
        macros = {name for each in sources(file) for name in each.memo(_pasting_macros)}
        stems = (file.after(opener.end) for word in file.find(macros) if (opener := file.after(word.end)).text == b"(")
        return self._sites(stem for stem in stems if b"cuda" + stem.text in known_names())

    @cached_property
    def torch(self) -> list[Site]:
        """torch's CUDA names, which matter only to plug-ins."""
        file = self._file
        words = file.find(TORCH_NAMES) if self.vendors & PLUGINS.keys() else []
        return self._sites(word for word in words if is_torchs(file, word, self.owners))

    @cached_property
    def namespaces(self) -> list[Site]:
        """The `cub` of `cub::`, and the `cuda` of `thrust::cuda`, `at::cuda`, `cuda::std` and so on, named in full."""
        file = self._file
        sites = [site for site in self.uses([b"cub"]) if names_namespace(file, site.word)]
        for word in file.find([b"cuda"]):
            outer = file.qualifier(word)
            if outer and outer.text == b"system":
                outer = file.qualifier(outer)
            if outer and outer.text in (*NAMESPACES, b"thrust"):
                sites += [site._replace(name=f"{outer.text.decode()}::cuda") for site in self._sites([word])]
            elif (member := file.member(word)) and member.text == b"std" and _is_global(file, word):
                sites += [site._replace(name="cuda::std") for site in self._sites([word])]
        return sites

    @cached_property
    def suspects(self) -> list[bytes]:
        """The few words that start as NVIDIA's names do."""
        return [word for word in self._file.words if word[:2] in _STARTS]

    @cached_property
    def unknown(self) -> list[Site]:
        """Calls that look like CUDA's, but that neither its known headers nor the project declare."""
        file = self._file
        names = [name for name in self.suspects if name not in self.names and _LOOKS_LIKE_API.fullmatch(name)]
        sites = self.uses(name for name in names if not declared(file, name))
        calls = [site for site in sites if file.after(site.word.end).text == b"("]
        return [site for site in calls if not declared_anywhere(file, site.word.text)]

    def members(self, names: bytes, owner: bytes) -> list[Word]:
        """Where one of `names` follows `.`, `->` or `::`, in a file whose code holds `owner`."""
        file = self._file
        words = [word for word in file.find(names.split()) if file.before(word.start).text in (b".", b"->", b"::")]
        return words if words and owner in file.code else []

    def _sites(self, words: Iterable[Word]) -> list[Site]:
        if not has_vendor_arms(self._file):
            return [Site(word, word.text.decode(), self.vendors) for word in words] if self.vendors else []
        places = ((word, reach(self._file, word.start)) for word in words)
        return [Site(word, word.text.decode(), at.live & self.vendors) for word, at in places if self.vendors - at.kept]

    def _find_uses(self, name: bytes) -> list[Site]:
        file = self._file
        roles = {each.role for each in declared(file, name)}
        sites = self._sites(word for word in file.each(name) if Role.STAND_IN in roles or _is_global(file, word))
        if not roles - {Role.STAND_IN}:
            return sites
        others = self.vendors - self.owners(name)
        return [
            site if _is_api_anyway(file, site.word, roles) else site._replace(live=site.live & others)
            for site in sites
            # A declaration in another vendor's arm is not for this vendor to rename.
            if _is_api_anyway(file, site.word, roles) or (others and (site.live or not declaration(file, site.word)))
        ]

    def _is_builtin(self, site: Site) -> bool:
        """A plain word such as `umin` is a builtin only where device code may call it."""
        if not site.name[0].islower() or site.word.text in self.names or site.name == "cooperative_groups":
            return True
        file = self._file
        if site.word.text in _ONLY_ON_DEVICE:
            return file.after(site.word.end).text == b"(" and not is_device_only(file, site.word.start)
        return (self.has_device_code or site.name.startswith("porter_")) and file.after(site.word.end).text == b"("


def _pasting_macros(file: CppFile) -> list[bytes]:
    return re.findall(rb"#[ \t]*define[ \t]+(\w+)\([^\n]*\bhip ?##", file.code) if b"##" in file.code else []


def _includes_hip(file: CppFile, seen: set[str]) -> bool:
    """Whether every build of the file includes one of HIP's headers, itself or through the project's."""
    if not any(b"hip/" in each.data for each in sources(file)):
        return False
    seen.add(file.path)
    for include in file.preprocessor.includes:
        if file.arm_at(include.start) or is_generated(include):
            continue
        path = file.resolve(include)
        other = file.open(path) if path and path not in seen else None
        if include.path.startswith("hip/") or (other and _includes_hip(other, seen)):
            return True
    return False


def names_namespace(file: CppFile, word: Word) -> bool:
    """Whether `word` is the `a` of `a::b`, of `using namespace a;` or of `namespace b = a;`."""
    before = file.before(word.start)
    if before.text == b"=":
        before = file.before(file.before(before.start).start)
    return bool(file.member(word)) or (before.text == b"namespace" and file.after(word.end).text == b";")


def is_device_only(file: CppFile, offset: int) -> bool:
    """Whether `offset` is in the body of a kernel, or of a function that is `__device__` and not `__host__`."""
    return bisect_right(file.memo(_device_edges), offset) % 2 == 1


def device_bodies(file: CppFile) -> list[tuple[int, int]]:
    """The braces of those functions."""
    edges = file.memo(_device_edges)
    return list(zip(edges[2::2], edges[3::2], strict=True))


def _device_edges(file: CppFile) -> list[int]:
    edges = [-1, -1]
    for word in file.find([b"__global__", b"__device__"]):
        opener = file.code.find(b"{", word.end, word.end + 2000)
        if word.start < edges[-1] or opener < 0 or b";" in file.code[word.end : opener]:
            continue
        is_shared = b"__host__" in file.code[max(word.start - 40, 0) : opener].rpartition(b"}")[2]
        in_one_place = file.preprocessor.directive_at(word.start) == file.preprocessor.directive_at(opener)
        if in_one_place and not is_shared and (closer := file.brackets.closer(opener)):
            edges += [opener, closer]
    return edges


def _is_global(file: CppFile, word: Word) -> bool:
    """Whether `word` is a whole name, and no member of one of the project's classes or namespaces."""
    if file.code.startswith((b"##", b" ##"), word.end):
        return False
    if file.starts_operand(word.start):
        return True
    before = file.before(word.start)
    if before.text not in (b".", b"->", b"::"):
        return before.text != b"##"
    outer = file.before(before.start)
    if before.text == b"->":
        is_return_type = outer.text in (b")", b"]", b"const", b"noexcept") and word.text.endswith((b"_t", b"result"))
        return is_return_type and file.after(word.end).text != b"("
    return before.text == b"::" and (not _qualifies(outer, before) or outer.text in known_names())


def _is_api_anyway(file: CppFile, word: Word, roles: set[Role]) -> bool:
    """Whether a name that the project also declares is here `::name(`, or the type in `cudaError cudaError`."""
    before, after = file.before(word.start), file.after(word.end)
    if roles == {Role.VARIABLE}:
        return after.text[:1].isalpha() and b"\n" not in file.code[word.end : after.start]
    return roles == {Role.FUNCTION} and before.text == b"::" and not _qualifies(file.before(before.start), before)


def _qualifies(outer: Word, colons: Word) -> bool:
    return outer.end == colons.start and (outer.text == b">" or outer.text.strip(b"_")[:1].isalpha())
