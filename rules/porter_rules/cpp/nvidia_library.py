import re
from collections.abc import Iterator

from porter.rule import CppFile, Finding, Safety, cpp_rule

from . import GPU_TARGETS
from ._known import TITLES
from ._survey import names_namespace, survey

_LIBCUXX = ("libcu++", {"rocm": "use `std::` or libhipcxx", "musa": "try `musa::std` and `<musa/std/...>`"})
_CUTLASS = ("CUTLASS", {"rocm": "rewrite it on Composable Kernel or hipBLASLt", "musa": "port it to MUTLASS"})
_TENSOR_CORES = (
    "tensor-core code",
    {"rocm": "rewrite it on rocWMMA", "musa": "try `mtmusa::wmma`, whose shapes differ"},
)
_FOLDERS = {"cuda": _LIBCUXX, "nv": _LIBCUXX, "cutlass": _CUTLASS, "cute": _CUTLASS}
_NAMESPACES = {
    b"cuda": _LIBCUXX,
    b"cutlass": _CUTLASS,
    b"cute": _CUTLASS,
    b"nvcuda": _TENSOR_CORES,
    b"wmma": _TENSOR_CORES,
}
# Many projects have a namespace `cuda` of their own, so libcu++ is known by what follows.
_OF_LIBCUXX = (
    rb"access_property|aligned_size_t|annotated_ptr|atomic\w*|barrier|\w+_semaphore|ceil_div|discard_memory|latch|mr"
    rb"|make_pipeline|maximum|memcpy_async|memory_order\w*|minimum|pipeline\w*|proclaim_\w+|ptx|std|thread_scope\w*"
)


@cpp_rule("nvidia-library", targets=GPU_TARGETS, triggers=[], safety=Safety.MANUAL)
def nvidia_library(file: CppFile) -> Iterator[Finding]:
    """Reports libcu++, CUTLASS and tensor-core code.

    Each vendor has a library for the same job, but with other types, shapes or coverage, so a rename would not be a
    port. Each include is reported, and each line that names one of their namespaces.

    Reported:
    ```cpp
    #include <cuda/barrier>
    #include <mma.h>

    using Tile = nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float>;
    ```
    """
    places = []
    for include in file.preprocessor.includes:
        folder, slash, rest = include.path.partition("/")
        library = _TENSOR_CORES if include.path in ("mma.h", "crt/mma.h") else _FOLDERS.get(folder) if slash else None
        # libcu++'s headers have no suffix, and a project's own `cuda/` folder holds ones that do.
        if library and ("." not in rest if library is _LIBCUXX else library is _CUTLASS or not file.resolve(include)):
            places.append((file.span(include), library))
    for word in file.find(_NAMESPACES):
        member, outer = file.member(word), file.qualifier(word)
        if outer and outer.end + 2 == word.start and outer.text.isalnum():
            continue
        if word.text == b"cuda" and not (member and re.fullmatch(_OF_LIBCUXX, member.text)):
            continue
        # A project may have a namespace `cuda`, with anything in it but `std`.
        is_own = word.text == b"cuda" and member and member.text != b"std" and survey(file).owners(b"cuda")
        if names_namespace(file, word) and not is_own:
            places.append((file.span(word), _NAMESPACES[word.text]))

    first_on_line = {(file.lines.number(span[0]), library[0]): (span, library) for span, library in reversed(places)}
    for span, (name, remedies) in first_on_line.values():
        if vendors := [vendor for vendor in TITLES if vendor in survey(file).live(span[0])]:
            remedy = "; ".join(f"on {TITLES[vendor]} {remedies[vendor]}" for vendor in vendors)
            yield file.report(span, f"`{file.text(span)}` is {name}, which is NVIDIA's alone", remedy, blocker=True)
