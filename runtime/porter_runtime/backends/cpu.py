"""The CPU in the part of the accelerator, under `PORTER_BACKEND=cpu`."""

from .base import Backend


class Cpu(Backend):
    """Plays every card."""

    def card(self, index: int | str) -> str:
        # CPU tensors report no index, so "cpu:1" would not equal the device of a tensor made with it.
        return "cpu"


BACKEND = Cpu
