"""Bracket matching and call arguments, on code that `lexer.mask` has cleared of comments and literals."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

_PAIRS = {ord("("): re.compile(rb"[()]"), ord("["): re.compile(rb"[\[\]]"), ord("{"): re.compile(rb"[{}]")}
_IN_ARGUMENTS = re.compile(rb"[(\[{,]|<<<|(?<=\w) *<(?![<=])")
_IN_TEMPLATE = re.compile(rb"[(\[{)\]};]|&&(?! *[>,])|\|\||->|<<|<=|>=|[<>]")
_LONGEST_TEMPLATE = 1000


class Span(NamedTuple):
    start: int
    end: int


class Brackets:
    """Finds partners on demand, and remembers each one that it passes.

    Each kind of bracket is matched on its own, since `#if` arms and macro bodies often leave braces unbalanced.
    """

    def __init__(self, code: bytes) -> None:
        self._code = code
        self._partners: dict[int, int | None] = {}

    def closer(self, opener: int) -> int | None:
        """The offset of the bracket that closes the `(`, `[` or `{` at `opener`, or None if nothing does."""
        code, partners = self._code, self._partners
        if opener in partners:
            return partners[opener]
        search = _PAIRS[code[opener]].search
        stack, position = [opener], opener + 1
        while stack and (match := search(code, position)):
            at, position = match.span()
            if code[at] != code[opener]:
                partners[stack.pop()] = at
            elif at not in partners:
                stack.append(at)
            elif (known := partners[at]) is not None:
                position = known + 1
            else:
                break
        partners.update(dict.fromkeys(stack))
        return partners[opener]

    def around(self, offset: int) -> int | None:
        """The offset of the innermost `(` or `{` that is open at `offset`."""
        edges, openers = self._nesting
        opener = openers[bisect_left(edges, offset) - 1]
        return None if opener < 0 else opener

    @cached_property
    def _nesting(self) -> tuple[array[int], array[int]]:
        """Each of those brackets, and which is the innermost after it."""
        edges, openers = array("i", [-1]), array("i", [-1])
        parentheses, braces = [-1], [-1]
        for match in re.finditer(rb"[(){}]", self._code):
            stack = parentheses if match[0] in b"()" else braces
            if match[0] in b"({":
                stack.append(match.start())
            elif len(stack) > 1:
                stack.pop()
            edges.append(match.start())
            openers.append(max(parentheses[-1], braces[-1]))
        return edges, openers

    def arguments(self, opener: int) -> list[Span] | None:
        """The comma-separated items inside the bracket at `opener`, without the blanks around them."""
        closer = self.closer(opener)
        return None if closer is None else self._items(opener, closer, self.template_end)

    def template_arguments(self, opener: int) -> list[Span] | None:
        """The same for a `<` that is known to open them."""
        end = self._angle_end(opener)
        return None if end is None else self._items(opener, end - 1, self._angle_end)

    def _items(self, opener: int, closer: int, angle_end: Callable[[int], int | None]) -> list[Span] | None:
        code = self._code
        items = []
        start = position = opener + 1
        while match := _IN_ARGUMENTS.search(code, position, closer):
            position = match.end()
            if match.group() == b",":
                items.append(self.trimmed(start, match.start()))
                start = position
            elif match.group() == b"<<<":
                position = max(position, code.find(b">>>", position, min(closer, position + _LONGEST_TEMPLATE)))
            elif match.group().endswith(b"<"):
                position = angle_end(position - 1) or position
            elif (inner := self.closer(match.start())) is not None and inner < closer:
                position = inner + 1
            else:
                return None
        last = self.trimmed(start, closer)
        return [*items, last] if items or last.end > last.start else []

    def template_end(self, opener: int) -> int | None:
        """The offset after the `>` that ends the template arguments at `opener`, or None if that `<` compares.

        Only a compiler can be sure. `a < b, c > d` is taken for two comparisons, because an operand follows.
        """
        end = self._angle_end(opener)
        follower = self._code[end : end + 80].lstrip()[:1] if end else b""
        return None if follower.isalnum() or follower in (b"_", b">") else end

    def _angle_end(self, opener: int) -> int | None:
        code = self._code
        depth, position = 1, opener + 1
        while match := _IN_TEMPLATE.search(code, position, opener + _LONGEST_TEMPLATE):
            text, position = match.group(), match.end()
            if text in (b"(", b"[", b"{") and (inner := self.closer(match.start())) is not None:
                position = inner + 1
            elif text in (b"<", b">"):
                depth += 1 if text == b"<" else -1
                if not depth:
                    return position
            elif text not in (b"->", b"<<", b"<=", b">="):
                return None
        return None

    def trimmed(self, start: int, end: int) -> Span:
        """The span without the blanks, and so the comments, at its ends."""
        code = self._code
        while start < end and code[start] in b" \t\n\f\v":
            start += 1
        while end > start and code[end - 1] in b" \t\n\f\v":
            end -= 1
        return Span(start, end)
