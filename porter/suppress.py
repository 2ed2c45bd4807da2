"""`# porter: ignore`, `# porter: ignore[rule, ...]` and `# porter: ignore-file[...]`, also after `//` or `/*`."""

import re
from typing import NamedTuple

from .declare import Rule
from .findings import Finding
from .registry import is_named
from .source import SourceFile

_COMMENT = rb"(?:#|//|/\*)[ \t]*porter:[ \t]*ignore(-file)?(?:[ \t]*\[([^\]\r\n]*)\]|(?![\w\[-]))"
_WHOLE_FILE = rb"(?:(?:#|//)[^\r\n]*[\r\n]|\s)*?(?:#|//)[ \t]*porter:[ \t]*ignore-file[ \t]*(?![ \t\w\[-])"


def skips_whole_file(data: bytes) -> bool:
    """Whether the comments that open a file tell Porter to leave all of it, so that it need not even parse."""
    return b"ignore-file" in data and re.match(_WHOLE_FILE, data) is not None


class Suppression(NamedTuple):
    """One comment."""

    start: int
    end: int
    names: tuple[str, ...] | None
    """None for every rule."""


class Suppressions:
    """The comments of one file, and which of them hid a finding."""

    def __init__(self, file: SourceFile) -> None:
        self._file = file
        self._by_line: dict[int | None, list[Suppression]] = {}
        self._used: set[Suppression] = set()
        if b"porter:" not in file.data:
            return
        for match in re.finditer(_COMMENT, file.data):
            if file.in_comment(match.start()):
                listed = match[2] is not None
                names = tuple(match[2].decode(errors="replace").replace(",", " ").split()) if listed else None
                line = None if match[1] else file.lines.number(match.start())
                self._by_line.setdefault(line, []).append(Suppression(*match.span(), names))

    def hides(self, finding: Finding, rule: Rule) -> bool:
        """Whether a comment covers the file, or the first or last line of the finding."""
        if not self._by_line:
            return False
        number = self._file.lines.number
        covering = {
            comment
            for line in (None, number(finding.start), number(max(finding.start, finding.end - 1)))
            for comment in self._by_line.get(line, ())
            if comment.names is None or is_named(rule, comment.names)
        }
        self._used |= covering
        return bool(covering)

    def unused(self) -> list[Suppression]:
        """The comments that have hidden nothing."""
        return sorted({comment for line in self._by_line.values() for comment in line} - self._used)
