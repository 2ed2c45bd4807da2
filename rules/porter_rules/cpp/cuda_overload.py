import re
from collections.abc import Iterator

from porter.rule import Call, CppFile, Edit, Finding, Safety, cpp_rule

from .._facts.hardware import version_of
from .._facts.targets import CPP_TARGETS
from .._facts.vendors import PREFIXES, ROCM, titles
from ._declared import declaration
from ._uses import Site, cuda_uses, is_device_only

_KERNEL, _POINTER = "const void*", "void**"
_CASTS = {
    "cudaFuncGetAttributes": (1, _KERNEL),
    "cudaFuncSetAttribute": (0, _KERNEL),
    "cudaFuncSetCacheConfig": (0, _KERNEL),
    "cudaFuncSetSharedMemConfig": (0, _KERNEL),
    "cudaHostGetDevicePointer": (0, _POINTER),
    "cudaLaunchKernel": (0, _KERNEL),
    "cudaMallocPitch": (0, _POINTER),
    "cuMemcpyHtoD": (1, "void*"),
    "cuMemcpyHtoDAsync": (1, "void*"),
}
# How many arguments HIP insists on, and the defaults of the last ones.
_DEFAULTS = {
    "cudaGraphInstantiateWithFlags": (3, ["0"]),
    "cudaLaunchCooperativeKernel": (6, ["0", "0"]),
    "cudaMalloc3DArray": (4, ["0"]),
    "cudaMallocMipmappedArray": (5, ["0"]),
    "cudaMemcpyFromSymbolAsync": (5, ["0", "cudaMemcpyDeviceToHost"]),
    "cudaMemcpyToSymbolAsync": (5, ["0", "cudaMemcpyHostToDevice"]),
    "cudaSignalExternalSemaphoresAsync": (4, ["0"]),
    "cudaStreamWaitEvent": (3, ["0"]),
    "cudaWaitExternalSemaphoresAsync": (4, ["0"]),
}
# With so many arguments, the call is the one that has `WithFlags` in its name.
_WITH_FLAGS = {"cudaEventCreate": (2,), "cudaGraphInstantiate": (2, 3), "cuGraphInstantiate": (3,)}
# CUDA 12 or 13 changed these calls. The other vendors have the older form, with so many arguments.
_OLDER_FORMS = {
    "CtxCreate": (3,),
    "GraphAddDependencies": (4,),
    "GraphExecUpdate": (4,),
    "GraphGetEdges": (4,),
    "GraphNodeGetDependencies": (3,),
    "GraphNodeGetDependentNodes": (3,),
    "GraphRemoveDependencies": (4,),
    "MemPrefetchAsync": (3, 4),
    "StreamGetCaptureInfo": (3,),
    "StreamUpdateCaptureDependencies": (3, 4),
}
_INDEX = re.compile(rb"(?:threadIdx|blockIdx|blockDim|gridDim)\.[xyz]")
_FIXABLE = frozenset(name.encode() for name in (*_CASTS, *_DEFAULTS, *_WITH_FLAGS, "cudaMallocHost"))
# These are looked for under the vendors' names too, so that the report outlasts the renaming.
_CHANGED = {f"{prefix}{stem}".encode(): stem for stem in (*_OLDER_FORMS, "MemAdvise") for prefix in PREFIXES}


@cpp_rule("cuda-overload", targets=CPP_TARGETS, triggers=[], safety=Safety.SAFE)
def cuda_overload(file: CppFile) -> Iterator[Finding]:
    """Spells out a call that relies on a C++ overload or default argument which only CUDA has.

    It adds the cast of a kernel to `const void*` or of a typed pointer to `void**`, adds default arguments, and
    chooses the `WithFlags` call. The result means the same in CUDA. A call in a form that CUDA 12 or 13 introduced,
    such as `cudaMemPrefetchAsync` with a `cudaMemLocation`, is reported.

    In HIP 5.2 `threadIdx.x` and its kin are objects, so they get a cast where `printf` takes them.

    Before:
    ```cpp
    cudaFuncSetAttribute(scan<float, 4>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    cudaStreamWaitEvent(stream, ready);
    ```
    After:
    ```cpp
    cudaFuncSetAttribute((const void*)scan<float, 4>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    cudaStreamWaitEvent(stream, ready, 0);
    ```
    """
    for site in cuda_uses(file).uses(_FIXABLE):
        if site.live and (call := _call(file, site)) and (edits := list(_edits(file, site, call))):
            yield file.fix(call, f"this form of `{site.name}` is CUDA's alone", edits)
    yield from _newer_forms(file)
    yield from _printed_indices(file)


