"""`torch.utils.cpp_extension`, for whichever stack is present.

On CUDA and ROCm every name is torch's own object. On MUSA the names that concern the device compiler go to
torch_musa's builder, and on Paddle to Paddle's.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from .. import backends

_TORCH = "torch.utils.cpp_extension"


def device_flags(flags: Sequence[str] | None) -> Sequence[str] | None:
    """nvcc's `flags`, as this stack's device compiler takes them. Prints the ones that it drops."""
    vendor = _vendor()
    if vendor is None or flags is None:
        return flags
    from ._flags import translate_aloud

    return translate_aloud(flags, vendor)


def _vendor() -> str | None:
    name = backends.current().name
    if name == "cuda" and getattr(import_module("torch").version, "hip", None):
        return "rocm"
    return name if name == "musa" else None


def __getattr__(name: str) -> Any:
    if name.startswith("__") and name != "__all__":
        raise AttributeError(name)
    stack = backends.current().name
    if stack == "paddle":
        return getattr(import_module("..paddle.build", __name__), name)
    if stack == "musa" and name in (musa := import_module("._musa", __name__)).__all__:
        return getattr(musa, name)
    return getattr(import_module(_TORCH), name)
