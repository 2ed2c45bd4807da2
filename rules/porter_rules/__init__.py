"""Porter's built-in rules, and the targets that they serve.

The engine imports every module below this package whose name has no leading underscore, so those stay cheap to
import. Tables and shared analyses live in underscore modules.
"""

TARGETS = {
    "portable": "one source that picks its stack when it runs or builds",
    "musa": "Moore Threads: portable Python with MUSA's workarounds, and MUSA's names in C++",
    "rocm": "AMD: portable Python, and HIP's names in C++",
    "paddle": "PaddlePaddle: portable Python, mended where Paddle's torch proxy differs",
    "triton": "chips with only a Triton compiler: portable Python, with fills through Triton kernels",
    "accelerator": "stock `torch.accelerator` only, with no runtime to install",
}

ALL_TARGETS = tuple(TARGETS)

RUNTIME_TARGETS = ("portable", "musa", "rocm", "paddle", "triton")
"""The targets whose Python output may call `porter_runtime`."""

REPORTS_FROM = {"accelerator": "portable"}
"""A target that reports, without the fix, each Python site that another target's rules find and its own leave."""
