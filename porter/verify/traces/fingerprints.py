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

from .values import SUMS, Print

__torch_code__ = True

_ROW = 1024
_MASKED = 1e9
"""From here on a number is a mask's, and counts as infinite. It would hide the rest."""


def on_host(tensor: Any, most: int = 2**24) -> Any:
    """A flat array in float64. Of a large tensor it has evenly spaced elements."""
    tensor = tensor.detach()
    if tensor.numel() > most:
        tensor = tensor.reshape(-1)[:: tensor.numel() // most | 1]
    tensor = tensor.cpu()
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor.resolve_conj())
    elif tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()
    return np.array(tensor.numpy(), np.float64).ravel()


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
