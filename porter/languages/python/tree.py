"""A syntax tree that is only ever walked where a line of interest is."""

import ast
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

from ...core.lines import Lines
from . import strings
from .parse import parse

BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
"""The fields that hold a statement's statements."""

_LEAVES = frozenset(
    {"ctx", "op", "ops", "id", "attr", "arg", "name", "asname", "type_comment", "type_ignores"}
    | {"level", "simple", "is_async", "is_lazy", "conversion", "str"}
)
_FIELDS: dict[type, tuple[str, ...]] = dict.fromkeys(
    (ast.Constant, ast.Global, ast.Nonlocal, ast.MatchSingleton, ast.JoinedStr), ()
)
_BLOCKS: dict[type, tuple[str, ...]] = {ast.Lambda: (), ast.IfExp: ()}
_UNPLACED = frozenset({ast.arguments, ast.comprehension, ast.withitem, ast.match_case})
_DECORATED = frozenset({ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef})
_MISPLACES_FIELDS = sys.version_info < (3, 12)
_LAST_LINE = attrgetter("end_lineno")
_IN_LINE_ORDER = frozenset({"body", "orelse", "finalbody", "elts", "values", "args", "keywords", "names"})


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
        self._pieces: dict[ast.AST, list[strings.Piece]] = {}

    def span(self, node: Any) -> tuple[int, int]:
        """A node's byte offsets."""
        if node is self.root:
            return 0, len(self._data)
        starts = self._lines.starts
        return starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset

    def walk(self, top: ast.AST, lines: Sequence[int] | None = None, *, statements: bool = False) -> list[ast.AST]:
        """`top` and the nodes below it that span one of the sorted `lines`, each after its parent.

        The literal parts of an f-string are left out, and with `statements` so is all but blocks of statements.
        """
        # Most of a run's time outside the parser is spent here, so nothing is called that can be inlined.
        found = []
        stack: list[Any] = [top]
        child: Any
        parents = self._parents
        if lines and (last := getattr(top, "end_lineno", None)):
            lines = lines[bisect_left(lines, first_line(top)) : bisect_right(lines, last)]
        wanted = [*lines, sys.maxsize] if lines is not None else None
        tables = _BLOCKS if statements else _FIELDS
        while stack:
            node = stack.pop()
            found.append(node)
            kind = type(node)
            fields = tables.get(kind)
            if fields is None:
                fields = tables[kind] = _fields_of(kind, statements)
            if kind is ast.JoinedStr:
                for child in self._parts(node):
                    parents[child] = node
                    stack.append(child)
            for name in fields:
                if not (children := getattr(node, name)):
                    continue
                if type(children) is not list:
                    children = (children,)
                elif wanted and name in _IN_LINE_ORDER:
                    for child in reversed(_nodes_on(children, wanted)):
                        parents[child] = node
                        stack.append(child)
                    continue
                else:
                    children = filter(None, reversed(children))
                for child in children:
                    if (
                        not wanted
                        or type(child) in _UNPLACED
                        or wanted[bisect_left(wanted, child.lineno)] <= child.end_lineno
                    ):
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

    def piece_at(self, string: ast.AST, offset: int) -> strings.Piece | None:
        """The last of a string node's quoted literals that starts at or before `offset`."""
        if string not in self._pieces:
            self._pieces[string] = list(strings.pieces(self._data, *self.span(string)))
        index = bisect_right(self._pieces[string], offset, key=lambda piece: piece.start)
        return self._pieces[string][index - 1] if index else None

    def _parts(self, node: ast.JoinedStr) -> list[ast.expr]:
        if _MISPLACES_FIELDS and node not in self._placed:
            self._place_fields(node)
        return [part for part in reversed(node.values) if type(part) is not ast.Constant]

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
            old, new = list(ast.walk(holder.value)), list(ast.walk(statement.value))
            if list(map(type, old)) != list(map(type, new)):
                # The field was masked, as newer syntax.
                holder.value = statement.value
                continue
            # An analysis may hold these nodes already.
            for kept, placed in zip(old, new, strict=True):
                ast.copy_location(kept, placed)

    def _holders(self, node: ast.JoinedStr) -> Iterator[ast.FormattedValue]:
        self._placed.add(node)
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                yield part
                if isinstance(part.format_spec, ast.JoinedStr):
                    yield from self._holders(part.format_spec)


def _fields_of(kind: Any, statements: bool) -> tuple[str, ...]:
    """The fields that hold nodes, last first."""
    wanted = (name for name in kind._fields if (name in BLOCKS if statements else name not in _LEAVES))
    leaves = {ast.ImportFrom: "module", ast.MatchMapping: "rest", ast.MatchClass: "kwd_attrs"}
    return tuple(name for name in wanted if name != leaves.get(kind))[::-1]


def _nodes_on(block: list[Any], wanted: Sequence[int]) -> list[ast.AST]:
    """The nodes of a list that span one of the sorted lines `wanted`, which end with `sys.maxsize`."""
    found = []
    index, size = 0, len(block)
    while index < size:
        node = block[index]
        line = wanted[bisect_left(wanted, first_line(node) if type(node) in _DECORATED else node.lineno)]
        if line <= node.end_lineno:
            found.append(node)
            index += 1
        else:
            index = bisect_left(block, line, index + 1, key=_LAST_LINE)
    return found


def only(module: ast.Module, lines: Sequence[int]) -> Any:
    """A copy with just the statements on one of the sorted `lines`. A block whose head is on one is kept whole."""
    wanted = [*lines, sys.maxsize]

    def pruned(node: Any) -> Any:
        if not (blocks := {name: block for name in BLOCKS if (block := getattr(node, name, None))}):
            return node
        has_head = "body" in blocks and hasattr(node, "lineno")
        if has_head and wanted[bisect_left(wanted, first_line(node))] < first_line(node.body[0]):
            return node
        twin = type(node)(**vars(node))
        for name, block in blocks.items():
            # Arms are judged by their order, and no block may be empty.
            kept = block if name in ("handlers", "cases") else _nodes_on(block, wanted)
            setattr(twin, name, list(map(pruned, kept)) or [ast.copy_location(ast.Pass(), block[0])])
        return twin

    return pruned(module)
