"""Device strings. Naming a device does not import torch, so this also serves code that runs before it or without it."""

import sys
from importlib import import_module
from typing import Any

from . import _names, backends
from ._script import scripted_as, traced_as_constant

_BACKEND = backends.current()
_TYPE = _BACKEND.device_type
_NATIVE = _BACKEND.name == "cuda"
_ONE_PLACE = _BACKEND.card(0) == _TYPE
"""The CPU plays every GPU."""
_MOST_CARDS = 128
"""torch keeps a device's index in a signed byte."""
_present = False


# The check runs while a graph is traced, and leaves no trace of `_present` to guard on.
@traced_as_constant
def require() -> bool:
    """Raise unless there is a GPU."""
    global _present
    if not _present:
        _BACKEND.require()
        _present = True
    return True


def _scripted_card(index: int) -> str:
    return "cpu" if _names.DEVICE_TYPE == "cpu" else _names.DEVICE_TYPE + ":" + str(index)


def _scripted_device(index: int = -1) -> str:
    return _names.DEVICE_TYPE if index < 0 else _scripted_card(index)


def _scripted_translate(value: str) -> str:
    if value == "cuda":
        return _names.DEVICE_TYPE
    return _scripted_card(int(value[5:])) if value.startswith("cuda:") else value


@scripted_as(_scripted_card)
def card(index: int | str) -> str:
    """`"cuda:N"` on this backend. It only names the GPU, so it never raises."""
    return _TYPE if _ONE_PLACE else f"{_TYPE}:{index}"


@scripted_as(_scripted_device)
def device(index: int | str | None = None) -> str:
    """`"cuda"` or `"cuda:N"` on this backend, for a call that is about to use it. Raises where there is no GPU."""
    require()
    return _TYPE if index is None or _ONE_PLACE else f"{_TYPE}:{index}"


@scripted_as(_scripted_translate)
def translate(value: Any) -> Any:
    """Turn a CUDA device that arrives at run time, or a list of them, into this backend's. All else passes through."""
    if _NATIVE:
        return value
    if isinstance(value, str):
        if value == "cuda":
            return _TYPE
        return card(value[5:]) if value.startswith("cuda:") else value
    # Dynamo cannot take the `type` of a number that it holds constant, such as the current GPU's.
    if isinstance(value, int):
        # torch reads a bare number as a GPU, and has none to offer here.
        return _TYPE if _ONE_PLACE and value >= 0 and not isinstance(value, bool) else value
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.device):
        return torch.device(translate(str(value))) if value.type == "cuda" else value
    return type(value)([translate(item) for item in value]) if type(value) in (list, tuple, set) else value


def map_location(given: Any = None) -> Any:
    """The `map_location` with which `torch.load` reads a CUDA checkpoint as if this backend had saved it."""
    if _NATIVE or not (given is None or isinstance(given, dict)):
        return translate(given)
    # A dict, because torch refuses a function for checkpoints that hold tensor subclasses.
    own = {translate(saved): translate(wanted) for saved, wanted in (given or {}).items()}
    tags = ("cuda", *(f"cuda:{index}" for index in range(_MOST_CARDS)))
    return {**{tag: own.get(translate(tag), translate(tag)) for tag in tags}, **own}


def fork_rng(devices: Any = None, *args: Any, **kwargs: Any) -> Any:
    """`torch.random.fork_rng`, for this backend's GPUs unless it is given another device type."""
    if not _NATIVE:
        kwargs["device_type"] = translate(kwargs.get("device_type") or "cuda")
        if kwargs["device_type"] == "cpu":
            # The CPU's state is always forked, and it has no GPUs to ask.
            devices = []
    return import_module("torch").random.fork_rng(devices, *args, **kwargs)
