"""C++ and CUDA sources."""

LANGUAGES = ("cpp",)
"""A run without C++ files imports none of these rules, so they need not put off their own imports."""

GENERATED_HEADER = "porter_gpu.h"

GPU_TARGETS = ("portable", "musa", "rocm")
"""The targets that have a C++ compiler for their GPU."""
