"""Device strings, and the `.cuda()` and `.is_cuda` of whichever stack is present."""

from typing import Any

import torch

from . import _names, backends
from ._script import scripted_as

_BACKEND = backends.current()
_TYPE = _BACKEND.device_type
_NATIVE = _BACKEND.name == "cuda"
_present = False


def _require() -> None:
    global _present
    _BACKEND.require()
    _present = True


def _scripted_card(index: int) -> str:
    return "cpu" if _names.DEVICE_TYPE == "cpu" else _names.DEVICE_TYPE + ":" + str(index)


def _scripted_device(index: int = -1) -> str:
    return _names.DEVICE_TYPE if index < 0 else _scripted_card(index)


def _scripted_move(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.to(_names.DEVICE_TYPE)


def _scripted_test(tensor: torch.Tensor) -> bool:
    return bool(tensor.device.type == _names.DEVICE_TYPE)


@scripted_as(_scripted_card)
def card(index: int | str) -> str:
    """`"cuda:N"` on this stack. It only names the card, so it never raises."""
    return _BACKEND.card(index)


@scripted_as(_scripted_device)
def device(index: int | str | None = None) -> str:
    """`"cuda"` or `"cuda:N"` on this stack, for a call that is about to use it. Raises where there is no card."""
    if not _present:
        _require()
    return _TYPE if index is None else _BACKEND.card(index)


def translate(value: Any) -> Any:
    """Turn a CUDA device that arrives at run time into this stack's. Any other value passes through."""
    if _NATIVE:
        return value
    if isinstance(value, str):
        kind, colon, index = value.partition(":")
        if kind == "cuda":
            return _BACKEND.card(index) if colon else _TYPE
    elif isinstance(value, torch.device) and value.type == "cuda":
        return torch.device(translate(str(value)))
    return value


@scripted_as(_scripted_move)
def to_device(receiver: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`receiver.cuda(...)` on this stack. An object with a `cuda` method of its own gets that method."""
    if _NATIVE and _present:
        return receiver.cuda(*args, **kwargs)
    if not _inherits_cuda(receiver):
        return receiver.cuda(*args, **kwargs)
    if not _present:
        _require()
    return receiver.cuda(*args, **kwargs) if _NATIVE else _move(receiver, *args, **kwargs)


def _inherits_cuda(receiver: Any) -> bool:
    if isinstance(receiver, torch.Tensor):
        return type(receiver).cuda is torch.Tensor.cuda  # type: ignore[attr-defined,no-any-return,unused-ignore]
    return getattr(receiver.cuda, "__func__", None) is torch.nn.Module.cuda


def _move(receiver: Any, device: Any = None, non_blocking: bool = False, **options: Any) -> Any:
    place = _TYPE if device is None else _BACKEND.card(device) if isinstance(device, int) else translate(device)
    return receiver.to(place, non_blocking=non_blocking, **options)


@scripted_as(_scripted_test)
def on_device(receiver: Any) -> Any:
    """`receiver.is_cuda` on this stack. Anything but a tensor answers for itself."""
    if _NATIVE or not isinstance(receiver, torch.Tensor):
        return receiver.is_cuda
    return receiver.device.type == _TYPE
