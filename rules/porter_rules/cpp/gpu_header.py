from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from porter.rule import CppFile, Finding, Generated, Options, Project, Safety, cpp_rule, project_rule

if TYPE_CHECKING:
    from porter.cpp.file import Word


@cpp_rule("gpu-header-include", targets=["portable", "rocm"], triggers=[], safety=Safety.SAFE)
def gpu_header_include(file: CppFile) -> Iterator[Finding]:
    """Makes a file that uses CUDA include the generated `porter_gpu.h`, and sends its CUDA includes through it.

    The header lies in the file's own folder, so no include path changes. It turns each `PORTER_` macro into the path
    that the vendor in use has for that header, and it maps CUDA's names, which stay as they are. Under nvcc it does
    nothing else.

    `--target rocm` uses the header only for builtins that HIP lacks, such as `__shfl_sync` with a 32-lane mask.

    Before:
    ```cpp
    #include <cuda_fp16.h>
    #include <torch/cuda.h>

    void wait(cudaStream_t stream) { cudaStreamSynchronize(stream); }
    ```
    After:
    ```cpp
    #include "porter_gpu.h"
    #include PORTER_cuda_fp16_h
    #include PORTER_torch_cuda_h

    void wait(cudaStream_t stream) { cudaStreamSynchronize(stream); }
    ```
    """
    from ._generate import is_generated
    from ._survey import HEADER_NAME, survey

    found = survey(file)
    includes = found.to_route if file.target == "portable" else []
    words = _needing_header(file)
    first_use = min([each.start for each in [*includes, *words[:1]]], default=None)
    if first_use is None:
        return
    existing = file.project.read(os.path.join(os.path.dirname(file.path), HEADER_NAME))
    if existing is not None and not is_generated(existing):
        message = f"this folder has a `{HEADER_NAME}` that this version of Porter did not write"
        yield file.report((first_use, first_use + 1), message, "rename that file, or upgrade Porter", blocker=True)
        return
    request = [] if _is_included_above(file, first_use) else [file.include_first(f'"{HEADER_NAME}"')]
    for include in includes:
        message = f"`{include.header.path}` has another path on other vendors"
        yield file.fix(include, message, file.replace(include, include.header.macro), request)
    # One word is enough, unless a comment might suppress just that one.
    for word in (words if b"porter:" in file.data else [] if includes else words[:1]) if request else ():
        yield file.fix(word, f"`{word.text.decode()}` needs `{HEADER_NAME}` on other vendors", request)


@project_rule("gpu-header", languages=["cpp"], targets=["portable", "rocm"])
def gpu_header(project: Project, options: Options) -> Iterator[Generated]:
    """Writes `porter_gpu.h` in each folder whose files include it, and keeps it up to date.

    The header picks the vendor, and maps only what the files of its folder use. It is made from all of them, so it is
    the same whichever files are passed. Commit it. If a `setup.py` project's sdist would lack it, `MANIFEST.in` gets a
    line.
    """
    from ._generate import headers
    from ._manifest import with_manifest

    yield from with_manifest(project, headers(project, options))


def _needing_header(file: CppFile) -> list[Word]:
    from porter.cpp.file import Word

    from ._survey import survey

    found = survey(file)
    words = [site.word for site in found.shims]
    if file.target == "portable" and found.vendors:
        words += [site.word for site in found.mapped]
        words += [Word(each.text, each.body, each.body + len(each.text)) for each in found.routed]
        if (word := found.needs_runtime) and not found.opens_with("hip/hip_runtime.h"):
            words.append(word)
    return sorted(set(words), key=lambda word: word.start)


def _is_included_above(file: CppFile, offset: int) -> bool:
    from ._survey import HEADER_NAME

    includes = file.preprocessor.includes
    return any(each.path == HEADER_NAME and each.start < offset and not file.arm_at(each.start) for each in includes)
