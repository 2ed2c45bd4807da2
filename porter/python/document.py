"""Python source in the encoding that its cookie names."""

import codecs
import re
from collections.abc import Sequence

from ..document import Document
from ..errors import FileError
from ..splice import Splice
from .parse import parses

_COOKIE = rb"(?:[ \t\f]*(?:#[^\r\n]*)?(?:\r\n?|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)"


class PythonDocument(Document):
    """Rules see UTF-8, which is what `ast` counts columns in."""

    def __init__(self, raw: bytes) -> None:
        super().__init__(raw)
        self._encoding = "utf-8"
        self._stored = self.data
        self._fault = ""
        cookie = re.match(_COOKIE, self.data) if b"coding" in self.data[:4096] else None
        try:
            if cookie:
                self._encoding = _codec(cookie[1].decode())
            if not self.data.isascii():
                self.data = self.data.decode(self._encoding).encode()
        except LookupError as error:
            self._fault = f"its coding cookie names an {error}"
        except UnicodeError as error:
            line = self._lines.number(getattr(error, "start", 0))
            self._fault = f"line {line}: is not valid {self._encoding}; give it the right `# coding:` line"

    def check(self) -> None:
        if self._fault:
            raise FileError(self._fault)
        super().check()

    def _may_quote_markers(self) -> bool:
        return parses(self.data)

    def encode(self, passes: Sequence[Splice]) -> bytes:
        if self._encoding == "utf-8":
            return super().encode(passes)
        # Some codecs spell one character in two ways, so an untouched line is copied and not encoded again.
        stored: dict[bytes, list[bytes]] = {}
        for seen, line in zip(self.data.splitlines(True)[::-1], self._stored.splitlines(True)[::-1], strict=False):
            stored.setdefault(seen, []).append(line)
        try:
            return self._mark + b"".join(
                stored[line].pop() if stored.get(line) else line.decode().encode(self._encoding)
                for line in passes[-1].data.splitlines(True)
            )
        except UnicodeError as error:
            raise FileError(f"the ported text cannot be written in {self._encoding}: {error}") from error


def encoding_of(data: bytes) -> str:
    """The encoding that the cookie of some source names. An unknown one is left for `check` to refuse."""
    cookie = re.match(_COOKIE, data)
    try:
        return _codec(cookie[1].decode()) if cookie else "utf-8"
    except LookupError:
        return "utf-8"


def _codec(name: str) -> str:
    # Python reads Emacs's "utf-8-unix" and "latin-1-dos" as their stems.
    stem = re.match(r"(utf-8|latin-1|iso-8859-1|iso-latin-1)(?:-|$)", name.lower().replace("_", "-"))
    return codecs.lookup(stem[1].replace("iso-latin", "latin") if stem else name).name
