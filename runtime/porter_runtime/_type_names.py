"""torch's names for things of one device type: tensor types and dispatch keys."""

from collections.abc import Collection
from typing import Any

import torch

from . import _names, backends

_TYPE = _names.DEVICE_TYPE
# A plug-in's device is PrivateUse1 to the dispatcher, whatever it calls itself.
_KEY = _TYPE.upper() if _TYPE in ("cpu", "cuda", "hpu", "mps", "mtia", "xla", "xpu") else "PrivateUse1"
_is_default = False
"""Whether torch's default device stands in for a default tensor type."""


def tensor_type(name: str) -> str:
    """`"torch.cuda.<name>"` on this backend, as `Tensor.type()` gives and takes it."""
    return "torch." + name if _names.DEVICE_TYPE == "cpu" else "torch." + _names.DEVICE_TYPE + "." + name


def set_default_tensor_type(kind: Any) -> None:
    """`torch.set_default_tensor_type`, which knows the types of no accelerator but CUDA."""
    global _is_default
    if backends.current().name in ("cuda", "cpu"):
        torch.set_default_tensor_type(kind)
        return
    name = (kind if isinstance(kind, str) else kind.__name__).rpartition(".")[2]
    on_host = getattr(torch, name)
    torch.set_default_dtype(on_host.dtype)
    _is_default = kind not in (on_host, f"torch.{name}")
    torch.set_default_device(_TYPE if _is_default else None)


def to_default_device(tensor: torch.Tensor) -> torch.Tensor:
    """A result of `torch.Tensor(...)`, where it would be if torch took this backend's types as the default."""
    return tensor.to(_TYPE) if _is_default else tensor


def dispatch_key(key: Any, besides: Collection[str] = ()) -> Any:
    """A CUDA dispatch key, as a string or a `DispatchKey`, on this backend.

    It stays CUDA's if this backend's key is one of `besides`, for which the operator has a kernel of its own.
    """
    if _KEY in besides:
        return key
    if isinstance(key, str):
        return key.replace("CUDA", _KEY)
    return getattr(type(key), key.name.replace("CUDA", _KEY))
