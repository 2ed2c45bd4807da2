"""The view of a C++ file that rules get."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ...core.errors import FileError
from ...core.findings import Edit, Finding, Request
from ...core.source import SourceFile
from .preprocessor import Arm, Include, Preprocessor
from .word import Word

if TYPE_CHECKING:
    # Most runs meet no C++, so the lexer's patterns are compiled only when needed.
    from .brackets import Brackets, Span
    from .lexed import Lexed

T = TypeVar("T")

_BEFORE_OPERAND = (b"(", b",", b"=", b";", b"{")
_START = attrgetter("start")
_PRECOMPILED = ("stdafx.h", "pch.h")


class Call(NamedTuple):
    """From a function's name to its closing parenthesis."""

    start: int
    end: int
    arguments: list[Span]


class _Lines(Request):
    def __init__(self, offset: int | None, text: str) -> None:
        self.offset, self.text = offset, text


class CppFile(SourceFile):
    """A C++ file's names, brackets and directives. Offsets in `code` and in `data` are the same."""

    @cached_property
    def code(self) -> bytes:
        """The file without comments and the insides of literals, with one `\\n` for each logical line."""
        return self._lexed.code

    @cached_property
    def words(self) -> frozenset[bytes]:
        """Every name and number in the code. Most rules can leave after one look here."""
        return self._lexed.words

    @cached_property
    def preprocessor(self) -> Preprocessor:
        return self._lexed.preprocessor

    @cached_property
    def brackets(self) -> Brackets:
        from .brackets import Brackets

        return Brackets(self.code)

    def find(self, names: Iterable[bytes]) -> list[Word]:
        """Each place where one of `names` stands as a whole token, in order."""
        present = self.words.intersection(names)
        return sorted([word for name in present for word in self._lexed.places(name)], key=_START) if present else []

    def each(self, name: bytes) -> Iterator[Word]:
        """The same for one name."""
        return iter(self._lexed.places(name))

    def before(self, offset: int) -> Word:
        """The token that ends at or before `offset`. Of the longer operators only `::`, `->` and `##` are one."""
        size = len(self.code)
        match = _token(backwards=True)(self._reversed, size - offset)
        return Word(match[1][::-1], size - match.end(1), size - match.start(1)) if match else Word(b"", 0, 0)

    def starts_operand(self, offset: int) -> bool:
        """A quick test that a bracket, comma, `=` or `;` comes before `offset`, so that no type or owner does."""
        return self.code[max(offset - 64, 0) : offset].rstrip().endswith(_BEFORE_OPERAND)

    def after(self, offset: int) -> Word:
        """The token that starts at or after `offset`."""
        match = _token(backwards=False)(self.code, offset)
        return Word(match[1], *match.span(1)) if match else Word(b"", offset, offset)

    def qualifier(self, word: Word) -> Word | None:
        """The `a` of `a::word`."""
        colons = self.before(word.start)
        return self.before(colons.start) if colons.text == b"::" else None

    def member(self, word: Word) -> Word | None:
        """The `b` of `word::b`."""
        colons = self.after(word.end)
        return self.after(colons.end) if colons.text == b"::" else None

    def call(self, name: Word) -> Call | None:
        """The call, if `name` is followed by arguments."""
        opener = self.after(name.end)
        if opener.text != b"(" or (arguments := self.brackets.arguments(opener.start)) is None:
            return None
        return Call(name.start, (self.brackets.closer(opener.start) or 0) + 1, arguments)

    def shared(self, compute: Callable[[CppFile], T]) -> T:
        """The same as `memo`."""
        return self.memo(compute)

    def recall(self, analysis: Callable[..., T], *arguments: Hashable) -> T:
        """`analysis(self, *arguments)`, computed once. For a question about the whole file that many sites ask."""
        key = analysis, arguments
        if key not in self._memos:
            self._memos[key] = analysis(self, *arguments)
        result: T = self._memos[key]
        return result

    @cached_property
    def guard(self) -> Arm | None:
        """The `#ifndef` arm that keeps the file from being included twice."""
        directives = [each for each in self.preprocessor.directives if (each.name, each.text) != ("pragma", b"once")]
        if len(directives) < 3 or directives[1].name != "define" or not self.preprocessor.arms:
            return None
        arm = self.preprocessor.arms[0]
        macro = b"".join(directives[1].text.split()[:1])
        is_guard = arm.directive is directives[0] and re.sub(rb"[\s()]", b"", arm.condition) == b"!defined" + macro
        return (
            arm
            if is_guard and arm.end == directives[-1].start and not self.code[directives[-1].end :].strip()
            else None
        )

    def arm_at(self, offset: int) -> Arm | None:
        """The innermost `#if` arm around `offset`, other than the include guard."""
        arm = self.preprocessor.arm_at(offset)
        return None if arm is self.guard else arm

    def resolve(self, include: Include) -> str | None:
        """The project's file that an include names: the one beside this file, or else the nearest with that path."""
        if include.quoted:
            beside = os.path.normpath(os.path.join(os.path.dirname(self.path), include.path))
            if self.project.exists(beside):
                return beside
        tail = os.sep + os.path.normpath(include.path)
        namesakes = self._index(os.path.basename).get(tail.rpartition(os.sep)[2], [])
        found = [path for path in namesakes if path.endswith(tail) and path != self.path]
        if len(found) < 2:
            return found[0] if found else None
        return max(found, key=lambda path: len(os.path.commonpath([path, self.path])))

    def neighbours(self, folder: str) -> list[str]:
        """The project's C++ files in one folder."""
        return self._index(os.path.dirname).get(folder, [])

    def with_included(self, follows: Callable[[Include], bool] = bool) -> list[CppFile]:
        """This file, then the project's files that it includes, directly or not, through includes that it `follows`."""
        files, seen = [self], {self.path}
        for file in files:
            for include, path in file.memo(_resolved):
                if path not in seen and follows(include) and (header := self.open(path)):
                    files.append(header)
                    seen.add(path)
        return files

    def open(self, path: str) -> CppFile | None:
        """Another file of the project."""

        def read() -> CppFile | None:
            data = self.project.read(path)
            if data is None:
                return None
            file = CppFile(data, path, self.language, self.options, self.project)
            # What the includes resolve to is asked here, so that the memo records it for each later reader.
            file.memo(_resolved)
            return file

        return self.project.memo((CppFile, path), read)

    def include_first(self, header: str) -> Request:
        """Ask for `#include header` before all other code. Give the header with its quotes or angle brackets."""
        return _Lines(None, f"#include {header}\n")

    def add_lines(self, offset: int, text: str) -> Request:
        """Ask for whole lines at `offset`. However many fixes ask, they are added once."""
        return _Lines(offset, text)

    @cached_property
    def top(self) -> int:
        """Where a first include goes: below the opening comments, the include guard and a precompiled header."""
        preprocessor = self.preprocessor
        prelude = {each.directive for each in preprocessor.includes[:1] if each.path.lower().endswith(_PRECOMPILED)}
        if self.guard:
            index = preprocessor.directives.index(self.guard.directive)
            prelude.update(preprocessor.directives[index : index + 2])
        floor = 3 if self.data.startswith(b"\xef\xbb\xbf") else 0
        for directive in preprocessor.directives:
            opens = directive in prelude or (directive.name, directive.text) == ("pragma", b"once")
            if not opens or self.after(floor).start != directive.start:
                break
            floor = min(directive.end + 1, len(self.code))
        first = self.after(floor)
        line = max(self.code.rfind(b"\n", 0, first.start) + 1, floor)
        if first.text == b"#" and self.code.startswith(b"include", self.after(first.end).start):
            return line
        # A comment right above the first declaration belongs to it.
        above = line
        while above > floor:
            previous = max(self.code.rfind(b"\n", 0, above - 1) + 1, floor)
            if not self.data[previous:above].strip():
                return above
            above = previous
        opens_file = not self.data[:floor].strip(b"\xef\xbb\xbf")
        return line if opens_file else floor

    def implied_edits(self, findings: Sequence[Finding]) -> list[Edit]:
        requests = (edit for finding in findings for edit in finding.edits if isinstance(edit, _Lines))
        wanted = {(self.top if each.offset is None else each.offset, each.text) for each in requests}
        return [self.insert(offset, text) for offset, text in sorted(wanted)]

    def verify(self, original: SourceFile) -> None:
        if isinstance(original, CppFile) and self._imbalance() != original._imbalance():
            raise FileError("its brackets or its `#if` lines would no longer pair up")

    def in_comment(self, offset: int) -> bool:
        return bisect_right(self._comment_edges, offset) % 2 == 1

    def _index(self, key: Callable[[str], str]) -> dict[str, list[str]]:
        def group() -> dict[str, list[str]]:
            table: dict[str, list[str]] = {}
            for path in self.project.files("cpp"):
                table.setdefault(key(path), []).append(path)
            return table

        return self.project.memo((CppFile, key), group)

    def _imbalance(self) -> list[int]:
        opened = sum(each.name.startswith("if") - (each.name == "endif") for each in self.preprocessor.directives)
        return [opened, *(self.code.count(pair[0]) - self.code.count(pair[1]) for pair in (b"()", b"{}"))]

    @cached_property
    def _lexed(self) -> Lexed:
        from .lexed import lex

        return lex(self.data)

    @cached_property
    def _reversed(self) -> bytes:
        return self.code[::-1]

    @cached_property
    def _comment_edges(self) -> list[int]:
        from .lexer import Kind, scan

        return [edge for kind, *edges in scan(self.data) if kind is Kind.COMMENT for edge in edges]


@cache
def _token(backwards: bool) -> Callable[[bytes, int], re.Match[bytes] | None]:
    return re.compile(rb"\s*([\w$\x80-\xff]+|::|##|%s|\S)" % (b">-" if backwards else b"->")).match


def _resolved(file: CppFile) -> list[tuple[Include, str]]:
    return [(include, path) for include in file.preprocessor.includes if (path := file.resolve(include))]
