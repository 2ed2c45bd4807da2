"""One file as the report shows it: its changes and its findings, with a little source around them."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, repeat, takewhile
from operator import attrgetter, eq
from typing import NamedTuple

from ...core.diff import Change, changes
from ...core.document import Document, Line
from ...core.findings import Finding

_CELL, _TEXT = attrgetter("cell"), attrgetter("text")
_CONTEXT = 2
_LONGEST = 1000
_REACH = 5
_LONG_SITE = 12
_LONGEST_CALL = 100
_BRACKETS = re.compile(rb""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[][()]""")

Span = tuple[int, int]
"""Rows, from the first up to and without the last."""


class Row(NamedTuple):
    """One line of a diff."""

    mark: str
    """`-` or `+`, `<` or `>` for the two forms of one line, or a space."""
    cell: int
    number: int
    text: str


class Placed(NamedTuple):
    """A finding among the rows."""

    finding: Finding
    below: int
    """The row that its note follows."""
    site: Span
    spans: tuple[Span, ...]
    """All that is shown with it: its site, each change that its fix makes, and their context."""


class Excerpt(NamedTuple):
    """The rows that are worth showing, with None wherever some are left out."""

    rows: list[Row | None]
    findings: list[Placed]
    shared: tuple[Span, ...]
    """The changes that are no one fix's own, such as an added import."""


class Diff:
    """Every line of a file before and after a port. Each cell of a notebook is compared on its own."""

    def __init__(self, document: Document, before: Sequence[Line], after: Sequence[Line]) -> None:
        self._document = document
        self._rows: list[tuple[str, Line]] = []
        self._lines: dict[tuple[int, int], Span] = {}
        """The rows of each old line that changes. `_runs` leads to the others."""
        self._runs: list[tuple[int, int, int]] = []
        """The cell, number and row at which each run of unchanged lines starts."""
        self._changes: list[Span] = []
        """The runs of rows that only make sense together."""
        old, new = ({cell: list(own) for cell, own in groupby(lines, _CELL)} for lines in (before, after))
        for cell in sorted({*old, *new}):
            self._compare(old.get(cell, []), new.get(cell, []))
        self._rows = self._rows or [(" ", Line(0, 1, b""))]

    def excerpt(self, fixed: Iterable[Finding], remaining: Iterable[Finding]) -> Excerpt:
        """The findings are placed in the file as it was."""
        owned: set[Span] = set()
        placed = [
            *(self._place(each, owned, 1) for each in fixed),
            *(self._place(each, set(), 0) for each in remaining),
        ]
        placed.sort(key=lambda each: (each.below, each.finding.line, each.finding.column))
        shared = [self._with_context(span) for span in self._changes if span not in owned]

        rows: list[Row | None] = []
        moved: dict[int, int] = {}
        for start, end in sorted({*shared, *(span for each in placed for span in each.spans)}):
            for index in range(max(start, next(reversed(moved), -1) + 1), end):
                mark, (cell, number, text) = self._rows[index]
                if rows and (index - 1 not in moved or self._rows[index - 1][1].cell != cell):
                    rows.append(None)
                moved[index] = len(rows)
                source = text[:_LONGEST].decode(errors="replace") + "..." * (len(text) > _LONGEST)
                rows.append(Row(mark, cell, 0 if mark in "+>" else number, source))

        def move(*spans: Span) -> tuple[Span, ...]:
            return tuple((moved[start], moved[end - 1] + 1) for start, end in spans)

        findings = [Placed(each.finding, moved[each.below], move(each.site)[0], move(*each.spans)) for each in placed]
        return Excerpt(rows, findings, move(*shared))

    def _place(self, finding: Finding, owned: set[Span], reach: int) -> Placed:
        """With a `reach` of 1, the lines that were added right above and below count too."""
        site = self._rows_of(finding) if reach else self._to_its_closer(self._rows_of(finding))
        elsewhere = (edit for edit in finding.edited if edit[0] < finding.start or edit[1] > finding.end)
        edits = (self._document.locate(Finding(start, end, "")) for start, end in elsewhere)
        spans = []
        for start, end in dict.fromkeys([site, *map(self._rows_of, edits)]):
            index = bisect_left(self._changes, start + 1 - reach, key=lambda change: change[1])
            first, last = start, end
            while index < len(self._changes) and (change := self._changes[index])[0] < end + reach:
                if (change[0] < end and change[1] > start) or self._rows[change[0]][0] == "+":
                    owned.add(change)
                    first, last = min(first, change[0]), max(last, change[1])
                index += 1
            spans.append(self._with_context((first, last)))
        head = self._line(finding.cell or 0, finding.line)
        return Placed(finding, (head if site[1] - site[0] > _LONG_SITE else site)[1] - 1, site, tuple(spans))

    def _rows_of(self, finding: Finding) -> Span:
        last = max(finding.line, finding.end_line - (finding.end_column == 1))
        first_rows, last_rows = (self._line(finding.cell or 0, number) for number in (finding.line, last))
        return first_rows[0], max(first_rows[1], last_rows[1])

    def _to_its_closer(self, site: Span) -> Span:
        """A finding may mark only the name of a call whose arguments fill the next lines."""
        depth = 0
        for row in range(site[0], min(site[1] + _LONGEST_CALL, len(self._rows))):
            mark, line = self._rows[row]
            for sign in _BRACKETS.findall(line.text[:_LONGEST]) if mark not in "+>" else ():
                depth = max(depth + (sign in b"([") - (sign in b")]"), 0)
            if not depth and row + 1 >= site[1]:
                return site[0], row + 1
        return site

    def _line(self, cell: int, number: int) -> Span:
        if (cell, number) in self._lines:
            return self._lines[cell, number]
        index = bisect_left(self._runs, (cell, number + 1)) - 1
        _, first, row = self._runs[index] if index >= 0 else (0, number, 0)
        row = min(row + max(number - first, 0), len(self._rows) - 1)
        return row, row + 1

    def _with_context(self, span: Span) -> Span:
        """Context stops at another change, of which it would show half."""
        (start, end), rows = span, self._rows
        while start > max(span[0] - _CONTEXT, 0) and _is_context(rows[start - 1], rows[start]):
            start -= 1
        while end < min(span[1] + _CONTEXT, len(rows)) and _is_context(rows[end], rows[end - 1]):
            end += 1
        return start, end

    def _compare(self, before: list[Line], after: list[Line]) -> None:
        done = 0
        differences = _differences(list(map(_TEXT, before)), list(map(_TEXT, after)))
        for old_start, old_end, new_start, new_end in (*differences, (len(before), len(before), 0, 0)):
            if done < old_start:
                self._runs.append((before[done].cell, before[done].number, len(self._rows)))
                self._rows += zip(repeat(" "), before[done:old_start])
            old, new, start, done = before[old_start:old_end], after[new_start:new_end], len(self._rows), old_end
            for marks, gone, added in _pairs(old, new):
                first = len(self._rows)
                self._rows += [*((marks[0], line) for line in gone), *((marks[1], line) for line in added)]
                self._lines.update(dict.fromkeys((line[:2] for line in gone), (first, len(self._rows))))
            if len(old) == len(new):
                self._changes += [(row, row + 2) for row in range(start, len(self._rows), 2)]
            else:
                self._changes.append((start, len(self._rows)))


