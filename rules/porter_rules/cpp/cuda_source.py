from collections.abc import Iterator

from porter.rule import CppFile, Finding, Safety, cpp_rule

from ._includes import cuda_includes
from ._survey import KERNEL_WORDS, survey

_REMEDIES = {
    "triton": "rewrite its kernels in Triton or with torch's operators, and build the file only for CUDA",
    "accelerator": "port it with the default target, or rewrite its kernels with torch's operators",
}


@cpp_rule("cuda-source", targets=list(_REMEDIES), triggers=[], safety=Safety.MANUAL)
def cuda_source(file: CppFile) -> Iterator[Finding]:
    """Reports CUDA C++ for a target that has no compiler for it.

    A file is reported once, at the first place that needs CUDA.

    Reported (`--target triton`):
    ```cpp
    __global__ void clear(float* x) { x[threadIdx.x] = 0; }
    ```
    """
    found = survey(file)
    words = [site.word for site in (*found.uses(found.names), *found.torch, *found.namespaces)] + file.find(
        KERNEL_WORDS
    )
    spans = [file.span(each) for each in (*words, *cuda_includes(file))]
    if (launch := file.code.find(b"<<<")) >= 0 and b">>>" in file.code:
        spans.append((launch, launch + 3))
    if spans:
        message = f"`{file.text(min(spans))}` is CUDA C++, which `--target {file.target}` cannot port"
        yield file.report(min(spans), message, _REMEDIES[file.target], blocker=True)
