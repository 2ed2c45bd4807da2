"""`torch.cuda` on a machine with no accelerator. A failed demand names the remedy, and `nvtx` does nothing."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .._twin import alias, lazy_module, member
from ..errors import NO_ACCELERATOR, NoAcceleratorError
from . import nvtx

_DEMANDS = """
    CUDAGraph Event ExternalStream MemPool Stream _lazy_init can_device_access_peer cudart current_device current_stream
    default_stream device get_device_capability get_device_name get_device_properties get_rng_state graph
    graph_pool_handle init mem_get_info memory_summary reset_max_memory_allocated reset_peak_memory_stats set_device
    synchronize
"""
# Which of these torch raises depends on the call and on the build.
_FAILURES = (AssertionError, AttributeError, RuntimeError)


class FailedDemandError(NoAcceleratorError, AssertionError, AttributeError):
    """Is caught by whichever handler caught torch's own error."""


def _explaining(call: Callable[..., Any]) -> Callable[..., Any]:
    def explained(*args: Any, **kwargs: Any) -> Any:
        try:
            return call(*args, **kwargs)
        except _FAILURES as error:
            raise FailedDemandError(NO_ACCELERATOR) from error

    return explained


def _demand(cuda: ModuleType, name: str) -> Any:
    original = getattr(cuda, name)
    if not isinstance(original, type):
        return _explaining(lambda *args, **kwargs: getattr(cuda, name)(*args, **kwargs))
    methods = {"__new__", "__init__", "__enter__"} & {key for base in original.__mro__[:-1] for key in vars(base)}
    return type(name, (original,), {method: _explaining(getattr(original, method)) for method in methods})


def install(name: str, cuda: ModuleType) -> None:
    """Register the module under `name`."""
    alias(name, cuda)
    # Nothing is remembered, so that a test which patches `torch.cuda` still has its effect.
    module = lazy_module(
        name, lambda key: member(cuda, key) or getattr(cuda, key), lambda: cuda.__all__, remember=False
    )
    vars(module)["nvtx"] = sys.modules[f"{name}.nvtx"] = nvtx
    for key in _DEMANDS.split():
        if hasattr(cuda, key):
            demand = _demand(cuda, key)
            demand.__module__, demand.__name__, demand.__qualname__ = name, key, key
            setattr(module, key, demand)

    class Proxy(ModuleType):
        """A test that patches this module patches `torch.cuda`, as it does where that is the same module."""

        def __setattr__(self, key: str, value: Any) -> None:
            covered.setdefault(key, []).append(getattr(cuda, key, None))
            setattr(cuda, key, originals[key] if key in originals and value is own[key] else value)
            if key in originals:
                # A test may read its mock back.
                vars(self)[key] = value

        def __delattr__(self, key: str) -> None:
            # This is how a patch is undone where the name was not the module's own.
            setattr(cuda, key, covered[key].pop())

    covered: dict[str, list[Any]] = {}
    originals = {key: getattr(cuda, key) for key in ("nvtx", *_DEMANDS.split()) if hasattr(cuda, key)}
    own = {key: vars(module)[key] for key in originals}
    module.__class__ = Proxy
