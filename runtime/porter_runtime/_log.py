"""`log_`, which old torch_musa rejects for float64."""

from typing import Any

import torch

from . import gates, kernels
from ._script import scripted_as

_FLOAT64 = torch.float64
_REJECTS_FLOAT64 = gates.active("log_")
_KERNEL = kernels.wanted("log_")
if _KERNEL:
    from .kernels import operators


def _scripted(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.log_()


def _through_a_copy(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.dtype != torch.float64 or tensor.device.type != "musa":
        return tensor.log_()
    # log's backward needs its input, which the copy overwrites.
    return tensor.copy_((tensor.clone() if tensor.requires_grad else tensor).log())


@scripted_as(_through_a_copy if _REJECTS_FLOAT64 else _scripted)
def log_(input: Any) -> Any:
    """`input.log_()`: the logarithm in place. Returns `input`."""
    if _KERNEL and operators.log_(input):
        return input
    if _REJECTS_FLOAT64 and getattr(input, "dtype", None) is _FLOAT64 and isinstance(input, torch.Tensor):
        return _through_a_copy(input)
    return input.log_()
