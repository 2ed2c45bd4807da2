from collections.abc import Iterator
from itertools import islice

from porter.rule import CppFile, Edit, Finding, Generated, Include, Options, Project, Safety, cpp_rule, project_rule

from .._facts.targets import CPP_TARGETS, target_of
from .._facts.vendors import PLUGINS, VENDORS, titles
from . import GENERATED_HEADER
from ._generate import DEFAULT_KEY, headers
from ._home import FORMAT, format_of, generated_includes, home, is_guarded, is_vendor, quoted_path, target_path
from ._includes import cuda_includes, first_place, is_opening, needs_runtime, opens_with
from ._jit import is_compiled_from_text
from ._manifest import with_manifest
from ._routes import between, is_all_in_header, lines_of, route, runs
from ._torch import PORTABLE_KEY
from ._uses import cuda_uses


@cpp_rule("gpu-header-include", targets=CPP_TARGETS, triggers=[], safety=Safety.SAFE)
def gpu_header_include(file: CppFile) -> Iterator[Finding]:
    """Makes a file that uses CUDA include the generated `porter_gpu.h` on other vendors, and their own headers.

    The file's own includes stay, and NVIDIA's build reads nothing new, so the file can still be copied, installed or
    compiled from its text. The header gives the other vendor's runtime, and maps CUDA's names, which stay as they are.
    Only torch's bare key `CUDA` becomes `PORTER_CUDA`. The header's path starts at the file's folder, so no include
    path changes. A file in format 1, with `PORTER_` macros in its includes, is migrated.

    `--target rocm` and `musa` use the header only for what the vendor lacks, such as `__shfl_sync` with a 32-lane mask.

    Before:
    ```cpp
    #include <cuda_runtime.h>
    #include <vector>
    #include <cuda_fp16.h>

    void wait(cudaStream_t stream) { cudaStreamSynchronize(stream); }
    ```
    After:
    ```cpp
    #if defined(__HIP__) || defined(__HIP_PLATFORM_AMD__) || defined(__MUSACC__) || defined(USE_MUSA)
    #include "porter_gpu.h"
    #else
    #include <cuda_runtime.h>
    #endif
    #include <vector>
    #if defined(__HIP_PLATFORM_AMD__)
    #include <hip/hip_fp16.h>
    #elif defined(USE_MUSA)
    #include <musa_fp16.h>
    #else
    #include <cuda_fp16.h>
    #endif

    void wait(cudaStream_t stream) { cudaStreamSynchronize(stream); }
    ```
    """
    if not cuda_uses(file).vendors:
        return
    present = [each for each in generated_includes(file) if not file.arm_at(each.start) or is_guarded(file, each)]
    if upkeep := [finding for include in present for finding in _upkeep(file, include)]:
        yield from upkeep
        return
    # One word is enough, unless just that one might be suppressed or passed over.
    is_partial = b"porter:" in file.data or file.options.lines is not None
    is_portable = not target_of(file).vendor
    routes, keys = runs(file, alone=is_partial) if is_portable else [], list(_keys(file)) if is_portable else []
    spans = list(islice(_needing_header(file), None if is_partial else 1))
    starts = [*(run[0].start for run in routes), *(key.start for key, _ in keys), *(start for start, _ in spans)]
    if not starts:
        return
    first_use = min(starts)
    request = []
    if not any(each.start < first_use for each in present):
        if foreign := _foreign(file, home(file), file.after(first_use)):
            yield foreign
            return
        if not is_partial and routes and is_all_in_header(routes[0]) and is_opening(file, routes[0][0].start):
            message = f"`{routes[0][0].header.path}` has another path on other vendors"
            yield file.fix(routes[0][0], message, between(file, lines_of(file, routes[0]), f"{_guarded(file)}#else\n"))
            return
        text = f"{_guarded(file)}#endif\n" if is_portable else f"#include {quoted_path(file)}\n"
        request = [file.add_lines(first_place(file), text)]
    for run in routes:
        message = f"`{run[0].header.path}` has another path on other vendors"
        yield file.fix((run[0].start, run[-1].end), message, route(file, run), request)
    for key, message in keys:
        default = [] if file.memo(_defines_key) else [file.add_lines(first_place(file), DEFAULT_KEY)]
        yield file.fix(key, message, key, request, default)
    if request and (is_partial or not (routes or keys)):
        for span in dict.fromkeys(spans):
            yield file.fix(span, f"`{file.text(span)}` needs `{GENERATED_HEADER}` on other vendors", request)


