"""Gives the backend's own functions the signatures and results that `torch.cuda`'s have."""

import warnings
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any
from weakref import WeakSet

import torch

from .._devices import translate
from .._script import scripted_as, traced_as_constant
from .._twin import extended, lookup
from . import defaults, scripted, signatures, stack, stand_ins
from .tracing import is_compiling

# The position of the `device` parameter, which may hold a "cuda:1" from a command line or a configuration file.
_DEVICE_AT = {"set_rng_state": 1, "set_per_process_memory_fraction": 1} | dict.fromkeys(
    """
    current_stream default_stream get_device_name get_rng_state max_memory_allocated max_memory_reserved mem_get_info
    memory_allocated memory_reserved memory_stats memory_summary reset_accumulated_memory_stats
    reset_max_memory_allocated reset_peak_memory_stats set_device synchronize
    """.split(),  # noqa: SIM905
    0,
)
# Dynamo folds these for CUDA. A plug-in's own end in C code that it cannot trace.
_CONSTANTS = frozenset(
    {"current_device", "device_count", "get_device_capability", "get_device_name", "get_device_properties"}
    | {"is_available", "is_bf16_supported", "is_current_stream_capturing", "is_initialized", "is_tf32_supported"}
)
# And it puts these into the graph.
_EFFECTS = frozenset({"empty_cache", "synchronize"})
_TRACEABLE_GUARD = lookup(torch, "accelerator.device_index")


def _translating(call: Callable[..., Any], position: int) -> Callable[..., Any]:
    def adapter(*args: Any, **kwargs: Any) -> Any:
        if len(args) == position and "device" in kwargs:
            args = (*args, kwargs.pop("device"))
        if len(args) > position:
            args = (*args[:position], translate(args[position]), *args[position + 1 :])
        return call(*args, **kwargs)

    return adapter


def _constant(call: Callable[..., Any]) -> Callable[..., Any]:
    @traced_as_constant
    def adapter(*args: Any, **kwargs: Any) -> Any:
        return call(*args, **kwargs)

    return adapter


def _in_graph(call: Callable[..., Any]) -> Callable[..., Any]:
    def opaque(*args: Any, **kwargs: Any) -> None:
        call(*args, **kwargs)

    # Registering imports Dynamo, so it waits until Dynamo traces the adapter, which runs a constant there and then.
    register = _constant(lambda: bool(torch.compiler.allow_in_graph(opaque)))
    # Dynamo judges a closure's functions on entry, but a dict's only when they are read.
    late = {"opaque": opaque}

    def adapter(*args: Any, **kwargs: Any) -> None:
        if is_compiling():
            register()
        late["opaque"](*args, **kwargs)

    return adapter


class Properties(SimpleNamespace):
    """A GPU's properties, with those of CUDA's that the runtime can supply and a clear error for the rest."""

    def __getattr__(self, name: str) -> Any:
        raise stand_ins.missing(f"torch.cuda.get_device_properties().{name}")


def _properties(native: Callable[..., Any]) -> Callable[..., Any]:
    @cache
    def of_card(index: int) -> Properties:
        own = native(index)
        # Ascend has CUDA's fields, and leaves most of them None.
        values = {name: value for name in dir(own) if name[0] != "_" and (value := getattr(own, name)) is not None}
        if "major" not in values:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                values["major"], values["minor"] = adapted("get_device_capability")(index)
        return Properties(**stack.BACKEND.card_properties(values) | values)

    def adapter(device: Any = None) -> Properties:
        return of_card(int(defaults.device_index(device, optional=True)))

    return adapter


def _capability(native: Callable[..., Any]) -> Callable[..., Any]:
    def adapter(device: Any = None) -> Any:
        capability = native(translate(device))
        # XPU answers with a dict of features, and Ascend with None.
        return capability if isinstance(capability, tuple) else (0, 0)

    return adapter


def _device(native: type) -> type:
    class Adapter(native):
        def __new__(cls, device: Any = None, *args: Any, **kwargs: Any) -> Any:
            # Dynamo knows torch's own guards, and cannot trace a plug-in's.
            if is_compiling() and cls is Adapter and _TRACEABLE_GUARD:
                return _TRACEABLE_GUARD(device if isinstance(device, int | None) else _index_of(device))
            return super().__new__(cls)

        def __init__(self, device: Any) -> None:
            super().__init__(translate(device))

    return Adapter


def _index_of(device: Any) -> Any:
    return torch.device(translate(device)).index


def _graph(native: type) -> type:
    class Adapter(native):
        def __init__(self, cuda_graph: Any, *args: Any, **kwargs: Any) -> None:
            super().__init__(cuda_graph, *args, **kwargs)
            self.cuda_graph = cuda_graph

    return Adapter


def _counted_graph(native: Any) -> Any:
    """Past its limit, MUSA's driver fails with an error that says nothing of graphs."""
    most = stack.BACKEND.most_graphs
    captured: WeakSet[Any] = WeakSet()

    def capture_begin(self: Any, *args: Any, **kwargs: Any) -> None:
        captured.add(self)
        if len(captured) - 1 == most:
            warnings.warn(
                f"more than {most:,} captured graphs are alive, and {stack.BACKEND.name}'s driver fails soon after. "
                "Capture fewer shapes, reset the graphs that are no longer replayed, or import torchada, which "
                "swaps them out.",
                stacklevel=2,
            )
        native.capture_begin(self, *args, **kwargs)

    def reset(self: Any) -> None:
        captured.discard(self)
        native.reset(self)

    return extended(native, {"capture_begin": capture_begin, "reset": reset}) if most else native


_RESHAPED: dict[str, Callable[[Any], Any]] = {
    "CUDAGraph": _counted_graph,
    "device": _device,
    "get_device_capability": _capability,
    "get_device_properties": _properties,
    "graph": _graph,
}


def _conformed(name: str) -> Any:
    value = defaults.best(name)
    if value is None or stack.BACKEND.name == "paddle":
        return value
    original = lookup(stack.CUDA, name) or lookup(stack.CUDA, f"memory.{name}")
    return signatures.conformed(value, original, f"torch.cuda.{name}")


def adapted(name: str) -> Any:
    """The backend's `torch.cuda.<name>`, or None where it has no equivalent."""
    if name in defaults.PREFERRED:
        return defaults.find(name)
    value = _conformed(name)
    if value is None or (name in ("CUDAGraph", "device", "graph") and not isinstance(value, type)):
        return value
    if name in _RESHAPED:
        value = _RESHAPED[name](value)
    elif name in _DEVICE_AT:
        value = _translating(value, _DEVICE_AT[name])
    # The CPU's current GPU is no constant that Dynamo could hold, and it can trace the CPU's function.
    if name in _CONSTANTS and (name, stack.BACKEND.name) != ("current_device", "cpu"):
        value = _constant(value)
    elif name in _EFFECTS and stack.BACKEND.name not in ("cpu", "paddle"):
        value = _in_graph(value)
    return scripted_as(scripted.TWINS[name])(value) if name in scripted.TWINS else value
