"""Helpers that ported code calls, usually as `import porter_runtime as prt`.

Importing this package imports no framework and touches no device. Each name is loaded on first use and is a plain
module attribute from then on, which TorchScript and `torch.compile` read as a constant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from . import accelerator as accelerator
    from . import amp as amp
    from . import dist as dist
    from . import equivalents as equivalents
    from . import libs as libs
    from . import profiler as profiler
    from ._besides import gpu_type as gpu_type
    from ._devices import card as card
    from ._devices import device as device
    from ._devices import map_location as map_location
    from ._environment import env_name as env_name
    from ._environment import load_library as load_library
    from ._names import DEVICE_TYPE as DEVICE_TYPE
    from ._settings import translate_settings as translate_settings
    from ._signatures import *  # noqa: F403
    from ._streams import CAN_PIN as CAN_PIN
    from ._type_names import set_default_tensor_type as set_default_tensor_type
    from ._type_names import tensor_type as tensor_type
    from ._type_names import to_default_device as to_default_device
    from ._warps import num_warps as num_warps
    from .errors import NoAcceleratorError as NoAcceleratorError
    from .errors import UnsupportedError as UnsupportedError

_HOMES = {
    "CAN_PIN": "_streams",
    "DEVICE_TYPE": "_names",
    "NoAcceleratorError": "errors",
    "UnsupportedError": "errors",
    "bmm": "_products",
    "card": "_devices",
    "device": "_devices",
    "dispatch_key": "_type_names",
    "env_name": "_environment",
    "fork_rng": "_devices",
    "gpu_module": "_besides",
    "gpu_type": "_besides",
    "isfinite": "_isfinite",
    "load_library": "_environment",
    "log_": "_log",
    "map_location": "_devices",
    "mm": "_products",
    "num_warps": "_warps",
    "on_device": "_moves",
    "pin_memory": "_streams",
    "raw_event": "_streams",
    "raw_stream": "_streams",
    "record_stream": "_streams",
    "set_default_tensor_type": "_type_names",
    "tensor_type": "_type_names",
    "to_default_device": "_type_names",
    "to_device": "_moves",
    "translate": "_devices",
    "translate_settings": "_settings",
    "unbound_move": "_moves",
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
