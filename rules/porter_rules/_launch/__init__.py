"""What `porter run` does besides the rules' fixes, and to which modules."""

import re
from typing import Any

from .._facts.libraries import NOT_PORTED
from .._facts.targets import BY_NAME
from .wrapping import HELPERS, wrap

__all__ = [
    "HELPERS",
    "NEVER",
    "REPLACED_RULES",
    "WORDS",
    "is_needed",
    "may_wrap",
    "needs_rules",
    "precision_switches",
    "wrap",
]

NEVER = tuple(sorted(NOT_PORTED))
WORDS = ("torch", "cuda", ".to(")
"""A module with none of them is not looked at."""
REPLACED_RULES = (
    "device-argument",
    "device-input",
    "device-option",
    "device-parameter",
    "device-settings",
    "library-placement",
    "saved-device",
)
"""`wrap` does their work where the value is used, so they need not follow it."""


def is_needed(target: str, backends: Any) -> bool:
    """Whether this machine's GPUs go by another name than CUDA's, or the target has another framework."""
    return bool(BY_NAME[target].framework != "torch" or backends.current().device_type != "cuda")


def precision_switches(backends: Any) -> dict[str, dict[str, list[str]]]:
    """For each device type and kind of product, the settings that allow TF32."""
    cuda = {
        "matmul": ["torch.backends.cuda.matmul.allow_tf32", "torch.backends.cuda.matmul.fp32_precision"],
        "convolution": ["torch.backends.cudnn.allow_tf32", "torch.backends.cudnn.conv.fp32_precision"],
        "rnn": ["torch.backends.cudnn.allow_tf32", "torch.backends.cudnn.rnn.fp32_precision"],
    }
    backend = backends.expected()
    kinds = {"matmul": "matmul", "convolution": "conv", "rnn": "conv"}
    own = {product: [f"torch.{path}" for path in (backend.tf32 or {}).get(kind, ())] for product, kind in kinds.items()}
    return {backend.name: own, "cuda": cuda}


def needs_rules(source: bytes) -> bool:
    """Whether a module is torch code."""
    return b"torch" in source or b".cuda(" in source


def may_wrap(source: bytes) -> bool:
    """A quick test, which spares most modules the parser."""
    sinks = rb"\.to\(|device(?:_type)? ?[=(]|map_location|autocast\(|torch\.load\(|Generator\(|getattr\(torch|\*\*"
    return (
        re.search(rb"""["']cuda""" + (b"|" + sinks if needs_rules(source) or b".to(" in source else b""), source)
        is not None
    )
