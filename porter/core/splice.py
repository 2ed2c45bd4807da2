"""Applies the edits of many findings to one file."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from keyword import iskeyword

from .findings import Edit, Finding
from .lines import is_word

_INSERTED = 1
_REPLACED = 2


def own_edits(finding: Finding) -> list[Edit]:
    """A finding's edits, without its requests."""
    return [edit for edit in finding.edits if isinstance(edit, Edit)]


def compatible(findings: Iterable[Finding], size: int) -> list[Finding]:
    """The findings whose edits do not collide. The others are found again in the next pass, if they still hold."""
    # Cell 2n stands for the gap before byte n, and cell 2n + 1 for the byte.
    cells = bytearray(2 * size + 1)
    taken = []
    seen = set()
    # The offsets at which new text opens, and closes, with a word. Two that meet would become one.
    opens: set[int] = set()
    closes: set[int] = set()
    for finding in findings:
        edits = own_edits(finding)
        if finding.edits in seen or any(_collides(edit, cells) for edit in edits):
            continue
        opening = {start for start, _, text in edits if is_word(text[:1])}
        closing = {end for _, end, text in edits if is_word(text[-1:])}
        if not (closes.isdisjoint(opening) and opens.isdisjoint(closing)):
            continue
        opens |= opening
        closes |= closing
        for start, end, _ in edits:
            if start == end:
                cells[2 * start] = _INSERTED
            else:
                cells[2 * start + 1 : 2 * end] = bytes([_REPLACED]) * (2 * (end - start) - 1)
        seen.add(finding.edits)
        taken.append(finding)
    return taken


def _collides(edit: Edit, cells: bytearray) -> bool:
    if edit.start == edit.end:
        return cells[2 * edit.start] == _REPLACED
    return any(cells[2 * edit.start + 1 : 2 * edit.end])


def joins_tokens(finding: Finding, data: bytes) -> bool:
    """Whether a fix would run its text into a word beside it. An added prefix or suffix is meant to."""
    edits = own_edits(finding)
    starts, ends = ({edit[side] for edit in edits} for side in (0, 1))
    for start, end, text in edits:
        if start == end and text.decode(errors="replace").isidentifier() and not iskeyword(text.decode()):
            continue
        before = b"" if start in ends and start != end else data[max(start - 1, 0) : start]
        after = b"" if end in starts and start != end else data[end : end + 1]
        for at, left, right in ((start, before, text[:1] or after), (end, text[-1:], after)):
            if is_word(left) and is_word(right) and not (is_word(data[at - 1 : at]) and is_word(data[at : at + 1])):
                return True
    return False


def in_order(findings: Sequence[Finding], implied: Sequence[Edit]) -> list[Edit]:
    """All edits from first to last. Where several meet at one offset, they nest as their findings do."""
    keyed = [((edit.start, 1 if edit.start == edit.end else 3, 0, 0), edit) for edit in implied]
    for index, finding in enumerate(findings):
        edits = own_edits(finding)
        first = min((edit.start for edit in edits), default=0)
        last = max((edit.end for edit in edits), default=0)
        for edit in edits:
            if edit.start != edit.end:
                keyed.append(((edit.start, 3, 0, 0), edit))
            elif first < edit.start == last:
                keyed.append(((edit.start, 0, -first, -index), edit))
            else:
                whole_lines = edit.text.endswith((b"\n", b"\r"))
                keyed.append(((edit.start, 1 if whole_lines else 2, 0 if whole_lines else -last, index), edit))
    keyed.sort(key=lambda pair: pair[0])
    return [edit for _, edit in keyed]


class Splice:
    """The result of ordered edits, and the way back from its offsets to the input's."""

    def __init__(self, data: bytes, edits: Sequence[Edit]) -> None:
        self.edits = edits
        self._starts: list[int] = []
        parts = []
        done = size = 0
        for start, end, text in edits:
            if not done <= start <= end <= len(data):
                raise ValueError(f"edits overlap at byte {start}")
            parts += [data[done:start], text]
            self._starts.append(size + start - done)
            size += start - done + len(text)
            done = end
        self.data = b"".join([*parts, data[done:]])

    def spans(self) -> list[tuple[int, int]]:
        """Where each edit's text now stands."""
        return [(start, start + len(edit.text)) for start, edit in zip(self._starts, self.edits, strict=True)]

    def origin(self, offset: int) -> int:
        """Where `offset` was before. New text maps to the start of what it replaced."""
        index = bisect_right(self._starts, offset) - 1
        if index < 0:
            return offset
        edit = self.edits[index]
        past = offset - self._starts[index] - len(edit.text)
        return edit.start if past < 0 else edit.end + past
