"""What `porter run` does besides the rules' fixes, and to which modules."""

import re
from typing import Any

from .._facts.libraries import NOT_PORTED
from .._facts.targets import BY_NAME
from .wrapping import HELPERS, wrap

__all__ = ["HELPERS", "NEVER", "REPLACED_RULES", "WORDS", "is_needed", "may_wrap", "needs_rules", "wrap"]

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
