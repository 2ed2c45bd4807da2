from collections.abc import Iterator

from porter.rule import CppFile, Finding, Safety, cpp_rule

from .._facts.targets import target_of, targets
from ._includes import cuda_includes
from ._uses import KERNEL_WORDS, cuda_uses

_TARGETS = targets(lambda target: not target.compilers and target.framework == "torch")
_IN_TRITON = "rewrite its kernels in Triton or with torch's operators, and build the file only for CUDA"
_ELSEWHERE = "port it with the default target, or rewrite its kernels with torch's operators"


@cpp_rule("cuda-source", targets=_TARGETS, triggers=[], safety=Safety.MANUAL)
def cuda_source(file: CppFile) -> Iterator[Finding]:
    """Reports CUDA C++ for a target that has no compiler for it.

    A file is reported once, at the first place that needs CUDA.

    Reported (`--target triton`):
    ```cpp
    __global__ void clear(float* x) { x[threadIdx.x] = 0; }
    ```
    """
    found = cuda_uses(file)
    words = [site.word for site in (*found.uses(found.names), *found.torch, *found.namespaces)] + file.find(
        KERNEL_WORDS
    )
    spans = [file.span(each) for each in (*words, *cuda_includes(file))]
    if (launch := file.code.find(b"<<<")) >= 0 and b">>>" in file.code:
        spans.append((launch, launch + 3))
    remedy = _IN_TRITON if target_of(file).kernels else _ELSEWHERE
    # With `--since`, the first place that counts may be any of them.
    for span in sorted(set(spans))[: 1 if file.options.lines is None else None]:
        message = f"`{file.text(span)}` is CUDA C++, which `--target {file.target}` cannot port"
        finding = file.report(span, message, remedy, blocker=True)
        yield finding if file.options.lines is None else finding.once_for(file.path)
