"""torch's calls of mixed precision that mean CUDA when they are given no device type. On CUDA they are torch's own."""

from typing import TYPE_CHECKING, Any

import torch

from . import _names
from ._devices import translate
from ._script import scripted_as, traced_as_constant


def _scripted() -> bool:
    # torch_musa replaces torch's function with one that neither TorchScript nor Dynamo knows.
    return bool(torch.ops.aten.is_autocast_enabled())


@scripted_as(_scripted)
@traced_as_constant
def is_autocast_enabled() -> bool:
    """Whether autocast is on for the accelerator."""
    return bool(torch.is_autocast_enabled(_names.DEVICE_TYPE))


def set_autocast_enabled(enabled: bool) -> None:
    """Turn autocast on or off for the accelerator."""
    torch.set_autocast_enabled(_names.DEVICE_TYPE, enabled)


def get_autocast_gpu_dtype() -> "torch.dtype":
    """The dtype that autocast uses on the accelerator."""
    return torch.get_autocast_dtype(_names.DEVICE_TYPE)


def set_autocast_gpu_dtype(dtype: "torch.dtype") -> None:
    """Set the dtype that autocast uses on the accelerator."""
    torch.set_autocast_dtype(_names.DEVICE_TYPE, dtype)


if TYPE_CHECKING:
    from torch.amp import GradScaler as GradScaler
elif _names.DEVICE_TYPE == "cuda":
    _OWN = ("is_autocast_enabled", "set_autocast_enabled", "get_autocast_gpu_dtype", "set_autocast_gpu_dtype")
    globals().update({name: getattr(torch, name) for name in _OWN if hasattr(torch, name)})
    # Code for a torch before 2.3 does not name it.
    GradScaler = getattr(torch.amp, "GradScaler", None)
else:

    class _GradScaler(torch.amp.GradScaler):
        def __init__(self, device: str = "cuda", *args: Any, **kwargs: Any) -> None:
            super().__init__(translate(device), *args, **kwargs)

    GradScaler = _GradScaler