def _differences(old: list[bytes], new: list[bytes]) -> list[Change]:
    """Most ports change a few lines near the top, and the rest of the file need not be compared."""
    same = sum(takewhile(bool, map(eq, reversed(old), reversed(new))))
    return list(changes(old[: len(old) - same], new[: len(new) - same]))


def _is_context(row: tuple[str, Line], neighbour: tuple[str, Line]) -> bool:
    return row[0] == " " and row[1].cell == neighbour[1].cell


def _pairs(old: list[Line], new: list[Line]) -> Iterator[tuple[str, list[Line], list[Line]]]:
    """Line for line where that can be, so that each explanation stands right below its own change."""
    old_start = new_start = 0
    for i, line in enumerate(old):
        is_in_step = len(old) - i == len(new) - new_start and i == old_start
        j = new_start if is_in_step else _likest(line, new, range(new_start, min(len(new), new_start + _REACH)))
        if j is not None:
            yield "-+", old[old_start:i], new[new_start:j]
            yield "<>", [line], [new[j]]
            old_start, new_start = i + 1, j + 1
    yield "-+", old[old_start:], new[new_start:]


def _likest(line: Line, lines: Sequence[Line], choices: range) -> int | None:
    def likeness(index: int) -> float:
        return SequenceMatcher(None, line.text[:200].strip(), lines[index].text[:200].strip()).ratio()

    best = max(choices, key=likeness, default=None)
    return best if best is not None and likeness(best) > 0.5 else None
