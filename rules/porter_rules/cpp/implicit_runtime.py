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
    from ._survey import HEADER_NAME, survey

    found = survey(file)
    if not found.vendors or found.shims or not (word := found.needs_runtime):
        return
    if not found.opens_with("hip/hip_runtime.h", "cuda_runtime.h", "cuda.h", HEADER_NAME):
        message = f"`{word.text.decode()}` needs the runtime's header, which hipcc does not include by itself"
        yield file.fix(word, message, file.include_first("<hip/hip_runtime.h>"))
