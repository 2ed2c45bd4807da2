"""Compares lists of lines."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import compress

_LONG_GAP = 100

Change = tuple[int, int, int, int]
"""The old lines and the new lines of one difference, each as a half-open range."""


def changes(before: list[bytes], after: list[bytes], *, repeated: bool = False) -> Iterator[Change]:
    """Where two lists of lines differ."""
    # difflib takes quadratic time or worse on a file with many changes, so it only gets the gaps between anchors.
    i = j = 0
    for next_i, next_j in [*_anchors(before, after, repeated), (len(before), len(after))]:
        old, new = before[i:next_i], after[j:next_j]
        if old != new:
            is_long = len(old) > _LONG_GAP and not repeated
            for i1, i2, j1, j2 in changes(old, new, repeated=True) if is_long else _matched(old, new):
                yield i + i1, i + i2, j + j1, j + j2
        i, j = next_i + 1, next_j + 1


def _matched(old: list[bytes], new: list[bytes]) -> list[Change]:
    return [code[1:] for code in SequenceMatcher(None, old, new).get_opcodes() if code[0] != "equal"]


def _anchors(before: list[bytes], after: list[bytes], repeated: bool) -> list[tuple[int, int]]:
    """The longest run of lines that stand once on each side, or if `repeated` equally often, in the same order."""
    old_counts, new_counts = Counter(before), Counter(after)
    if not repeated:
        # Seldom does a line move, and then there is no run to choose.
        once = {line for line, count in old_counts.items() if count == 1 == new_counts.get(line)}
        old, new = (list(compress(range(len(lines)), map(once.__contains__, lines))) for lines in (before, after))
        if list(map(before.__getitem__, old)) == list(map(after.__getitem__, new)):
            return list(zip(old, new, strict=True))
    places: dict[bytes, list[int]] = {}
    for j in reversed(range(len(after))):
        if (count := new_counts[after[j]]) == old_counts[after[j]] and (repeated or count == 1):
            places.setdefault(after[j], []).append(j)
    ends: list[int] = []
    previous: dict[int, tuple[int, int]] = {}
    for i, line in enumerate(before):
        if line in places:
            j = places[line].pop()
            length = bisect_left(ends, j)
            previous[j] = (i, ends[length - 1] if length else -1)
            ends[length : length + 1] = [j]
    run, at = [], ends[-1] if ends else -1
    while at >= 0:
        run.append((previous[at][0], at))
        at = previous[at][1]
    return run[::-1]
