"""The `.cuda()` and `.is_cuda` of whichever backend is present."""

import inspect
import sys
from typing import Any

import torch

from . import _names, backends
from ._devices import card, require, translate
from ._script import scripted_as

_TYPE = _names.DEVICE_TYPE
_NATIVE = backends.current().name == "cuda"
_PADDLE = backends.current().name == "paddle"
_INSTALLED = ("site-packages", "dist-packages")

# The quick paths. A ready device spares torch the parsing of a string, and a flag spares it the making of one.
_PLAIN = () if _PADDLE else (torch.Tensor, torch.nn.Parameter)
_CURRENT = None if _PADDLE else torch.device(_TYPE)
_CARDS = {} if _PADDLE else {index: torch.device(card(index)) for index in range(16)}
# Only torch's own flags: a plug-in's `is_musa` is a Python property, which `torch.compile` cannot trace.
_FLAG = f"is_{_TYPE}" if inspect.isgetsetdescriptor(getattr(torch.Tensor, f"is_{_TYPE}", None)) else ""


def _scripted_move(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.to(_names.DEVICE_TYPE)


def _scripted_test(tensor: torch.Tensor) -> bool:
    return bool(tensor.device.type == _names.DEVICE_TYPE)


@scripted_as(_scripted_move)
def to_device(receiver: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`receiver.cuda(...)` on this backend. An object that is not torch's gets its own method."""
    if _NATIVE:
        try:
            return receiver.cuda(*args, **kwargs) if args or kwargs else receiver.cuda()
        except (AssertionError, RuntimeError):
            if isinstance(receiver, torch.Tensor | torch.nn.Module):
                require()
            raise
    if type(receiver) in _PLAIN:
        require()
        if not args and not kwargs:
            return receiver.to(_CURRENT)
        if len(args) == 1 and isinstance(args[0], int) and not isinstance(args[0], bool) and args[0] in _CARDS:
            return receiver.to(_CARDS[args[0]], **kwargs)
    elif not _only_knows_cuda(receiver):
        return receiver.cuda(*args, **kwargs)
    return _move(receiver, *args, **kwargs)


def unbound_move(owner: Any) -> Any:
    """`owner.cuda` on this backend, for a class. Like that, it passes over an override in the object's own class."""
    return owner.cuda if _NATIVE or not _is_unported(owner.cuda) else _move


def _only_knows_cuda(receiver: Any) -> bool:
    """Whether the object's `cuda` method is torch's, or a library's wrapper of it that was not ported."""
    method = receiver.cuda
    owner = getattr(method, "__self__", None)
    if not isinstance(owner, torch.Tensor | torch.nn.Module):
        return _is_torchs(receiver)
    # Not `unwrap`: an override that borrows torch's docstring with `functools.wraps` would lead to torch's own method.
    return _is_unported(getattr(method, "__func__", None))


def _is_unported(function: Any) -> bool:
    if not inspect.isfunction(function) or function is torch.nn.Module.cuda:
        return True
    code, runtime = function.__code__, sys.modules[__package__ or ""]
    if "to_device" in code.co_names or any(value is runtime for value in function.__globals__.values()):
        return False
    return "cuda" in (*code.co_names, *code.co_consts) or any(folder in code.co_filename for folder in _INSTALLED)


def _is_torchs(receiver: Any) -> bool:
    """A storage or a packed sequence, say."""
    return type(receiver).__module__.startswith("torch.")


def _move(receiver: Any, device: Any = None, non_blocking: bool = False, **options: Any) -> Any:
    require()
    place = _TYPE if device is None else card(device) if isinstance(device, int) else translate(device)
    if non_blocking:
        options["non_blocking"] = True
    if type(receiver).__name__.endswith("Storage"):
        return receiver.to(device=torch.device(place), **options)
    return receiver.to(place, **options)


@scripted_as(_scripted_test)
def on_device(receiver: Any) -> Any:
    """`receiver.is_cuda` on this backend. An object that is not torch's answers for itself."""
    if _NATIVE:
        return receiver.is_cuda
    if _FLAG and type(receiver) in _PLAIN:
        return getattr(receiver, _FLAG)
    if isinstance(receiver, torch.Tensor):
        return receiver.device.type == _TYPE
    if _is_torchs(receiver) and not isinstance(receiver, torch.nn.Module):
        return (receiver.data if isinstance(receiver, tuple) else receiver).device.type == _TYPE  # type: ignore[attr-defined]
    return receiver.is_cuda
