"""CUDA in CMake files."""

from collections.abc import Iterator

from porter.rule import Finding, Safety, SourceFile, text_rule

from .. import ALL_TARGETS


@text_rule(
    "cmake-cuda",
    languages=["cmake"],
    targets=ALL_TARGETS,
    triggers=[],
    safety=Safety.SAFE,
)
def cmake_cuda(file: SourceFile) -> Iterator[Finding]:
    """Ports what is mechanical in a CMake file for `--target rocm` or `musa`, and reports the rest.

    For ROCm the CUDA language becomes HIP, which needs CMake 3.21, and `.cu` files are marked as HIP sources. For MUSA
    the packages, libraries and flags are renamed. CMake has no MUSA language, so that part is reported. Every other
    target reports each command that ties the build to CUDA.

    Before (`--target rocm`):

    ```cmake
    find_package(CUDAToolkit REQUIRED)
    target_compile_options(app PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-DFAST>)
    target_link_libraries(app PRIVATE CUDA::cudart)
    ```

    After:

    ```cmake
    find_package(hip REQUIRED)
    target_compile_options(app PRIVATE $<$<COMPILE_LANGUAGE:HIP>:-DFAST>)
    target_link_libraries(app PRIVATE hip::host)
    ```

    The project's own variables, comments and messages stay. So does an `if` that already chooses among vendors.
    """
    from ._cmake import findings

    return findings(file)
