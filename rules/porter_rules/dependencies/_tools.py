"""NVIDIA's programs and folders, and their equivalents."""

import re

from porter.rule import Finding, SourceFile

from .._facts.vendors import VENDORS

_PROFILER = "use `torch.profiler`, or run it on CUDA only"
_OTHERS = """
    ptxas cuobjdump nvdisasm fatbinary cuda-gdb cuda-memcheck compute-sanitizer trtexec dcgmi nv-hostengine tegrastats
    nvidia-docker nvidia-ctk nvidia-container-cli nvidia-cuda-mps-control nvidia-persistenced nvidia-modprobe
    nvidia-settings nvidia-xconfig nvidia-debugdump nvidia-bug-report.sh
"""
_COMPILERS = " and ".join(f"{each.toolchain.compiler.name} on {each.title}" for each in VENDORS.values())
_MONITORS = " and ".join(
    f"`{each.toolchain.monitor}` on {each.title}" for each in VENDORS.values() if each.toolchain.monitor
)

TOOLS = {
    "nvcc": f"the compiler is {_COMPILERS}, each with its own flags and version numbers",
    "nvidia-smi": f"ask torch instead, or call {_MONITORS}",
    **dict.fromkeys(("nsys", "ncu", "nvprof", "nv-nsight-cu-cli"), _PROFILER),
    **dict.fromkeys(_OTHERS.split(), "run it on CUDA only"),
}

TOOL = rf"(?:[^\s\"'=()`]*/)?({'|'.join(map(re.escape, TOOLS))})(?:\.exe)?(?![\w./=-])"
"""A pattern for a program, with or without its folder. Group 1 is its name."""


def tool(file: SourceFile, where: object, name: str) -> Finding:
    """The finding for a call of one of `TOOLS`."""
    return file.report(where, f"`{name}` exists only where CUDA is installed", TOOLS[name])


def toolkit(file: SourceFile, where: object, instead: str) -> Finding:
    """The finding for a path into the toolkit."""
    return file.report(where, "this path is in the CUDA toolkit", f"take the folder from {instead}")
