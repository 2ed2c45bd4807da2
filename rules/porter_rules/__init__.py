"""Porter's built-in rules, and the targets that they serve.

Each folder without a leading underscore is a family of rules. They share `_analysis`, which shares `_facts`.
"""

from porter.rule import Framework, Profile

from ._facts.hardware import GPUS
from ._facts.targets import ALL_TARGETS, BY_NAME, RUNTIME_TARGETS
from ._facts.vendors import VENDORS

__all__ = ["ALL_TARGETS", "PROFILE", "REPORTS_FROM", "RUNTIME_TARGETS", "TARGETS"]

TARGETS = {name: target.about for name, target in BY_NAME.items()}
REPORTS_FROM = {name: target.reports_from for name, target in BY_NAME.items() if target.reports_from}
_EARLY = frozenset({"DEVICE_TYPE", "card", "env_name", "gpu_type", "load_library", "translate", "translate_settings"})
_RETIRED = ("inplace-operator", "mixed-dtypes", "tensor-builtin", "tensor-index", "tensor-method")
PROFILE = Profile(
    Framework("torch", "prt", _EARLY),
    TARGETS,
    REPORTS_FROM,
    subject="CUDA",
    words="cuda|nvidia|nccl|cudnn",
    launcher=f"{__name__}._launch",
    reads_installed=frozenset({"cuda-dependency"}),
    optional_parts={
        "equivalents": ("apex", "flash_attn", "flex_attention", "xformers"),
        "build": ("cpp_extension", ".build.", ".build ", "import build"),
        "launched.py": (),
    },
    retired=frozenset(f"paddle-{name}" for name in _RETIRED),
    runtime_rule="undeclared-runtime",
    gpus=GPUS,
    toolkits=tuple(VENDORS),
    compilers=f"{__name__}.builds._compile",
    gpu_words=rb"cuda|CUDA|cu(?:blas|dnn|fft|rand|solver|sparse)?[A-Z]|CU_|nccl|nvcc|NVCC|cub::"
    rb"|__(?:global|device|shared)__|threadIdx|__shfl|_sync\(|warpSize|asm[ (]|<<<",
)
