"""CUDA in Makefiles."""

from collections.abc import Iterator

from porter.rule import Finding, Safety, SourceFile, text_rule

from .. import ALL_TARGETS


@text_rule(
    "make-cuda",
    languages=["make"],
    targets=ALL_TARGETS,
    triggers=[],
    safety=Safety.SAFE,
)
def make_cuda(file: SourceFile) -> Iterator[Finding]:
    """Ports what is mechanical in a Makefile for `--target rocm` or `musa`, and reports the rest.

    The compiler, its flags, the libraries and the toolkit's folder are renamed, and mcc is told that a `.cu` file is
    MUSA source. Flags that the new compiler lacks are dropped, never a `-D`. Every other target reports each line that
    ties the build to CUDA.

    Before (`--target rocm`):

    ```make
    NVCC ?= /usr/local/cuda/bin/nvcc
    NVCCFLAGS = -O3 -arch=sm_80 -Xcompiler -fPIC,-DFAST
    LDLIBS = -lcublas
    ```

    After:

    ```make
    NVCC ?= /opt/rocm/bin/hipcc
    NVCCFLAGS = -O3 -fPIC -DFAST
    LDLIBS = -lhipblas
    ```

    Variables keep their names. A conditional that already chooses among vendors stays as it is.
    """
    from ._make import findings

    return findings(file)
