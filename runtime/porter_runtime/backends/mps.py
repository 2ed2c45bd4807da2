"""Apple, through torch's own `mps`."""

from functools import cached_property
from types import MappingProxyType, SimpleNamespace
from typing import Any

from .base import Backend


class Mps(Backend):
    """Has one GPU, and no mode like TF32."""

    tf32 = MappingProxyType({})

    @cached_property
    def module(self) -> Any:
        mps = super().module
        equivalents = {
            "current_device": lambda: 0,
            "set_device": lambda: None,
            "memory_allocated": mps.current_allocated_memory,
            "memory_reserved": mps.driver_allocated_memory,
        }
        return SimpleNamespace(**equivalents | vars(mps))


BACKEND = Mps
