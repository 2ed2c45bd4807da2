"""NVIDIA, and the stacks that answer to its name: ROCm, Hygon, Iluvatar, Kunlunxin and MetaX."""

import os
import sys

from .base import Backend


class Cuda(Backend):
    """Every helper is the original call."""

    def load(self) -> None:
        """Need nothing, so that the name `"cuda"` is at hand where torch is optional and absent."""

    def may_have_cards(self) -> bool:
        import ctypes

        import torch

        if torch.version.hip or os.environ.get("PORTER_BACKEND", "").strip():
            return True
        if not torch.backends.cuda.is_built():
            return False
        try:
            ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
        except OSError:
            # With no NVIDIA driver to start, it is safe to ask.
            return self.is_available()
        return True

    @property
    def collectives(self) -> str:
        return "nccl"


BACKEND = Cuda
