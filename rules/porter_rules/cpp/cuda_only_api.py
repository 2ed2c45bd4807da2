import re
from collections.abc import Iterator

from porter.rule import CppFile, Finding, Safety, Word, cpp_rule

from .._facts.cpp_names import known_names
from .._facts.hardware import gpus_of
from .._facts.targets import CPP_TARGETS
from .._facts.vendors import PLUGINS, ROCM, titles
from ._constants import value_of
from ._declared import declared, sources
from ._groups import GROUPS, qualified
from ._includes import cuda_includes
from ._shims import in_groups
from ._torch import leads_to_stream, torch_name
from ._uses import cuda_uses

_GUARD_IT = "do without it there, or keep it to an `#if` arm for CUDA"
_INSTEAD = {
    "builtin": "write it out in plain C++ for that vendor, under `#ifdef __HIP__`",
    "dnn": "on ROCm call MIOpen, whose API differs, or use torch's operators",
    "jpeg": "on ROCm call rocJPEG, whose API differs, or decode on the host",
    "numbers": "convert through `float` there, or keep the type to an `#if` arm for CUDA",
    "rtc": "compile the kernel ahead of time there, or keep this to an `#if` arm for CUDA",
}
_PASTED = rb"(?:cuda|cu|cublas|cufft|curand|cusparse|cusolver|CUDA_[RC]_|CUBLAS_|CUFFT_|__nv_)(?:[A-Z]\w*)?"
# What the generated header's cooperative groups lack, and code calls without naming the namespace.
_NOT_IN_GROUPS = (
    b"barrier_arrive barrier_wait cluster_index cluster_rank dim_clusters exclusive_scan_update inclusive_scan_update "
    b"invoke_one_broadcast num_clusters reduce_store_async reduce_update_async this_cluster"
)
_TYPES_NOT_IN_GROUPS = (b"block_tile_memory", b"cluster_group")
_NOT_IN_HIPS_PROPERTIES = (
    b"deferredMappingCudaArraySupported deviceNumaConfig deviceNumaId gpuPciDeviceID gpuPciSubsystemID hostNumaId "
    b"hostNumaMultinodeIpcSupported mpsEnabled sparseCudaArraySupported"
)


@cpp_rule("cuda-only-api", targets=CPP_TARGETS, triggers=[], safety=Safety.MANUAL)
def cuda_only_api(file: CppFile) -> Iterator[Finding]:
    """Reports a CUDA name or header that a vendor has no equivalent for.

    Porter never invents a name. It also reports a name that a macro pastes together, which it cannot see whole, and
    a call that looks like CUDA's but that neither the known headers nor the project declare.

    Code under `#ifndef __HIP_PLATFORM_AMD__` is not reported for ROCm, nor code under `#ifndef USE_MUSA` for MUSA.

    Reported (`--target rocm`):
    ```cpp
    #include <nvml.h>

    void flush(int target, int scope) { cudaDeviceFlushGPUDirectRDMAWrites(target, scope); }
    ```
    """

    def lacking(where: object, name: str, vendors: frozenset[str], remedy: str = _GUARD_IT) -> Iterator[Finding]:
        if vendors:
            yield file.report(where, f"`{name}` has no equivalent on {titles(vendors)}", remedy, blocker=True)

    found = cuda_uses(file)
    missing = {name for name, known in found.names.items() if found.vendors - known.vendors and known.library != "hip"}
    shimmed = {site.word for site in found.shims} if missing else set()
    for site in found.uses(missing):
        known = found.names[site.word.text]
        vendors = site.live - known.vendors - ({ROCM} if site.word in shimmed else set())
        yield from lacking(site.word, site.name, vendors, _INSTEAD.get(known.library, _GUARD_IT))
    for include in cuda_includes(file):
        vendors = frozenset(vendor for vendor in include.live if not include.header.on(vendor))
        yield from lacking(include, include.header.path, vendors)
    for site in found.torch:
        vendors = frozenset(vendor for vendor in site.live & PLUGINS.keys() if not torch_name(site.name, vendor))
        yield from lacking(site.word, site.name, vendors)
    for site in found.namespaces:
        if site.name == "torch::cuda" and not leads_to_stream(file, site.word):
            remedy = "use `c10::cuda::device_synchronize`, `device_count` and their kin, which torch_musa has"
            yield from lacking(site.word, site.name, site.live.intersection(PLUGINS), remedy)
    namespaces = {site.word for site in found.namespaces}
    for word in file.find([b"cub", b"hipcub"]):
        member = file.member(word)
        if member and (word.text == b"hipcub" or word in namespaces):
            name = f"cub::{file.text(member)}"
            if name.encode() not in known_names() and member.text not in (b"max", b"min"):
                yield from lacking((word.start, member.end), name, found.live(word.start) & {ROCM})
    for word in (*_not_in_groups(file), *found.members(_NOT_IN_HIPS_PROPERTIES, b"DeviceProp")):
        yield from lacking(word, word.text.decode(), found.live(word.start) & {ROCM})
    lanes = min(gpu.lanes for gpu in gpus_of(file.options, ROCM).values())
    for word in file.find([b"tiled_partition", b"thread_block_tile"]):
        tile = re.compile(rb"\s*<\s*(\w+)\s*[>,]").match(file.code, word.end)
        if tile and (size := value_of(file, tile[1])) and size > lanes:
            remedy = f"use tiles of at most {lanes} threads there, and join their results through shared memory"
            yield from lacking(word, f"{file.text(word)}<{size}>", found.live(word.start) & {ROCM}, remedy)
    for site in found.unknown:
        if site.live:
            message = f"`{site.name}` looks like a CUDA call, but Porter knows no header that declares it"
            yield file.report(site.word, message, f"if it is not the project's own, {_GUARD_IT}")
    yield from _pasted(file)


def _not_in_groups(file: CppFile) -> set[Word]:
    if cuda_uses(file).is_hip or not any(GROUPS in each.words for each in sources(file)):
        return set()
    calls = [word for word in file.find(_NOT_IN_GROUPS.split()) if file.after(word.end).text == b"("]
    bare = {word for word in (*calls, *file.find(_TYPES_NOT_IN_GROUPS)) if not declared(file, word.text)}
    return bare | {word for word in qualified(file) if word.text not in in_groups()}


def _pasted(file: CppFile) -> Iterator[Finding]:
    for operator in re.finditer(rb"##", file.code):
        stem = file.before(operator.start())
        starts_name = file.before(stem.start).text != b"##"
        if starts_name and re.fullmatch(_PASTED, stem.text) and cuda_uses(file).live(stem.start):
            message = f"`{stem.text.decode()}##` builds a CUDA name that Porter cannot see whole"
            yield file.report(stem, message, "pass the macro whole names, or paste each vendor's own prefix")
