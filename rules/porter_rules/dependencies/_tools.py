"""NVIDIA's programs and folders, and their equivalents."""

from porter.rule import Finding, SourceFile

from .._facts.vendors import VENDORS

_PROFILER = "use `torch.profiler`, or run it on CUDA only"
_ON_CUDA = "run it on CUDA only"
_COMPILERS = " and ".join(f"{each.toolchain.compiler.name} on {each.title}" for each in VENDORS.values())
_MONITORS = " and ".join(
    f"`{each.toolchain.monitor}` on {each.title}" for each in VENDORS.values() if each.toolchain.monitor
)

TOOLS = {
    "nvcc": f"the compiler is {_COMPILERS}, each with its own flags and version numbers",
    "nvidia-smi": f"ask torch instead, or call {_MONITORS}",
    "nsys": _PROFILER,
    "ncu": _PROFILER,
    "nvprof": _PROFILER,
    **dict.fromkeys(("ptxas", "cuobjdump", "nvdisasm", "cuda-gdb", "cuda-memcheck", "compute-sanitizer"), _ON_CUDA),
    **dict.fromkeys(("dcgmi", "nvidia-docker", "nvidia-cuda-mps-control"), _ON_CUDA),
}

TOOL = rf"(?:[^\s\"'=()`]*/)?({'|'.join(TOOLS)})(?:\.exe)?(?![\w./=-])"
"""A pattern for a program, with or without its folder. Group 1 is its name."""


def tool(file: SourceFile, where: object, name: str) -> Finding:
    """The finding for a call of one of `TOOLS`."""
    return file.report(where, f"`{name}` exists only where CUDA is installed", TOOLS[name])


def toolkit(file: SourceFile, where: object, instead: str) -> Finding:
    """The finding for a path into the toolkit."""
    return file.report(where, "this path is in the CUDA toolkit", f"take the folder from {instead}")
