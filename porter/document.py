"""A file as stored, and the bytes that rules see."""

import codecs
from collections.abc import Sequence
from functools import cached_property

from .errors import FileError
from .findings import Finding
from .lines import Lines
from .splice import Splice

MAX_BYTES = 16 << 20
_EXCERPT = 400


class Document:
    """Any encoding that is a superset of ASCII. Rules see the stored bytes, less a UTF-8 mark."""

    def __init__(self, raw: bytes) -> None:
        if len(raw) > MAX_BYTES:
            raise FileError(f"is larger than the limit of {MAX_BYTES >> 20} MB; exclude it")
        if raw.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
            raise FileError("is UTF-32; save it as UTF-8")
        if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise FileError("is UTF-16; save it as UTF-8")
        if b"\0" in raw[:1024]:
            raise FileError("holds NUL bytes, so it is UTF-16 or not text; save it as UTF-8")
        self._mark = codecs.BOM_UTF8 if raw.startswith(codecs.BOM_UTF8) else b""
        self.data = raw[len(self._mark) :]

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
        line, column = self.position(finding.start)
        end_line, end_column = self.position(finding.end)
        start = self._lines.start(finding.start)
        excerpt = self.data[start : min(self._lines.end(start), start + _EXCERPT)].rstrip(b"\r\n")
        return finding._replace(
            line=line, column=column, end_line=end_line, end_column=end_column, excerpt=excerpt.decode(errors="replace")
        )

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset in `data`."""
        line = self._lines.number(offset)
        start = self._lines.starts[line - 1]
        if self._is_ascii:
            return line, offset - start + 1
        return line, len(self.data[start:offset].decode(errors="replace")) + 1

    @cached_property
    def _is_ascii(self) -> bool:
        return self.data.isascii()
