"""A syntax tree that is only ever walked where a line of interest is."""

import ast
import sys
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any

from ..lines import Lines
from . import strings
from .parse import parse

_LEAVES = frozenset({"ctx", "op", "ops", "id", "attr", "arg", "name", "asname", "kind", "type_comment", "level"})
_FIELDS: dict[type, tuple[str, ...]] = {ast.Constant: (), ast.Global: (), ast.Nonlocal: ()}
_MISPLACES_FIELDS = sys.version_info < (3, 12)
_LONG = 12


def first_line(node: Any) -> int:
    """The line on which a node starts, decorators included."""
    decorators = getattr(node, "decorator_list", None)
    line: int = (decorators[0] if decorators else node).lineno
    return line


class Tree:
    """The parsed file. Parents are recorded as nodes are reached."""

    def __init__(self, data: bytes, lines: Lines) -> None:
        self.root = parse(data)
        self._data = data
        self._lines = lines
        self._parents: dict[ast.AST, ast.AST | None] = {self.root: None}
        self._placed: set[ast.AST] = set()

    def span(self, node: Any) -> tuple[int, int]:
        """A node's byte offsets."""
        if node is self.root:
            return 0, len(self._data)
        starts = self._lines.starts
        return starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset

    def walk(self, top: ast.AST, lines: Sequence[int] | None = None, *, statements: bool = False) -> list[ast.AST]:
        """`top` and the nodes below it that span one of the sorted `lines`, each after its parent.

        The literal parts of an f-string are left out, and with `statements` so is every expression.
        """
        found = []
        stack = [top]
        parents = self._parents
        while stack:
            node = stack.pop()
            found.append(node)
            for child in reversed(self._children(node, lines)):
                if not (statements and isinstance(child, ast.expr)):
                    parents[child] = node
                    stack.append(child)
        return found

    def parent(self, node: ast.AST) -> ast.AST | None:
        """The node that holds this one."""
        if node not in self._parents:
            placed = next((child for child in ast.walk(node) if hasattr(child, "lineno")), None)
            if placed is not None:
                self.walk(self.root, [first_line(placed)])
            if node not in self._parents:
                self._parents.update((c, p) for p in self.walk(self.root) for c in ast.iter_child_nodes(p))
        return self._parents[node]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """The nodes that hold this one, from its parent out to the module."""
        parent = self.parent(node)
        while parent is not None:
            yield parent
            parent = self._parents[parent] if parent in self._parents else self.parent(parent)

    def innermost(self, offset: int) -> ast.AST:
        """The smallest node that holds the byte at `offset`."""
        best: ast.AST = self.root
        for node in self.walk(self.root, [self._lines.number(offset)]):
            if hasattr(node, "lineno") and not isinstance(node, ast.FormattedValue):
                start, end = self.span(node)
                if start <= offset < end:
                    best = node
        return best

    def _children(self, node: Any, lines: Sequence[int] | None) -> list[ast.AST]:
        kind = type(node)
        if kind is ast.JoinedStr:
            if _MISPLACES_FIELDS and node not in self._placed:
                self._place_fields(node)
            return [part for part in node.values if type(part) is not ast.Constant]
        fields = _FIELDS.get(kind)
        if fields is None:
            fields = _FIELDS[kind] = tuple(name for name in kind._fields if name not in _LEAVES)
        children: list[Any] = []
        for name in fields:
            value = getattr(node, name)
            if type(value) is not list:
                if isinstance(value, ast.AST):
                    children.append(value)
            elif lines is not None and len(value) > _LONG and len(lines) == 1 and isinstance(value[0], ast.stmt):
                index = bisect_left(value, lines[0], key=lambda statement: statement.end_lineno)
                while index < len(value) and first_line(value[index]) <= lines[0]:
                    children.append(value[index])
                    index += 1
            else:
                children += [item for item in value if isinstance(item, ast.AST)]
        if lines is None or (isinstance(node, ast.expr) and node.lineno == node.end_lineno):
            return children
        return [child for child in children if spans(child, lines)]

    def _place_fields(self, node: ast.JoinedStr) -> None:
        fields = [field for piece in strings.pieces(self._data, *self.span(node)) for field in piece.fields]
        for holder, field in zip(self._holders(node), fields, strict=True):
            source = b"(" + self._data[field.start : field.end] + b")"
            statement = parse(source).body[0]
            assert isinstance(statement, ast.Expr)
            line = self._lines.number(field.start)
            shift = field.start - 1 - self._lines.start(field.start)
            part: Any
            for part in ast.walk(statement.value):
                if hasattr(part, "lineno"):
                    part.col_offset += shift if part.lineno == 1 else 0
                    part.end_col_offset += shift if part.end_lineno == 1 else 0
                    part.lineno += line - 1
                    part.end_lineno += line - 1
            holder.value = statement.value

    def _holders(self, node: ast.JoinedStr) -> Iterator[ast.FormattedValue]:
        self._placed.add(node)
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                yield part
                if isinstance(part.format_spec, ast.JoinedStr):
                    yield from self._holders(part.format_spec)


def spans(node: Any, lines: Sequence[int]) -> bool:
    """Whether a node covers one of the sorted `lines`. One with no position of its own always does."""
    last = getattr(node, "end_lineno", None)
    if last is None:
        return True
    index = bisect_left(lines, first_line(node) if isinstance(node, ast.stmt) else node.lineno)
    return index < len(lines) and lines[index] <= last
