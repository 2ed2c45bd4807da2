"""The private `_cuda_*` functions of `torch._C`. On CUDA this module is `torch._C` itself."""

import sys
from importlib import import_module
from typing import Any

import torch

from . import backends
from ._twin import lookup

_PUBLIC = {
    "_cuda_emptyCache": "empty_cache",
    "_cuda_getDevice": "current_device",
    "_cuda_getDeviceCount": "device_count",
    "_cuda_init": "_lazy_init",
    "_cuda_isCurrentStreamCapturing": "is_current_stream_capturing",
    "_cuda_isInBadFork": "_is_in_bad_fork",
    "_cuda_resetPeakMemoryStats": "reset_peak_memory_stats",
    "_cuda_setDevice": "set_device",
    "_cuda_synchronize": "synchronize",
}
# What torch_musa calls the functions that torch has renamed since.
_OLDER = {
    "_cuda_beginAllocateCurrentThreadToPool": "_cuda_beginAllocateCurrentStreamToPool",
    "_cuda_endAllocateToPool": "_cuda_endAllocateCurrentStreamToPool",
}


def _current_raw_stream(device: int) -> Any:
    from ._streams import raw_stream

    return raw_stream(import_module(".gpu", __package__).current_stream(device))


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ._gpu import stack, stand_ins

    extension = f"_{stack.TYPE.upper()}C"
    spellings = [stack.respell(spelling) for spelling in (name, _OLDER.get(name, name))]
    homes = (lookup(stack.BACKEND.module, extension), lookup(torch, "_C"))
    value = next((found for spelling in spellings for home in homes if (found := lookup(home, spelling))), None)
    if value is None and name in _PUBLIC:
        value = getattr(import_module(".gpu", __package__), _PUBLIC[name])
    if value is None and name == "_cuda_getCurrentRawStream":
        value = _current_raw_stream
    if value is None:
        raise stand_ins.missing(f"torch._C.{name}")
    globals()[name] = value
    return value


if backends.current().name == "cuda":
    sys.modules[__name__] = torch._C
