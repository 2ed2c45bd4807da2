"""The read-only view of a file that rules get."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

from .findings import Edit, Finding, Request, Safety, Site
from .lines import Lines
from .options import Options
from .project import Project
from .rules import Rule
from .splice import Splice
from .vocabulary import vocabulary

T = TypeVar("T")
F = TypeVar("F", bound="SourceFile")
Change = Edit | Request | Iterable[Edit | Request]


class SourceFile:
    """A file's bytes, and the means to make findings about them.

    A `where` is a `(start, end)` pair of byte offsets, a `re.Match` on `data`, anything with `start` and `end`
    offsets such as a token, or in Python an `ast` node.
    """

    def __init__(self, data: bytes, path: str, language: str, options: Options, project: Project) -> None:
        self.data = data
        self.path = path
        """Absolute."""
        self.language = language
        self.options = options
        self.project = project
        self._changed: list[int] = []
        """The lines that the latest fixes touched."""
        self._earlier = self._added = b""

    @property
    def target(self) -> str:
        """What the file is being ported for."""
        return self.project.target_of(self.options)

    @cached_property
    def lines(self) -> Lines:
        """Offsets to lines and back."""
        return Lines(self.data)

    def memo(self: F, analysis: Callable[[F], T]) -> T:
        """`analysis(self)`, computed once for all the rules that ask."""
        if analysis not in self._memos:
            return self.project.keep(self._memos, analysis, lambda: analysis(self), True)
        result: T = self._memos[analysis]
        return result

    def present(self, strings: frozenset[bytes]) -> set[bytes]:
        """Those of many strings that stand in the file. Much quicker than a search for each."""
        return vocabulary(self.language).present(strings, self.data, self._earlier, self._added)

    def may_have_word(self, test: Callable[[bytes], bool]) -> bool:
        """Whether a word of the file passes a test. One that a fix has removed may count.

        The answers are kept from file to file, so `test` is a module's function that looks at the word alone.
        """
        return vocabulary(self.language).has_word(test, self.data, self._earlier, self._added)

    def span(self, where: Any) -> tuple[int, int]:
        """The start and end offsets of `where`."""
        if isinstance(where, re.Match):
            return where.span()
        if hasattr(where, "start"):
            return where.start, where.end
        start, end = where
        return start, end

    def site(self, where: Any) -> Site:
        """Where `where` starts, for `Finding.needing`."""
        return self.path, self.span(where)[0]

    def text(self, where: Any) -> str:
        """The source of `where`. Bytes that are not UTF-8 survive a trip through an edit."""
        start, end = self.span(where)
        return self.data[start:end].decode("utf-8", "surrogateescape")

    def replace(self, where: Any, text: str | bytes) -> Edit:
        """The edit that puts `text` in place of `where`. A newline becomes the line ending in use there."""
        start, end = self.span(where)
        data = text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text
        if b"\n" in data and b"\r" not in data:
            data = data.replace(b"\n", self.lines.ending(start))
        return Edit(start, end, data)

    def insert(self, offset: int, text: str | bytes) -> Edit:
        """The edit that adds `text` at `offset`."""
        return self.replace((offset, offset), text)

    def wrap(self, where: Any, before: str, after: str) -> list[Edit]:
        """The edits that surround `where`. Other fixes can still change what is inside."""
        start, end = self.span(where)
        return [self.insert(start, before), self.insert(end, after)]

    def fix(self, where: Any, message: str, *changes: Change, unsafe: bool = False, remedy: str = "") -> Finding:
        """A finding whose changes are made all together or not at all. An unsafe one says why in `remedy`."""
        edits: list[Edit | Request] = []
        for change in changes:
            edits += [change] if isinstance(change, (Edit, Request)) else change
        return Finding(*self.span(where), message, remedy, tuple(edits), Safety.UNSAFE if unsafe else Safety.SAFE)

    def report(self, where: Any, message: str, remedy: str, *, blocker: bool = False) -> Finding:
        """A finding that somebody must deal with."""
        return Finding(*self.span(where), message, remedy, blocker=blocker)

    # What follows is the engine's side, which a language overrides.

    def calls(self, rules: Sequence[Rule], prefilter: bool) -> Iterator[tuple[Rule, tuple[Any, ...]]]:
        """Each rule with the arguments to call it with."""
        return ((rule, (self,)) for rule in rules)

    def implied_edits(self, findings: Sequence[Finding]) -> list[Edit]:
        """The edits that these findings need besides their own: merged requests, imports."""
        return []

    def follow(self, earlier: SourceFile, splice: Splice) -> None:
        """Note how this file came from another, so that what they share is not searched again."""
        number, starts = self.lines.number, [*self.lines.starts, len(self.data)]
        self._changed = sorted(
            {line for start, end in splice.spans() for line in range(number(start), number(end) + 1)}
        )
        self._earlier = earlier.data
        self._added = b"".join(self.data[starts[line - 1] : starts[line]] for line in self._changed)

    def verify(self, original: SourceFile) -> None:
        """Raise `FileError` if this, the ported form of `original`, is broken."""

    def kept(self, key: Hashable, compute: Callable[[], T]) -> T:
        """A step of the engine's on these bytes, which the port for another target need not repeat."""
        return self.project.keep(self._memos, key, compute)

    def forget(self) -> None:
        """Drop the memos."""
        self._memos.clear()

    def close(self) -> None:
        """Drop what was computed. It refers back to this view, so it would otherwise wait for the collector."""
        for name in [name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)]:
            delattr(self, name)

    def in_comment(self, offset: int) -> bool:
        """Whether the comment marker at `offset` is in a comment, and not in a string."""
        return True

    @cached_property
    def _memos(self) -> dict[object, Any]:
        return {}
