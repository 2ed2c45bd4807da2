"""A notebook as one Python module, so that names resolve across its cells."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ...core.document import MAX_NOTEBOOK_BYTES, Document, Guest, Line, locate_in
from ...core.errors import FileError
from ...core.findings import Finding
from ...core.lines import Lines
from ...core.splice import Splice
from ..python.parse import MAX_BYTES
from . import magics, storage

# Rules see each cell below a comment line. The same edits are replayed on a twin of that text, which has the magics
# and marks the joints with bytes that UTF-8 never uses.
_JOINT, _TWIN_JOINT, _TWIN_FILL = b"#\n", b"\xff\n", b"\xfe"
_HINT = "; put the imports in a plain cell at the top"


class _Cell(NamedTuple):
    stored: storage.Cell
    source: bytes
    lines: Lines
    masked: magics.Masked
    strings: list[tuple[int, int]]

    @property
    def ending(self) -> bytes:
        return self.lines.ending(len(self.source))


class NotebookDocument(Document):
    """Rules see the code cells, one after another, with the magics blanked."""

    is_text = False

    def __init__(self, raw: bytes) -> None:
        super().__init__(raw)
        try:
            self._text = self.data.decode()
        except UnicodeError as error:
            line = self.data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise FileError(f"line {line}: is not valid UTF-8, which a notebook must be") from error
        stored = storage.code_cells(self._text)
        if sum(len(cell.source) for cell in stored) > MAX_BYTES:
            raise FileError(f"its code is larger than the limit of {MAX_BYTES >> 20} MB for Python source; exclude it")
        self._all = [_read(self._text, cell) for cell in stored]
        self._cells = [cell for cell in self._all if cell.masked.python is not None]
        self._starts: list[int] = []
        self._known_lines = [(0, 1)]
        data, twin = bytearray(), bytearray()
        for cell in self._cells:
            opening = magics.BLOCK + b"\n" if cell.masked.is_indented else b""
            self._starts.append(len(data) + len(opening + _JOINT))
            data += opening + _JOINT + (cell.masked.python or b"") + cell.ending
            twin += _TWIN_FILL * len(opening) + _TWIN_JOINT + cell.source + cell.ending
        self.data, self._twin = bytes(data), bytes(twin)

    def _check_size(self, raw: bytes) -> None:
        if len(raw) > MAX_NOTEBOOK_BYTES:
            raise FileError(f"is larger than the limit of {MAX_NOTEBOOK_BYTES >> 20} MB; clear its outputs")

    def check(self) -> None:
        """Each cell in `data` has been parsed already."""

    def encode(self, passes: Sequence[Splice]) -> bytes:
        twin = self._twin
        for splice in passes:
            twin = Splice(twin, splice.edits).data
        stray, *pieces = twin.replace(_TWIN_FILL, b"").split(_TWIN_JOINT)
        if stray or len(pieces) != len(self._cells):
            raise FileError(f"left as it was: a fix falls outside its cell{_HINT}")
        sources = {}
        for cell, piece in zip(self._cells, pieces, strict=True):
            source = piece.removesuffix(cell.ending)
            if source != cell.source:
                if _magics_of(source, magics.mask(source)) != _magics_of(cell.source, cell.masked):
                    raise FileError(f"cell {cell.stored.number}: left as it was: a fix would break its magics{_HINT}")
                if b"timeit" in cell.masked.headers and source.count(b"import ") > cell.source.count(b"import "):
                    raise FileError(
                        f"cell {cell.stored.number}: left as it was: `%%timeit` would hide an import{_HINT}"
                    )
                sources[cell.stored] = source.decode(errors="surrogatepass")
        return self._mark + storage.with_sources(self._text, sources).encode()

    def locate(self, finding: Finding) -> Finding:
        index = self._index(finding.start)
        return self._locate(self._cells[index], -self._starts[index], finding)

    def protects(self, start: int, end: int) -> bool:
        index = self._index(start)
        start, end = start - self._starts[index], end - self._starts[index]
        return any(start <= last and end > first for first, last in self._cells[index].masked.magics)

    def guests(self) -> Iterator[Guest]:
        for cell in self._all:
            for start, end, filename in cell.masked.parts:
                yield Guest(filename, cell.source[start:end], cell.stored.number, partial(self._locate, cell, start))

    def numbered_lines(self) -> list[Line]:
        return [
            Line(cell.stored.number, number, text)
            for cell in self._all
            for number, text in enumerate(cell.source.splitlines(), 1)
        ]

    def _index(self, offset: int) -> int:
        return max(bisect_right(self._starts, offset) - 1, 0)

    def _locate(self, cell: _Cell, shift: int, finding: Finding) -> Finding:
        start, end = (min(max(offset + shift, 0), len(cell.source)) for offset in (finding.start, finding.end))
        stored = cell.strings[bisect_right(cell.strings, start, key=lambda string: string[0]) - 1][1]
        return locate_in(cell.source, cell.lines, finding, start, end)._replace(
            cell=cell.stored.number, stored_line=self._stored_line(stored)
        )

    def _stored_line(self, offset: int) -> int:
        """Counted on from the nearest offset that was asked for, since outputs can hold millions of lines."""
        index = bisect_right(self._known_lines, offset, key=lambda known: known[0])
        start, line = self._known_lines[index - 1]
        count = self._text.count
        line += count("\n", start, offset) + count("\r", start, offset) - count("\r\n", start, offset)
        self._known_lines.insert(index, (offset, line))
        return line


def _read(text: str, cell: storage.Cell) -> _Cell:
    source = cell.source.encode(errors="surrogatepass")
    return _Cell(cell, source, Lines(source), magics.mask(source), storage.strings_of(text, cell))


def _magics_of(source: bytes, masked: magics.Masked) -> list[bytes] | None:
    return None if masked.python is None else [*masked.headers, *(source[a:b] for a, b in masked.magics)]
