"""`isfinite`, which blocks the host on MUSA and takes four passes over memory elsewhere."""

from typing import Any

import torch

from . import gates, kernels
from ._script import scripted_as

_BLOCKS_THE_HOST = gates.active("isfinite")
_KERNEL = kernels.wanted("isfinite")
if _KERNEL:
    from .kernels import operators


def _scripted(input: torch.Tensor) -> torch.Tensor:
    return torch.isfinite(input)


def _by_comparison(input: torch.Tensor) -> torch.Tensor:
    # A complex number's magnitude can overflow, and float8 has no comparison.
    if input.device.type == "musa" and input.dtype in [torch.float16, torch.bfloat16, torch.float32, torch.float64]:
        return input.detach().abs() < float("inf")
    return torch.isfinite(input)


def _has_torchs_method(kind: type[torch.Tensor]) -> bool:
    # torch 2.5's Dynamo gets the second test wrong for the result of an operator.
    return kind is torch.Tensor or kind.isfinite is torch.Tensor.isfinite


@scripted_as(_by_comparison if _BLOCKS_THE_HOST else _scripted)
def isfinite(input: Any) -> Any:
    """`torch.isfinite(input)` or `input.isfinite()`. An object with such a method of its own gets that method."""
    if _KERNEL and (result := operators.isfinite(input)) is not None:
        return result
    if _BLOCKS_THE_HOST and isinstance(input, torch.Tensor) and _has_torchs_method(type(input)):
        return _by_comparison(input)
    return input.isfinite() if hasattr(input, "isfinite") else torch.isfinite(input)
