"""`mm` and `bmm` with `out_dtype`, which old torch_musa gets silently wrong and the CPU lacks."""

from collections.abc import Callable
from typing import Any

import torch

from . import _names, gates
from ._script import scripted_as


def _can_emulate(input: torch.Tensor, mat2: torch.Tensor, out_dtype: torch.dtype) -> bool:
    widens = out_dtype == torch.float32 and input.dtype in (torch.float16, torch.bfloat16)
    return bool(
        input.device.type == _names.DEVICE_TYPE and input.dtype == mat2.dtype and (widens or out_dtype == input.dtype)
    )


def _scripted_mm(input: torch.Tensor, mat2: torch.Tensor, out_dtype: torch.dtype) -> torch.Tensor:
    if _can_emulate(input, mat2, out_dtype):
        return torch.mm(input.to(out_dtype), mat2.to(out_dtype))
    return torch.mm(input, mat2, out_dtype)


def _scripted_bmm(input: torch.Tensor, mat2: torch.Tensor, out_dtype: torch.dtype) -> torch.Tensor:
    if _can_emulate(input, mat2, out_dtype):
        return torch.bmm(input.to(out_dtype), mat2.to(out_dtype))
    return torch.bmm(input, mat2, out_dtype)


def _product(native: Callable[..., Any], input: Any, mat2: Any, out_dtype: Any, out: Any) -> Any:
    into = {} if out is None else {"out": out}
    if out_dtype is None:
        return native(input, mat2, **into)
    if not _can_emulate(input, mat2, out_dtype):
        return native(input, mat2, out_dtype=out_dtype, **into)
    # The inputs are cast, not the result, so that the sum is never rounded to half. Autocast would cast them back.
    with torch.autocast(_names.DEVICE_TYPE, enabled=False):
        return native(input.to(out_dtype), mat2.to(out_dtype), **into)


@scripted_as(_scripted_mm)
def _mm(input: Any, mat2: Any, out_dtype: Any = None, *, out: Any = None) -> Any:
    return _product(torch.mm, input, mat2, out_dtype, out)


@scripted_as(_scripted_bmm)
def _bmm(input: Any, mat2: Any, out_dtype: Any = None, *, out: Any = None) -> Any:
    return _product(torch.bmm, input, mat2, out_dtype, out)


mm, bmm = (_mm, _bmm) if gates.active("out_dtype") or _names.DEVICE_TYPE == "cpu" else (torch.mm, torch.bmm)
