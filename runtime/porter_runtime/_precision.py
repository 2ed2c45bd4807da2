"""Carries CUDA's two TF32 switches, for `"matmul"` and `"conv"`, to the backend's own."""

import warnings
from typing import Any

import torch

from . import backends
from ._script import traced_as_constant
from ._twin import lookup

KINDS = ("matmul", "conv")

_BACKEND = backends.current()
_WORK = {"matmul": "matrix products", "conv": "convolutions"}


def _switch(kind: str) -> str | None:
    usual = {"matmul": (f"backends.{_BACKEND.device_type}.matmul.allow_tf32",)}
    paths = (usual if _BACKEND.tf32 is None else _BACKEND.tf32).get(kind, ())
    return next((path for path in paths if lookup(torch, path) is not None), None)


_SWITCHES = {kind: _switch(kind) for kind in KINDS}
_IS_SHARED = _SWITCHES["matmul"] == _SWITCHES["conv"]
_asked: dict[str, bool] = {}
"""What the program has allowed, where one switch serves both kinds."""


@traced_as_constant
def allows(kind: str) -> bool | None:
    """The switch as the program last set it, or else as the backend has it. None if it has none."""
    path = _SWITCHES[kind]
    if path is None:
        return None
    is_on: bool = lookup(torch, path)
    if is_on != all(_asked.values()):
        # The program has set the backend's switch itself.
        _asked.clear()
    return _asked.get(kind, is_on)


def allow(kind: str, value: Any) -> None:
    """Set a switch. One that serves both kinds is on only while both are allowed, so no result is less exact."""
    path = _SWITCHES[kind]
    if path is None:
        if _BACKEND.tf32 != {} and _BACKEND.name != "paddle":
            message = f"no switch like TF32 is known for {_WORK[kind]} on {_BACKEND.name}, so their precision stays"
            warnings.warn(message, stacklevel=3)
        return
    if _IS_SHARED:
        # Convolutions are allowed TF32 on CUDA unless the program says otherwise.
        _asked.update({"matmul": bool(allows("matmul")), "conv": _asked.get("conv", True), kind: bool(value)})
        value = all(_asked.values())
    holder, _, name = path.rpartition(".")
    setattr(lookup(torch, holder), name, bool(value))
