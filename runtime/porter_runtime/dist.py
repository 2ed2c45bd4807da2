"""What `torch.distributed` calls NCCL, on the backend in use."""

import warnings
from typing import Any, TypeVar, cast

import torch.distributed

from . import backends
from ._twin import extended, lookup

T = TypeVar("T")

_STACK = backends.current()

BACKEND: str = _STACK.collectives
"""What `"nccl"` is called here."""

if BACKEND == "gloo" and _STACK.device_type != "cpu":
    warnings.warn(f"no equivalent of NCCL is known on {_STACK.name}. gloo may not take its tensors.", stacklevel=2)

NAMES: tuple[str, ...] = ("nccl",) if BACKEND in ("nccl", "gloo") else ("nccl", BACKEND)
"""The names that mean the accelerator's backend, whether they come from a setting or from torch."""


def backend(value: T) -> T:
    """Turn `"nccl"` or `"cpu:gloo,cuda:nccl"` into this backend's form. Any other value passes through."""
    if _STACK.device_type == "cuda" or not isinstance(value, str):
        return value
    return cast("T", _ported(value))


def _ported(name: str) -> str:
    if ":" not in name:
        return BACKEND if name.lower() == "nccl" else name
    pairs = [part.strip().lower().partition(":")[::2] for part in name.split(",")]
    ported = {_STACK.device_type if kind == "cuda" else kind: _ported(each) for kind, each in pairs}
    return ",".join(f"{kind}:{each}" for kind, each in ported.items())


def cards(value: T) -> T | None:
    """A `device_ids`, `output_device` or `device_id` argument. torch wants None there for the CPU."""
    return None if _STACK.device_type == "cpu" else value


def is_nccl_available() -> bool:
    """Whether this torch has `BACKEND`."""
    ask = lookup(torch.distributed, f"is_{BACKEND}_available")
    return bool(ask() if ask else torch.distributed.is_backend_available(BACKEND))


class _Tuning:
    """`Options.config`, which holds NCCL's own settings."""

    def __setattr__(self, name: str, value: Any) -> None:
        warnings.warn(f"`ProcessGroupNCCL.Options().config.{name}` has no effect on {BACKEND}", stacklevel=2)
        vars(self)[name] = value


def _with_nccls_options(group: Any) -> Any:
    def __init__(self: Any, is_high_priority_stream: bool = False) -> None:
        group.Options.__init__(self)
        self.is_high_priority_stream = is_high_priority_stream
        if not hasattr(group.Options, "config"):
            self.config = _Tuning()

    return extended(group, {"Options": extended(group.Options, {"__init__": __init__})})


def __getattr__(name: str) -> Any:
    if name != "ProcessGroupNCCL":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if BACKEND == "nccl":
        return torch.distributed.ProcessGroupNCCL
    from ._gpu.stand_ins import unusable_class

    path, group = f"torch.distributed.{name}", _STACK.process_group
    if group is None:
        group = unusable_class(path, Options=unusable_class(f"{path}.Options"))
    elif BACKEND != "gloo" and "Options" in vars(group):
        group = _with_nccls_options(group)
    globals()[name] = group
    return group
