"""How Porter's CPU time grows with the size of one file, for each shape of input and each target.

    python benchmarks/growth.py [--count N] [--targets NAME...] [SHAPE...]

Each shape is ported at N and at 10 N repeats, by `porter apply --diff`. The first ratio is that of the whole
processes. The second leaves out what a single repeat costs, which is Porter's start, so 10 is linear.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from speed import measure, tool

from porter.core.profile import profile

GOAL = 12
TORCH, CUDA = "import torch\n", "#include <cuda_runtime.h>\n"
CELL = '{"cell_type": "code", "source": "x~ = torch.ones(~).cuda()\\n!nvidia-smi"},\n'

SHAPES = {
    "functions": ("a.py", TORCH, "def f~(x):\n    torch.cuda.synchronize()\n    return x.cuda().log_()\n", ""),
    "guards": ("a.py", TORCH, "if torch.cuda.is_available():\n    torch.cuda.empty_cache()\n    x = y.cuda()\n", ""),
    "long-function": (
        "a.py",
        TORCH + "def f(x):\n",
        "    d~ = 'cuda'\n    x = x.to(d~) + torch.ones(~, device='cuda')\n    torch.cuda.synchronize()\n",
        "",
    ),
    "one-name": (
        "a.py",
        TORCH + "def f(x):\n",
        "    device = 'cuda' if torch.cuda.is_available() else 'cpu'\n    x = x.to(device).log_()\n",
        "",
    ),
    "methods": (
        "a.py",
        TORCH + "class A(torch.nn.Module):\n",
        "    def f~(self, x, device='cuda'):\n        self.x~ = x.to(device)\n        return self.x~.is_cuda\n",
        "",
    ),
    "vendors": (
        "a.py",
        TORCH + "def f(x):\n",
        "    if torch.cuda.is_available():\n        d~ = 'cuda'\n"
        "    elif torch.xpu.is_available():\n        d~ = 'xpu'\n",
        "",
    ),
    "choices": (
        "a.py",
        TORCH,
        "def f~(x):\n    if torch.cuda.is_available():\n        import cupy\n    return x.cuda()\n",
        "",
    ),
    "flags": (
        "a.py",
        TORCH + "def f(x):\n",
        "    on~ = torch.cuda.is_available()\n    x = x.cuda() if on~ else x\n",
        "",
    ),
    "one-flag": (
        "a.py",
        TORCH + "def f(x):\n",
        "    on = torch.cuda.is_available()\n    x = x.cuda() if on else x\n",
        "",
    ),
    "triton": (
        "a.py",
        TORCH + "import triton\n",
        "@triton.jit\ndef k~(x):\n    pass\ndef f~(x):\n    return x.cuda().fill_(0)\n",
        "",
    ),
    "notebook": ("a.ipynb", '{"cells": [{"cell_type": "code", "source": "import torch"},\n', CELL, "{}]}"),
    "kernels": (
        "a.cu",
        CUDA,
        "__global__ void k~(float* x) { x[threadIdx.x % 32] = __shfl_down_sync(0xffffffff, x[0], 1); }\n"
        "void f~(float* x) { k~<<<1, 32>>>(x); cudaDeviceSynchronize(); }\n",
        "",
    ),
    "long-kernel": (
        "a.cu",
        CUDA + "__global__ void k(float* x) {\n",
        "  int lane~ = threadIdx.x & 31;\n  x[lane~] += __shfl_xor_sync(0xffffffff, x[~], 16);\n",
        "}\n",
    ),
    "if-blocks": ("a.cu", CUDA, "#if defined(USE_~) && __CUDA_ARCH__ >= 700\ncudaStream_t s~;\n#endif\n", ""),
    "elif-chain": ("a.cu", CUDA + "#if A\n", "#elif B == ~\ncudaStream_t s~;\n", "#endif\n"),
    "cmake": (
        "CMakeLists.txt",
        "project(a CUDA)\n",
        "add_library(l~ k~.cu)\nif(USE_~)\ntarget_link_libraries(l~ PRIVATE CUDA::cudart)\nendif()\n",
        "",
    ),
    "make": ("Makefile", "NVCC = nvcc\n", "F~ = -arch=sm_80\nk~: k~.cu\n\t$(NVCC) $(F~) -o k~ k~.cu -lcublas\n", ""),
    "shell": ("a.sh", "", "CUDA_VISIBLE_DEVICES=~ python a.py --device cuda\nnvidia-smi\n", ""),
    "long-command": ("a.sh", "", "env -u a ~=1 B=env module load a ", "nvidia-smi\n"),
    "requirements": ("requirements.txt", "", "package~\ncupy-cuda12x>=~\n", ""),
    "toml": ("pyproject.toml", "[project.optional-dependencies]\n", 'extra~ = ["cupy-cuda12x", "numpy"]\n', ""),
    "yaml": ("config.yaml", "", "run~:\n  device: cuda\n", ""),
}
"""A file's name, its head, the piece that is repeated with its number for `~`, and its tail."""


def cost(shape: str, target: str, count: int) -> float:
    name, head, piece, tail = SHAPES[shape]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "pyproject.toml").touch()
        Path(scratch, name).write_text(head + "".join(piece.replace("~", str(n)) for n in range(count)) + tail)
        return measure([tool("porter"), "apply", "--diff", "--no-cache", "--target", target], Path(scratch)).cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES), metavar="SHAPE", help=", ".join(SHAPES))
    parser.add_argument("--targets", nargs="+", default=list(profile().targets))
    parser.add_argument("--count", type=int, default=150)
    arguments = parser.parse_args()
    worst = 0.0
    for shape in arguments.shapes:
        for target in arguments.targets:
            start, small, large = (cost(shape, target, count) for count in (1, arguments.count, 10 * arguments.count))
            net = f"{(large - start) / (small - start):6.1f}" if small > 1.2 * start else ""
            print(f"{shape:15}{target:13}{small:7.2f} s{large:7.2f} s{large / small:6.1f}{net}", flush=True)
            worst = max(worst, large / small)
    print(f"The worst ratio is {worst:.1f}, and the goal {GOAL}.")
    sys.exit(worst > GOAL)


if __name__ == "__main__":
    main()
