"""A few numbers for a tensor, from which its distance to another can be told.

They are 16 sums of its elements with fixed random signs. The mean square of the differences between two tensors' sums
estimates their squared distance. The sums are made on the host, so a faulty GPU cannot spoil them.
"""

import base64
import hashlib
import math
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import torch

from ..process import is_capturing
from .values import SUMS, Print

__torch_code__ = True

MOST_PARAMETERS, OF_A_PARAMETER = 64, 2**16
"""How many of a layer's or an optimizer's parameters are followed, and how many elements of each."""
_ROW = 1024
_MASKED = 1e9
"""From here on a number is a mask's, and counts as infinite. It would hide the rest."""


def on_host(tensor: Any, most: int = 2**24) -> Any:
    """A flat array in float64. Of a large tensor it has evenly spaced elements."""
    if is_capturing(tensor.device.type):
        raise RuntimeError("captured in a graph")
    if tensor.layout != torch.strided:
        raise RuntimeError("a sparse tensor")
    tensor = tensor.detach()
    if tensor.numel() > most:
        tensor = tensor.reshape(-1)[:: tensor.numel() // most | 1]
    tensor = tensor.cpu()
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor.resolve_conj())
    elif tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()
    return np.array(tensor.numpy(), np.float64).ravel()


def eps_of(tensor: Any) -> float:
    """0 for integers and booleans."""
    return float(torch.finfo(tensor.dtype).eps) if tensor.is_floating_point() or tensor.is_complex() else 0.0


def fingerprint(arrays: Iterable[Any], shape: list[int], eps: float) -> Print:
    """Of the arrays that `on_host` gave, which are used up, as if joined."""
    sums, square, count, nans, infinite = np.zeros(SUMS), 0.0, 0, 0, 0
    with np.errstate(all="ignore"):
        for index, values in enumerate(arrays):
            own = float(values @ values)
            if eps and not own < _MASKED**2:
                is_odd = ~(np.abs(values) < _MASKED)
                # A tensor that is huge throughout is no mask.
                is_odd = ~np.isfinite(values) | (np.abs(values) > 1e100) if is_odd.all() else is_odd
                nans, infinite = nans + int(np.isnan(values).sum()), infinite + int(is_odd.sum())
                values[is_odd] = 0
                own = float(values @ values)
            rows, whole = values.size // _ROW, values.size - values.size % _ROW
            signs = np.roll(_signs(1 << rows.bit_length(), b"rows")[: rows + 1], index, 1)
            across = _signs(_ROW, b"columns")
            sums += (values[:whole].reshape(rows, _ROW) @ across * signs[:rows]).sum(0)
            sums += values[whole:] @ across[: values.size - whole] * signs[rows]
            square, count = square + own, count + values.size
    norm = math.sqrt(square)
    packed = base64.b64encode((sums / (norm or 1)).astype("<f4").tobytes()).decode()
    return Print(shape, eps, count, norm, nans, infinite, packed)


@cache
def _signs(count: int, purpose: bytes) -> Any:
    """From a hash, since no library promises its random numbers for good."""
    bits = np.unpackbits(np.frombuffer(hashlib.shake_128(purpose).digest(count * SUMS // 8), np.uint8))
    return bits.reshape(count, SUMS) * 2.0 - 1
