"""Finds what a file asks of the namespace `cooperative_groups`."""

import re
from collections.abc import Iterator

from porter.rule import CppFile, Word

from ._declared import sources

GROUPS = b"cooperative_groups"
# CUDA has these in headers of their own, so a project that opens the namespace may give the names other meanings.
_CALLS = {"reduce": b"reduce inclusive_scan exclusive_scan", "memcpy_async": b"memcpy_async wait wait_prior"}
_OPERATORS = b"plus less greater bit_and bit_or bit_xor".split()
_PART_OF = {name: part for part, names in _CALLS.items() for name in names.split()} | dict.fromkeys(
    _OPERATORS, "reduce"
)


def qualified(file: CppFile) -> list[Word]:
    """Each name that follows the namespace, or an alias of it."""
    return [member for word in file.find(_names(file)) if (member := file.member(word))]


def optional_parts(file: CppFile) -> Iterator[tuple[Word, str]]:
    """The uses of what the generated header has only on request, each with the name of its part."""
    if file.words.isdisjoint(_PART_OF) or not (names := _names(file)):
        return
    for word in file.find(_PART_OF):
        outer = file.qualifier(word)
        if outer.text in names if outer else _is_bare_call(file, word):
            yield word, f"{GROUPS.decode()}::{_PART_OF[word.text]}"


def _is_bare_call(file: CppFile, word: Word) -> bool:
    before = file.before(word.start).text
    is_declared = (before[:1].isalpha() and before not in (b"return", b"else")) or before in (b".", b"->")
    call = None if is_declared or word.text in _OPERATORS else file.call(word)
    return call is not None and len(call.arguments) >= (3 if word.text == b"reduce" else 2)


def _names(file: CppFile) -> set[bytes]:
    return {name for each in sources(file) if GROUPS in each.words for name in (GROUPS, *each.memo(_aliases))}


def _aliases(file: CppFile) -> list[bytes]:
    return re.findall(rb"namespace\s+(\w+)\s*=\s*(?:::)?%b\s*;" % GROUPS, file.code)
