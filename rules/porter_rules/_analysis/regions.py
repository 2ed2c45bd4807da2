"""Many parts of one module, for the question whether a node lies in any."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import Any


class Regions:
    """`node in regions` is `is_within` for any of the parts, without a look at each."""

    def __init__(self, parts: Iterable[Any]) -> None:
        spans = sorted(((part.lineno, part.col_offset), (part.end_lineno, part.end_col_offset)) for part in parts)
        self._starts = [start for start, _ in spans]
        self._farthest = list(accumulate((end for _, end in spans), max))

    def __contains__(self, node: Any) -> bool:
        if not self._starts or not hasattr(node, "lineno"):
            return False
        count = bisect_right(self._starts, (node.lineno, node.col_offset))
        return count > 0 and (node.end_lineno, node.end_col_offset) <= self._farthest[count - 1]
