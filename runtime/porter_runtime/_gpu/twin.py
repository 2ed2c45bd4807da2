"""`torch.cuda`'s names on another backend.

A name is answered by the first of these that has it: the backend's own module, a backend-neutral default, and a
stand-in that raises when it is used.
"""

from importlib import import_module
from typing import Any

from .._twin import extended, lazy_module, lookup, member
from . import adapters, signatures, stack, stand_ins

# Submodules that only regroup names of the package.
_REGROUPINGS = ("_utils", "graphs", "memory", "random", "streams")
# Paddle's `torch.cuda` lacks these, and code names them in annotations, which run on import.
_CLASSES = ("CUDAGraph", "CUDAPluggableAllocator", "ExternalStream", "MemPool")
_OWN_MODULES = {
    "amp": "amp",
    "amp.autocast_mode": "amp",
    "amp.common": "amp",
    "amp.grad_scaler": "amp",
    "nccl": "nccl",
    "nvtx": "nvtx",
    "profiler": "profiler",
}


def _find(name: str, public_module: str) -> Any:
    value = adapters.adapted(name)
    if getattr(value, "__module__", None) in (adapters.__name__, signatures.__name__, extended.__module__):
        # pickle looks a function or a class up by these.
        value.__module__, value.__name__, value.__qualname__ = public_module, name, name
    return value


def _cudas(module: Any, name: str) -> Any:
    """What this torch itself has under a name, which tells what kind of stand-in it needs."""
    if stack.BACKEND.name == "paddle" and name in _CLASSES:
        return object
    try:
        return member(module, name)
    except ImportError:
        # Where `torch.cuda` is Paddle's or torchada's, its submodules cannot be searched for.
        return None


def install(name: str) -> None:
    """Register the module and its submodules under `name`."""
    found: dict[str, Any] = {}

    def register(part: str) -> Any:
        original = lookup(stack.CUDA, part)

        def get(key: str) -> Any:
            if key not in found:
                value = _find(key, name)
                path = ".".join(filter(None, ("torch.cuda", part, key)))
                found[key] = stand_ins.like(_cudas(original, key), path) if value is None else value
            return found[key]

        return lazy_module(f"{name}.{part}".rstrip("."), get, listing=lambda: getattr(original, "__all__", ()))

    def register_own(part: str, home: str) -> Any:
        def get(key: str) -> Any:
            own = import_module(f".{home}", __package__)
            if key in own.__all__:
                return getattr(own, key)
            return stand_ins.like(lookup(stack.CUDA, f"{part}.{key}"), f"torch.cuda.{part}.{key}")

        return lazy_module(f"{name}.{part}", get, listing=lambda: import_module(f".{home}", __package__).__all__)

    modules = {part: register(part) for part in ("", *_REGROUPINGS)}
    modules |= {part: register_own(part, home) for part, home in _OWN_MODULES.items()}
    for part, module in modules.items():
        if part:
            parent, _, child = part.rpartition(".")
            setattr(modules[parent], child, module)