@project_rule("gpu-header", languages=["cpp"], targets=CPP_TARGETS)
def gpu_header(project: Project, options: Options) -> Iterator[Generated]:
    """Writes the project's `porter_gpu.h`, and keeps it up to date.

    The header picks the vendor, and maps only what the project uses. It is made from all the files that include it, so
    it is the same whichever files are passed. Commit it. If a `setup.py` project's sdist would lack it, `MANIFEST.in`
    gets a line. The headers that format 1 had in each folder are removed once no file includes them.
    """
    yield from with_manifest(project, headers(project, options))


def _guarded(file: CppFile) -> str:
    others = " || ".join(is_vendor(file, each) for each in VENDORS.values())
    # hipRTC gets a file's text, and would not find the header.
    test = f"({others}) && !defined(__HIPCC_RTC__)" if is_compiled_from_text(file) else others
    return f"#if {test}\n#include {quoted_path(file)}\n"


def _foreign(file: CppFile, path: str, where: object) -> Finding | None:
    content = file.project.read(path)
    if content is None or format_of(content):
        return None
    message = f"the project has a `{GENERATED_HEADER}` that this version of Porter did not write"
    return file.report(where, message, "rename that file, or upgrade Porter", blocker=True)


def _upkeep(file: CppFile, include: Include) -> Iterator[Finding]:
    """For an include in format 1, or of a header that is no longer there."""
    path = target_path(file, include)
    is_astray = format_of(file.project.read(path)) != FORMAT and path != home(file)
    is_old = not target_of(file).vendor and not is_guarded(file, include)
    if foreign := _foreign(file, path, include) or (is_astray and _foreign(file, home(file), include)):
        yield foreign
    elif is_old and file.options.lines is None:
        message = f"this include makes NVIDIA's build need `{GENERATED_HEADER}` too"
        yield file.fix(include, message, _from_format_1(file, include))
    elif is_astray:
        message = f"the project's `{GENERATED_HEADER}` is {quoted_path(file)} from here"
        yield file.fix(include, message, file.replace(include, quoted_path(file)))


def _from_format_1(file: CppFile, include: Include) -> list[Edit]:
    """Takes back what format 1 did, for the next pass to port anew."""
    edits = [file.replace(each, f"<{each.header.path}>") for each in cuda_includes(file) if each.routed]
    if not _defines_key(file):
        edits += [file.replace(word, "CUDA") for word in file.each(PORTABLE_KEY.encode())]
    is_needed = bool(edits) or any(_needing_header(file))
    line = file.code.rfind(b"\n", 0, include.start) + 1, min(include.directive.end + 1, len(file.code))
    return [*edits, file.replace(line, "" if is_needed else f"{_guarded(file)}#endif\n")]


def _defines_key(file: CppFile) -> bool:
    return any(file.before(word.start).text == b"define" for word in file.each(PORTABLE_KEY.encode()))


def _keys(file: CppFile) -> Iterator[tuple[Edit, str]]:
    """A macro called `CUDA` would break torch's own enums, so the header cannot map that one name."""
    for site in cuda_uses(file).torch:
        if site.name == "CUDA" and (plugins := site.live & PLUGINS.keys()):
            yield file.replace(site.word, PORTABLE_KEY), f"torch's key `CUDA` is `PrivateUse1` on {titles(plugins)}"


def _needing_header(file: CppFile) -> Iterator[tuple[int, int]]:
    found = cuda_uses(file)
    if not target_of(file).vendor:
        if not opens_with(file, "hip/hip_runtime.h") and (word := needs_runtime(file)):
            yield file.span(word)
        yield from (file.span(site.word) for site in found.mapped())
    yield from sorted(file.span(site.word) for site in found.shims)
