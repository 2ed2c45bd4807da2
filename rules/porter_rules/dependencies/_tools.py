"""NVIDIA's programs and folders, and their counterparts."""

from porter.rule import Finding, SourceFile

_PROFILER = "use `torch.profiler`, or run it on CUDA only"
_ON_CUDA = "run it on CUDA only"

TOOLS = {
    "nvcc": "the compiler is mcc on MUSA and hipcc on ROCm, each with its own flags and version numbers",
    "nvidia-smi": "ask torch instead, or call `mthreads-gmi` on MUSA and `rocm-smi` on ROCm",
    "nsys": _PROFILER,
    "ncu": _PROFILER,
    "nvprof": _PROFILER,
    **dict.fromkeys(("ptxas", "cuobjdump", "nvdisasm", "cuda-gdb", "cuda-memcheck", "compute-sanitizer"), _ON_CUDA),
    **dict.fromkeys(("dcgmi", "nvidia-docker", "nvidia-cuda-mps-control"), _ON_CUDA),
}

TOOL = rf"(?:[^\s\"'=()`]*/)?({'|'.join(TOOLS)})(?:\.exe)?(?![\w./=-])"
"""A pattern for a program, with or without its folder. Group 1 is its name."""

TOOLKIT = r"(?:/usr/local/cuda(?:-[\d.]+)?|/opt/cuda)(?![\w.-])"


def tool(file: SourceFile, where: object, name: str) -> Finding:
    """The finding for a call of one of `TOOLS`."""
    return file.report(where, f"`{name}` exists only where CUDA is installed", TOOLS[name])


def toolkit(file: SourceFile, where: object, instead: str) -> Finding:
    """The finding for a path into the toolkit."""
    return file.report(where, "this path is in the CUDA toolkit", f"take the folder from {instead}")
