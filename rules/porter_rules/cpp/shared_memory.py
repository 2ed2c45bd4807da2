import re
from collections.abc import Iterator
from math import prod

from porter.rule import CppFile, Finding, Safety, cpp_rule

from .._facts.hardware import gpus_of
from .._facts.targets import CPP_TARGETS
from .._facts.vendors import among
from ._constants import size_of, value_of
from ._uses import cuda_uses, device_bodies

_OPT_IN = re.compile(rb"\w+FuncAttributeMaxDynamicSharedMemorySize|\w+_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES")
_ARRAY = re.compile(rb"__shared__\s+([\w\s]+?)\s+\w+\s*((?:\[[^\]]+\]\s*)+);")
_REMEDY = "use smaller tiles there, or name the GPUs that you build for in the `gpus` setting"


@cpp_rule(
    "shared-memory",
    targets=CPP_TARGETS,
    triggers=["__shared__", "SharedMemorySize", "SHARED_SIZE", "<<<"],
    safety=Safety.MANUAL,
)
def shared_memory(file: CppFile) -> Iterator[Finding]:
    """Reports a kernel that asks for more shared memory than the target's GPU has.

    NVIDIA's newer GPUs give a block 99 to 227 KiB on request, and most of AMD's have 64. A launch that asks for more
    fails. A size that Porter can work out from the project's constants is a blocker if it is too large. A request of
    unknown size is reported too, unless the file asks the device for its limit. The `gpus` setting names the GPUs.

    Reported:
    ```cpp
    constexpr int kBytes = 96 * 1024;
    void prepare() { cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes); }
    ```
    """
    for where, size in (*_requests(file), *_launches(file), *_arrays(file)):
        vendors = among(cuda_uses(file).live(where[0]))
        gpus = (each for vendor in vendors for each in gpus_of(file.options, vendor.name).items())
        limits = [(gpu.shared_kib, name) for name, gpu in gpus if gpu.shared_kib]
        if not limits:
            continue
        has = "a block has {} KiB on {}".format(*min(limits))
        if size is None and not file.memo(_asks_device):
            yield file.report(where, f"this request for more shared memory may be too large: {has}", _REMEDY)
        elif size and size > min(limits)[0] * 1024:
            message = f"this asks for {size / 1024:.4g} KiB of shared memory, but {has}"
            yield file.report(where, message, _REMEDY, blocker=True)


def _asks_device(file: CppFile) -> bool:
    return re.search(rb"(?i)shared_?mem\w*per_?block", file.code) is not None


def _requests(file: CppFile) -> Iterator[tuple[tuple[int, int], int | None]]:
    for word in file.find(name for name in file.words if len(name) > 40 and _OPT_IN.fullmatch(name)):
        callee = file.code.rfind(b"FuncSetAttribute", max(word.start - 500, 0), word.start)
        call = file.call(file.after(callee)) if callee >= 0 else None
        if call and call.end > word.end and call.arguments:
            yield file.span(word), value_of(file, file.code[slice(*call.arguments[-1])])


def _launches(file: CppFile) -> Iterator[tuple[tuple[int, int], int]]:
    item = rb"(?:[^,()<>;]|\((?:[^();]|\([^();]*\))*\))+"
    for launch in re.finditer(rb"<<<%b,%b,(%b)" % (item, item, item), file.code):
        yield file.brackets.trimmed(*launch.span(1)), file.recall(value_of, launch[1]) or 0


def _arrays(file: CppFile) -> Iterator[tuple[tuple[int, int], int]]:
    """For each function, its arrays of a known size."""
    for start, end in device_bodies(file) if b"__shared__" in file.words else ():
        arrays = [each for each in _ARRAY.finditer(file.code, start, end) if not file.arm_at(each.start())]
        shapes = ((size_of(each[1]), re.findall(rb"\[([^\]]+)\]", each[2])) for each in arrays)
        if total := sum(
            (size or 0) * prod(file.recall(value_of, side) or 0 for side in sides) for size, sides in shapes
        ):
            yield arrays[0].span(), total
