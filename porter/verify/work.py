"""Where a program's work went."""

from collections import Counter
from collections.abc import Iterable
from enum import IntEnum
from typing import Any

_IDLE = 0.1


class Weight(IntEnum):
    """How much an operator says about where a program runs."""

    MOVE = 0
    """Makes or copies a tensor."""
    ARITHMETIC = 1
    PRODUCT = 2
    """A matrix product, a convolution, attention or a recurrent layer."""


class Work:
    """The calls and elements of one rank, from rows of device, weight, calls and elements."""

    def __init__(self, rows: Iterable[list[Any]]) -> None:
        self._rows = list(rows)
        self.heaviest = max((weight for _, weight, _, _ in self._rows), default=None)

    def shares(self) -> dict[str, float]:
        """Each device's share of the elements that were computed with, the largest first."""
        elements: Counter[str] = Counter()
        for device, weight, _, count in self._rows:
            if weight > Weight.MOVE or self.heaviest == Weight.MOVE:
                elements[device] += count
        return {device: count / elements.total() for device, count in elements.most_common()}

    def is_idle(self) -> bool:
        """Whether next to none of the heaviest kind of work was on a GPU, by its calls and by its size."""
        rows = [row for row in self._rows if row[1] == self.heaviest]
        return bool(rows) and all(
            sum(row[column] for row in rows if row[0] != "cpu") < _IDLE * sum(row[column] for row in rows)
            for column in (2, 3)
        )
