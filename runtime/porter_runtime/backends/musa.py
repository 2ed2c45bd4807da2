"""Moore Threads, through torch_musa."""

import os
import warnings
from collections.abc import Mapping
from importlib import import_module
from types import MappingProxyType
from typing import Any

from ..errors import NoAcceleratorError
from .base import Backend

_RESPELT_VARIABLES = (
    "CUDA_HOME",
    "CUDA_LAUNCH_BLOCKING",
    "CUDA_PATH",
    "CUDA_VISIBLE_DEVICES",
    "NCCL_ASYNC_ERROR_HANDLING",
    "NCCL_BLOCKING_WAIT",
    "NCCL_DEBUG",
    "NCCL_DESYNC_DEBUG",
    "PYTORCH_CUDA_ALLOC_CONF",
    "PYTORCH_NO_CUDA_MEMORY_CACHING",
    "TORCH_NCCL_",
)


class Musa(Backend):
    """torch's PrivateUse1 device, renamed `musa`."""

    lacks = frozenset({"float64"})
    variables = MappingProxyType(
        {name: name.replace("CUDA", "MUSA").replace("NCCL", "MCCL") for name in _RESPELT_VARIABLES}
    )
    libraries = MappingProxyType(
        {
            "cublas": ("mublas", "mublas"),
            "cudart": ("musart", "musa"),
            "curand": ("murand", "murand"),
            "nccl": ("mccl", "mccl"),
        }
    )

    def load(self) -> None:
        # torch imports the plug-in by itself, unless TORCH_DEVICE_BACKEND_AUTOLOAD=0.
        if not hasattr(import_module("torch"), "musa"):
            try:
                import_module("torch_musa")
            except ImportError as error:
                raise NoAcceleratorError(f"the stack is musa, but torch_musa cannot be imported: {error}") from error
        if "CUDA_VISIBLE_DEVICES" in os.environ and "MUSA_VISIBLE_DEVICES" not in os.environ:
            warnings.warn("CUDA_VISIBLE_DEVICES hides no MUSA card. Set MUSA_VISIBLE_DEVICES instead.", stacklevel=2)

    @property
    def collectives(self) -> str:
        return "mccl"

    @property
    def toolkit_version(self) -> str | None:
        digits = super().toolkit_version
        if digits is None or not digits.isdigit():
            return digits
        return f"{int(digits) // 10000}.{int(digits) // 100 % 100}.{int(digits) % 100}"

    def card_properties(self, own: Mapping[str, Any]) -> dict[str, Any]:
        return {"warp_size": 128 if (own["major"], own["minor"]) <= (2, 2) else 32}


BACKEND = Musa
