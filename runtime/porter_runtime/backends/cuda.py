"""NVIDIA, and the stacks that answer to its name: ROCm, Hygon, Iluvatar, Kunlunxin and MetaX."""

from .base import Backend


class Cuda(Backend):
    """Every helper is the original call."""

    def load(self) -> None:
        """Need nothing, so that the name `"cuda"` is at hand where torch is optional and absent."""


BACKEND = Cuda
