"""`torch.cuda.amp`, in terms of `torch.amp`."""

from typing import Any

import torch

from .. import _names
from .._script import scripted_as
from .._twin import extended, lookup
from . import stack
from .signatures import conformed

__all__ = ["GradScaler", "OptState", "amp_definitely_not_available", "autocast", "custom_bwd", "custom_fwd"]

OptState = lookup(torch, "amp.grad_scaler.OptState")


def _scripted_autocast(
    enabled: bool = True, dtype: torch.dtype = torch.float16, cache_enabled: bool = True
) -> torch.autocast:
    # TorchScript's autocast pass aborts on a plug-in's device type, so there the block has no effect.
    kind = "cpu" if _names.DEVICE_TYPE == "cpu" else "cuda"
    return torch.autocast(kind, dtype=dtype, enabled=enabled, cache_enabled=cache_enabled)


@scripted_as(_scripted_autocast)
def autocast(enabled: bool = True, dtype: torch.dtype = torch.float16, cache_enabled: bool = True) -> torch.autocast:
    """A function and not a subclass, because Dynamo and TorchScript know only torch's own autocast classes."""
    return torch.autocast(_names.DEVICE_TYPE, dtype=dtype, enabled=enabled, cache_enabled=cache_enabled)


class _Autocast(torch.autocast):
    def __init__(self, enabled: bool = True, dtype: Any = torch.float16, cache_enabled: bool = True) -> None:
        super().__init__(stack.TYPE, dtype=dtype, enabled=enabled, cache_enabled=cache_enabled)


class _GradScaler(torch.amp.GradScaler):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(stack.TYPE, *args, **kwargs)


# `class Mine(autocast)` asks a base that is no class for the classes to use.
vars(autocast)["__mro_entries__"] = lambda bases: (_Autocast,)

_OWN_SCALER = lookup(stack.BACKEND.module, "amp.GradScaler")
GradScaler = conformed(_OWN_SCALER, lookup(stack.CUDA, "amp.GradScaler"), "torch.cuda.amp.GradScaler") or _GradScaler
if GradScaler.__module__ == extended.__module__:
    # pickle looks a class up by this.
    GradScaler.__module__ = __name__


def custom_fwd(fwd: Any = None, *, cast_inputs: Any = None) -> Any:
    """Decorate the `forward` of an autograd function."""
    return torch.amp.custom_fwd(fwd, device_type=stack.TYPE, cast_inputs=cast_inputs)


def custom_bwd(bwd: Any) -> Any:
    """Decorate the `backward` of an autograd function."""
    return torch.amp.custom_bwd(bwd, device_type=stack.TYPE)


def amp_definitely_not_available() -> bool:
    """Whether there is no GPU to cast for."""
    return not stack.BACKEND.is_available()
