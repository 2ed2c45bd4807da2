"""Helpers that ported code calls, usually as `import porter_runtime as prt`.

Importing this package imports no framework and touches no device. Each name is loaded on first use and is a plain
module attribute from then on, which TorchScript and `torch.compile` read as a constant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from ._besides import gpu_type as gpu_type
    from ._devices import card as card
    from ._devices import device as device
    from ._devices import on_device as on_device
    from ._devices import to_device as to_device
    from ._devices import translate as translate
    from ._isfinite import isfinite as isfinite
    from ._log import log_ as log_
    from ._names import DEVICE_TYPE as DEVICE_TYPE
    from .errors import NoAcceleratorError as NoAcceleratorError
    from .errors import UnsupportedError as UnsupportedError

_HOMES = {
    "DEVICE_TYPE": "_names",
    "NoAcceleratorError": "errors",
    "UnsupportedError": "errors",
    "card": "_devices",
    "device": "_devices",
    "gpu_type": "_besides",
    "isfinite": "_isfinite",
    "log_": "_log",
    "on_device": "_devices",
    "to_device": "_devices",
    "translate": "_devices",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        value = globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
        return value
    if not name.startswith("_"):
        try:
            return import_module(f".{name}", __name__)
        except ModuleNotFoundError as error:
            if error.name != f"{__name__}.{name}":
                raise
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
