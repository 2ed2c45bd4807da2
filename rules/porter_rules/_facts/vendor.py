"""What Porter needs to know of a GPU vendor."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from .runtime import tables

Compiler = tables.Compiler
Rows = tuple[tuple[str, str], ...]
"""Patterns, each with what a whole match becomes. The first that matches decides."""

OCP_FP8, FNUZ_FP8 = ("e4m3fn", "e5m2"), ("e4m3fnuz", "e5m2fnuz")
"""NVIDIA's formats, and those of AMD's gfx942."""


class Gpu(NamedTuple):
    """One architecture's limits."""

    lanes: int
    shared_kib: int | None
    """The shared memory that one block can have, where that is known."""
    threads: int = tables.MOST_THREADS
    """In one block."""
    fp8: tuple[str, ...] = ()
    """The formats in which it multiplies, by torch's names without `float8_`."""
    triton_lacks: frozenset[str] = frozenset()
    """What NVIDIA's Triton takes and its own rejects: precisions of `tl.dot`, types, and `num_ctas`."""
    lacks: str = ""
    """A pattern for the builtins that the vendor has, and this GPU does not."""


class Dialect(NamedTuple):
    """The vendor's C++."""

    prefixes: tuple[str, ...]
    """What its names have in place of `cuda` and `cu`. The first is also its namespace in Thrust and torch."""
    compiler_macro: str
    build_macro: str
    """Defined in every build for it, also for host code."""
    macro_words: tuple[str, ...]
    """The words by which an `#if` names it, as in `USE_ROCM`."""
    runtime_headers: tuple[str, ...]
    """What stands for the headers that nvcc includes by itself."""
    name: Callable[[str], str]
    """Its spelling of a CUDA name. `known_names.txt`, or else `mirrors`, says whether it has that name."""
    header: Callable[[str], str | None]
    """Its path for one of CUDA's headers, if it has that header."""
    macro: Callable[[str], str]
    """Its equivalent of one of `cuda.MACROS`."""
    lanes: str
    """Where its warps are not 32 lanes wide, for messages."""
    mirrors: tuple[str, ...] = ()
    """The libraries of `known_names.txt` that it has whole."""
    architectures: Mapping[str, int] = {}
    """Its numbers for thresholds of `__CUDA_ARCH__`."""
    cub: str = "cub"
    suffixes: tuple[str, ...] = ()
    """Of files that are its own already."""
    own_names: str = ""
    """A pattern for how its names start, besides with the first prefix."""
    instead: Mapping[str, str] = {}
    """What to do about each of NVIDIA's template libraries."""
    gpus: Mapping[str, Gpu] = {}
    """By their names for `--offload-arch`. The first is assumed where the `gpus` setting names none of them."""


class Toolchain(NamedTuple):
    """The vendor in build files."""

    compiler: Compiler
    home: str
    home_variable: str
    architecture_flag: str
    mention: str
    """A pattern for the words by which a conditional names it."""
    knows_cu_files: bool = True
    """False if its compiler needs `-x` before a .cu file, and links no runtime unasked."""
    cmake_language: str | None = None
    cmake_names: Rows = ()
    cmake_packages: Mapping[str, str] = {}
    cmake_remedies: Rows = ()
    cmake_modules: bool = False
    """Its packages are found only with its `cmake` folder on CMake's module path."""
    build_words: tuple[str, ...] = ()
    """The names by which a setup.py shows that it builds for the vendor already."""
    monitor: str = ""
    """Its equivalent of nvidia-smi."""
    environment: Mapping[str, str] = {}
    """What its compiler needs so as not to hand the work to nvcc."""

    @property
    def backend(self) -> str:
        """The value of `GPU_BACKEND` that picks it in a portable build."""
        return self.compiler.language.upper()


class Plugin(NamedTuple):
    """The package that adds the vendor to torch, as a device type of the vendor's name."""

    package: str
    collectives: str
    names: frozenset[str] | None = None
    """What it has of `torch.cuda`. Nothing is reported as missing from a list that is not known."""
    bindings: frozenset[str] | None = None
    """What it has of `torch._C._cuda_*`."""
    properties: frozenset[str] | None = None
    """What it has of `get_device_properties`."""
    later_names: Mapping[str, str] = {}
    """Names of `torch.cuda` with the release that added them."""
    cpp_names: Mapping[str, str | None] = {}
    """Its equivalents of torch's CUDA names in C++."""
    kernels: tuple[str, ...] = ()
    """The operators that its target sends through the runtime's quicker forms."""


class Vendor(NamedTuple):
    """One vendor, and the target of its name."""

    name: str
    title: str
    about: str
    cpp: Dialect
    toolchain: Toolchain
    plugin: Plugin | None = None
    """None if torch calls its GPUs `cuda`."""
    variables: Mapping[str, str] = {}
    """Its names for CUDA's environment variables. A key that ends in `_` is a prefix."""
    architectures_variable: str = ""
    """What takes the place of `TORCH_CUDA_ARCH_LIST`, with values on its own scale."""
    packages: Mapping[str, str] = {}
    """What it offers under the import names of CUDA-only packages."""
    capabilities: str = "other vendors' capabilities are on scales of their own"
    """How a test of NVIDIA's compute capability goes wrong on it."""
    rank: int = 9
    """Lower ranks come first in generated code and in messages."""
