"""A view's memory as a few nested loops."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import NamedTuple

MAX_RANK = 4
"""How many loops a kernel takes. A view that needs more is split."""


class Loop(NamedTuple):
    """One dimension, or several that follow each other in memory."""

    size: int
    stride: int


class Layout(NamedTuple):
    """The loops over a view, innermost first."""

    loops: tuple[Loop, ...]

    @property
    def total(self) -> int:
        """How many places the loops visit."""
        return prod(loop.size for loop in self.loops)

    @property
    def reach(self) -> int:
        """A bound on every index and offset."""
        return max(self.total, 1 + sum((size - 1) * stride for size, stride in self.loops))

    @property
    def arguments(self) -> tuple[int, ...]:
        """The total, every size but the outermost, and the strides, padded to `MAX_RANK` loops."""
        sizes = [loop.size for loop in self.loops[:-1]] + [1] * MAX_RANK
        strides = [loop.stride for loop in self.loops] + [1] * MAX_RANK
        return self.total, *sizes[: MAX_RANK - 1], *strides[:MAX_RANK]


def innermost_first(shape: Sequence[int], strides: Sequence[int]) -> list[int]:
    """The dimensions that lead anywhere, by rising stride."""
    return sorted((dim for dim, size in enumerate(shape) if size > 1 and strides[dim]), key=strides.__getitem__)


def collapse(dims: Iterable[tuple[int, int]]) -> Layout:
    """Merge each `(size, stride)` that carries on where the one before it ends."""
    loops: list[Loop] = []
    for size, stride in dims:
        if loops and stride == loops[-1].size * loops[-1].stride:
            loops[-1] = Loop(loops[-1].size * size, loops[-1].stride)
        elif size > 1:
            loops.append(Loop(size, stride))
    return Layout(tuple(loops) or (Loop(1, 1),))


def may_overlap(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """False only where no two elements share an address."""
    end = 0
    for stride, size in sorted(zip(strides, shape, strict=True)):
        if size > 1 and stride <= end:
            return True
        end += (size - 1) * stride
    return False
