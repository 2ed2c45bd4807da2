"""What follows from a file's bytes alone, and so is the same for every view of them."""

import re
from array import array
from collections import defaultdict
from functools import cached_property, lru_cache

from .lexer import WORD_BYTES, mask
from .preprocessor import Preprocessor
from .word import Word

_WORDS_ONLY = bytes(byte if byte in WORD_BYTES else ord(" ") for byte in range(256))
_LARGEST_KEPT = 100_000
# So many searches for single names cost what listing every word does.
_MOST_SEARCHES = 128


class Lexed:
    """The code, directives and words of some bytes."""

    def __init__(self, data: bytes) -> None:
        self.code = mask(data)
        self.preprocessor = Preprocessor(data, self.code)
        self.words = frozenset(self.code.translate(_WORDS_ONLY).split())
        self._places: dict[bytes, list[Word]] = {}

    def places(self, name: bytes) -> list[Word]:
        """Where `name` stands as a whole word."""
        if name not in self.words:
            return []
        if name not in self._places and len(self._places) >= _MOST_SEARCHES:
            self._places[name] = [Word(name, at, at + len(name)) for at in self._offsets[name]]
        elif name not in self._places:
            # With blanks around it, the name would be several times slower to find, as code is mostly blanks.
            code, found = self.code, []
            at = code.find(name)
            while at >= 0:
                end = at + len(name)
                if (not at or code[at - 1] not in WORD_BYTES) and (end == len(code) or code[end] not in WORD_BYTES):
                    found.append(Word(name, at, end))
                at = code.find(name, end)
            self._places[name] = found
        return self._places[name]

    @cached_property
    def _offsets(self) -> dict[bytes, "array[int]"]:
        offsets: dict[bytes, array[int]] = defaultdict(lambda: array("i"))
        for word in re.finditer(rb"\S+", self.code.translate(_WORDS_ONLY)):
            offsets[word[0]].append(word.start())
        return offsets


def lex(data: bytes) -> Lexed:
    """A run meets the same bytes again: as a header of another file, and when a project rule reads what was ported."""
    return _kept(data) if len(data) <= _LARGEST_KEPT else Lexed(data)


_kept = lru_cache(maxsize=2048)(Lexed)
