"""C++ and CUDA sources.

The rules import the underscore modules inside their functions, as those hold tables that a run without C++ files must
not pay for.
"""

LANGUAGES = ("cpp",)

GENERATED_HEADER = "porter_gpu.h"

GPU_TARGETS = ("portable", "musa", "rocm")
"""The targets that have a C++ compiler for their GPU."""
