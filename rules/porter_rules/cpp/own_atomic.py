import re
from collections.abc import Iterator

from porter.rule import CppFile, Finding, Safety, cpp_rule

from .._facts.targets import HIP_TARGETS
from .._facts.vendors import ROCM
from ._definitions import keep_from_hip
from ._uses import cuda_uses

_ATOMICS = (b"atomicAdd", b"atomicCAS", b"atomicExch", b"atomicMax", b"atomicMin", b"atomicSub")
_ON_FLOATS = rb"\s*\(\s*(float|double)\s*\*[^(){};]*\)\s*\{"


@cpp_rule("own-atomic", targets=HIP_TARGETS, triggers=[], safety=Safety.SAFE)
def own_atomic(file: CppFile) -> Iterator[Finding]:
    """Keeps a project's own `atomicMax` or the like, for `float` or `double`, from HIP.

    CUDA lacks most of these, so projects write them with `atomicCAS`. HIP has them all, and a second definition is an
    error there.

    Before:
    ```cpp
    __device__ float atomicMax(float* to, float value) { return slow_max(to, value); }
    ```
    After:
    ```cpp
    #ifndef __HIP_PLATFORM_AMD__
    __device__ float atomicMax(float* to, float value) { return slow_max(to, value); }
    #endif
    ```
    """
    for word in file.find(_ATOMICS):
        head = re.compile(_ON_FLOATS).match(file.code, word.end)
        if head is None or ROCM not in cuda_uses(file).live(word.start) or file.qualifier(word):
            continue
        # In a namespace or a class it only hides HIP's.
        is_nested = file.brackets.around(word.start) is not None
        if is_nested or (closer := file.brackets.closer(head.end() - 1)) is None:
            continue
        message = f"HIP has its own `{file.text(word)}` for `{head[1].decode()}`"
        if edits := keep_from_hip(file, word.start, closer + 1):
            yield file.fix(word, message, edits)
        else:
            yield file.report(word, message, "keep this one to `#ifndef __HIP_PLATFORM_AMD__`", blocker=True)
