"""NVIDIA, and the backends that answer to its name: ROCm, Hygon, Iluvatar, Kunlunxin and MetaX."""

import os
import sys

from . import _installed
from .base import Backend

# Linux, a container, WSL and Jetson.
_DRIVER_FILES = ("/proc/driver/nvidia", "/dev/nvidiactl", "/dev/dxg", "/dev/nvmap")


class Cuda(Backend):
    """Every helper is the original call."""

    def load(self) -> None:
        """Need nothing, so that the name `"cuda"` is at hand where torch is optional and absent."""

    def may_have_cards(self) -> bool:
        if _installed.is_rocm() or os.environ.get("PORTER_BACKEND", "").strip():
            return True
        has_driver = sys.platform == "win32" or any(map(os.path.exists, _DRIVER_FILES))
        # With no NVIDIA driver to start, it is safe to ask.
        return _installed.accelerator() == "cuda" and (has_driver or self.is_available())

    @property
    def collectives(self) -> str:
        return "nccl"


BACKEND = Cuda
