from collections.abc import Iterator

from porter.rule import CppFile, Finding, Safety, cpp_rule


@cpp_rule("implicit-runtime", targets=["rocm"], triggers=[], safety=Safety.SAFE)
def implicit_runtime(file: CppFile) -> Iterator[Finding]:
    """Includes HIP's runtime first in a file that holds device code.

    nvcc includes `cuda_runtime.h` before the first line of a file, and hipcc does not. The include goes above the
    project's own headers and macros, since a macro such as `T` or `N` would break HIP's templates.

    Before (`--target rocm`):
    ```cpp
    #define N 256

    __global__ void clear(float* x) { x[threadIdx.x] = 0; }
    ```
    After:
    ```cpp
    #include <hip/hip_runtime.h>
    #define N 256

    __global__ void clear(float* x) { x[threadIdx.x] = 0; }
    ```
    """
    from ._includes import GENERATED_HEADER, needs_runtime, opens_with
    from ._survey import survey

    if opens_with(file, "hip/hip_runtime.h", "cuda_runtime.h", "cuda.h", GENERATED_HEADER):
        return
    # A file that needs a builtin gets the generated header, which includes the runtime.
    if not survey(file).shims and (word := needs_runtime(file)):
        message = f"`{file.text(word)}` needs the runtime's header, which hipcc does not include by itself"
        yield file.fix(word, message, file.include_first("<hip/hip_runtime.h>"))
