"""Byte offsets and the lines that hold them."""

from bisect import bisect_right
from itertools import accumulate


def is_word(byte: bytes) -> bool:
    """Whether one byte can be part of a name."""
    return byte.isalnum() or byte == b"_" or byte >= b"\x80"


class Lines:
    """The lines of some bytes. LF, CRLF and CR end a line; a form feed does not."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.starts = [0, *accumulate(map(len, data.splitlines(keepends=True)))]
        """Where each line starts, then where the data ends."""
        self._count = len(self.starts) if data[-1:] in b"\r\n" else len(self.starts) - 1
        self._held: dict[tuple[bytes, bool, bool], list[int]] = {}

    def number(self, offset: int) -> int:
        """The line that holds `offset`, from 1."""
        return bisect_right(self.starts, offset, hi=self._count)

    def start(self, offset: int) -> int:
        """Where the line that holds `offset` starts."""
        return self.starts[self.number(offset) - 1]

    def end(self, offset: int) -> int:
        """Where the next line starts."""
        return self.starts[min(self.number(offset), len(self.starts) - 1)]

    def ending(self, offset: int) -> bytes:
        """The line ending in use at `offset`."""
        end = self.end(offset)
        if self._data[end - 1 : end] not in b"\r\n":
            end = self.start(offset)
        tail = self._data[max(end - 2, 0) : end]
        return b"\r\n" if tail == b"\r\n" else b"\r" if tail.endswith(b"\r") else b"\n"

    def indent(self, offset: int) -> bytes:
        """The white space that starts the line at `offset`."""
        line = self._data[self.start(offset) : self.end(offset)]
        return line[: len(line) - len(line.lstrip(b" \t\f"))].rpartition(b"\f")[2]

    def holding(self, word: bytes, *, starts: bool = False, ends: bool = False) -> list[int]:
        """The lines on which `word` stands, in order. With `starts` or `ends`, no name may go on at that side."""
        if (word, starts, ends) in self._held:
            return self._held[word, starts, ends].copy()
        data = self._data
        found = []
        at = data.find(word)
        while at >= 0:
            end = at + len(word)
            if not (starts and is_word(data[at - 1 : at])) and not (ends and is_word(data[end : end + 1])):
                found.append(number := bisect_right(self.starts, at))
                end = self.starts[number]
            at = data.find(word, end)
        self._held[word, starts, ends] = found.copy()
        return found
