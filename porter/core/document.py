"""A file as stored, and the bytes that rules see."""

import codecs
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import count, repeat
from typing import NamedTuple

from .errors import FileError
from .filetypes import is_notebook
from .findings import Finding
from .lines import Lines
from .splice import Splice

MAX_BYTES = 16 << 20
MAX_LINES = 2_000_000
MAX_NOTEBOOK_BYTES = 512 << 20
"""With its outputs, which are only carried along. Its code has Python's limit."""
_EXCERPT = 400


def size_limit(path: str) -> int:
    """The most bytes that a file of this name may have."""
    return MAX_NOTEBOOK_BYTES if is_notebook(path) else MAX_BYTES


class Line(NamedTuple):
    """One line, without its ending."""

    cell: int
    """0 outside a notebook."""
    number: int
    text: bytes


class Guest(NamedTuple):
    """What amounts to a file inside a notebook, such as a `%%bash` cell."""

    filename: str
    data: bytes
    cell: int
    locate: Callable[[Finding], Finding]
    """Takes offsets in the guest's `data`."""


class Document:
    """Any encoding that is a superset of ASCII. Rules see the stored bytes, less a UTF-8 mark."""

    is_text = True
    """Whether the lines of `data` are the lines of the stored file."""

    def __init__(self, raw: bytes) -> None:
        self._check_size(raw)
        if raw.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
            raise FileError("is UTF-32; save it as UTF-8")
        if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise FileError("is UTF-16; save it as UTF-8")
        if b"\0" in raw[:1024]:
            raise FileError("holds NUL bytes, so it is UTF-16 or not text; save it as UTF-8")
        self._mark = codecs.BOM_UTF8 if raw.startswith(codecs.BOM_UTF8) else b""
        self.data = raw[len(self._mark) :]

    def _check_size(self, raw: bytes) -> None:
        if len(raw) > MAX_BYTES:
            raise FileError(f"is larger than the limit of {MAX_BYTES >> 20} MB; exclude it")
        if len(raw) > MAX_LINES and max(raw.count(b"\n"), raw.count(b"\r")) > MAX_LINES:
            raise FileError(f"is larger than the limit of {MAX_LINES:,} lines; exclude it")

    def check(self) -> None:
        """Raise if `data` cannot be ported. Only a file that holds a trigger word is asked."""
        markers = [b"<<<<<<< ", b"=======", b">>>>>>> "]
        if markers[0] in self.data:
            starts = self._lines.starts
            found = [[n for n in self._lines.holding(m) if self.data.startswith(m, starts[n - 1])] for m in markers]
            if all(found) and not self._may_quote_markers():
                raise FileError(f"line {found[0][0]}: holds merge conflict markers; resolve the conflict first")

    def _may_quote_markers(self) -> bool:
        return False

    def encode(self, passes: Sequence[Splice]) -> bytes:
        """What to store once `data` has been through these passes."""
        return self._mark + passes[-1].data

    @cached_property
    def _lines(self) -> Lines:
        return Lines(self.data)

    def locate(self, finding: Finding) -> Finding:
        """Fill in a finding's lines, columns and excerpt from its offsets in `data`."""
        return locate_in(self.data, self._lines, finding, finding.start, finding.end)

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset in `data`."""
        return _position(self.data, self._lines, offset)

    def protects(self, start: int, end: int) -> bool:
        """Whether these offsets touch text that rules may read and not change."""
        return False

    def guests(self) -> Iterable[Guest]:
        """The text in this file that is no part of `data`, and is only checked."""
        return ()

    def numbered_lines(self) -> list[Line]:
        """The lines as findings number them."""
        return list(map(tuple.__new__, repeat(Line), zip(repeat(0), count(1), self.data.splitlines())))


def locate_in(data: bytes, lines: Lines, finding: Finding, start: int, end: int) -> Finding:
    """A finding with the lines, columns and excerpt of these offsets."""
    line, column = _position(data, lines, start)
    end_line, end_column = _position(data, lines, end)
    first = lines.starts[line - 1]
    excerpt = data[first : min(lines.end(first), first + _EXCERPT)].rstrip(b"\r\n").decode(errors="replace")
    return finding._replace(line=line, column=column, end_line=end_line, end_column=end_column, excerpt=excerpt)


def _position(data: bytes, lines: Lines, offset: int) -> tuple[int, int]:
    line = lines.number(offset)
    before = data[lines.starts[line - 1] : offset]
    return line, len(before if before.isascii() else before.decode(errors="replace")) + 1