def _call(file: CppFile, site: Site) -> Call | None:
    call = file.call(site.word)
    if call is None or not call.arguments or declaration(file, site.word):
        return None
    # Through `...` or across an `#if`, the arguments cannot be counted.
    return None if re.search(rb"\.\.\.|__VA_ARGS__|\n\s*#", file.code[call.start : call.end]) else call


def _edits(file: CppFile, site: Site, call: Call) -> Iterator[Edit]:
    count = len(call.arguments)
    if count in _WITH_FLAGS.get(site.name, ()):
        yield file.replace(site.word, f"{site.name}WithFlags")
        yield from [file.insert(call.arguments[-1].end, ", 0")] * (count == 2 and site.name == "cudaGraphInstantiate")
    if ROCM not in site.live:
        return
    if site.name in _CASTS and count > (cast := _CASTS[site.name])[0]:
        argument = call.arguments[cast[0]]
        text = file.code[argument.start : argument.end]
        if not re.match(rb"(?:\w+_cast\s*<|\()\s*(?:const\s+)?void\b", text):
            is_operand = re.fullmatch(rb"[&*]?[\w:.]+(?:->\w+|\[[^]]*\])*(?:\s*<[^?]*>)?|&?\([^()]*\)", text)
            yield from (
                [file.insert(argument.start, f"({cast[1]})")]
                if is_operand
                else file.wrap(argument, f"({cast[1]})(", ")")
            )
    wanted, defaults = _DEFAULTS.get(site.name, (0, []))
    if 0 < wanted - count <= len(defaults):
        yield file.insert(call.arguments[-1].end, "".join(f", {value}" for value in defaults[count - wanted :]))
    # HIP's equivalent of `cudaMallocHost` has a third parameter, whose default C cannot use.
    if site.name == "cudaMallocHost" and count == 2 and file.path.endswith(".c"):
        yield file.replace(site.word, "cudaHostAlloc")
        yield file.insert(call.arguments[-1].end, ", 0")


def _newer_forms(file: CppFile) -> Iterator[Finding]:
    for word in file.find(_CHANGED):
        call, stem = file.call(word), _CHANGED[word.text]
        if not call or not call.arguments or b"__VA_ARGS__" in file.code[call.start : call.end]:
            continue
        if stem == "MemAdvise":
            last = file.code[slice(*call.arguments[-1])]
            is_newer = last in file.memo(_locations) or last.startswith(b"{")
        else:
            is_newer = len(call.arguments) not in _OLDER_FORMS[stem]
        if is_newer and (vendors := cuda_uses(file).live(word.start)):
            message = f"on {titles(vendors)} `{file.text(word)}` has the parameters that it had in CUDA 11"
            yield file.report(word, message, "call the older form there, in an `#if` arm of its own", blocker=True)


def _locations(file: CppFile) -> set[bytes]:
    return set(re.findall(rb"MemLocation\s+(\w+)", file.code))


def _printed_indices(file: CppFile) -> Iterator[Finding]:
    found = cuda_uses(file)
    for word in file.find([b"printf"]) if found.has_device_code and not found.is_hip else ():
        is_needed = ROCM in found.live(word.start) and (version_of(file.options, ROCM) or ()) < (6,)
        if is_needed and is_device_only(file, word.start) and (call := file.call(word)):
            indices = (each for each in call.arguments if _INDEX.fullmatch(file.code, *each))
            if edits := [file.insert(each.start, "(unsigned)") for each in indices]:
                yield file.fix(call, "HIP 5.2 cannot pass a thread's index to `printf` as it is", edits)
