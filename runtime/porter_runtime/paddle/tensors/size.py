"""The shape of a tensor, as torch code sees it."""

import math
from collections.abc import Iterable
from typing import Any

import paddle

from .core import sizes


class Size(tuple[int, ...]):
    """`torch.Size`. Paddle's shapes are lists."""

    __slots__ = ()

    def __new__(cls, lengths: Iterable[Any] = (), /) -> "Size":
        return tuple.__new__(cls, sizes([tuple(lengths)]))

    def numel(self) -> int:
        return math.prod(self)

    def __getitem__(self, key: Any) -> Any:
        return Size(tuple.__getitem__(self, key)) if type(key) is slice else tuple.__getitem__(self, key)

    def __add__(self, other: Any) -> Any:
        return Size((*self, *other)) if isinstance(other, tuple | paddle.Size) else NotImplemented

    def __radd__(self, other: Any) -> Any:
        return Size((*other, *self)) if isinstance(other, tuple | paddle.Size) else NotImplemented

    def __mul__(self, times: Any) -> Any:
        return Size(tuple.__mul__(self, times))

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"
