"""The CPU in the part of the accelerator, under `PORTER_BACKEND=cpu`."""

from importlib import import_module
from types import MappingProxyType
from typing import Any

from .base import Backend


class Cpu(Backend):
    """Plays every GPU."""

    tf32 = MappingProxyType({})

    def load(self) -> None:
        self.check_torch()

    @property
    def module(self) -> Any:
        return import_module(".._gpu.host", __package__)

    def card(self, index: int | str) -> str:
        # CPU tensors report no index, so "cpu:1" would not equal the device of a tensor made with it.
        return "cpu"


BACKEND = Cpu
