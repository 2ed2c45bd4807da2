"""Which of many strings stand in some bytes. A tree's files share most of their words, so each is searched once."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import filterfalse
from typing import NamedTuple

from .lines import is_word

_ONLY_WORDS = bytes(byte if is_word(bytes([byte])) else ord(" ") for byte in range(256))
_MAX_WORDS = 200_000


class _Contents(NamedTuple):
    words: set[bytes]
    strings: set[bytes]


class Vocabulary:
    """The words of the files so far. A string that ends in `$` counts only at the end of a word.

    Where `data` was made from `earlier`, only the lines that were `added` are searched.
    """

    def __init__(self) -> None:
        self._cores: dict[bytes, bytes] = {}
        self._coreless: set[bytes] = set()
        self._watched: set[bytes] = set()
        self._seen: set[bytes] = set()
        self._hot: dict[bytes, set[bytes]] = {}
        """The words seen so far that hold the core of a string, with those strings."""
        self._failed: dict[Callable[[bytes], bool], set[bytes]] = {}
        """The words seen so far that do not pass a test."""
        self._known = lru_cache(maxsize=16)(self._search)

    def present(self, strings: frozenset[bytes], data: bytes, earlier: bytes, added: bytes) -> set[bytes]:
        """Those of `strings` that are in `data`."""
        if not strings <= self._watched:
            self._watch(strings - self._watched)
        return self._known(data, earlier, added).strings & strings if strings else set()

    def has_word(self, test: Callable[[bytes], bool], data: bytes, earlier: bytes, added: bytes) -> bool:
        """Whether a word of `data`, or of `earlier`, passes the test."""
        words, failed = self._known(data, earlier, added).words, self._failed.setdefault(test, set())
        failed.update(filterfalse(test, words - failed))
        return not words <= failed

    def _watch(self, strings: frozenset[bytes]) -> None:
        self._watched |= strings
        new = {each: _core(each) for each in strings}
        self._coreless.update(each for each, core in new.items() if not core)
        cores = {each: core for each, core in new.items() if core}
        self._learn(self._seen, cores)
        self._cores |= cores
        self._known.cache_clear()

    def _search(self, data: bytes, earlier: bytes, added: bytes) -> _Contents:
        text = added if earlier else data
        words = set(text.translate(_ONLY_WORDS).split())
        if len(self._seen) > _MAX_WORDS:
            self._seen, self._hot, self._failed = set(), {}, {}
        if fresh := words - self._seen:
            self._learn(fresh, self._cores)
            self._seen |= fresh
        hot = self._hot.keys() & words
        # Most strings are part of one word, and need no search of the whole file.
        near = b"\0".join(hot)
        found = set[bytes]().union(*(self._hot[word] for word in hot))
        found = {each for each in found if (bare := each.removesuffix(b"$")) in near or bare in text}
        before = self._known(earlier, b"", b"") if earlier else _Contents(set(), set())
        found.update(each for each in self._coreless | before.strings if each.removesuffix(b"$") in data)
        return _Contents(words | before.words if earlier else words, found)

    def _learn(self, words: Iterable[bytes], cores: dict[bytes, bytes]) -> None:
        text = b" %b " % b" ".join(words)
        for string, core in cores.items():
            at = text.find(core)
            while at >= 0:
                inside = at + core.startswith(b" ")
                end = text.index(b" ", inside)
                self._hot.setdefault(text[text.rindex(b" ", 0, inside) + 1 : end], set()).add(string)
                at = text.find(core, end)


@cache
def vocabulary(language: str) -> Vocabulary:
    """One for each language, so that it learns from file to file."""
    return Vocabulary()


def _core(string: bytes) -> bytes:
    """The longest word in a string, with a space on each side where it must end. Empty if it spans lines."""
    spaced = string.translate(_ONLY_WORDS)
    longest = max(spaced.split(), key=len, default=b"")
    at = spaced.index(longest)
    return spaced[max(at - 1, 0) : at + len(longest) + 1] if longest and string.splitlines() == [string] else b""
