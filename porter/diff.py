"""Patches that `git apply` accepts."""

import os
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

_CONTEXT = 3
_LONG_GAP = 100

Change = tuple[int, int, int, int]
"""The old lines and the new lines of one difference, each as a half-open range."""


def unified(path: str, old: bytes | None, new: bytes) -> bytes:
    """The patch from `old` to `new`, byte for byte. `old` is None for a new file."""
    # To git only LF ends a line.
    before, after = (re.findall(rb"[^\n]*\n|[^\n]+", data) for data in (old or b"", new))
    name = os.fsencode(path)
    out = [b"--- %b\n+++ %b\n" % (b"/dev/null" if old is None else _quoted(b"a/" + name), _quoted(b"b/" + name))]
    for hunk in _hunks(list(changes(before, after))):
        lead, trail = min(hunk[0][0], _CONTEXT), min(len(before) - hunk[-1][1], _CONTEXT)
        at, end = hunk[0][0] - lead, hunk[-1][1] + trail
        out.append(b"@@ -%b +%b @@\n" % (_range(at, end), _range(hunk[0][2] - lead, hunk[-1][3] + trail)))
        for old_start, old_end, new_start, new_end in hunk:
            out += _marked(b" ", before[at:old_start])
            out += _marked(b"-", before[old_start:old_end]) + _marked(b"+", after[new_start:new_end])
            at = old_end
        out += _marked(b" ", before[at:end])
    return b"".join(out)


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


def _hunks(differences: list[Change]) -> list[list[Change]]:
    hunks: list[list[Change]] = []
    for change in differences:
        if not hunks or change[0] - hunks[-1][-1][1] > 2 * _CONTEXT:
            hunks.append([])
        hunks[-1].append(change)
    return hunks


def _marked(mark: bytes, lines: list[bytes]) -> list[bytes]:
    return [mark + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n") for line in lines]


def _range(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _quoted(name: bytes) -> bytes:
    special = re.compile(rb'[\x00-\x1f"\\]')
    if special.search(name):
        return b'"%b"' % special.sub(lambda match: b"\\%03o" % match[0][0], name)
    return name + b"\t" * (b" " in name)
