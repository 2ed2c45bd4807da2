"""The settings that let a backend compute float32 in TF32."""

import sys
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

TF32 = 2.0**-10
"""Its epsilon."""


class Switches:
    """`paths` has, for each device type and kind of product, the attributes to ask. The first that answers decides."""

    def __init__(self, paths: Mapping[str, Mapping[str, Sequence[str]]]) -> None:
        self._paths = paths

    def of(self, device_type: str, product: str) -> tuple[bool, str]:
        """Whether TF32 is allowed, and the setting that says so."""
        for path in self._paths.get(device_type, {}).get(product, ()):
            if (value := self.value(path)) is not None:
                return value in (True, "tf32"), path
        return False, ""

    @staticmethod
    def value(path: str) -> Any:
        """None if this torch lacks the setting, or refuses to read it since its successor was set."""
        package, *names = path.split(".")
        try:
            return reduce(getattr, names, sys.modules[package])
        except (AttributeError, RuntimeError):
            return None
